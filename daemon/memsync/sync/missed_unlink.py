"""Handing over a history's offline changes, if it has missed an ``unlink`` and a cut is in the way.

``after_unlink.py`` does that after the two histories are merged. That is too late if a cut has
dropped the ``unlink``, or has folded the changes into its root. The edits would then bring their
whole notes back, with nothing to compare them with.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Set
from itertools import chain

from memsync.store import ancestry, grafts, identities, records
from memsync.store.dividing import divide
from memsync.store.entries import CUT, ERASE, LogEntry
from memsync.store.erasure import Eraser
from memsync.store.layout import KEY, Branch
from memsync.store.merging import merge, merge_all
from memsync.store.messages import FORGET, UNLINK, trailers
from memsync.store.records import Apart
from memsync.store.repository import Files, Store, difference
from memsync.store.tracing import Traced, lineage_of
from memsync.sync.after_unlink import (
    TAKE_OUT,
    Late,
    hand_to,
    is_known,
    marks_ever_had,
    merged_in,
    start_if_missing,
)
from memsync.sync.transaction import Transaction
from memsync.sync.unlinking import with_its_past

Rewrite = Callable[[str], str]  # of a history, or of a later tip of it


def hand_over(tx: Transaction, branch: Branch, *, late: str, other: str) -> Rewrite | None:
    """Give each new project what ``late`` did to its notes, which ``other`` has taken out.

    Returns the rewrite that takes those notes out of ``late``, or None if there is no need.
    """
    store = tx.store
    if not (missed := _missed(tx, branch, late, other)):
        return None
    if not (base := _base(tx, branch, late, other)):
        return None
    leaving: dict[Branch, set[str]] = defaultdict(set)
    for apart, checkouts in missed:
        leaving[tx.catalog.resolve(Branch(apart.project))] |= checkouts

    late = _before_a_crash(tx, late, base)
    erased = _erased_in(tx, late, [branch, *leaving])
    without_erased = _without(tx, erased)
    whole = with_its_past(tx, branch, late)
    whole = _without(tx, _erased_in(tx, whole, [branch, *leaving]))(whole)
    base = _base(tx, branch, whole, other) or base
    for apart, checkouts in missed:
        _start_here(tx, branch, apart, checkouts, base)
    if base == whole or not all(is_known(tx, theirs) for theirs in leaving):
        return None
    if not store.contains(whole, base):  # both have to be divided by the same means
        base = grafts.cut(store, tx.git, base, LogEntry(CUT, "", known=grafts.past_of(store, base)))

    changes = {
        one: Late(whole, *(_divided(tx, it, {one: leaving[one]}, other)[0] for it in (base, whole)))
        for one in leaving
    }
    if not erased and all(change.before == change.after for change in changes.values()):
        return None
    for theirs, change in changes.items():
        if theirs.id not in tx.catalog.ended:
            hand_to(tx, branch, theirs, merged_in(tx, theirs, [change]))

    parted = _parted(tx, branch, without_erased(late), *_divided(tx, whole, leaving, other))
    return lambda tip: parted(without_erased(tip))


def _missed(tx: Transaction, branch: Branch, late: str, other: str) -> list[tuple[Apart, set[str]]]:
    """Each such ``unlink`` that no ``link`` has undone, with the checkouts that it took out."""
    store, known, resolve = tx.store, tx.store.records(late), tx.catalog.resolve
    gone = records.departed([*known, *store.records(other)]) - records.departed(known)
    if not gone or branch in tx.catalog.joined:  # the project that it was joined to has its notes
        return []
    theirs = grafts.roots(store, other)
    own = (past for root, past in grafts.roots(store, late).items() if root not in theirs)
    has_a_cut_of_its_own = any(not any(past < fuller for fuller in theirs.values()) for past in own)
    return [
        (apart, checkouts)
        for commit in ([other] if has_a_cut_of_its_own else theirs)
        for apart in records.of_kind(store.records(commit), Apart)
        if (checkouts := gone.intersection(apart.left)) and KEY.fullmatch(apart.project)
        if resolve(Branch(apart.project)) != resolve(branch)
    ]


def _base(tx: Transaction, branch: Branch, late: str, other: str) -> str | None:
    """The last state that both have had, from the history in which a cut has left most of it."""
    store = tx.store
    common = grafts.past_of(store, late) & grafts.past_of(store, other)
    tips = dict.fromkeys(with_its_past(tx, branch, one) for one in (late, other))
    unmixed = {tip: _unmixed(store, tip, common) for tip in tips}
    tip = max(tips, key=lambda one: len(unmixed[one]))
    newest = grafts.newest_known(store, tip, unmixed[tip])
    return merge_all(store, newest) if newest else None


def _unmixed(store: Store, tip: str, common: Set[str]) -> set[str]:
    """Those of these identities that no replay has put on top of a change that one side lacks."""
    found, mixed = set[str](), set[str]()
    for commit in ancestry.oldest_first(store, tip):
        own, parents = identities.stands_for(store, commit), list(map(str, commit.parent_ids))
        if not mixed.isdisjoint(parents):
            mixed.add(str(commit.id))
        elif own <= common:
            found |= own
        elif len(parents) < 2 and any(ancestry.changes_in(commit)):
            mixed.add(str(commit.id))
    return found


def _divided(
    tx: Transaction, tip: str, leaving: Mapping[Branch, set[str]], other: str
) -> tuple[Files, Files]:
    """The notes that go to those projects, and the rest, with any that ``other`` has moved back."""

    def present(commit: str) -> dict[str, list[str]]:
        return lineage_of(tx.store, tx.git, commit).present_marks()

    marks = {mark for theirs in leaving for mark in marks_ever_had(tx, theirs)}
    back = marks.intersection(chain(*present(other).values()))
    for project in filter(None, map(tx.catalog.projects.get, leaving)):
        back = back.difference(*present(project.tip).values())
    staying = {path for path, own in present(tip).items() if not back.isdisjoint(own)}
    return divide(tx.store, tip, set[str]().union(*leaving.values()), marks, staying)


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
    if (
        theirs in tx.catalog.projects
        and tx.snapshot.why_kept(theirs)
        and not marks_ever_had(tx, theirs)
    ):
        hand_to(tx, old, theirs, divide(tx.store, base, checkouts)[0])


def _parted(tx: Transaction, branch: Branch, late: str, taken: Files, left: Files) -> Rewrite:
    """The notes that were taken go from all of the history, and the rest become those ``left``."""
    notes, whole = lineage_of(tx.store, tx.git, late).notes, taken.keys() - left.keys()
    going = [note for note in notes if note.is_present and note.name in whole]
    if uncut := tx.store.tip(branch.uncut_ref):  # a rival cut would bring them back from there
        marks = {mark for note in going for mark in note.marks}
        there = lineage_of(tx.store, tx.git, uncut).marked(marks)
        tx.store.move(branch.uncut_ref, _without(tx, there)(uncut))
    without = _without(tx, going)
    start = without(late)
    edits = difference(tx.store.files(start), left)  # of the indexes, and of what both sides wrote
    parted = tx.writer().commit(start, TAKE_OUT, edits, action=UNLINK)
    return lambda tip: merge(tx.store, without(tip), parted)


def _without(tx: Transaction, notes: Collection[Traced]) -> Rewrite:
    """A version that is written to one of these notes later on stays."""
    places = {place for note in notes for place in note.versions}
    eraser = Eraser(tx.store, tx.git, is_named=lambda path: False)

    def rewrite(tip: str) -> str:
        lineage = lineage_of(tx.store, tx.git, tip)
        return eraser.rewrite(lineage.steps, lineage.trace_versions(places))

    return rewrite
