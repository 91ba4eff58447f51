"""Noting what a pass does against a person's action, before it does it, for ``status`` to name."""

from collections.abc import Collection

from memsync.folder import marker as markers
from memsync.merge.note import Version, merge_note
from memsync.notes.index import INDEX
from memsync.passes.intake import Intake
from memsync.passes.plan import PassPlan
from memsync.passes.racing import Save, version_missed
from memsync.passes.recording import AT_ONCE
from memsync.passes.replica import Replica
from memsync.store import ancestry, overrulings
from memsync.store.overrulings import BACKUP, DROPPED, REFILLED, ROLLED_BACK, STALE_WRITE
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

    Those in ``merged`` surely were, and the text was put back. Any other stands as it is, and
    ``status`` offers to bring the text back.
    """
    store, marker = writer.store, plan.marker
    overrulings.add(writer, replica.branch, STALE_WRITE, {p: plan.edits[p] for p in merged})
    whole: dict[str, str] = {}
    for path in (plan.edits.keys() & marker.replaced.keys()) - {*merged, INDEX}:
        blob, base = plan.edits[path], marker.base_of(path)
        if not (blob and base):
            continue
        file = intake.public[path]  # one that is copied in may keep its old mtime
        saved = writer.now if path in plan.put_back else file.mtime
        read = version_missed(store, marker, tip, Save(path, blob, saved))
        if read is not None and _is_from_elsewhere(writer, base, path):
            arrived = Version(store.read_note(store.files(base)[path]), "", 0)
            if both := merge_note(path, read or None, arrived, Version(store.read(blob), "", 1)):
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


def _is_from_elsewhere(writer: Writer, base: str, path: str) -> bool:
    """The user has seen what their own ``restore`` or ``edit`` wrote."""
    last = next(one for one in ancestry.changes(writer.store, base) if one.path == path)
    machine = writer.store.commit(last.commit).author.name
    return machine != writer.author.machine or "Action" not in last.trailers
