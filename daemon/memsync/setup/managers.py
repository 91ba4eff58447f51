"""What every service manager is given and offers. ``control.py`` chooses one."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Protocol

from memsync.clients.directory import VARIABLE as CLIENT_VARIABLE
from memsync.config.paths import Paths
from memsync.errors import MemsyncError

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
