"""Renames that took two commits: the client writes the new note, and only then deletes the old.

That is a guess. So the old note stays a deleted one, which can be restored, and the new one only
inherits its past.
"""

from collections.abc import Sequence

from memsync.history.events import RENAMED
from memsync.history.lineage import Note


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
