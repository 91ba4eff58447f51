"""Having the service run: under systemd, under launchd, or as a process of its own."""

import codecs
import contextlib
import os
import plistlib
import pwd
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Protocol
from xml.parsers.expat import ExpatError

from memsync.clients.directory import VARIABLE as CLIENT_VARIABLE
from memsync.config import installation
from memsync.config.installation import installed_manager, is_running, note_installed
from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.health import RemoteState, read_remote_state
from memsync.system import disk, platform
from memsync.system.disk import real

# How the service is started: absolute paths, and the part of the environment that it needs.


# A manager may have other values for these than the shell has, which would mean another store.
DIRECTORIES = (
    CLIENT_VARIABLE,
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
)
# Not SSH_AUTH_SOCK: it often dies with the login, so the service would work today and not tomorrow.
_CARRIED = (
    *DIRECTORIES,
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH"),
    *("GIT_SSH", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "PYTHONPATH"),
)
_USUAL_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")


@dataclass(frozen=True)
class Launch:
    program: tuple[str, ...]  # memsync with its profile, to which a command is added
    environment: Mapping[str, str]

    @property
    def run(self) -> list[str]:
        return [*self.program, "run", "--managed"]


def launch_for(paths: Paths, python: str, environment: Mapping[str, str]) -> Launch:
    carried = {name: environment[name] for name in _CARRIED if environment.get(name)}
    if CLIENT_VARIABLE in carried:
        carried[CLIENT_VARIABLE] = str(paths.client)
    search = environment.get("PATH", os.defpath)
    tools = filter(None, (shutil.which(name, path=search) for name in ("git", "ssh")))
    directories = [*(os.path.dirname(os.path.abspath(tool)) for tool in tools), *_USUAL_PATH]
    carried["PATH"] = os.pathsep.join(dict.fromkeys(directories))
    profile = ("--profile", paths.profile) if paths.profile else ()
    return Launch((usual_name(python), "-P", "-m", "memsync_cli", *profile), carried)


def usual_name(python: str) -> str:
    """One interpreter has several names, and what is installed must not depend on which ran."""
    usual = Path(python).with_name("python3")
    return str(usual) if usual.exists() and usual.samefile(python) else python


def shipped_unit(directory: str, name: str) -> bytes:
    """A file of ``systemd/`` or ``launchd/``: from the checkout, if this code runs from one."""
    checkout = Path(__file__).parents[3]
    if (checkout / "daemon" / "memsync").is_dir():
        return (checkout / directory / name).read_bytes()
    return (resources.files("memsync_units") / name).read_bytes()


# What every service manager offers.


