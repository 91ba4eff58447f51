"""Taking notes out of the index, and putting them back. They stay, sync and are recalled."""

import time
from collections.abc import Sequence

from memsync.api import listing
from memsync.api.changes import Changed, Confirm, carry_out
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history import archiving, editing
from memsync.history.plans import Plan
from memsync.history.selection import Selection, held_notes
from memsync.review.crowding import can_be_archived
from memsync.session import Session
from memsync.units import DAY, count

__all__ = ["archive", "archive_unused"]


def archive(
    session: Session,
    notes: Sequence[str],
    *,
    undo: bool = False,
    project: str | None = None,
    dry_run: bool = False,
) -> Changed:
    def make(chosen: Selection) -> Plan:
        found = [editing.find_shared(chosen, note) for note in notes]
        if len({history for history, _ in found}) > 1:
            message = "Those notes are in different projects. Give those of one at a time."
            raise MemsyncError(message, safe=NOTHING_CHANGED)
        history, names = found[0][0], list(dict.fromkeys(name for _, name in found))
        what = names[0] if len(names) == 1 else count(len(names), "note")
        plan = Plan(history, f"{'Unarchive' if undo else 'Archive'} {what}", "archive")
        (archiving.unarchive if undo else archiving.archive)(plan, names)
        return plan

    return carry_out(session, make, project, notes[0], dry_run)


def archive_unused(
    session: Session,
    days: int,
    *,
    project: str | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
) -> Changed:
    """Those that in so many days were neither written, nor used on this machine."""
    since = time.time() - days * DAY

    def make(chosen: Selection) -> Plan:
        history = chosen.only()
        editing.require_nothing_waiting(chosen, history)
        key = history.project.branch.key
        listed = listing.ls(chosen.session.without_recording(), project=key).notes
        own = (one for one in listed if one.scope == history.project.scope)
        idle = {one.name for one in own if max(one.time, one.last_recalled or 0) <= since}
        offered = can_be_archived(history, held_notes(history, chosen.places(history)))
        names = [note.name for note in offered if note.name in idle]
        plan = Plan(history, f"Archive {count(len(names), 'note')}", "archive")
        archiving.archive(plan, names)
        return plan

    return carry_out(session, make, project, None, dry_run, confirm)
