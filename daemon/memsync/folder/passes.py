"""One pass over one folder.

What is on disk is committed before anything replaces it, and the marker is written last. So a
crash, a racing writer, a backup and a held note all leave the same thing behind: a path whose base
is older, which a later pass merges forward.
"""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from memsync.folder import marker as markers
from memsync.folder import recording
from memsync.folder.intake import Intake, hold, sort_files
from memsync.folder.marker import Marker
from memsync.folder.plan import PassPlan, base_files, make_plan, next_marker, with_standing
from memsync.folder.recording import record, rescue, rescue_for_good
from memsync.folder.replica import HELD, STRAY, Outcome, Replica
from memsync.folder.scan import TRACKED, Disk, Scanner
from memsync.folder.screening import screen
from memsync.folder.writing import bring_up_to_date, make_room
from memsync.notes.causes import Cause
from memsync.store import identities
from memsync.store.repository import Files, Store
from memsync.store.writer import Writer
from memsync.units import DAY


class Passes:
    """Runs passes. The caller holds the store's lock, and the replica's branch exists."""

    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self.store = store
        self.clock = clock
        self.scanner = Scanner()
        self._settling = Settling()
        self._commits: dict[Path, str] = {}  # that each folder was last brought to

    def run(self, replica: Replica, *, hurry: bool = False, at_once: bool = False) -> Outcome:
        """Record the folder's edits, and then bring it up to its project's tip.

        A folder that has lost its marker may be in the middle of an ``rm -r``, so the pass waits
        for it to settle. With ``hurry``, as at a conversation's start, it is refilled at once. With
        ``at_once``, the pass does not wait for deletions to settle either.
        """
        store, now, outcome = self.store, self.clock(), Outcome()
        writer = Writer(store, replica.author, now)
        tip = self._tip(replica)
        stored = self._marker(replica, tip)
        intake, plan = self._compare(replica, stored, tip, now)

        lost_marker = replica.had_marker and (stored is None or plan.wiped) and not hurry
        unsettled = plan.deletions | ({markers.NAME} if lost_marker else set())
        if not at_once and (wait := self._settling.wait_for(replica.folder, unsettled, now)):
            return Outcome(finished=False, again_in=wait)

        if not replica.read_only and replica.aside.is_dir():
            tip = rescue(writer, replica, intake, tip, plan.marker.replaced, outcome)
        tip, marker = self._record(writer, replica, intake, plan, tip)
        disk = intake.disk
        screen(store, replica, intake, marker, tip, outcome)
        waiting = plan.waiting | outcome.waiting.keys()
        if not (replica.read_only or replica.is_rehearsal):
            has_old_marker = self._was_put_back(replica.aside, stored)
            recording.note_catching_up(writer, replica, intake, plan, tip, has_old_marker)
            is_refilled = plan.wiped or plan.restored
            if is_refilled:  # half done under its old marker, the rest would look deleted
                self._write_marker(replica, with_standing(marker, replica))
            tip = make_room(writer, replica, intake, tip, waiting)
            stay = bring_up_to_date(store, replica, intake, marker, tip, waiting, now, outcome)
            marker = next_marker(store, replica, stored, plan, marker, tip, stay, now)
            if marker != stored or is_refilled or markers.was_put_back(replica.aside):
                self._write_marker(replica, marker)
                disk = self.scan(replica, now)
            self._commits[replica.aside] = identities.base_name(store, tip)

        if intake.busy:
            outcome.ask_again(0.25)
        else:
            outcome.recorded = (
                disk if self._is_recorded(replica, disk, intake, tip) else intake.disk
            )
        outcome.held, outcome.erased_lines = intake.held, intake.erased_lines
        outcome.skipped |= intake.disk.skipped
        outcome.left_out = _left_out(intake, disk) | outcome.skipped
        outcome.disputed = [path for path, file in disk.files.items() if file.disputed]
        outcome.strays = [
            path
            for path, file in disk.files.items()
            if path in intake.strays and file.blob == replica.privacy.strays[path]
        ]
        return outcome

    def leave(self, replica: Replica, until: float = math.inf) -> Files:
        """For a folder that changes project: record what was written up to then, and write nothing.

        Returns the files that are in this project's history.
        """
        now, tip = self.clock(), self._tip(replica)
        intake, plan = self._compare(replica, self._marker(replica, tip), tip, now)
        written = {p: blob for p, blob in plan.edits.items() if blob}
        later = {path for path in written if intake.public[path].mtime > until}
        writer = Writer(self.store, replica.author, now)
        if not replica.read_only:
            tip = rescue_for_good(writer, replica, intake, tip, plan.marker.replaced)
        plan = PassPlan(plan.marker, {p: blob for p, blob in written.items() if p not in later}, {})
        self._record(writer, replica, intake, plan, tip)
        return {path: intake.disk.files[path].blob for path in intake.public.keys() - later}

    def held(self, replica: Replica) -> dict[str, list[Cause]]:
        """The notes that a pass would hold now, and for what."""
        return self.foresee(replica).held

    def untouchable(self, replica: Replica) -> Files:
        """The project's notes that a pass would leave alone now, each as it was last in step."""
        tip = self._tip(replica)
        intake, plan = self._compare(replica, self._marker(replica, tip), tip, self.clock())
        known = {**self.store.files(tip), **base_files(self.store, plan.marker)}
        return {path: blob for path, blob in known.items() if intake.is_untouchable(path)}

    def foresee(self, replica: Replica) -> Outcome:
        """What a pass would hold now, and what would wait. Neither a ref nor a file is changed."""
        tip = self._tip(replica)
        intake, plan = self._compare(replica, self._marker(replica, tip), tip, self.clock())
        outcome = Outcome(held=intake.held)
        screen(self.store, replica, intake, plan.marker, tip, outcome)
        return outcome

    def scan(self, replica: Replica, now: float) -> Disk:
        disk = self.scanner.scan(replica.folder, now, replica.only)
        return disk.without(replica.tracked, TRACKED) if replica.tracked else disk

    def _tip(self, replica: Replica) -> str:
        tip = self.store.tip(replica.branch.ref)
        assert tip is not None
        return tip

    def _marker(self, replica: Replica, tip: str) -> Marker | None:
        """The folder's marker, or None if it cannot be used.

        It cannot if it names another project, or a commit that is not in this project's history.
        """
        if replica.read_only:  # then nothing else commits to its branch
            return Marker(replica.branch.key, tip)
        marker = markers.read_marker(replica.aside)
        if marker is None or marker.project not in replica.keys:
            return None
        found = marker.with_bases(identities.find_bases(self.store, tip, marker.bases))
        return found if found.commit or not marker.commit else None

    def _write_marker(self, replica: Replica, marker: Marker) -> None:
        names = {commit: identities.base_name(self.store, commit) for commit in marker.bases}
        markers.write_marker(replica.aside, marker.with_bases(names))

    def _compare(
        self, replica: Replica, stored: Marker | None, tip: str, now: float
    ) -> tuple[Intake, PassPlan]:
        """Scan the folder and work out its edits. Neither a ref nor the folder is changed."""
        disk = self.scan(replica, now)
        marker = stored or Marker(replica.branch.key, None)
        marker = replace(marker, arrived={p: t for p, t in marker.arrived.items() if now - t < DAY})
        marker = replace(marker, behind=marker.behind | dict.fromkeys(replica.changed_by_git))
        base = {p: blob for p, blob in base_files(self.store, marker).items() if replica.covers(p)}
        intake = sort_files(self.store, replica, disk, base, self.store.files(tip), now)
        return intake, make_plan(self.store, marker, tip, intake, base, replica.last_read)

    def _record(
        self, writer: Writer, replica: Replica, intake: Intake, plan: PassPlan, tip: str
    ) -> tuple[str, Marker]:
        """Commit private versions to the held ref, and edits to the project.

        Returns the new tip, and a marker in which each edited path has its own commit as its base.
        """
        files = intake.disk.files
        private = [
            *intake.held,
            *intake.doomed,
            *(p for p, file in intake.public.items() if file.blob != files[p].blob),
        ]

        def gone(held: Files) -> Files:
            base = base_files(self.store, plan.marker)
            known = {path: base[path] for path in plan.waiting} | dict(held)
            return {path: blob for path, blob in known.items() if path not in files}

        if private:
            blobs = {path: files[path].blob for path in private}
            hold(writer, replica.branch, blobs, plan.marker, gone)
        if not plan.edits:
            return tip, plan.marker
        before = tip
        tip, bases, stale = record(writer, tip, plan, {p: file.mtime for p, file in files.items()})
        if not replica.read_only:
            tip = recording.follow_descriptions(writer, plan, before, tip)
        self.store.move(replica.branch.ref, tip)
        recording.note_stale_writes(writer, replica, intake, plan, tip, stale)
        recording.note_rolling_back(writer, replica, plan, before)
        return tip, replace(plan.marker, behind=plan.marker.behind | bases)

    def _was_put_back(self, folder: Path, stored: Marker | None) -> bool:
        """Whether the marker was restored from a backup.

        Its ctime is then well after its mtime. ``chmod`` has the same effect, so a marker that
        still names the commit of the last pass does not count.
        """
        base = stored and stored.commit and identities.base_name(self.store, stored.commit)
        is_as_left = stored is None or base == self._commits.get(folder)
        return not is_as_left and markers.was_put_back(folder)

    def _is_recorded(self, replica: Replica, disk: Disk, intake: Intake, tip: str) -> bool:
        """Whether the folder differs from what was taken in only by the pass's own writes."""
        before, files = intake.disk.files, self.store.files(tip)
        changed = (path for path, file in disk.files.items() if file != before.get(path))
        is_whole = not any(map(replica.covers, files.keys() - disk.files.keys()))
        return is_whole and all(disk.files[path].blob == files.get(path) for path in changed)


def _left_out(intake: Intake, disk: Disk) -> dict[str, str]:
    """The files that were scanned and not shared, and that the pass has not replaced since."""
    found = dict.fromkeys(intake.held, HELD)
    for path, file in intake.disk.files.items():
        is_there = path in disk.files and disk.files[path].blob == file.blob
        if is_there and path not in intake.public and path not in intake.busy:
            found.setdefault(path, STRAY)
    return found


# Letting deletions settle, so that ``rm -r`` is seen whole and not as one note after another.


SETTLE = 2.0


class Settling:
    def __init__(self) -> None:
        self._seen: dict[Path, tuple[frozenset[str], float]] = {}

    def wait_for(self, folder: Path, missing: frozenset[str], now: float) -> float:
        """Seconds until these paths have been missing, and no others, for long enough."""
        earlier, since = self._seen.pop(folder, (frozenset(), now))
        if not missing:
            return 0
        since = since if earlier == missing else now
        self._seen[folder] = (missing, since)
        directories = {folder / parent for path in missing for parent in Path(path).parents}
        touched = max((os.path.getmtime(d) for d in directories if os.path.isdir(d)), default=now)
        return max(0, SETTLE - max(abs(now - since), abs(now - touched)))
