"""A profile has one service: the process that holds the lock file, and whose id is in it."""

import contextlib
import os

from memsync.errors import MemsyncError
from memsync.paths import Paths
from memsync.system import lock


class Instance:
    def __init__(self, paths: Paths) -> None:
        self._file = paths.service_lock
        self._held = contextlib.ExitStack()

    def __enter__(self) -> None:
        if not self._claim():
            raise MemsyncError("The service is already running.", fix="memsync status")

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def renew(self) -> bool:
        """Take the lock again if its file was removed. False if another service has it by now."""
        with contextlib.suppress(OSError):
            if os.path.samestat(self._locked, self._file.stat()):
                return True
        try:
            return self._claim()
        except OSError:
            return True  # a full disk, say; the next call tries again

    def _claim(self) -> bool:
        try:
            descriptor = self._held.enter_context(lock.hold(self._file, patience=0.3))
        except lock.Busy:
            return False
        self._locked = os.fstat(descriptor)
        os.ftruncate(descriptor, 0)
        os.write(descriptor, b"%d\n" % os.getpid())
        return True
