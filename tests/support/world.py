"""Machines to tell stories with: each a HOME with real checkouts, folders and a real store."""

import contextlib
import json
import os
import random
import signal
import string
import subprocess
import sys
import threading
import time
from pathlib import Path

from memsync import health
from memsync.clients.folders import slug_of
from memsync.config.paths import find_paths
from memsync.config.settings import change_settings, load_settings
from memsync.projects import lookup
from memsync.sync import cycle, forgetting, linking, unlinking
from memsync.sync.machine import Machine
from memsync.sync.remotes import open_remote
from memsync.system.git import Git
from memsync_cli import terminal
from support.in_process import run_here

BOARD = "memsync-machines"
MEMSYNC = [sys.executable, "-m", "memsync_cli"]
INDEX = "MEMORY.md"
AT_START = ("PYTHON", "LC_", "LD_", "TZ", "TMPDIR")  # variables that Python reads only once


def refs_but_the_board(repository):
    """By name, the tips. The board is left out: it tells of machines, and changes once a day."""
    listed = git(repository, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)")
    return {name: tip for name, tip in map(str.split, listed.splitlines()) if name != BOARD}


def notes_pushed(repository):
    """By project, the commits that changed its notes."""
    tips = refs_but_the_board(repository).items()
    return {
        name: set(
            git(
                repository, "rev-list", "--no-merges", "--full-history", tip, "--", "memory"
            ).split()
        )
        for name, tip in tips
        if name.startswith("projects/")
    }


def git(directory, *arguments, check=True, stdin=None):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(
        ["git", "-C", directory, *identity, *map(str, arguments)],
        env=environment | {"GIT_CONFIG_NOSYSTEM": "1"},
        input=stdin,
        capture_output=True,
    )
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.decode(errors="replace").strip()


def traces(*hosts):
    """All that the machines have on disk, with the stores' objects unpacked, in lower case."""
    found = []
    for host in hosts:
        found.append(git(host.paths.store, "cat-file", "--batch-all-objects", "--batch"))
        files = (path for path in host.home.rglob("*") if path.is_file())
        found += (path.read_bytes().decode(errors="replace") for path in files)
    return "\n".join(found).lower()


def eventually(condition, seconds=30):
    """Wait for a true value. The limit only ends a failing test; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result


def token():
    return "ghp_" + "".join(random.choices(string.ascii_letters + string.digits, k=36))


def index_of(*names):
    return "".join(f"- [{name}]({name}) — about {name}\n" for name in names)


class Checkout:
    """A working directory on a machine, and the folder that the client gives it."""

    def __init__(self, host, path):
        self.host, self.path = host, Path(path)
        self.folder = host.paths.projects / slug_of(self.path) / "memory"

    def open(self):
        """What the client does when it starts here."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lines = [{"type": "queue-operation"}, {"type": "user", "cwd": str(self.path)}]
        transcript = self.folder.parent / f"{os.urandom(4).hex()}.jsonl"
        transcript.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return self

    def write(self, name, content, mtime=None):
        """As the client writes: a temp file, then a rename."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{path.name[:100]}.tmp.1.{os.urandom(6).hex()}")
        draft.write_bytes(content if isinstance(content, bytes) else content.encode())
        mtime = mtime or self.host.clock()
        os.utime(draft, (mtime, mtime))
        draft.rename(path)
        return self

    def fill(self, *names):
        """Notes that are unlike each other, and an index of them."""
        for name in names:
            self.write(name, f"All about {name}: {os.urandom(16).hex()}.\n")
        return self.write(INDEX, index_of(*names))

    def read(self, name):
        """None while there is no such note."""
        with contextlib.suppress(FileNotFoundError):
            return (self.folder / name).read_text()

    def delete(self, *names):
        for name in names:
            (self.folder / name).unlink()

    def files(self):
        paths = (path.relative_to(self.folder) for path in self.folder.rglob("*"))
        visible = (path for path in paths if not any(part[0] == "." for part in path.parts))
        return {
            str(p): (self.folder / p).read_bytes() for p in visible if (self.folder / p).is_file()
        }

    def notes(self):
        return set(self.files()) - {INDEX}

    def commit(self):
        git(self.path, "commit", "--allow-empty", "-qm", os.urandom(8).hex())
        return self

    def move(self, name):
        target = self.host.home / name
        target.parent.mkdir(parents=True, exist_ok=True)
        return Checkout(self.host, self.path.rename(target))

    def project(self):
        with self.host.machine().locked() as tx:
            return lookup.project_at(tx.catalog, tx.registry, self.folder)

    def home(self):
        project = self.project()
        with self.host.machine().locked() as tx:
            return tx.snapshot.home(project.branch)

    def forget(self, *, keep_notes=False):
        project = self.project()
        with self.host.machine().locked() as tx:
            forgetting.forget(tx, project.branch, keep_notes=keep_notes)
        self.host.sync()

    def unlink(self):
        with self.host.machine().locked() as tx:
            unlinking.unlink(tx, unlinking.plan_unlink(tx, linking.checkout_at(tx, self.path)))

    def history(self):
        """Every change that the project's branch holds, as git shows it."""
        return git(self.host.paths.store, "log", "-p", "-m", "--text", self.project().branch.ref)


