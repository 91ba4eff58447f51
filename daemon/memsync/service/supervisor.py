"""The thread beside the loop: it feeds the watchdog, and sees to stopping and restarting."""

import logging
import os
import threading
from collections.abc import Callable, Sequence

from memsync.service.heartbeat import Heartbeat, sd_notify
from memsync.service.instance import Instance
from memsync.service.loop import TICK, Service
from memsync.service.upgrade import Upgrade
from memsync.system.git import Git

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
