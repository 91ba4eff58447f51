"""Recording what a racing writer put in a file that a pass had just displaced.

A pass never overwrites a note: it moves the old file to a dot name (``folder/writes.py``). A
program that still has the note open goes on writing to that old file. A later pass finds the text
there, and records it as an edit of the note.
"""

from dataclasses import replace

from memsync.folder import writes
from memsync.folder.listing import why_unreadable
from memsync.folder.marker import Marker, Replaced
from memsync.folder.scan import read_file
from memsync.notes.index import INDEX
from memsync.passes import holding
from memsync.passes.intake import BUSY, Intake, shareable_index
from memsync.passes.plan import PassPlan, find_versions
from memsync.passes.racing import Save, base_read
from memsync.passes.recording import record
from memsync.passes.replica import Outcome, Replica
from memsync.store import identities
from memsync.store.writer import Writer
from memsync.system.files import has_writer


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
            tip = _record(writer, replica, intake, tip, replaced, displaced, data, file.mtime)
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
    mtime: float,
) -> str:
    store = writer.store
    path = displaced.path or f"recovered-{int(displaced.time)}.md"
    known = identities.find_base(store, tip, displaced.base)
    marker = Marker(replica.branch.key, known, replaced=replaced)
    base, files = store.files(marker.commit), store.files(tip)
    whole = store.add_blob(data)
    if path == INDEX:
        public = shareable_index(store, replica, intake, whole, base, files)
    else:
        shared = (base.get(path), files.get(path))
        public = None if holding.new_secrets(store, path, data, replica.privacy, shared) else whole
    if public != whole:
        holding.hold(writer, replica.branch, {path: whole}, marker)
    if not public or public == base.get(path) or find_versions(store, marker, tip, {path: public}):
        return tip
    read = base_read(store, marker, tip, Save(path, public, mtime), replica.last_read(path))
    marker = replace(marker, commit=read or marker.commit)
    tip = record(writer, tip, PassPlan(marker, {path: public}, {}), {path: mtime}).tip
    store.move(replica.branch.ref, tip)
    return tip
