"""A look: bringing some folders and their projects into step with each other.

Each step observes (``projects/observing.py``), decides on what it saw (``projects/decisions.py``)
and applies the result (``applying.py``). Then each folder gets its pass (``folder/passes.py``).
"""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from memsync.clients.checkout import ROOTS
from memsync.clients.folders import cloud_trace_of
from memsync.config.settings import SYNC
from memsync.errors import MemsyncError
from memsync.folder.marker import own_marker
from memsync.folder.replica import Outcome
from memsync.folder.writing import RETRY
from memsync.health import Attention
from memsync.projects import decisions, handoffs, observing, placing
from memsync.projects.registry import Checkout
from memsync.projects.tracker import find_owners
from memsync.store.layout import Branch
from memsync.sync import (
    after_unlink,
    applying,
    aside,
    attention,
    forgetting,
    gaps,
    local_files,
    rewriting,
    secrets,
    strays,
    taking_in,
)
from memsync.sync.applying import apply
from memsync.sync.handoffs import withdraw
from memsync.sync.reporting import Report
from memsync.sync.transaction import Transaction

log = logging.getLogger(__name__)

_MOST_ROUNDS = 100  # a handful is usual, and each change of origin takes one more


@dataclass
class Looked:
    """What is left to do after a look."""

    again: dict[Path, float] = field(default_factory=dict)  # seconds until a folder's next look
    unsettled: set[Path] = field(default_factory=set)  # deletions there are not recorded yet
    need_fetch: set[Path] = field(default_factory=set)
    failed: dict[Path, Attention] = field(default_factory=dict)
    moved: bool = False  # some branch did
    visited: set[Path] = field(default_factory=set)

    def add(self, later: "Looked") -> "Looked":
        """Take in the result of a later look. For a folder that both visited, the later holds."""
        self.again = {f: s for f, s in self.again.items() if f not in later.visited} | later.again
        self.failed = {
            f: a for f, a in self.failed.items() if f not in later.visited
        } | later.failed
        self.unsettled = (self.unsettled - later.visited) | later.unsettled
        self.need_fetch = (self.need_fetch - later.visited) | later.need_fetch
        self.moved |= later.moved
        self.visited |= later.visited
        return self


