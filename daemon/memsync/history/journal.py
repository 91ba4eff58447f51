"""Every event of a branch. They are cached, so that a query reads only the newest commits."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from memsync import readmodel
from memsync.history import texts
from memsync.history.commits import read_events
from memsync.history.events import Event
from memsync.paths import Paths
from memsync.store import ancestry
from memsync.store.repository import Store


class Journal(NamedTuple):
    tip: str | None
    packed: dict[str, list[str]]  # by path, as JSON lists: most queries unpack only one path's
    titles: dict[str, str]  # every path that there ever was, and its last front-matter name
    renames: list[list[str]]  # pairs of paths
    length: int  # of all its events

    def events(self, paths: Collection[str] | None = None) -> list[Event]:
        """Oldest first."""
        wanted = self.packed.keys() if paths is None else self.packed.keys() & paths
        rows = (row for path in wanted for part in self.packed[path] for row in json.loads(part))
        return sorted(map(Event._make, rows), key=lambda event: event.position)

    def related(self, paths: Collection[str]) -> set[str]:
        """These paths, and all that renames connect them with."""
        found = set(paths)
        while more := {p for two in self.renames if not found.isdisjoint(two) for p in two} - found:
            found |= more
        return found


def read_journal(store: Store, ref: str, tip: str, paths: Paths) -> Journal:
    journal = Journal(None, {}, {}, [], 0)
    entry = readmodel.latest(paths, readmodel.JOURNAL, ref)
    if entry and ancestry.contains(store, tip, entry.stamp):
        journal = Journal(*entry.value)
    if journal.tip != tip:
        journal = _extended(store, journal, tip, read_events(store, tip, journal.tip))
        readmodel.write(paths, readmodel.JOURNAL, ref, journal, stamp=tip)
        now = store.tip(ref)
        if now is None or not ancestry.contains(store, now, tip):  # it was forgotten meanwhile
            readmodel.discard(paths, readmodel.JOURNAL, ref)
    return journal


def journal_of(store: Store, tip: str, events: Iterable[Event]) -> Journal:
    """Make a journal that knows only these events, and is not cached."""
    return _extended(store, Journal(None, {}, {}, [], 0), tip, events)


def _extended(store: Store, journal: Journal, tip: str, new: Iterable[Event]) -> Journal:
    fresh: dict[str, list[Event]] = {}
    length = journal.length
    for read in new:
        event = read._replace(position=length)
        length += 1
        fresh.setdefault(event.note, []).append(event)
        others = {*event.sources.values(), event.successor or event.note} - {event.note}
        journal.renames.extend([other, event.note] for other in others)
    for path, events in fresh.items():
        journal.packed.setdefault(path, []).append(json.dumps(events, separators=(",", ":")))
        if blob := next((event.blob for event in reversed(events) if event.blob), None):
            journal.titles[path] = texts.title(store.read_note(blob))
    return journal._replace(tip=tip, length=length)
