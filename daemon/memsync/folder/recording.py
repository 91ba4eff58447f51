"""Committing a folder's edits verbatim, each as a child of its base, and merging them in.

Say that a note was edited here while another machine's change to it was being fetched. The edit is
committed on top of the commit that the file came from, not on the tip. The merge then sees two
changes to one base, and keeps both.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from memsync.folder import marker as markers
from memsync.folder import writes
from memsync.folder.intake import BUSY, Intake, hold, new_causes, shareable_index
from memsync.folder.marker import Marker, Replaced
from memsync.folder.plan import (
    Former,
    PassPlan,
    Save,
    base_read,
    find_versions,
    prose_of,
    version_missed,
)
from memsync.folder.replica import Outcome, Replica
from memsync.folder.scan import File, read_file, why_unreadable
from memsync.merge.encodings import described
from memsync.merge.note import Version, merge_note
from memsync.merge.stale import lacks_all_news, restore_dropped
from memsync.notes import front_matter
from memsync.notes.index import INDEX, indexes_over, is_index
from memsync.notes.text import decode
from memsync.store import ancestry, identities, merging, messages, overrulings, records
from memsync.store.merging import merge
from memsync.store.messages import Rename
from memsync.store.overrulings import BACKUP, DROPPED, REFILLED, ROLLED_BACK, STALE_WRITE
from memsync.store.repository import Edits, Store
from memsync.store.writer import Writer
from memsync.system.platform import has_writer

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


def follow_descriptions(writer: Writer, plan: PassPlan, before: str, tip: str) -> str:
    """Correct the index lines that repeated an edited note's description. Returns the new tip."""
    store, old, new = writer.store, writer.store.files(before), writer.store.files(tip)
    indexes: dict[str, bytes] = {}
    for note in sorted(plan.edits.keys() & old.keys() & new.keys()):
        versions = store.read_note(old[note]), store.read_note(new[note])
        for index, target in indexes_over(new, note):
            data = indexes.get(index) or store.read_note(new[index])
            if (corrected := described(data, target, *versions)) != data:
                indexes[index] = corrected
    edits = {index: store.add_blob(data) for index, data in indexes.items()}
    return writer.commit(tip, "Follow a description", edits, action="follow") if edits else tip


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
    found = merging.marked_renames(
        {old: moves[old] for old in gone if old in moves}, gone, removals
    )
    if parent:
        deleted = {path: blob for path, blob in gone.items() if path not in moves}
        found += merging.renames_in_two_steps(
            store, parent, deleted, writer.author.machine, writer.now
        )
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
    fact = records.MassDeletion(
        first=identities.base_name(store, deleting[-1]),
        last=identities.base_name(store, deleting[0]),
        time=int(writer.now),
        notes=tuple(sorted(gone)),
        of=len(notes),
    )
    return writer.commit(commit, f"Note that {len(gone)} of {len(notes)} notes went", facts=[fact])


# Noting what a pass does against a person's action, before it does it, for ``status`` to name.


def note_catching_up(
    writer: Writer, replica: Replica, intake: Intake, plan: PassPlan, tip: str, has_old_marker: bool
) -> None:
    """For a folder that was wiped, or restored from a backup, and is about to be filled again."""
    has_lost_marker = replica.had_marker and not (replica.aside / markers.NAME).exists()
    known = {p: f.blob for p, f in intake.public.items() if p != INDEX and p not in plan.edits}
    if plan.wiped or (has_lost_marker and not known):
        kind = REFILLED
    elif (
        plan.restored
        or has_old_marker
        or (has_lost_marker and known.items() - writer.store.files(tip).items())
    ):
        kind = BACKUP
    else:
        return
    as_found = {
        path: intake.public[path].blob if path in intake.public else None
        for path in writer.store.files(tip).keys() | intake.public.keys()
        if replica.covers(path) and not intake.is_untouchable(path)
        if path == INDEX or path not in plan.edits
    }
    overrulings.add(writer, replica.branch, kind, as_found)


def note_stale_writes(
    writer: Writer,
    replica: Replica,
    intake: Intake,
    plan: PassPlan,
    tip: str,
    merged: Collection[str],
) -> None:
    """Note the edits that were saved without text that had just arrived from another machine.

    Those in ``merged`` surely were, and the text was put back. Any other stands as it is, and
    ``status`` offers to bring the text back.
    """
    store, marker = writer.store, plan.marker
    overrulings.add(writer, replica.branch, STALE_WRITE, {p: plan.edits[p] for p in merged})
    whole: dict[str, str] = {}
    for path in (plan.edits.keys() & marker.replaced.keys()) - set(merged):
        blob, base = plan.edits[path], marker.base_of(path)
        if not (blob and base):
            continue
        file = intake.public[path]  # one that is copied in may keep its old mtime
        saved = writer.now if path in plan.put_back else file.mtime
        read = version_missed(store, marker, tip, Save(path, blob, saved))
        if read and _drops_anothers_text(writer, base, path, read):
            arrived = Version(store.read_note(store.files(base)[path]), "", 0)
            edited = Version(store.read(blob), "", 1)
            if both := merge_note(path, read.text if read.blob else None, arrived, edited):
                whole[path] = store.add_blob(both)
    replaced = (store.files(marker.base_of(path))[path] for path in whole)
    overrulings.add(writer, replica.branch, DROPPED, whole, replaced)


