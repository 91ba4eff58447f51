"""The thread that erases, packs and keeps the cache current, some moments after each change.

Erasing and packing wait until no fetch or push is running. That can take as long as a remote hangs,
so they have a thread of their own, and the loop goes on recording meanwhile.
"""

import logging
import threading

from memsync.service.agenda import Agenda
from memsync.service.reading_ahead import ReadingAhead
from memsync.service.triggers import Task
from memsync.sync import maintenance
from memsync.sync.machine import Machine
from memsync.system import platform

log = logging.getLogger(__name__)

RETRY = 60  # seconds


class Upkeep:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.agenda = Agenda()
        self._reading = ReadingAhead(machine.paths, machine.git.environment)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self.agenda.add(Task.STOP)
        self._reading.interrupt()
        self._thread.join(1)
        if self._thread.is_alive():
            self.machine.git.interrupt()
            self._thread.join(1)

    def _work(self) -> None:
        while Task.STOP not in (due := self.agenda.take()):
            try:
                maintenance.erase_if_needed(self.machine)
                maintenance.pack_if_needed(self.machine)
                self._reading.catch_up(thoroughly=Task.READ_AHEAD in due)
                with self.machine.locked() as tx:
                    tx.store.reopen()  # which lets go of the packs and objects that it has read
                platform.release_memory()
            except Exception:
                if not self._stop.is_set():
                    log.exception("Erasing or packing failed")
                    self.machine.may_be_damaged = True
                    self.agenda.add(Task.UPKEEP, RETRY)
