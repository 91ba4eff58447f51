"""Handing over a history's offline changes, if it has missed an ``unlink`` that was then cut off.

``after_unlink.py`` does that after the two histories are merged. Here that would be too late: put
on top of the cut, the edits would bring their whole notes back, with nothing to compare them with.
"""

from collections import defaultdict
from collections.abc import Callable, Collection

from memsync.store import ancestry, grafts, records
from memsync.store.dividing import divide
from memsync.store.entries import ERASE
from memsync.store.erasure import Eraser
from memsync.store.layout import KEY, Branch
from memsync.store.merging import merge, merge_all
from memsync.store.messages import FORGET, UNLINK, trailers
from memsync.store.records import Apart
from memsync.store.repository import Files, difference
from memsync.store.tracing import Traced, lineage_of
from memsync.sync.after_unlink import (
    TAKE_OUT,
    Late,
    add_news,
    has_come,
    merged_in,
    start_if_missing,
)
from memsync.sync.transaction import Transaction

Rewrite = Callable[[str], str]  # of a history, or of a later tip of it


def hand_over(tx: Transaction, branch: Branch, *, late: str, other: str) -> Rewrite | None:
    """Give each new project what ``late`` did to its notes. ``other`` is the history with the cut.

    Returns the rewrite that takes those notes out of ``late``, or None if there is no need.
    """
    if not (missed := _missed(tx, branch, late, other)):
        return None
    store, known = tx.store, grafts.past_of(tx.store, other)
    if not (bases := grafts.newest_known(store, late, known)):
        return None
    leaving: dict[Branch, set[str]] = defaultdict(set)
    for apart, checkouts in missed:
        leaving[tx.catalog.resolve(Branch(apart.project))] |= checkouts

    late = _before_a_crash(tx, late, merge_all(store, bases))
    erased = _erased_in(tx, late, [branch, *leaving])
    without_erased = _without(tx, erased)
    late = without_erased(late)
    base = merge_all(store, grafts.newest_known(store, late, known))
    for apart, checkouts in missed:
        _start_here(tx, branch, apart, checkouts, base)
    if base == late or not all(has_come(tx, theirs) for theirs in leaving):
        return None

    present = lineage_of(store, tx.git, other).present_marks()  # such as one that was moved back
    marks = {theirs: _marks_in(tx, theirs).difference(*present.values()) for theirs in leaving}
    changes = {
        one: Late(late, *(divide(store, it, leaving[one], marks[one])[0] for it in (base, late)))
        for one in leaving
    }
    if not erased and all(change.before == change.after for change in changes.values()):
        return None
    for theirs, change in changes.items():
        if theirs.id not in tx.catalog.ended:
            add_news(tx, branch, theirs, merged_in(tx, theirs, [change]))

    everyone, all_marks = (set[str]().union(*some.values()) for some in (leaving, marks))
    parted = _parted(tx, late, *divide(store, late, everyone, all_marks))
    return lambda tip: parted(without_erased(tip))


def _missed(tx: Transaction, branch: Branch, late: str, other: str) -> list[tuple[Apart, set[str]]]:
    """Each such ``unlink`` that no ``link`` has undone, with the checkouts that it took out."""
    store, known, resolve = tx.store, tx.store.records(late), tx.catalog.resolve
    gone = records.departed([*known, *store.records(other)]) - records.departed(known)
    if not gone or branch in tx.catalog.joined:  # the project that it was joined to has its notes
        return []
    return [
        (apart, checkouts)
        for root in grafts.roots(store, other)
        for apart in records.of_kind(store.records(root), Apart)
        if (checkouts := gone.intersection(apart.left)) and KEY.fullmatch(apart.project)
        if resolve(Branch(apart.project)) != resolve(branch)
    ]


def _before_a_crash(tx: Transaction, tip: str, base: str) -> str:
    """A rewrite that was interrupted has left a commit that removes notes, which nobody deleted."""
    for commit in ancestry.oldest_first(tx.store, tip, since=base):
        is_of_a_rewrite = trailers(commit.message).get("Action") == FORGET
        if is_of_a_rewrite and ancestry.changed(commit.parents[0], commit):
            return str(commit.parent_ids[0])
    return tip


def _erased_in(tx: Transaction, tip: str, branches: Collection[Branch]) -> list[Traced]:
    """The history's notes that these projects have erased, unless one is merged with another."""
    log = (entry for branch in branches for entry in tx.catalog.log_of(branch))
    marks = {mark for entry in log if entry.kind == ERASE for mark in entry.marks}
    lineage = lineage_of(tx.store, tx.git, tip)
    return [note for note in lineage.marked(marks) if not lineage.unmarked_parts(note, marks)]


def _start_here(tx: Transaction, old: Branch, apart: Apart, checkouts: set[str], base: str) -> None:
    """If the new project has not come to this machine, its checkouts keep the notes they had."""
    start_if_missing(tx, tx.catalog.projects[old], apart, checkouts)
    theirs = Branch(apart.project)
    if theirs in tx.catalog.projects and tx.snapshot.why_kept(theirs) and not _marks_in(tx, theirs):
        add_news(tx, old, theirs, divide(tx.store, base, checkouts)[0])


def _parted(tx: Transaction, late: str, taken: Files, left: Files) -> Rewrite:
    """The notes that were taken go from all of the history, and the rest become those ``left``."""
    notes, whole = lineage_of(tx.store, tx.git, late).notes, taken.keys() - left.keys()
    without = _without(tx, [note for note in notes if note.is_present and note.name in whole])
    start = without(late)
    edits = difference(tx.store.files(start), left)  # of the indexes, and of what both sides wrote
    parted = tx.writer().commit(start, TAKE_OUT, edits, action=UNLINK)
    return lambda tip: merge(tx.store, without(tip), parted)


def _marks_in(tx: Transaction, branch: Branch) -> set[str]:
    """Of all the notes that it has had. They tell those in a history that is cut already."""
    project = tx.catalog.projects.get(branch)
    notes = lineage_of(tx.store, tx.git, project.tip).notes if project else []
    return {mark for note in notes for mark in note.marks}


def _without(tx: Transaction, notes: Collection[Traced]) -> Rewrite:
    """A version that is written to one of these notes later on stays."""
    places = {place for note in notes for place in note.versions}
    eraser = Eraser(tx.store, tx.git, is_named=lambda path: False)

    def rewrite(tip: str) -> str:
        lineage = lineage_of(tx.store, tx.git, tip)
        return eraser.rewrite(lineage.steps, lineage.trace_versions(places))

    return rewrite
