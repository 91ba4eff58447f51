"""File locks. The kernel frees them when a process dies, so none is ever stale."""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.system.disk import UNSUPPORTED, make_private_directory


class Busy(Exception):
    """Another process, or another thread, still holds the lock."""


class NoLocks(MemsyncError):
    """The file system has no locks, and without them two writers could undo each other's work."""

    def __init__(self, directory: Path, cause: str | None) -> None:
        super().__init__(
            f"The file system of {directory} cannot lock files ({cause}). Mount it with locking "
            "on, or move that directory to a local disk and leave a symlink in its place.",
            safe="The notes on disk are as they were, but memsync cannot work until then.",
        )
        self.cause = cause


@contextmanager
def hold(path: Path, patience: float | None = None) -> Iterator[int]:
    """Take the lock, waiting at most ``patience`` seconds if that is given."""
    make_private_directory(path.parent)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if patience is None:
            _lock(path, descriptor, fcntl.LOCK_EX)
        else:
            deadline = time.monotonic() + patience
            while not _lock(path, descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if time.monotonic() >= deadline:
                    raise Busy(path)
                time.sleep(0.01)
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not _lock(path, file.fileno(), fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False


def _lock(path: Path, descriptor: int, how: int) -> bool:
    try:
        fcntl.flock(descriptor, how)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno in (*UNSUPPORTED, errno.ENOLCK):
            raise NoLocks(path.parent, error.strerror) from None
        raise
    return True
