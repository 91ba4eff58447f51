"""File locks. The kernel frees them when a process dies, so none is ever stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memsync.system.durable import make_private_directory


class Busy(Exception):
    """Another process, or another thread, still holds the lock."""


@contextmanager
def hold(path: Path, patience: float | None = None) -> Iterator[int]:
    """Take the lock, waiting at most ``patience`` seconds if that is given."""
    make_private_directory(path.parent)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if patience is None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        else:
            deadline = time.monotonic() + patience
            while not _try(descriptor, fcntl.LOCK_EX):
                if time.monotonic() >= deadline:
                    raise Busy(path)
                time.sleep(0.01)
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not _try(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _try(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
