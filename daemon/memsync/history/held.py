"""Versions that were held as possible secrets. They are for the user's eyes alone, redacted."""

from memsync.history.events import ADDED, CHANGED, Event
from memsync.history.lineage import Note
from memsync.history.project import History
from memsync.notes.text import decode

HOLD = "hold"  # the cause of their events


def held_events(history: History) -> list[Event]:
    """The events of a project's held versions, oldest first, without those allowed since."""
    if history.held is None:
        return []
    events = history.held.events()
    shared = {(e.note, e.blob) for e in history.journal.events({event.note for event in events})}
    return [event for event in events if event.blob and (event.note, event.blob) not in shared]


def with_held(notes: list[Note], held: list[Event]) -> list[Note]:
    """Each held version goes in among its note's others, as a change to the one before it."""
    by_name = {note.name: note for note in notes}
    for event in held:
        note = by_name.get(event.note) or Note(event.note, None, ())
        events = list(note.events)
        at = next((i + 1 for i in range(len(events))[::-1] if events[i].time <= event.time), 0)
        before = events[at - 1].blob if at else None
        sources = {before: event.note} if before else {}
        action, position = (CHANGED, events[at - 1].position + 1) if before else (ADDED, 0)
        events.insert(at, event._replace(sources=sources, action=action, position=position))
        by_name[event.note] = note._replace(events=events)
    return list(by_name.values())


def redacted(data: bytes) -> bytes:
    """Of a file that is not text, only the size is left."""
    from memsync.notes.secrets import redact  # its rules take as long to load as `log` to run

    text = decode(data)
    return bytes(len(data)) if text is None else redact(text).encode(errors="replace")