class Manager(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def file(self) -> Path | None:
        """The unit, if this manager has one."""

    def install(self, launch: Launch) -> None:
        """Have the service start at each login. It does not start now."""

    def uninstall(self) -> None: ...

    def start(self, launch: Launch) -> None: ...

    def stop(self) -> None: ...

    def fault(self, launch: Launch) -> str | None:
        """Why the installed service would not start at the next login, or not as this memsync."""


def call(
    command: Sequence[str], environment: Mapping[str, str], *, must: bool = True
) -> subprocess.CompletedProcess[str]:
    """Run a manager's own command. Without ``must``, a failure is only in the result."""
    try:
        result = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            timeout=120,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        result = subprocess.CompletedProcess(command, 1, "", str(error))
    if must and result.returncode:
        said = " ".join(result.stderr.split()) or f"exit status {result.returncode}"
        raise MemsyncError(
            f"`{' '.join(command)}` failed: {said}",
            safe="The notes and their history are untouched.",
            fix="memsync service logs",
        )
    return result


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return met


# The service as a systemd user unit.


SYSTEMD = "systemd"
_HEADER = "# Written by `memsync service install`. Put changes in `systemctl --user edit`.\n\n"


@dataclass(frozen=True)
class Systemd:
    file: Path
    environment: Mapping[str, str]
    name: str = SYSTEMD

    def install(self, launch: Launch) -> None:
        disk.make_private_directory(self.file.parent)
        disk.replace_file(self.file, unit_text(launch).encode())
        self._systemctl("daemon-reload")
        self._systemctl("enable", self.file.name)

    def uninstall(self) -> None:
        self._systemctl("disable", self.file.name, must=False)
        remove_unit(self.file)
        self._systemctl("daemon-reload")
        self._systemctl("reset-failed", self.file.name, must=False)

    def start(self, launch: Launch) -> None:
        self._systemctl("reset-failed", self.file.name, must=False)  # it may have given up
        self._systemctl("start", self.file.name)

    def stop(self) -> None:
        self._systemctl("stop", self.file.name, must=False)

    def fault(self, launch: Launch) -> str | None:
        if not self.file.exists():
            return f"There is no unit {self.file}"
        if f"ExecStart={_command(launch.run)}\n" not in self.file.read_text("utf-8", "replace"):
            return f"{self.file} runs another installation of memsync"
        if not self._systemctl("is-enabled", self.file.name, must=False):
            return f"{self.file.name} is not enabled, so it does not start at login"
        return None

    def _systemctl(self, *arguments: str, must: bool = True) -> bool:
        command = ["systemctl", "--user", *arguments]
        return call(command, self.environment, must=must).returncode == 0


def find_systemd(paths: Paths, environment: Mapping[str, str]) -> Systemd | None:
    """The user's manager, if one is running for this very home directory."""
    if paths.runtime is None or not os.path.exists(paths.runtime.parent / "systemd" / "private"):
        return None
    shown = call(["systemctl", "--user", "show-environment"], environment, must=False).stdout
    its = {name: _unquoted(value) for name, value in re.findall(r"(?m)^(\w+)=(.*)$", shown)}
    if "HOME" not in its or Path(its["HOME"]).resolve() != paths.home:
        return None
    # The manager reads units where its own environment says, whatever the shell's says.
    units = call(["systemctl", "--user", "show", "-p", "UnitPath"], environment, must=False).stdout
    config = its.get("XDG_CONFIG_HOME")
    is_read = config and f"{config}/systemd/user" in units
    return Systemd(unit_file(paths, Path(config) if config and is_read else None), environment)


def unit_file(paths: Paths, config: Path | None = None) -> Path:
    name = f"memsync-{paths.profile}.service" if paths.profile else "memsync.service"
    return (config or paths.home / ".config") / "systemd" / "user" / name


def remove_unit(file: Path) -> None:
    (file.parent / "default.target.wants" / file.name).unlink(missing_ok=True)
    file.unlink(missing_ok=True)


def unit_text(launch: Launch) -> str:
    """The shipped unit, with this installation's command and environment."""
    start = [f"ExecStart={_command(launch.run)}"]
    start += (f"Environment={_quoted(f'{k}={v}')}" for k, v in sorted(launch.environment.items()))
    if unset := [name for name in DIRECTORIES if name not in launch.environment]:
        start.append(f"UnsetEnvironment={' '.join(unset)}")
    replacements = {
        "ExecStart": "\n".join(start),
        "ExecStopPost": f"ExecStopPost=-{_command([*launch.program, 'service', 'ended'])}",
    }
    shipped = shipped_unit("systemd", "memsync.service").decode()
    lines = shipped[shipped.index("[Unit]") :].splitlines()
    return _HEADER + "".join(f"{replacements.get(x.partition('=')[0], x)}\n" for x in lines)


def _command(words: Iterable[str]) -> str:
    words = list(words)
    if re.search(r"""["'\\$*?[\x00-\x1f\x7f]""", words[0]):  # refused in a program's path
        words = ["/bin/sh", "-c", 'exec "$0" "$@"', *words]
    return " ".join(_quoted(word.replace("$", "$$")) for word in words)


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.:=-]+", word, re.ASCII):
        return word
    escaped = re.sub(
        '["\\\\\x00-\x1f\x7f\udc80-\udcff]', lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", word
    )
    return '"' + escaped.replace("%", "%%") + '"'


