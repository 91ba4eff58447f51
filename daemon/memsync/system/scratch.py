"""Temporary directories that may hold notes, such as a copy of the store.

A process that is killed leaves its own behind. Each has a lock, so that ``forget`` can tell those
from the ones in use.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from memsync.system import lock

_PREFIX = "memsync-scratch-"
_IN_USE = "in-use.lock"


@contextlib.contextmanager
def directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name, lock.hold(Path(name, _IN_USE)):
        yield Path(name)


def sweep() -> None:
    """Remove this user's, if their process has gone. A service may have another ``TMPDIR``."""
    for place in {tempfile.gettempdir(), "/tmp"}:
        for found in Path(place).glob(f"{_PREFIX}*"):
            with contextlib.suppress(OSError):
                is_own = found.lstat().st_uid == os.getuid()
                if is_own and len(os.listdir(found)) > 1 and not lock.is_held(found / _IN_USE):
                    shutil.rmtree(found)
