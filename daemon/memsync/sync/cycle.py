"""The one sync cycle: look, fetch, look, push.

The service, ``memsync sync`` and the hooks all run it, and differ only in how long they wait. A
hook stops waiting at one of its steps, and the service puts on its agenda what others sleep for.

A cycle is with one remote. With several, each has its own, so one that is down delays no other.
"""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.health import Attention
from memsync.projects.registry import DEFAULT
from memsync.remote.interface import Remote
from memsync.sync import maintenance
from memsync.sync.exchange import Exchange
from memsync.sync.look import Looked
from memsync.sync.machine import Machine
from memsync.sync.remotes import note_remote, open_remote, reword

Sleep = Callable[[float], None]

_SHORT_WAIT = 2.5  # deletions settle, and displaced files come to rest, within this


class Step(Enum):
    """How far a cycle has come. A step is also past when it failed, or had nothing to do."""

    RECORDED = auto()  # what was on disk is in the store
    FETCHED = auto()  # what the other machines wrote is on disk
    PUSHED = auto()


@dataclass
class SyncResult:
    error: MemsyncError | None = None  # the first of `errors`
    failed: list[Attention] = field(default_factory=list)
    errors: dict[str, MemsyncError] = field(default_factory=dict)  # by remote
    uncleared: dict[str, MemsyncError] = field(default_factory=dict)  # see `Exchange.uncleared`


class Cycle:
    """The cycle with one remote. The service keeps one, and runs it again and again.

    If the remote fails, the folders are still recorded, and the cause is left in ``error``.
    """

    def __init__(
        self,
        machine: Machine,
        remote: Remote | None = None,
        timeout: float = 60,
        name: str = DEFAULT,
    ) -> None:
        """Without ``remote``, it opens the one that has that name in the settings."""
        self.machine, self.name = machine, name
        self.looked = Looked()  # by the last run
        self.error: MemsyncError | None = None  # likewise; the remote was left alone after it
        self._unusable: MemsyncError | None = None
        try:
            remote = remote or open_remote(machine, timeout, name)
        except MemsyncError as error:
            self._unusable = reword(error, machine.settings.entry_for(name))
            note_remote(machine, error, name=name)
        self.exchange = Exchange(machine, remote, name) if remote else None

    def close(self) -> None:
        if self.exchange:
            self.exchange.remote.close()

    def stay_offline(self) -> None:
        """From now on, only record."""
        self._unusable = MemsyncError("The remote was not tried.")

    def steps(
        self,
        folders: Collection[Path] | None = (),
        *,
        checkouts: Collection[Path] = (),
        fetch: bool = True,
        push: bool = True,
        sleep: Sleep | None = None,
    ) -> Iterator[Step]:
        """Run the cycle, and yield each ``Step`` as it is reached.

        The first look is at these folders and those of these checkouts; None is every folder.
        Without ``fetch``, it fetches only for a folder that needs a project, or when a push finds
        that the remote has moved. Without ``sleep``, it does not wait for the passes that are due
        within moments, and leaves them in ``looked.again``.
        """
        self.looked, self.error = Looked(), self._unusable

        def look(folders: Collection[Path] | None, *, create: bool) -> None:
            if folders is None or folders or checkouts:
                found = self.machine.look(
                    folders, checkouts=checkouts, create=create, hurry=bool(checkouts)
                )
                self.looked.add(found)

        look(folders, create=self.exchange is None)
        is_recorded = not self.looked.need_fetch
        if is_recorded:
            yield Step.RECORDED
        if fetch or not is_recorded:
            self._meet(Exchange.fetch)
            if checkouts or folders != ():  # the service has its own agenda for those that wait
                look(self.looked.need_fetch | self.looked.failed.keys(), create=True)
        if not is_recorded:
            yield Step.RECORDED
        yield Step.FETCHED
        if sleep:
            settle(self.machine, self.looked, sleep)
        if push and self._meet(Exchange.push).again and sleep:
            settle(self.machine, self.looked, sleep)  # the push found news, and merged it
            self._meet(Exchange.push)
        yield Step.PUSHED

    def run(self, *, fetch: bool = True, push: bool = True) -> Looked:
        """Fetch and push, with no first look and no sleeping. The service's threads call this."""
        for _ in self.steps(fetch=fetch, push=push):
            pass
        return self.looked

    def _meet(self, how: Callable[[Exchange], Looked]) -> Looked:
        """Fetch or push, unless the remote has already failed in this run. Keep any error."""
        looked = Looked()
        if self.exchange and not self.error:
            try:
                self.looked.add(looked := how(self.exchange))
            except MemsyncError as error:
                self.error = error
                self.looked.add(self.exchange.looked)
        return looked


