"""The thread beside the loop: it feeds the watchdog, and sees to stopping and restarting."""

import contextlib
import logging
import os
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.service.loop import TICK, Service
from memsync.store.upkeep import PATIENCE
from memsync.system import lock
from memsync.system.disk import signature
from memsync.system.git import Git, Result
from memsync.system.platform import main_thread_time

# Telling a loop that is stuck from one that has long work to do, for systemd's watchdog.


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


# A profile has one service: the process that holds the lock file, and whose id is in it.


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


# Noticing that memsync was upgraded under the running service.


class Upgrade:
    def __init__(self, file: Path, trial: Sequence[str]) -> None:
        """Every installer writes ``file`` anew. ``trial`` succeeds once the new code is whole."""
        self._file = file
        self._trial = trial
        self._running = self._last = signature(file)

    def is_ready(self) -> bool:
        before, self._last = self._last, signature(self._file)
        if self._last in (None, self._running) or self._last != before:
            return False
        try:
            trial = subprocess.run(
                self._trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
            )
        except (OSError, subprocess.TimeoutExpired):
            return False
        return trial.returncode == 0


# The thread itself.


log = logging.getLogger(__name__)

BEAT = 5.0  # seconds
STUCK = 36  # beats without a sign of life: as long as the systemd unit's watchdog waits
NOW_AND_THEN = 120  # beats
GRACE = 8  # seconds for the loop to stop by itself


class Supervisor:
    """Watches the loop from another thread, and restarts the service if it is stuck or upgraded.

    It counts its own beats and not the clock's time. So a laptop that slept for an hour, or a
    container that was frozen, is not taken for a loop that hung.
    """

    def __init__(
        self,
        heartbeat: Heartbeat,
        instance: Instance,
        *,
        command: Sequence[str] | None,
        upgrade: Upgrade | None,
        notify_socket: str | None,
        watchdog: float | None,
        now_and_then: Callable[[], None],
    ) -> None:
        """``command`` starts the service again. ``watchdog`` is the manager's limit in seconds."""
        self.stopping = threading.Event()
        self._heartbeat = heartbeat
        self._instance = instance
        self._command = command
        self._upgrade = upgrade
        self._socket = notify_socket
        self._watchdog = watchdog
        self._now_and_then = now_and_then
        self._serving: tuple[Service, Git] | None = None
        self._again = False
        self._stopped = threading.Event()

    def __enter__(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def serve(self, service: Service, git: Git) -> bool:
        """Run the loop. Returns True if the settings changed."""
        self._serving = (service, git)
        return not self.stopping.is_set() and service.run()

    def stop(self, *, again: bool = False) -> None:
        """Call it from any thread but the loop's."""
        self._again = again and not self.stopping.is_set()
        self.stopping.set()
        if self._serving:
            self._serving[0].stop()
        if not self._stopped.wait(GRACE):
            # Ending at any instant is safe: the next pass takes up what this one left.
            log.info("Stopped in the middle of a look")
            if self._serving:
                self._serving[1].interrupt()
            self.leave()
            os._exit(0)

    def leave(self) -> None:
        """For a restart, replace this process with a new service, which keeps the process id."""
        if self._again and self._command:
            os.execv(self._command[0], list(self._command))

    def _watch(self) -> None:
        beat = min(BEAT, self._watchdog / 4) if self._watchdog else BEAT
        beats = missed = 0
        errand = threading.Thread()
        while not self.stopping.wait(beat):
            beats += 1
            missed = 0 if self._heartbeat.is_alive() else missed + 1
            if missed * beat <= TICK:  # an idle loop comes round no more often
                sd_notify(self._socket, "WATCHDOG=1")
            if not self._instance.renew():
                log.error("The lock file was removed and another service has started, so this ends")
                self.stop()
            elif missed >= STUCK and self._command and not self._watchdog:
                log.error("The loop is stuck, so the service restarts")
                self.stop(again=True)
            elif self._upgrade and self._upgrade.is_ready():
                log.info("memsync was upgraded, so the service restarts")
                self.stop(again=True)
            elif beats % NOW_AND_THEN == 0 and not errand.is_alive():
                errand = threading.Thread(target=self._now_and_then, daemon=True)
                errand.start()
