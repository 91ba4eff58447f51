"""Renames that took two commits: the client writes the new note, and only then deletes the old.

That is a guess. So the old note stays a deleted one, which can be restored, and the new one only
inherits its past.
"""

from collections.abc import Callable, Sequence

from memsync.history.events import ADDED, DELETED, RENAMED, Event
from memsync.history.lineage import Note
from memsync.store.repository import Store

_WITHIN = 300  # seconds from the new note to the deletion
_SIBLINGS = 2  # notes that were written within this many seconds are two, however alike
LOOK_BACK = 20  # events


def with_successor(
    store: Store, event: Event, recent: Sequence[Event], past: Callable[[str], Sequence[Event]]
) -> Event:
    """Give a deletion a successor, if the same machine has just added a note that reads like it."""
    if event.action != DELETED or event.cause or event.before is None:
        return event
    taken = {other.successor for other in recent}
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
    return event._replace(successor=name)


def with_inherited_pasts(notes: Sequence[Note]) -> list[Note]:
    """Each successor gets the old note's events, and the deletion as its rename."""
    pasts = {note.name: list(note.events) for note in notes}
    ends = [(e.position, note.name, e) for note in notes for e in note.events if e.successor]
    for position, name, deletion in sorted(ends, key=lambda end: end[0]):
        versions = [
            (event.position, heir.name, event.blob)
            for heir in notes
            for event in heir.events
            if event.note == deletion.successor and event.blob and event.position < position
        ]
        if not versions:
            continue
        _, heir_name, blob = max(versions)
        rename = deletion._replace(
            note=deletion.successor or "", blob=blob, action=RENAMED, successor=None
        )
        inherited = [event for event in pasts[name] if event.position < position]
        merged = {event.position: event for event in (*inherited, *pasts[heir_name], rename)}
        pasts[heir_name] = [merged[at] for at in sorted(merged)]
    return [note._replace(events=pasts[note.name]) for note in notes]
