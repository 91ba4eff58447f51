"""The releases, installed from this repository's history, and machines that run them."""

import json
import os
import subprocess
import sysconfig
import venv
from pathlib import Path

from support.world import Host, git

COMMITS = {"0.1.0": "7fbe729", "0.2.0": "8f342f6"}
REPOSITORY = Path(__file__).resolve().parents[2]

_WHICH = "import memsync, importlib.metadata as m; print(memsync.__file__, m.version('memsync'))"


def is_in_history(version):
    return git(REPOSITORY, "cat-file", "-t", COMMITS[version], check=False) == "commit"


class Installation:
    """A virtual environment with a memsync of its own, and the tests' other packages."""

    def __init__(self, directory):
        self.directory = directory
        self.python = directory / "bin" / "python"

    def install_release(self, version="0.1.0"):
        venv.create(self.directory, symlinks=True, clear=True)
        # Python does not read the .pth files of a directory that is added like this, so the tests'
        # editable memsync stays out.
        (packages,) = self.directory.glob("lib/*/site-packages")
        borrowed = {sysconfig.get_path(kind) for kind in ("purelib", "platlib")}
        (packages / "borrowed.pth").write_text("".join(f"{path}\n" for path in borrowed))
        archive = self.directory / "release.tar.gz"
        git(REPOSITORY, "archive", "--prefix=memsync/", "--output", archive, COMMITS[version])
        self._install(archive, "--ignore-installed")
        assert self._version() == version
        return self

    def upgrade(self):
        """Put the present code in its place."""
        self._install(REPOSITORY, "--force-reinstall")
        assert self._version() not in COMMITS

    def set_clock_back(self, seconds):
        """For every process that it starts from now on. The times of files stay the real ones."""
        (packages,) = self.directory.glob("lib/*/site-packages")
        (packages / "clock.pth").write_text(
            f"import time; time.time = lambda _ns=time.time_ns: _ns() / 1e9 - {seconds}\n"
        )

    def _install(self, source, option):
        offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")
        self._run("-m", "pip", "--isolated", "install", *offline, option, source)

    def _version(self):
        found = self._run("-c", _WHICH).strip()
        assert found.startswith(str(self.directory)), found
        return found.split()[-1]

    def _run(self, *arguments):
        environment = {"HOME": str(self.directory), "PATH": os.environ["PATH"]}
        done = subprocess.run(
            [self.python, "-I", *arguments], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class OldHost(Host):
    """A machine on which ``run``, ``json`` and ``sync`` use the installation of a release.

    The other helpers that open the store would use the present code, so they are refused.
    """

    def __init__(self, world, name, installation):
        super().__init__(world, name)
        self.python = installation.python
        self.command = [self.python, "-m", "memsync_cli"]
        self.connect()

    def upgraded(self):
        """The same HOME, with the present code."""
        return Host(self.world, self.name)

    def machine(self):
        raise AssertionError(f"The present code would migrate the store of {self.name}")

    def sync(self):
        self.run("sync")

    def has_looked(self):
        """The present code cannot read the release's cache."""
        return self.json("status")["service"]["running"]

    def run(self, *arguments, cwd=None, check=True, stdin=b"", script=None):
        program = [self.python, "-c", script] if script else self.command
        done = subprocess.run(
            [*program, *map(str, arguments)],
            env=self.environment,
            cwd=cwd or self.home,
            input=stdin,
            capture_output=True,
            timeout=120,
        )
        done.text = (done.stdout + done.stderr).decode(errors="replace")
        assert done.returncode == 0 or not check, done.text
        assert "Traceback" not in done.text
        return done


def send_to_hook(command, checkout, name, **fields):
    """Run a hook as the client does. Returns its answer, once its background work has ended too."""
    event = {"hook_event_name": name, "session_id": "talk-1", "cwd": str(checkout.path)} | fields
    ended, inherited = os.pipe()
    with open(ended, "rb") as pipe:
        try:
            answer = subprocess.check_output(
                command,
                input=json.dumps(event),
                text=True,
                env=checkout.host.environment,
                cwd=checkout.path,
                pass_fds=[inherited],
                timeout=120,
            )
        finally:
            os.close(inherited)
        pipe.read()
    log = checkout.host.paths.state / "hooks.log"
    assert not log.exists(), log.read_text()
    return answer