class Host:
    """One machine. ``sync`` and ``look`` run in this process, and skip the waiting."""

    command = MEMSYNC

    def __init__(self, world, name):
        self.world, self.name = world, name
        self.home = world.directory / name
        self.home.mkdir(exist_ok=True)
        self.environment = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.skew = 0
        self.configure(machine=name)

    @property
    def paths(self):
        return find_paths(self.environment)

    def clock(self):
        return time.time() + self.world.skipped + self.skew

    def configure(self, **settings):
        change_settings(self.paths.settings, **settings)
        return self

    def set_patterns(self, **lists):
        """As the user does it, in the file."""
        lines = self.paths.settings.read_text().splitlines(keepends=True)
        rest = "".join(line for line in lines if line.partition(":")[0] not in lists)
        self.paths.settings.write_text(rest + "".join(f"{k}: {v}\n" for k, v in lists.items()))

    def connect(self):
        if self.world.key:
            self.paths.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.paths.key.write_text(self.world.key)
        world = self.world
        return self.configure(
            remote=world.url, ssh_command=world.ssh_command, encrypt=bool(world.key)
        )

    def checkout(self, name, origin=None, *, clone=None, repository=True):
        """A new repository with one commit, a clone of another, or a plain directory."""
        path = self.home / name
        path.mkdir(parents=True, exist_ok=True)
        if clone:
            git(path, "clone", "-q", clone.path, ".")
            git(path, "remote", "remove", "origin")
        elif repository:
            git(path, "init", "-q", "--template=", "-b", "main")
            Checkout(self, path).commit()
        if origin:
            git(path, "remote", "add", "origin", origin)
        return Checkout(self, path)

    def machine(self):
        settings = load_settings(self.paths.settings)
        return Machine(self.paths, settings, Git(self.environment), clock=self.clock)

    def look(self):
        machine = self.machine()
        return cycle.settle(machine, machine.look(), self.world.skip)

    def sync(self, *, may_fail=False):
        result = cycle.sync_now(self.machine(), self.world.skip)
        assert may_fail or (result.error, result.failed) == (None, [])
        return result

    def link(self, one, other):
        """Join the checkout ``other`` to the project of ``one``."""
        project = one.project()
        with self.machine().locked() as tx:
            linking.link(tx, project, linking.checkout_at(tx, other.path))

    def attention(self, kind=None):
        found = health.read_findings(self.paths)
        items = [item for items in (found.attention.values() if found else ()) for item in items]
        return [item for item in items if kind in (None, item.kind)]

    def projects(self):
        with self.machine().locked() as tx:
            return lookup.all_projects(tx.catalog)

    def commits(self):
        return int(git(self.paths.store, "rev-list", "--count", "--exclude=*/overruled/*", "--all"))

    def run(self, *arguments, cwd=None, check=True, stdin=b"", script=None):
        """The real program, with no terminal. It has a process of its own only if it needs one."""
        arguments, cwd = list(map(str, arguments)), cwd or self.home
        if script or self._needs_a_process(arguments):
            done = subprocess.run(
                [*([sys.executable, "-c", script] if script else MEMSYNC), *arguments],
                env=self.environment,
                cwd=cwd,
                input=stdin,
                capture_output=True,
                timeout=120,
            )
        else:
            done = run_here(arguments, self.environment, cwd, stdin)
        done.text = (done.stdout + done.stderr).decode(errors="replace")
        assert done.returncode == 0 or not check, done.text
        assert "Traceback" not in done.text
        return done

    def _needs_a_process(self, arguments):
        """It starts or is a process that lasts, or its environment counts when Python starts."""
        lasts = {"hook", "mcp", "run", "ui", "service", "edit"}.intersection(arguments)
        starts_a_service = "init" in arguments and "--no-service" not in arguments
        at_start = any(name.startswith(AT_START) for name in self.environment)
        is_beside_others = any(one.name.startswith("Thread") for one in threading.enumerate())
        # A test that answers for the person can only do so here, whatever threads others have left.
        is_answered = terminal.is_interactive.__module__ != terminal.__name__
        return lasts or starts_a_service or at_start or (is_beside_others and not is_answered)

    def json(self, *arguments, cwd=None):
        return json.loads(self.run(*arguments, "--json", cwd=cwd).stdout)

    def start(self, script=None, wrapper=(), options=()):
        """Start the service, or a script that runs it, and wait for its first look."""
        health.FINDINGS.discard(self.paths)
        with open(self.home / "service.log", "ab") as log:
            service = subprocess.Popen(
                [*wrapper, sys.executable, "-c", *script]
                if script
                else [*self.command, "run", *options],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.world.services.append(service)
        eventually(lambda: self.has_looked() or service.poll() is not None)
        assert service.poll() is None, (self.home / "service.log").read_text()
        return service

    def has_looked(self):
        return health.read_findings(self.paths) is not None


class World:
    def __init__(self, directory):
        self.directory = Path(directory).resolve()
        self.remote = self.directory / "remote.git"
        git(self.directory, "init", "-q", "--bare", "--template=", self.remote)
        self.url, self.ssh_command, self.key = str(self.remote), None, None
        self.skipped = 0
        self.services = []

    def host(self, name, *, remote=True):
        return Host(self, name).connect() if remote else Host(self, name)

    def pair(self, *notes):
        """A checkout of one repository on each of two machines, synced, with these notes."""
        one = self.host("laptop").checkout("code/shop", "git@example.com:me/shop.git")
        other = self.host("workstation").checkout(
            "src/shop", "https://example.com/me/shop", clone=one
        )
        one.fill(*notes)
        other.open()
        self.sync(one, other)
        return one, other

    def sync(self, *members):
        """Each in turn, and then back, so that all have everything."""
        hosts = [getattr(member, "host", member) for member in members]
        for host in [*hosts, *hosts[-2::-1]]:
            host.sync()

    def skip(self, seconds):
        self.skipped += seconds

    def history_pushed(self):
        """Every change that the remote's branches hold."""
        return git(self.remote, "log", "-p", "-m", "--all")

    def everything_pushed(self):
        """The text of every object on the remote."""
        return git(self.remote, "cat-file", "--batch-all-objects", "--batch")

    def readable(self, remote=None):
        """All that someone with the key can get from the remote, in lower case."""
        reader, remote = self.host(f"reader-{os.urandom(3).hex()}"), remote or self.remote
        machine = reader.configure(remote=str(remote)).machine()
        with contextlib.closing(open_remote(machine)) as opened, machine.locked():
            opened.fetch()
        return traces(reader) + git(remote, "cat-file", "--batch-all-objects", "--batch").lower()

    @contextlib.contextmanager
    def outage(self, remote=None):
        remote = remote or self.remote
        away = remote.rename(remote.with_name(f"{remote.name}.away"))
        try:
            yield
        finally:
            away.rename(remote)

    def close(self):
        for service in self.services:
            service.send_signal(signal.SIGTERM)
        for service in self.services:
            try:
                service.wait(20)
            finally:
                service.kill()
