"""The service where there is no manager: a process of its own, until the machine restarts."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from memsync.config.installation import is_running
from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.setup.managers import Launch, call, wait_until
from memsync.system import platform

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