def _unquoted(value: str) -> str:
    """``show-environment`` writes an unusual value as ``$'...'``."""
    if not value.startswith("$'"):
        return value
    return os.fsdecode(codecs.decode(os.fsencode(value[2:-1]), "unicode_escape").encode("latin-1"))


# The service as a LaunchAgent on macOS.


LAUNCHD = "launchd"
_UNLOADING = 25  # seconds: a little over the agent's ExitTimeOut


@dataclass(frozen=True)
class Launchd:
    file: Path
    environment: Mapping[str, str]
    name: str = LAUNCHD

    @property
    def domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def target(self) -> str:
        return f"{self.domain}/{self.file.stem}"

    def install(self, launch: Launch) -> None:
        disk.make_private_directory(self.file.parent)
        disk.replace_file(self.file, agent_plist(launch, self.file.stem))

    def uninstall(self) -> None:
        self.file.unlink(missing_ok=True)

    def start(self, launch: Launch) -> None:
        self._launchctl("enable", self.target, must=False)  # a disabled agent cannot be loaded
        if self.knows(self.target):
            self._launchctl("kickstart", self.target)
        else:
            self._launchctl("bootstrap", self.domain, str(self.file))

    def stop(self) -> None:
        """``bootout`` can return before the agent is gone, and ``bootstrap`` fails until it is."""
        self._launchctl("bootout", self.target, must=False)
        wait_until(lambda: not self.knows(self.target), _UNLOADING)

    def fault(self, launch: Launch) -> str | None:
        try:
            command = plistlib.loads(self.file.read_bytes())["ProgramArguments"]
        except (OSError, ValueError, LookupError, TypeError, ExpatError):
            return f"{self.file} is missing or damaged"
        return (
            None if command == launch.run else f"{self.file} runs another installation of memsync"
        )

    def knows(self, target: str) -> bool:
        return self._launchctl("print", target, must=False)

    def _launchctl(self, *arguments: str, must: bool = True) -> bool:
        return call(["launchctl", *arguments], self.environment, must=must).returncode == 0


def find_launchd(paths: Paths, environment: Mapping[str, str]) -> Launchd | None:
    """launchd, if this is the account's own home directory and it is logged in at the screen."""
    if platform.IS_MAC and real(pwd.getpwuid(os.getuid()).pw_dir) == paths.home:
        manager = Launchd(agent_file(paths), environment)
        return manager if manager.knows(manager.domain) else None
    return None


def agent_file(paths: Paths) -> Path:
    label = f"local.memsync.{paths.profile}" if paths.profile else "local.memsync"
    return paths.home / "Library" / "LaunchAgents" / f"{label}.plist"


def agent_plist(launch: Launch, label: str) -> bytes:
    """The shipped agent, with this installation's command and environment."""
    agent = plistlib.loads(shipped_unit("launchd", "local.memsync.plist"))
    agent["Label"] = label
    agent["ProgramArguments"] = launch.run
    # With Apple's git, Homebrew may still have its credential helper, or ssh's ProxyCommand.
    search = f"{launch.environment['PATH']}:{agent['EnvironmentVariables']['PATH']}".split(":")
    agent["EnvironmentVariables"] = {**launch.environment, "PATH": ":".join(dict.fromkeys(search))}
    return plistlib.dumps(agent)


# The service where there is no manager: a process of its own, until the machine restarts.


BACKGROUND = "background"
_STOPPING = 20  # seconds, as in the units
_WRITING_ID = 2  # seconds for a service that has just taken the lock to write its id
_LETTING_GO = 2  # seconds for which the lock may outlive the service, as in a child just forked


