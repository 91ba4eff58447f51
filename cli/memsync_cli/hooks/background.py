"""Running an errand in a process that outlives the hook."""

import contextlib
import os
import select
from collections.abc import Iterator

from memsync_cli.hooks.failures import logged


def in_background(errand: Iterator[None], seconds: float) -> bool:
    """Whether the errand yielded or ended in time. It goes on either way.

    A fork, since a new interpreter would spend half of a one-second wait on its imports. The caller
    has no threads, and holds no lock.
    """
    waiting, signalling = os.pipe()
    if os.fork() == 0:
        try:
            with logged():
                os.close(waiting)
                _leave_the_client()
                for _ in errand:
                    with contextlib.suppress(BrokenPipeError):
                        os.write(signalling, b".")
        finally:
            os._exit(0)
    os.close(signalling)
    try:
        return bool(select.select([waiting], [], [], seconds)[0])
    finally:
        os.close(waiting)


def _leave_the_client() -> None:
    """It waits until a hook's output is closed, and ends the process group of a slow one."""
    os.setsid()
    os.chdir("/")
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)
