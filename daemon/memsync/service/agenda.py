"""What is due when, on the monotonic clock. Any thread adds to it, and one waits on it."""

import threading
import time
from collections.abc import Hashable


class Agenda:
    def __init__(self) -> None:
        self._due: dict[Hashable, float] = {}
        self._changed = threading.Condition()

    def add(self, item: Hashable, delay: float = 0) -> None:
        """An item that is already due sooner stays so."""
        with self._changed:
            when = time.monotonic() + delay
            if when < self._due.get(item, float("inf")):
                self._due[item] = when
                self._changed.notify()

    def take(self, timeout: float | None = None) -> set[Hashable]:
        """Wait for the items that are due. Empty if the time ran out first."""
        deadline = [] if timeout is None else [time.monotonic() + timeout]
        with self._changed:
            while True:
                now = time.monotonic()
                due = {item for item, when in self._due.items() if when <= now}
                if due or (deadline and now >= deadline[0]):
                    for item in due:
                        del self._due[item]
                    return due
                soonest = min([*self._due.values(), *deadline], default=None)
                self._changed.wait(None if soonest is None else soonest - now)
