"""The thread that erases, packs and keeps the cache current, some moments after each change.

Erasing and packing wait until no fetch or push is running. That can take as long as a remote hangs,
so they have a thread of their own, and the loop goes on recording meanwhile.
"""

import logging
import subprocess
import sys
import threading
from collections.abc import Mapping
from functools import partial
from itertools import islice

from memsync import databases
from memsync.config.paths import Paths
from memsync.history import indexing
from memsync.history.journal import open_catalog
from memsync.history.project import History
from memsync.service.triggers import Agenda, Task
from memsync.store import layout
from memsync.store.repository import Store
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


# Keeping the cache current, so that no command or page has to read the store while somebody waits.
#
# A few new commits are read here. Anything larger is left to a process of its own, so that it takes
# neither the service's memory nor its turn at the interpreter. That one also indexes for search and
# reviews the notes.


MANY = 200  # commits


class ReadingAhead:
    def __init__(self, paths: Paths, environment: Mapping[str, str]) -> None:
        self._paths, self._environment = paths, environment
        self._read_apart: dict[str, str] = {}  # the tips when the process last started
        self._process: subprocess.Popen[bytes] | None = None

    def catch_up(self, *, thoroughly: bool) -> None:
        """``thoroughly``: start the process for any change since it last ran.

        If it fails, nothing is reported here. A command then reads for itself, and shows the error.
        """
        store = Store(self._paths.store)
        prefixes = (layout.PROJECTS, layout.HELD, layout.WHY)
        tips = {one + key: tip for one in prefixes for key, tip in store.refs(one).items()}
        known = dict(databases.CACHE.rows(self._paths, "SELECT ref, tip FROM branches"))
        is_due = thoroughly and tips != self._read_apart
        for ref, tip in tips.items() - known.items():
            if _is_little(store, ref, tip, known.get(ref)):
                databases.CACHE.ask(
                    self._paths, partial(indexing.catch_up, paths=self._paths, ref=ref)
                )
            else:
                is_due |= tips != self._read_apart
        if is_due:
            self._read_apart = tips
            self._run_apart()
            return
        for project in open_catalog(self._paths).living():
            if known.get(project.branch.ref, project.tip) != project.tip and not project.problem:
                History(project, self._paths).index  # noqa: B018 (`stats` reads it from the cache)

    def interrupt(self) -> None:
        if self._process:
            self._process.kill()

    def _run_apart(self) -> None:
        module, profile = "memsync.api.reading_ahead", self._paths.profile or ""
        nowhere = subprocess.DEVNULL  # an error might quote a note
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", module, profile],
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            env=self._environment,
        )
        self._process.wait()


def _is_little(store: Store, ref: str, tip: str, known: str | None) -> bool:
    """A project that is read afresh never is, since one commit can have 20,000 notes."""
    since = known if known and store.contains(tip, known) else None
    if since is None and ref.startswith(layout.PROJECTS):
        return False
    return len(list(islice(store.commits(tip, since), MANY))) < MANY