def note_rolling_back(writer: Writer, replica: Replica, plan: PassPlan, before: str) -> None:
    """``before`` is the tip without these edits. One ``cp`` can take several passes."""
    if not plan.rolled_back:
        return
    store, tip = writer.store, str(writer.store.tip(replica.branch.ref))
    newer = {path: blob for path, blob in store.files(before).items() if path in plan.rolled_back}
    lately = overrulings.standing(store, replica.branch, tip, writer.now - AT_ONCE)
    if last := next((one for one in lately if one.kind == ROLLED_BACK), None):
        newer |= overrulings.wanted_by(store, last)
    overrulings.add(writer, replica.branch, ROLLED_BACK, newer, newer.values())


def _drops_anothers_text(writer: Writer, base: str, path: str, read: Former) -> bool:
    """The user has seen what was written in this folder, and by their own commands."""
    store, author = writer.store, writer.author
    present = prose_of(path, store.read_note(store.files(base)[path]))
    for change in ancestry.changes(store, base, since=read.commit):
        if change.path == path and change.blob and not change.is_merge:
            is_here = store.commit(change.commit).author.name == author.machine
            is_own = (
                change.trailers.get("Checkout") == author.checkout or "Action" in change.trailers
            )
            if not (is_here and is_own) and not lacks_all_news(
                store.read_note(change.blob), present, read.text
            ):
                return True
    return False


# Recording what a racing writer put in a file that a pass had just displaced.
#
# A pass never overwrites a note: it moves the old file to a dot name (``folder/writes.py``). A
# program that still has the note open goes on writing to that old file. A later pass finds the text
# there, and records it as an edit of the note.


def rescue(
    writer: Writer, replica: Replica, intake: Intake, tip: str, replaced: Replaced, outcome: Outcome
) -> str:
    """Record what was written to displaced files, and return the new tip.

    A displaced file is removed once its last text is in history and nobody can still write to it.
    """
    for displaced in writes.displaced_files(replica.aside, tidy=not replica.is_rehearsal):
        # Text of a history that was forgotten, or of another project, is not kept on a mere doubt.
        is_own = identities.find_base(writer.store, tip, displaced.base)
        unsure = writes.LINGER_UNSURE if is_own else writes.LINGER
        at_rest = writes.is_at_rest(displaced, writer.now, unsure)
        try:
            data, file = read_file(displaced.file)
        except OSError as error:
            outcome.skipped[displaced.file.name] = why_unreadable(error)
            continue
        half_written = abs(writer.now - file.mtime) < BUSY and has_writer(displaced.file)
        if file.blob not in displaced.harmless and not half_written:
            tip = _record(writer, replica, intake, tip, replaced, displaced, data, file)
        if replica.is_rehearsal:
            continue
        if at_rest and not half_written:
            writes.discard(displaced)
        else:
            outcome.ask_again(max(writes.LINGER, min(abs(writer.now - displaced.time), 60)))
    return tip


def rescue_for_good(
    writer: Writer, replica: Replica, intake: Intake, tip: str, replaced: Replaced
) -> str:
    """As ``rescue``, for a folder that is about to change project.

    The displaced files that nobody has open are removed at once. If they stayed, a later pass would
    record their text in the new project.
    """
    outcome = Outcome()
    idle = [d for d in writes.displaced_files(replica.aside, tidy=False) if not has_writer(d.file)]
    tip = rescue(writer, replica, intake, tip, replaced, outcome)
    if not replica.is_rehearsal:
        for displaced in idle:
            if displaced.file.name not in outcome.skipped:
                writes.discard(displaced)
    return tip


def _record(
    writer: Writer,
    replica: Replica,
    intake: Intake,
    tip: str,
    replaced: Replaced,
    displaced: writes.Displaced,
    data: bytes,
    file: File,
) -> str:
    store, mtime = writer.store, file.mtime
    path = displaced.path or f"recovered-{int(displaced.time)}.md"
    known = identities.find_base(store, tip, displaced.base)
    marker = Marker(replica.branch.key, known, replaced=replaced)
    base, files = store.files(marker.commit), store.files(tip)
    whole = store.add_blob(data)
    if is_index(path):
        public = shareable_index(store, replica, intake, path, file, base, files)
    else:
        shared = (base.get(path), files.get(path))
        public = None if new_causes(store, path, data, replica.privacy, shared) else whole
    if public != whole:
        hold(writer, replica.branch, {path: whole}, marker)
    if not public or public == base.get(path) or find_versions(store, marker, tip, {path: public}):
        return tip
    read = base_read(store, marker, tip, Save(path, public, mtime), replica.last_read(path))
    marker = replace(marker, commit=read or marker.commit)
    tip = record(writer, tip, PassPlan(marker, {path: public}, {}), {path: mtime}).tip
    store.move(replica.branch.ref, tip)
    return tip
