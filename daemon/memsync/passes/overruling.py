"""Noting what a pass does against a person's action, before it does it, for ``status`` to name."""

from collections.abc import Collection

from memsync.folder import marker as markers
from memsync.merge.note import Version, merge_note
from memsync.merge.stale_read import lacks_all_news
from memsync.notes.index import INDEX
from memsync.passes.intake import Intake
from memsync.passes.plan import PassPlan
from memsync.passes.racing import Former, Save, prose_of, version_missed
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
