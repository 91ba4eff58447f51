"""One machine. Events, timers, commands and hooks all come down to ``Machine.look``."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.health import Attention
from memsync.identity.reader import Reader
from memsync.passes.writing import RETRY
from memsync.paths import Paths
from memsync.settings import Settings
from memsync.store.merging import merge_into
from memsync.sync import attention, forgetting, grouping, latecomers, placing
from memsync.sync.reporting import Report
from memsync.sync.state import State
from memsync.system import lock
from memsync.system.files import signature
from memsync.system.git import Git

log = logging.getLogger(__name__)


@dataclass
class Looked:
    again: dict[Path, float] = field(default_factory=dict)  # seconds until a folder's next look
    unsettled: set[Path] = field(default_factory=set)  # deletions there are not recorded yet
    need_fetch: set[Path] = field(default_factory=set)
    failed: dict[Path, Attention] = field(default_factory=dict)
    moved: bool = False  # some branch did


class Machine:
    def __init__(
        self,
        paths: Paths,
        settings: Settings,
        git: Git,
        *,
        clock: Callable[[], float] = time.time,
        reader: Reader | None = None,
    ) -> None:
        self.paths = paths
        self.settings = settings
        self.git = git
        self.clock = clock
        self.patience: float | None = None  # seconds to wait for a lock, before `lock.Busy`
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self.report = Report(paths)
        self.may_be_damaged = False  # something failed in a way that a damaged store would explain
        self.reader = reader or Reader(git)
        self._state: State | None = None
        self._store_signature: object = None
        self._grouped: object = None

    @contextmanager
    def locked(self) -> Iterator[State]:
        """Take this machine's turn to write."""
        with lock.hold(self.paths.store_lock, self.patience):
            state, self._state = self._state, None  # after an error, all is read afresh
            if state is None or self._store_signature != signature(self.paths.store / "HEAD"):
                state = State(self.paths, self.settings, self.reader, self.clock)
                self._store_signature, self._grouped = signature(self.paths.store / "HEAD"), None
            state.registry.reload()
            state.catalog.refresh()
            yield state
            state.registry.save()
            self._state = state

    def look(
        self,
        folders: Collection[Path] | None = None,
        *,
        checkouts: Collection[Path] = (),
        create: bool = True,
        hurry: bool = False,
    ) -> Looked:
        """Pass these folders and those of these checkouts, and all others that they affect.

        None is every folder. Without ``create``, one that needs a new project is left for later.
        """
        with self.locked() as state:
            return self.look_locked(state, folders, checkouts=checkouts, create=create, hurry=hurry)

    def look_locked(
        self,
        state: State,
        folders: Collection[Path] | None = (),
        *,
        checkouts: Collection[Path] = (),
        create: bool = True,
        hurry: bool = False,
    ) -> Looked:
        """As ``look``, for a caller that has the lock, and has perhaps just moved a branch."""
        looked = Looked()
        state.catalog.refresh()
        forgetting.carry_out_tombstones(state)
        self.report.note("tombstones", attention.about_waiting(state))
        todo = self._find(state, folders, checkouts)
        done: dict[Path, str | None] = {}  # a folder, and the tip that it was brought to
        while True:
            owners = {}
            for folder in sorted(filter(state.finder.is_wanted, todo)):
                with self._apart_from_the_others(state, folder, looked):
                    owners[folder] = placing.find_owners(state, folder)
            regrouped = self._regroup(state)
            for count, folder in enumerate(owners):
                self.on_progress(count, len(owners))
                done[folder] = None
                with self._apart_from_the_others(state, folder, looked):
                    done[folder] = self._pass(state, folder, owners[folder], looked, create, hurry)
            state.catalog.refresh()
            regrouped |= self._regroup(state)
            looked.moved |= bool(state.catalog.moved)
            self.report.note_projects(state, state.catalog.moved, everything=folders is None)
            done |= dict.fromkeys(todo - owners.keys())
            if not (todo := self._affected(state, done, regrouped)):
                break
        self.report.finish(state, everything=folders is None)
        return looked

    def _find(
        self, state: State, folders: Collection[Path] | None, checkouts: Collection[Path]
    ) -> set[Path]:
        finder, tracker = state.finder, state.tracker
        tracker.moved.clear()
        everything = finder.survey() if folders is None or not finder.surveyed else set()
        found = set(map(finder.resolve, folders)) if folders is not None else everything
        paths = list(checkouts)
        if folders is None:
            paths += tracker.newcomers([*tracker.neighbours(), *finder.listed_checkouts()])
            paths += (path for f in everything for path in finder.candidates(f).direct)
        # New paths first: a checkout that moved must be found before its old path is judged.
        for path in sorted(
            set(paths), key=lambda path: (state.registry.at(path) is not None, path)
        ):
            self.on_progress(0, len(found))
            tracker.follow(path, unless_blank=True)
        if folders is None:
            tracker.drop_unused()
            found |= {path for path in state.registry.folders if path.is_dir()}
        return found | {finder.folder_of(path) for path in checkouts}

    def _regroup(self, state: State) -> bool:
        catalog = state.catalog
        changed = self._grouped != (catalog.version, state.registry.version)
        for branch in list(catalog.joined if changed else catalog.joined.keys() & catalog.moved):
            if branch in catalog.projects:  # late commits follow a join
                merge_into(state.store, catalog.resolve(branch).ref, catalog.projects[branch].tip)
                catalog.refresh()
        for branch in list(
            catalog.projects if changed else catalog.projects.keys() & catalog.moved
        ):
            latecomers.hand_over(state, catalog.projects[branch])
        if changed:
            grouping.regroup(state)
            self._grouped = (catalog.version, state.registry.version)
            self.report.links_may_differ = True
        return changed

    def _pass(
        self,
        state: State,
        folder: Path,
        owners: list[str],
        looked: Looked,
        create: bool,
        hurry: bool,
    ) -> str | None:
        before = state.registry.folders.get(folder)
        try:
            if not placing.place(state, folder, owners, create=create):
                self.report.note(str(folder), [])
                return None
        except placing.NeedsFetch:
            looked.need_fetch.add(folder)
            return None
        entry, replica = state.registry.folders[folder], state.replica(folder)
        had_marker = before is not None and before.branch == entry.branch
        outcome = state.passes.run(replace(replica, had_marker=had_marker), hurry=hurry)
        if outcome.again_in is not None:
            looked.again[folder] = outcome.again_in
        if not outcome.finished:
            looked.unsettled.add(folder)
            return None
        if outcome.unwritten:
            looked.failed[folder] = attention.about_unwritten(state, folder, outcome)
        if not outcome.unwritten and set(replica.evict).isdisjoint(outcome.strays):
            left = tuple(stray for stray in entry.strays if stray.path not in replica.evict)
            state.registry.put_folder(folder, entry._replace(strays=left))
        self.report.note(str(folder), attention.about_folder(state, folder, owners, outcome))
        return state.store.tip(replica.branch.ref)

    def _affected(self, state: State, done: dict[Path, str | None], regrouped: bool) -> set[Path]:
        """The folders whose project moved or changed, and the new folders of moved checkouts."""
        catalog, registry = state.catalog, state.registry
        moved, catalog.moved = catalog.moved, set()
        if not (moved or regrouped):
            return set()
        keys = {branch.key for branch in moved}
        affected = set()
        for checkout in registry.checkouts.values():
            if (regrouped or checkout.project in keys) and checkout.project and checkout.path:
                folder = state.finder.folder_of(checkout.path)
                entry = registry.folders.get(folder)
                is_new = entry is None or entry.branch is None or entry.checkout != checkout.id
                if is_new and folder not in done and not state.tracker.is_gone(checkout):
                    affected.add(folder)
        for folder, entry in registry.folders.items():
            checkout = registry.checkouts[entry.checkout]
            if regrouped or checkout.project in keys or entry.alone:
                branch = entry.branch if entry.alone else checkout.branch
                project = catalog.projects.get(branch) if branch else None
                is_behind = project is not None and done.get(folder, "") not in (None, project.tip)
                if is_behind and (branch in moved or branch != entry.branch or entry.strays):
                    affected.add(folder)
        return affected

    @contextmanager
    def _apart_from_the_others(self, state: State, folder: Path, looked: Looked) -> Iterator[None]:
        """One bad folder never stops the rest."""
        try:
            yield
        except Exception as error:
            if not folder.is_dir() and isinstance(error, FileNotFoundError | NotADirectoryError):
                return  # it went while it was being read, which changes nothing
            expected = isinstance(error, MemsyncError) or getattr(error, "errno", None)
            self.may_be_damaged |= not expected
            log.warning("%s failed: %s", folder, type(error).__name__, exc_info=not expected)
            looked.failed[folder] = attention.about_failure(state, folder, error)
            looked.again[folder] = RETRY
            self.report.note(str(folder), [looked.failed[folder]])