@dataclass
class Look:
    tx: Transaction
    report: Report
    may_create: bool  # if not, a folder that needs a new project waits for a fetch
    hurry: bool  # a folder that lost its marker is refilled without waiting
    on_progress: Callable[[int, int], None]
    looked: Looked = field(default_factory=Looked)
    may_be_damaged: bool = False  # something failed in a way that a damaged store would explain
    # The tip that each visited folder was brought to; None if it is to be left alone.
    _reached: dict[Path, str | None] = field(default_factory=dict)
    _regrouped: bool = False

    def run(self, folders: Collection[Path] | None, checkouts: Collection[Path]) -> Looked:
        tx = self.tx
        self._apply_logs()
        secrets.keep_current(tx)
        if folders is None and not tx.is_rehearsal:
            withdraw(tx)
        meant = observing.folders_meant(tx.finder, tx.tracker, folders, checkouts)
        meant |= applying.unfilled_everywhere(tx)
        self._visit(meant | (local_files.without_a_folder(tx) if folders is None else set()))
        # What was recorded in one folder must reach the project's other folders, and those may
        # have edits of their own. This ends, because a visit that records nothing moves no branch.
        while behind := self._left_behind():
            self._visit(behind)
        self.report.note("client", gaps.at_the_client(tx))
        if folders is None or any(cloud_trace_of(tx.paths, folder) for folder in meant):
            self.report.note("cloud", gaps.in_the_cloud(tx))
        self.report.finish(tx, everything=folders is None)
        return self.looked

    def _apply_logs(self) -> None:
        """Carry out each ``forget`` that this machine has made or heard of."""
        tx, failed = self.tx, dict[Branch, Attention]()
        aside.drop_the_trusted(tx)
        forgetting.complete_ends(tx)
        taking_in.leave_to_survivors(tx)
        after_unlink.leave_forgotten(tx)
        forgetting.carry_out_ends(tx)
        if tx.logs_applied == tx.catalog.version:
            return
        # An erasure follows a note that was moved, and so can add an entry to another log.
        while behind := [branch for branch in rewriting.behind(tx) if branch not in failed]:
            for branch in behind:
                try:
                    rewriting.apply_entries(tx, branch, rewriting.due(tx, branch))
                except Exception as error:  # one bad project never stops the others
                    self.may_be_damaged = True
                    log.exception("%s could not be rewritten", branch.name)
                    failed[branch] = attention.about_failed_erasure(tx, branch, error)
        self.report.note("erasures", failed.values())
        tx.logs_applied = None if failed else tx.catalog.version

    def _has_handoffs_to_send(self, checkout: Checkout) -> bool:
        """A checkout with no notes needs a project for those."""
        tx = self.tx
        if tx.settings.handoffs != SYNC or checkout.project:
            return False
        own = handoffs.own(tx.paths, tx.catalog, tx.registry, tx.clock())
        return any(one.checkout == checkout for one in own)

    def _visit(self, folders: set[Path]) -> None:
        """Find whose these folders are, put their checkouts in projects, and give each a pass."""
        tx, owners = self.tx, {}
        self.looked.add(Looked(visited=folders))
        self._reached |= dict.fromkeys(folders)
        for folder in sorted(folders):
            if not tx.finder.is_wanted(folder):
                self.report.note_left_alone(folder, gaps.in_former_folder(tx, folder))
                continue
            with self._apart_from_the_others(folder):
                owners[folder] = find_owners(tx.finder, tx.tracker, folder)
                if folder not in tx.registry.folders and (marker := own_marker(folder)):
                    apply(tx, placing.recover_folder(tx.snapshot, folder, owners[folder], marker))
        self._regroup()
        for count, folder in enumerate(owners):
            self.on_progress(count, len(owners))
            with self._apart_from_the_others(folder):
                # A checkout that turned out to be a copy of another is no longer known.
                if known := [one for one in owners[folder] if one in tx.registry.checkouts]:
                    self._place_and_pass(folder, known)
        for folder in sorted(folders & tx.registry.folders.keys()):
            with self._apart_from_the_others(folder):
                self._pass_local_files(folder)
        self._regroup()  # a project that has just been created may be one with another

    def _regroup(self) -> None:
        """Apply the rules of ``projects/decisions.py`` until each checkout is in its project.

        It takes several rounds, because one action can make another rule apply.
        """
        tx, catalog = self.tx, self.tx.catalog
        is_new = tx.snapshot is not tx.settled
        branches = list(catalog.projects if is_new else catalog.projects.keys() & catalog.moved)
        for branch in branches:
            if branch in catalog.joined:  # another machine may have written on, not knowing that
                taking_in.absorb(tx, branch)
        for branch in dict.fromkeys(map(catalog.resolve, branches)):
            after_unlink.follow(tx, branch)
        rounds = 0
        while (now := tx.snapshot) is not tx.settled:
            self._regrouped, rounds = True, rounds + 1
            if rounds > _MOST_ROUNDS + len(now.checkouts):
                raise RuntimeError("the rules of decisions.py undo each other")
            if not apply(tx, decisions.group_checkouts(now)):
                tx.settled = now

    def _place_and_pass(self, folder: Path, owners: list[str]) -> None:
        """Decide which project the folder is in, and run its pass if it is to be recorded."""
        tx = self.tx
        seen = observing.see_folder(tx.catalog, tx.tracker, tx.patterns, folder, owners)
        owner = tx.registry.checkouts[owners[0]]
        if not (seen.has_notes or seen.can_be_filled) and (
            local_files.need_a_project(tx, owner) or self._has_handoffs_to_send(owner)
        ):
            seen = replace(seen, has_notes=True, can_be_filled=True)
        apply(tx, placing.adopt_folder(tx.snapshot, seen))
        match apply(tx, placing.place_folder(tx.snapshot, seen, may_create=self.may_create)):
            case [*_, decisions.Keep() | decisions.Create()] if folder.is_dir():
                self._pass(folder, owners, before=seen.entry.branch if seen.entry else None)
            case [*_, decisions.WaitForFetch()]:
                self.looked.need_fetch.add(folder)
            case _:
                with suppress(OSError, MemsyncError):  # nothing of it is wanted
                    strays.note_unrecorded(tx, folder)
                self.report.note_left_alone(folder)

    def _pass(self, folder: Path, owners: list[str], before: Branch | None) -> None:
        tx, looked = self.tx, self.looked
        strays.set_aside_erased(tx, folder)
        strays.follow_confined(tx, folder)
        entry, replica = tx.registry.folders[folder], tx.replica(folder)
        outcome = tx.passes.run(
            replace(replica, had_marker=before == entry.branch), hurry=self.hurry
        )
        if outcome.again_in is not None:
            looked.again[folder] = outcome.again_in
        if not outcome.finished:
            looked.unsettled.add(folder)
            return
        self._keep_screened(folder, replica.branch, outcome)
        entry = tx.registry.folders[folder]
        if outcome.unwritten:
            looked.failed[folder] = attention.about_unwritten(tx, folder, outcome)
        elif outcome.recorded and set(replica.evict).isdisjoint(outcome.strays):
            evicted = {path for path in replica.evict if not outcome.recorded.is_skipped(path)}
            left = tuple(stray for stray in entry.strays if stray.path not in evicted)
            tx.registry.put_folder(folder, entry._replace(strays=left))
        project = tx.catalog.projects[tx.replica(folder).branch]
        checkouts = [path for owner in owners if (path := tx.registry.checkouts[owner].path)]
        left_out = gaps.in_folder(tx, folder, project, checkouts, outcome)
        found = [*left_out, *attention.about_folder(tx, folder, project, outcome)]
        self.report.note(str(folder), attention.labelled(project, found))
        if outcome.recorded:
            self.report.note_recorded(folder, outcome.recorded, replica.only)
        self._reached[folder] = tx.store.tip(replica.branch.ref)

    def _keep_screened(self, folder: Path, branch: Branch, outcome: Outcome) -> None:
        registry = self.tx.registry
        registry.put_folder(folder, registry.folders[folder]._replace(screened=outcome.screened))
        for note, fingerprint in outcome.vouched:
            registry.allow(branch.id, note, [fingerprint])

    def _pass_local_files(self, folder: Path) -> None:
        """Run the pass for the local files of the folder's checkout, such as ``CLAUDE.local.md``.

        If that needs another pass later, it is noted under the folder. The service schedules looks
        by folder, and each look at the folder calls this again.
        """
        tx, looked, entry = self.tx, self.looked, self.tx.registry.folders[folder]
        owner = tx.registry.checkouts[entry.checkout]
        if owner.path is None or owner.path in tx.registry.folders:
            return
        branch = owner.branch if owner.branch == entry.branch else None
        is_living = branch in tx.catalog.projects and branch and branch.id not in tx.catalog.ended
        if not (branch and is_living and local_files.checkout_of(tx, folder)):
            if not tx.settings.local_files or tx.finder.folder_of(owner.path) == folder:
                self.report.note_left_alone(owner.path)
            return
        outcome = local_files.bring_into_step(tx, folder, owner.path, branch)
        if outcome.again_in is not None:
            looked.again[folder] = min(outcome.again_in, looked.again.get(folder, RETRY))
        if not outcome.finished:
            looked.unsettled.add(folder)
            return
        project = tx.catalog.projects[branch]
        found = gaps.in_files(tx, owner.path, project, outcome)
        found += attention.about_local_files(tx, project, owner.path, outcome)
        self.report.note(str(owner.path), attention.labelled(project, found))
        if outcome.recorded:
            self.report.note_recorded(owner.path, outcome.recorded, ROOTS)

    def _left_behind(self) -> set[Path]:
        """The folders that need a pass because their project has changed during this look.

        For example, an edit was recorded in one clone's folder, and a second clone's lacks it.
        """
        tx, catalog, registry = self.tx, self.tx.catalog, self.tx.registry
        moved, catalog.moved = catalog.moved, set()
        regrouped, self._regrouped = self._regrouped, False
        self.looked.moved |= bool(moved)
        self.report.note_changes(moved, regrouped=regrouped)
        behind = set()
        for checkout in registry.checkouts.values():
            # A checkout that has just moved or been cloned has no folder of its own yet.
            if checkout.path and checkout.project and (regrouped or checkout.branch in moved):
                folder = tx.finder.folder_of(checkout.path)
                entry = registry.folders.get(folder)
                is_new = entry is None or entry.branch is None or entry.checkout != checkout.id
                if is_new and folder not in self._reached and not tx.tracker.is_gone(checkout):
                    behind.add(folder)
        for folder, entry in registry.folders.items():
            branch = entry.branch if entry.alone else registry.checkouts[entry.checkout].branch
            is_open = entry.strays or (entry.screened and entry.screened.waiting)
            may_change = branch in moved or (regrouped and (branch != entry.branch or is_open))
            project = catalog.projects.get(branch) if branch and may_change else None
            if project and self._reached.get(folder, "") not in (None, project.tip):
                behind.add(folder)
        return behind

    @contextmanager
    def _apart_from_the_others(self, folder: Path) -> Iterator[None]:
        """Report an error in one folder and schedule another try, so that the others go on."""
        try:
            yield
        except Exception as error:
            if not folder.is_dir() and isinstance(error, FileNotFoundError | NotADirectoryError):
                return  # it went while it was being read, which changes nothing
            expected = isinstance(error, MemsyncError) or getattr(error, "errno", None)
            self.may_be_damaged |= not expected
            log.warning("%s failed: %s", folder, type(error).__name__, exc_info=not expected)
            self.looked.failed[folder] = attention.about_failure(self.tx, folder, error)
            self.looked.again[folder] = RETRY
            self.report.note_left_alone(folder, [self.looked.failed[folder]])
