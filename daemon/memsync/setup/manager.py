"""What every service manager offers."""

import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from memsync.errors import MemsyncError
from memsync.setup.launch import Launch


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
