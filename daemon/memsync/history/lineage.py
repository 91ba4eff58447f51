"""Telling which events belong to one note, through renames, deletions, joins and merges."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from memsync.history.events import Event


class Note(NamedTuple):
    name: str  # its path now, or the last that it had
    blob: str | None  # None if it is deleted
    events: Sequence[Event]  # oldest first, each after those that it builds on

    @property
    def names(self) -> set[str]:
        return {self.name, *(event.note for event in self.events)}

    def origins(self, event: Event) -> list[Event]:
        """The events that made the versions which this one was made from."""
        earlier = self.events[: self.events.index(event)]
        made = {other.blob: other for other in earlier if other.blob in event.sources}
        return [made[blob] for blob in event.sources if blob in made]


def notes_in(events: Sequence[Event], blob_now: Callable[[str], str | None]) -> list[Note]:
    """Group events into notes.

    A name that a rename freed starts a new note. A name that a deletion freed continues the old
    one.
    """
    leader = list(range(len(events)))

    def root(at: int) -> int:
        while leader[at] != at:
            leader[at] = leader[leader[at]]
            at = leader[at]
        return at

    made: dict[tuple[str, str | None], int] = {}
    last: dict[str, int] = {}
    for at, event in enumerate(events):
        earlier = [made.get((path, blob), last.get(path)) for blob, path in event.sources.items()]
        for other in earlier or [last.get(event.note)]:
            if other is not None:
                leader[root(other)] = at
        for path in event.sources.values():
            last.pop(path, None)
        made[event.note, event.blob] = last[event.note] = at

    blobs = {path: blob for path in {event.note for event in events} if (blob := blob_now(path))}
    # Two notes that are there now can share a past, when both sides of a rename were kept.
    names = defaultdict(list)
    for path, blob in blobs.items():
        if (at_now := made.get((path, blob), last.get(path))) is not None:
            names[root(at_now)].append(path)
    grouped = defaultdict(list)
    for at, event in enumerate(events):
        for name in names.get(root(at)) or [events[root(at)].note]:
            grouped[name].append(event)
    return [Note(name, blobs.get(name), own) for name, own in sorted(grouped.items())]


def in_order_of_time(note: Note) -> list[tuple[int, Event]]:
    """Each event with a time to sort by, which no wrong clock puts before that of its sources."""
    times: dict[str | None, int] = {}
    found = []
    for event in note.events:
        time = max(event.time, *(times.get(blob, 0) for blob in event.sources or [None]))
        times[event.blob] = time
        found.append((time, event))
    return sorted(found, key=lambda pair: pair[0])
