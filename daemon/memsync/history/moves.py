"""A note that ``mv`` took to another project: where it went, and the past that it left behind.

Neither project's history names the other. The two commits only share a mark, so a machine finds the
other end only if it has both projects.
"""

from collections.abc import Iterator
from typing import NamedTuple

from memsync.history.events import Event, Note
from memsync.history.journal import open_catalog
from memsync.history.project import History


class End(NamedTuple):
    history: History
    note: Note
    event: Event  # its arrival there, or its departure


def other_end(history: History, event: Event) -> End | None:
    if event.move is None:
        return None
    for project in open_catalog(history.paths).living():
        if project.branch != history.project.branch and not project.problem:
            other = history.of(project)
            for end in other.events_of_move(event.move):
                notes = other.notes({end.note}, inheriting=False)
                if found := [note for note in notes if end in note.events]:
                    return End(other, found[0], end)
    return None


def whereabouts(history: History, note: Note) -> End | None:
    """For a note that was moved away: the project that has it now, after any further moves."""
    found, seen = End(history, note, note.events[-1]), set()
    while not found.note.blob:
        last = found.note.events[-1]
        if last.move in seen or not (end := other_end(found.history, last)):
            return None
        seen.add(last.move)
        found = end
    return None if found.history is history else found


def with_earlier_past(history: History, note: Note) -> tuple[Note, dict[str, History]]:
    """The note with its events in the projects that it came from, and by commit whose each is."""
    stretches = list(_stretches(history, note))[::-1]
    events = [event for _, own in stretches for event in own]
    owners = {event.commit: owner for owner, own in stretches for event in own}
    return note._replace(events=events), owners


def _stretches(history: History, note: Note) -> Iterator[tuple[History, list[Event]]]:
    """The latest first. Each arrival gets the version that left as its source."""
    events, seen = list(note.events), set[str | None]()
    while arrivals := [at for at, one in enumerate(events) if one.move and one.blob]:
        arrival = events[arrivals[-1]]
        if arrival.move in seen or not (end := other_end(history, arrival)):
            break
        seen.add(arrival.move)
        yield history, [arrival._replace(sources=end.event.sources), *events[arrivals[-1] + 1 :]]
        history, events = end.history, list(end.note.events[: end.note.events.index(end.event)])
    yield history, events
