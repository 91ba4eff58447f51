"""Choosing and ordering the events that ``log`` lists."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from memsync.history.events import Event
from memsync.history.held import held_events, with_held
from memsync.history.lineage import Note, in_order_of_time
from memsync.history.project import History
from memsync.history.when import Period, Revision, When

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


def newest_first(histories: Iterable[History]) -> Iterator[Entry]:
    """Like ``entries`` for all notes of these projects, but quick to give the first few."""

    def ranked(history: History) -> Iterator[tuple[tuple[int, int], Entry]]:
        def rows() -> list[_Row]:
            notes = with_held(history.notes(), held_events(history))
            return sorted(chain.from_iterable(map(_rows, notes)), key=_RANK, reverse=True)

        tips = history.project.tip, history.store.tip(history.project.branch.held_ref)
        for rank, note, event in history.remember("log", rows, tips):
            yield rank, Entry(history, note, event)

    return (entry for _, entry in heapq.merge(*map(ranked, histories), key=_RANK, reverse=True))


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
