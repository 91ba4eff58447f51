"""One deadline for all that a hook does. Whatever waits asks here how long it may.

Elsewhere none is set, and each wait has only its own limit.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar


class Expired(Exception):
    """The work goes on in its thread, but nobody waits for it any longer."""


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self.end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self.end - time.monotonic()


_current: ContextVar[_Deadline] = ContextVar("deadline")
_in_background: set[threading.Thread] = set()


def within(seconds: float, work: Callable[[], str | None]) -> str | None:
    """What the work returns or raises, or ``Expired`` once that time is up."""
    deadline, outcome = _Deadline(seconds), list[str | Exception | None]()

    def run() -> None:
        _current.set(deadline)
        try:
            outcome.append(work())
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive() and deadline.left > 0:
        thread.join(deadline.left)
    result = outcome[0] if outcome else Expired()
    if isinstance(result, Exception):
        raise result
    return result


def move_to(seconds: float) -> None:
    """Inside ``within``: from now."""
    _current.get().end = time.monotonic() + seconds


def share(part: float, most: float) -> float:
    """Seconds to wait: that part of the time that is left, and no more than ``most``."""
    return max(0, min(most, part * _current.get(_Deadline(math.inf)).left))


def in_background(work: Iterator[None], seconds: float) -> bool:
    """Whether the work yielded or ended in time. It goes on either way, with no deadline."""
    reached = threading.Event()

    def run() -> None:
        _current.set(_Deadline(math.inf))
        try:
            for _ in work:
                reached.set()
        finally:
            reached.set()
            _in_background.discard(thread)

    thread = threading.Thread(target=run, daemon=True)
    _in_background.add(thread)
    thread.start()
    return reached.wait(share(0.9, seconds))


def finish_background() -> None:
    """For a process that is there only for that work."""
    while _in_background:
        for thread in list(_in_background):
            thread.join()
