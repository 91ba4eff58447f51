"""Choosing and ordering the events that ``log`` lists."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from memsync.history.events import Event
from memsync.history.held import held_events, with_held
from memsync.history.lineage import Note, in_order_of_time
from memsync.history.project import History
from memsync.history.when import Period, Revision, When
from memsync.notes.index import is_index

_Row = tuple[tuple[int, int], Note, Event]  # it starts with what it is sorted by
_RANK = itemgetter(0)


class Entry(NamedTuple):
    history: History
    note: Note
    event: Event


def entries(notes: Iterable[tuple[History, Note]]) -> list[Entry]:
    """The entries for these notes, newest first, without new stamps and trivial merges."""
    found = [(*row, history) for history, note in notes for row in _rows(note)]
    found.sort(key=_RANK, reverse=True)
    return [Entry(history, note, event) for _, note, event, history in found]


def newest(histories: Sequence[History], count: int, *, with_indexes: bool) -> list[Entry]:
    """The first entries for all notes of these projects. Only the notes that have one are read."""
    ranks = [rank for one in histories for rank in one.newest(count, with_indexes=with_indexes)]
    oldest = min(heapq.nlargest(count, ranks), default=(0, 0))
    notes = []
    for history in histories:
        held = held_events(history)
        paths = history.touched_since(*oldest) | {event.note for event in held}
        if paths := {path for path in paths if with_indexes or not is_index(path)}:
            own = with_held(history.notes(paths, inheriting=False), held)
            notes += [(history, note) for note in own]
    return [one for one in entries(notes) if with_indexes or not is_index(one.event.note)][:count]


def _rows(note: Note) -> list[_Row]:
    return [((time, e.position), note, e) for time, e in in_order_of_time(note) if not e.quiet]


def since(history: History, when: When) -> Callable[[Event], bool]:
    """Make a test for whether an event is from that time or later. A commit given is included."""
    if isinstance(when, Period):
        return lambda event: event.time >= int(when.start)
    commit = history.commit(when)
    earlier = history.past(commit) - {commit}
    return lambda event: event.commit not in earlier


def until(history: History, when: When) -> Callable[[Event], bool]:
    if isinstance(when, Revision):
        past = history.past(history.commit(when))
        return lambda event: event.commit in past
    return lambda event: event.time <= when.end
