"""Choosing and ordering the events that ``log`` lists."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from memsync.history.events import Event
from memsync.history.lineage import Note, in_order_of_time
from memsync.history.project import History
from memsync.history.when import Period, Revision, When


class Entry(NamedTuple):
    history: History
    note: Note
    event: Event


def entries(notes: Iterable[tuple[History, Note]]) -> list[Entry]:
    """Newest first, without new stamps and trivial merges."""
    found = [
        ((time, event.position), Entry(history, note, event))
        for history, note in notes
        for time, event in in_order_of_time(note)
        if not event.quiet
    ]
    found.sort(key=lambda pair: pair[0], reverse=True)
    return [entry for _, entry in found]


def since(history: History, when: When) -> Callable[[Event], bool]:
    """A test for events. A commit is included."""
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
