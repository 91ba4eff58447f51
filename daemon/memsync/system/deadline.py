"""One deadline for all that a hook does. Whatever waits asks here how long it may.

Elsewhere none is set, and each wait has only its own limit.
"""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

_end = math.inf


class Expired(BaseException):
    """It is no ``Exception``, so that code which goes on after a failure does not swallow it."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Raise ``Expired`` in the block once that time is up. Only for the main thread."""

    def expire(*_: object) -> None:
        raise Expired

    before = signal.signal(signal.SIGALRM, expire)
    move_to(seconds)
    try:
        yield
    finally:
        lift()
        signal.signal(signal.SIGALRM, before)


def move_to(seconds: float) -> None:
    """Inside ``within``: from now."""
    global _end
    _end = time.monotonic() + seconds
    signal.setitimer(signal.ITIMER_REAL, seconds)


def lift() -> None:
    global _end
    _end = math.inf
    signal.setitimer(signal.ITIMER_REAL, 0)


def share(part: float, most: float) -> float:
    """Seconds to wait: that part of the time that is left, and no more than ``most``."""
    return max(0, min(most, part * (_end - time.monotonic())))
