"""Renames that took two commits: the client writes the new note, and only then deletes the old."""

from collections.abc import Callable, Sequence

from memsync.history.events import ADDED, DELETED, RENAMED, Event
from memsync.store.repository import Store

_WITHIN = 300  # seconds from the new note to the deletion
_SIBLINGS = 2  # notes that were written within this many seconds are two, however alike
LOOK_BACK = 20  # events


def as_rename(
    store: Store, event: Event, recent: Sequence[Event], past: Callable[[str], Sequence[Event]]
) -> Event:
    """The deletion as a rename, if the same machine has just added a note that reads like it."""
    if event.action != DELETED or event.cause or event.before is None:
        return event
    taken = {other.note for other in recent if other.action == RENAMED}
    new = [
        other
        for other in recent
        if other.action == ADDED and other.machine == event.machine and other.note not in taken
        if 0 <= event.time - other.time <= _WITHIN
    ]
    if not new:
        return event
    from memsync.merge.renames import find_renames

    last = next(reversed(past(event.note)), event)
    blobs = {
        other.note: blob
        for other in new
        if other.time > last.time + _SIBLINGS and (blob := store.blob_at(event.commit, other.note))
    }
    name = find_renames({event.note: event.before}, blobs, store.read_note).get(event.note)
    return event._replace(note=name, blob=blobs[name], action=RENAMED) if name else event
