"""Committing a folder's edits verbatim, each as a child of its base, and merging them in.

Say that a note was edited here while another machine's change to it was being fetched. The edit is
committed on top of the commit that the file came from, not on the tip. The merge then sees two
changes to one base, and keeps both.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from memsync.merge.stale_index import restore_dropped
from memsync.notes import front_matter
from memsync.notes.index import INDEX
from memsync.notes.text import decode
from memsync.passes.plan import PassPlan
from memsync.store import ancestry, identities, messages, records, renames
from memsync.store.merging import merge
from memsync.store.messages import Rename
from memsync.store.repository import Edits, Store
from memsync.store.writer import Writer

MAX_COMMITS = 64  # a pass with more edits than this puts several in each commit
MAX_AT_FIRST_SIGHT = 16  # more notes than this, found at once, make one commit
MANY = 5  # this many deletions at once are announced
AT_ONCE = 300  # deletions within this many seconds count as one


class Recorded(NamedTuple):
    tip: str
    bases: dict[str, str]  # of each edited path
    stale: set[str]  # the edits that got back what their writer had not seen


def record(writer: Writer, tip: str, plan: PassPlan, mtimes: Mapping[str, float]) -> Recorded:
    """Commit the plan's edits and merge them with ``tip``. The caller moves the branch."""
    store = writer.store
    by_base: dict[str | None, dict[str, str | None]] = defaultdict(dict)
    renamed_from = {new: old for old, new in plan.renames.items()}
    for path, blob in plan.edits.items():
        by_base[plan.marker.base_of(renamed_from.get(path, path))][path] = blob
    bases: dict[str, str] = {}
    stale = set(plan.stale)
    for base, edits in by_base.items():
        written = {
            path: (base is None and _stamp(store, blob)) or mtimes[path]
            for path, blob in edits.items()
            if blob
        } | dict.fromkeys(plan.put_back & edits.keys(), writer.now)
        parent = tip if base is None and not store.files(tip) else base
        is_import = base is None and len(edits) > MAX_AT_FIRST_SIGHT
        size = len(edits) if is_import else len(written) // MAX_COMMITS + 1
        commit = _commit_in_steps(writer, parent, edits, plan.renames, written, size)
        bases |= dict.fromkeys(edits, commit)
        if base and edits.get(INDEX):
            commit = _undo_stale_read(writer, base, commit, plan)
            stale |= {INDEX} if commit != bases[INDEX] else set()
        if plan.deletions & edits.keys():
            commit = _note_mass_deletion(writer, commit)
        tip = merge(store, tip, commit)
    return Recorded(tip, bases, stale)


def _commit_in_steps(
    writer: Writer,
    parent: str | None,
    edits: Edits,
    moves: Mapping[str, str],
    written: Mapping[str, float],
    size: int,
) -> str:
    """Commit the edits on top of ``parent``, and return the last commit.

    Deletions and renames make one commit with the index, so that one ``restore --undo`` takes them
    back. The other edits follow in the order in which they were written, ``size`` in each commit.
    """
    new_names = set(moves.values())
    removals = {p: blob for p, blob in edits.items() if not blob or p in new_names}
    if removals and INDEX in edits:
        removals[INDEX] = edits[INDEX]
    if removals:
        subject = _subject(writer.store, parent, removals, moves)
        trailers = messages.of_renames(_renames(writer, parent, removals, moves))
        parent = writer.commit(parent, subject, removals, trailers=trailers)
    rest = sorted(edits.keys() - removals.keys(), key=lambda path: (written[path], path))
    for start in range(0, len(rest), size):
        step = {path: edits[path] for path in rest[start : start + size]}
        subject = _subject(writer.store, parent, step, {})
        parent = writer.commit(parent, subject, step, written={p: written[p] for p in step})
    assert parent is not None
    return parent


def _renames(
    writer: Writer, parent: str | None, removals: Edits, moves: Mapping[str, str]
) -> list[Rename]:
    """Those that this pass has seen whole, and those that a deletion seems to complete."""
    store, before = writer.store, writer.store.files(parent)
    gone = {path: before[path] for path, blob in removals.items() if not blob and path in before}
    found = renames.marked({old: moves[old] for old in gone if old in moves}, gone, removals)
    if parent:
        deleted = {path: blob for path, blob in gone.items() if path not in moves}
        found += renames.in_two_steps(store, parent, deleted, writer.author.machine, writer.now)
    return found


def _subject(store: Store, parent: str | None, edits: Edits, moves: Mapping[str, str]) -> str:
    notes, new_names = defaultdict(list), set(moves.values())
    for path, blob in edits.items():
        if path in moves:
            notes["rename"].append(f"{path} to {moves[path]}")
        elif not blob:
            notes["delete"].append(path)
        elif path not in new_names:
            notes["change" if parent and store.blob_at(parent, path) else "add"].append(path)
    subject = ", ".join(
        f"{verb} {names[0] if len(names) == 1 else f'{len(names)} notes'}"
        for verb in ("delete", "rename", "add", "change")
        if (names := notes[verb])
    )
    return subject[0].upper() + subject[1:]


def _stamp(store: Store, blob: str) -> float | None:
    return front_matter.modified(decode(store.read(blob)) or "")


def _undo_stale_read(writer: Writer, base: str, commit: str, plan: PassPlan) -> str:
    """Put back index entries that an edit dropped only because its writer had not seen them.

    A conversation reads ``MEMORY.md``, another machine's entry arrives, and the conversation then
    writes the whole file from what it had read. Returns ``commit`` or a child that has the entry.
    """
    store = writer.store
    before, edited = store.blob_at(base, INDEX), plan.edits[INDEX]
    if not (before and edited and plan.marker.arrived):
        return commit
    whole = restore_dropped(
        store.read(before), store.read(edited), plan.marker.arrived, store.files(commit)
    )
    if whole is None:
        return commit
    subject = f"Put back entries that a stale {INDEX} dropped"
    return writer.commit(commit, subject, {INDEX: store.add_blob(whole)}, action="restore")


def _note_mass_deletion(writer: Writer, commit: str) -> str:
    """Leave a record that makes every machine's status name the command that undoes it."""
    store = writer.store
    recent = takewhile(lambda past: past.commit_time >= writer.now - AT_ONCE, store.commits(commit))
    deleting = [
        change.commit
        for past in islice(recent, 200)
        for change in ancestry.changes_in(past)
        if not (change.blob or change.is_merge or "Action" in change.trailers)
        if change.trailers.get("Checkout") == writer.author.checkout
    ]
    if len(deleting) < MANY:
        return commit
    before, after = store.files(str(store.commit(deleting[-1]).parent_ids[0])), store.files(commit)
    notes = before.keys() - {INDEX}
    said = (store.commit(one).message for one in set(deleting))
    gone = notes - after.keys() - {one.old for text in said for one in messages.renames(text)}
    if len(gone) < MANY:
        return commit
    fact = {
        "kind": records.MASS_DELETION,
        "first": identities.base_name(store, deleting[-1]),
        "last": identities.base_name(store, deleting[0]),
        "time": int(writer.now),
        "notes": sorted(gone),
        "of": len(notes),
    }
    return writer.commit(commit, f"Note that {len(gone)} of {len(notes)} notes went", facts=[fact])
