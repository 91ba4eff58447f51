"""Noting what a pass does against a person's action, before it does it, for ``status`` to name."""

from collections.abc import Collection

from memsync.folder import marker as markers
from memsync.merge.note import Version, merge_note
from memsync.merge.stale_read import rewords
from memsync.notes.index import INDEX
from memsync.passes.intake import Intake
from memsync.passes.plan import PassPlan
from memsync.passes.racing import base_read
from memsync.passes.replica import Replica
from memsync.store import overrulings
from memsync.store.overrulings import BACKUP, DROPPED, REFILLED, STALE_WRITE
from memsync.store.writer import Writer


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

    Those in ``merged`` were saved within seconds of it, and the text was put back. An edit that was
    saved later stands as it is, and ``status`` offers to bring the text back.
    """
    store, marker = writer.store, plan.marker
    overrulings.add(writer, replica.branch, STALE_WRITE, {p: plan.edits[p] for p in merged})
    whole: dict[str, str] = {}
    for path in (plan.edits.keys() & marker.replaced.keys()) - {*merged, *plan.put_back, INDEX}:
        blob, base = plan.edits[path], marker.base_of(path)
        mtime = intake.public[path].mtime if blob else 0
        if blob and base and (read := base_read(store, marker, tip, path, blob, mtime, late=True)):
            old, arrived = (store.read_note(store.files(one)[path]) for one in (read, base))
            edited = store.read(blob)
            both = merge_note(path, old, Version(arrived, "", 0), Version(edited, "", 1))
            if both and not rewords(edited, arrived, old):
                whole[path] = store.add_blob(both)
    overrulings.add(writer, replica.branch, DROPPED, whole)
