"""Doing work in a process that outlives this one, as a hook must when the remote is slow."""

import contextlib
import os
import select
from collections.abc import Iterator

from memsync.system import deadline


def in_background(work: Iterator[None], seconds: float) -> bool:
    """Whether the work yielded or ended in time. It goes on either way.

    A fork, since a new interpreter would spend half of a one-second wait on its imports. The caller
    has no threads, and holds no lock.
    """
    waiting, signalling = os.pipe()
    if os.fork() == 0:
        try:
            deadline.lift()
            os.close(waiting)
            _detach()
            for _ in work:
                with contextlib.suppress(BrokenPipeError):
                    os.write(signalling, b".")
        finally:
            os._exit(0)
    os.close(signalling)
    try:
        return bool(select.select([waiting], [], [], deadline.share(0.9, seconds))[0])
    finally:
        os.close(waiting)


def _detach() -> None:
    """A client waits until a hook's output is closed, and ends the process group of a slow one."""
    os.setsid()
    os.chdir("/")
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)