def sync_now(machine: Machine, sleep: Sleep = time.sleep, *, push: bool = True) -> SyncResult:
    """One whole cycle over every folder with each remote, and the upkeep that they leave."""
    maintenance.repair_if_damaged(machine)
    synced = sync_folders(machine, None, sleep, push=push)
    maintenance.pack_if_needed(machine)
    return synced


def sync_folders(
    machine: Machine,
    folders: Collection[Path] | None,
    sleep: Sleep = time.sleep,
    *,
    push: bool = True,
) -> SyncResult:
    """A cycle with each remote that starts from these folders. What was forgotten is then gone."""
    with contextlib.ExitStack() as stack:
        names = machine.settings.all_remotes or [DEFAULT]
        cycles = [stack.enter_context(contextlib.closing(Cycle(machine, name=n))) for n in names]
        _side_by_side(cycles, lambda cycle: list(cycle.steps(folders, push=push, sleep=sleep)))
        failed = {f: item for cycle in cycles for f, item in cycle.looked.failed.items()}
        # What one has brought or taken can be news for another. In a move that happens twice: the
        # new home is followed, and once that has all, the old copy goes.
        for _ in range(2 if push and len(cycles) > 1 else 0):
            well = [cycle for cycle in cycles if not cycle.error]
            _side_by_side(well, lambda cycle: list(cycle.steps(fetch=False, sleep=sleep)))
    maintenance.erase_if_needed(machine)
    errors = {cycle.name: cycle.error for cycle in cycles if cycle.error}
    exchanges = (cycle.exchange for cycle in cycles if cycle.exchange)
    uncleared = {one.name: one.uncleared for one in exchanges if one.uncleared}
    return SyncResult(next(iter(errors.values()), None), list(failed.values()), errors, uncleared)


def fetch_only(machine: Machine, name: str, timeout: float = 30) -> MemsyncError | None:
    with contextlib.closing(Cycle(machine, timeout=timeout, name=name)) as cycle:
        cycle.run(push=False)
        return cycle.error


def _side_by_side(cycles: list[Cycle], work: Callable[[Cycle], object]) -> None:
    if len(cycles) < 2:
        list(map(work, cycles))
        return
    with ThreadPoolExecutor(len(cycles)) as threads:
        try:
            list(threads.map(work, cycles))
        except KeyboardInterrupt:
            cycles[0].machine.git.interrupt()
            raise


def remotes_for(machine: Machine, checkout: Path) -> list[str]:
    """The names of all remotes, with those first that are likely to have this checkout's notes."""
    names = list(machine.settings.all_remotes) or [DEFAULT]
    if len(names) > 1:
        with machine.locked() as tx:
            known, now = tx.tracker.follow(checkout, unless_blank=True), tx.snapshot
            home = known and known.branch and now.home(known.branch).remote
            likely = {home} if home else now.coverage[known.id].claimed_by if known else set()
        names.sort(key=lambda name: name not in likely)
    return names


def settle(machine: Machine, looked: Looked, sleep: Sleep = time.sleep) -> Looked:
    """Sleep until the passes that are due within moments, and run them.

    A deletion, for one, is recorded only after two seconds. The results are added to ``looked``.
    """
    for _ in range(4):
        soon = {folder: wait for folder, wait in looked.again.items() if wait <= _SHORT_WAIT}
        if not soon:
            break
        sleep(max(soon.values()))
        looked.add(machine.look(soon))
    return looked