@dataclass(frozen=True)
class Background:
    paths: Paths
    environment: Mapping[str, str]
    name: str = BACKGROUND
    file: Path | None = None

    def install(self, launch: Launch) -> None:
        """There is nothing that could start it again."""

    def uninstall(self) -> None:
        """Nothing was written."""

    def start(self, launch: Launch) -> None:
        # Through a shell that ends at once, so that the service is no child of this process.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *launch.run],
            env={**self.environment, **launch.environment},
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def stop(self) -> None:
        """Ends the service, whoever started it."""
        wait_until(lambda: bool(self._process()) or not is_running(self.paths), _WRITING_ID)
        for number in (signal.SIGTERM, signal.SIGKILL):
            if pid := self._process():
                self._signal(pid, number)
        if not wait_until(lambda: not is_running(self.paths), _LETTING_GO):
            raise MemsyncError(
                "The service runs where it cannot be stopped from here, such as in a container "
                "that shares this home directory. Stop it there.",
                fix="memsync service stop",
            )

    def fault(self, launch: Launch) -> str | None:
        return None

    def _signal(self, pid: int, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
        wait_until(lambda: self._process() != pid, _STOPPING)

    def _process(self) -> int | None:
        """The id in the lock file. From another container, it could be a stranger's here."""
        if not is_running(self.paths):
            return None
        pid = self.paths.service_lock.read_text(errors="replace").strip()
        if not (pid.isascii() and pid.isdigit()):
            return None
        if (open_files := platform.open_files(int(pid))) is not None:
            is_ours = os.path.realpath(self.paths.service_lock) in open_files
        else:
            command = call(["ps", "-ww", "-o", "command=", "-p", pid], self.environment, must=False)
            is_ours = "memsync" in command.stdout
        return int(pid) if is_ours else None


# Installing, starting and stopping the service, under whichever manager this machine has.


_STARTING = 60  # seconds


class Control:
    def __init__(self, paths: Paths, python: str, environment: Mapping[str, str]) -> None:
        self.paths = paths
        self.launch = launch_for(paths, python, environment)
        self._loose = Background(paths, environment)
        self.manager: Manager = (
            find_systemd(paths, environment) or find_launchd(paths, environment) or self._loose
        )

    def install(self) -> None:
        """Also starts it afresh, so that it runs this code with this environment."""
        self.manager.install(self.launch)
        self._note_installed()
        self.restart()

    def uninstall(self) -> bool:
        """Returns whether there was a service."""
        # A unit must go even when its manager cannot be reached from this shell.
        unit, agent = unit_file(self.paths), agent_file(self.paths)
        found = any(file and file.exists() for file in (self.manager.file, unit, agent))
        found |= is_running(self.paths) or installed_manager(self.paths) is not None
        self.stop()
        self.manager.uninstall()
        remove_unit(unit)
        agent.unlink(missing_ok=True)
        note_installed(self.paths, None)
        return found

    def start(self) -> None:
        if is_running(self.paths):
            return
        if self.manager.file and not self.manager.file.exists():
            self.manager.install(self.launch)
        self._note_installed()
        self.manager.start(self.launch)
        if not wait_until(lambda: is_running(self.paths), _STARTING):
            raise MemsyncError(
                "The service did not start. Running it in the foreground shows why.",
                safe="The notes and their history are untouched.",
                fix="memsync run",
            )

    def stop(self) -> None:
        self.manager.stop()
        self._loose.stop()  # one that was started by hand, or before there was a manager

    def restart(self) -> None:
        self.stop()
        self.start()

    def describe(self) -> str:
        """How a running service is run."""
        if self.manager.file:
            return f"The service runs under {self.manager.name}, and starts at each login"
        return (
            "The service runs, but with no service manager here it will not survive a restart of "
            f"this machine. After one, run `{self.paths.for_profile('memsync service start')}`"
        )

    def await_sync(self, before: RemoteState, seconds: float) -> RemoteState | None:
        """What the service itself finds at the remote. None if it has not said in time."""
        read = partial(read_remote_state, self.paths, before.url, before.name)
        wait_until(lambda: read() != before, seconds)
        return None if (state := read()) == before else state

    def _note_installed(self) -> None:
        note_installed(self.paths, self.manager.name)
        installation.turn_on(self.paths, installation.SERVICE)
