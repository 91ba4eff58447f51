"""Telling a loop that is stuck from one that has long work to do, for systemd's watchdog."""

import contextlib
import os
import socket
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from memsync.store.upkeep import PATIENCE
from memsync.system.git import Git, Result
from memsync.system.platform import main_thread_time
from memsync.system.signatures import signature

COMPUTING = 120  # beats, which are ten minutes


def sd_notify(address: str | None, message: str) -> None:
    """``address`` is ``NOTIFY_SOCKET``: a path, or with ``@`` an abstract name."""
    if address:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as one, contextlib.suppress(OSError):
            one.settimeout(1)
            one.sendto(message.encode(), f"\0{address[1:]}" if address[0] == "@" else address)


class Heartbeat:
    """Tells whether the loop is alive, or is stuck and should be restarted.

    It is alive while it comes round, adds objects to the store, or waits for something that has a
    time limit of its own. Using the processor counts too, but only for ten minutes: reading a huge
    folder looks just like a bug that spins for ever.
    """

    def __init__(self, store: Path) -> None:
        self._objects = store / "objects"
        self._ticked = True
        self._waits: list[object] = []
        self._growth: object = None
        self._computed = main_thread_time()
        self._without_progress = 0

    def tick(self) -> None:
        self._ticked = True

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        self._waits.append(None)
        try:
            yield
        finally:
            self._waits.pop()
            self.tick()

    def is_alive(self) -> bool:
        """Whether there has been a sign of life since this was last asked."""
        before, self._computed = self._computed, main_thread_time()
        self._without_progress = 0 if self._has_progressed() else self._without_progress + 1
        is_computing = self._computed > before and self._without_progress <= COMPUTING
        return self._without_progress == 0 or is_computing

    def _has_progressed(self) -> bool:
        ticked, self._ticked = self._ticked, False
        if ticked or self._waits:
            return True
        # One large folder is imported between two ticks, and so is one that a command imports.
        before, self._growth = self._growth, self._store_signature()
        return before != self._growth

    def _store_signature(self) -> object:
        try:
            return [signature(self._objects / name) for name in os.listdir(self._objects)]
        except OSError:
            return None


class WatchedGit(Git):
    """git has its own time limit, so waiting for it is not being stuck."""

    def __init__(self, environment: Mapping[str, str], heartbeat: Heartbeat) -> None:
        super().__init__(environment)
        self._heartbeat = heartbeat

    def run(
        self,
        *arguments: str | Path,
        stdin: bytes = b"",
        timeout: float = 60,
        environment: Mapping[str, str] | None = None,
    ) -> Result:
        # Polling the remote goes on beside a stuck loop, and must not vouch for it. Upkeep may,
        # since the loop has to wait for the lock that it holds.
        counts = threading.current_thread() is threading.main_thread() or timeout >= PATIENCE
        with self._heartbeat.waiting() if counts else contextlib.nullcontext():
            return super().run(*arguments, stdin=stdin, timeout=timeout, environment=environment)
