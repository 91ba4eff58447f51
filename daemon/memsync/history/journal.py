"""A branch's events and notes, as the cache has them. ``indexing.py`` puts them there.

While the cache is current, which the service sees to, nothing here loads pygit2.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from memsync import databases
from memsync.config.paths import Paths
from memsync.history import texts
from memsync.history.events import Event, related, renames_among
from memsync.notes.text import blob_id
from memsync.store import layout
from memsync.store.catalog import Catalog, Contents
from memsync.system.refs import read_ref, read_refs
from memsync.system.stored import JsonObject

if TYPE_CHECKING:
    from memsync.store.repository import Store


Answer = TypeVar("Answer")


class Journal(NamedTuple):
    """A branch as of one commit."""

    tip: str
    files: Mapping[str, str]  # the notes that it has, each with its blob
    titles: Mapping[str, str]  # every path that there ever was, and its last front-matter name
    renames: Collection[tuple[str, str]]
    select: Callable[[Collection[str] | None, int], list[Event]]
    reading: str = ""  # while this is the same, each event keeps its position

    def events(self, paths: Collection[str] | None = None, start: int = 0) -> list[Event]:
        """Those of these paths, or of all, from that position on. Oldest first."""
        return self.select(paths, start)

    def related(self, paths: Collection[str]) -> set[str]:
        return related(self.renames, paths)


def read_journal(paths: Paths, ref: str, tip: str) -> Journal:
    """As of that tip, or of the branch's present one if it has moved."""

    def read(database: sqlite3.Connection) -> Journal:
        query = "SELECT tip, length, reading FROM branches WHERE ref = ?"
        known, length, reading = database.execute(query, [ref]).fetchone() or (tip, 0, "")
        notes = database.execute(
            "SELECT note, blob, title FROM notes WHERE ref = ?", [ref]
        ).fetchall()
        renames = database.execute("SELECT old, new FROM renames WHERE ref = ?", [ref]).fetchall()

        def select(notes: Collection[str] | None, start: int) -> list[Event]:
            return ask(
                paths, ref, known, lambda it: events_in(it, ref, notes, range(start, length))
            )

        files = {note: blob for note, blob, _ in notes if blob}
        titles = {note: title for note, _, title in notes}
        return Journal(known, files, titles, renames, select, reading)

    return ask(paths, ref, tip, read)


def journal_of(
    tip: str, files: Mapping[str, str], events: Sequence[Event], read: Callable[[str], bytes]
) -> Journal:
    """A journal that knows only these events, and is not cached."""

    def select(notes: Collection[str] | None, start: int) -> list[Event]:
        later = (event for event in events if event.position >= start)
        return [event for event in later if notes is None or event.note in notes]

    last = {event.note: event.blob for event in events if event.blob}
    titles = {note: texts.title(read(blob)) for note, blob in last.items()}
    return Journal(tip, files, titles, renames_among(events), select)


def ask(
    paths: Paths, ref: str, tip: str, question: Callable[[sqlite3.Connection], Answer]
) -> Answer:
    """Ask the cache about a branch, once it has that tip or the present one."""

    def work(database: sqlite3.Connection) -> Answer:
        database.execute("BEGIN")  # so that the answer is as of the tip that is checked
        known = cached_tip(database, ref)
        if known != tip and known != read_ref(paths.store, ref):
            from memsync.history.indexing import catch_up

            database.rollback()
            catch_up(database, paths, ref)
            database.execute("BEGIN")
        return question(database)

    return databases.CACHE.ask(paths, work)


def cached_tip(database: sqlite3.Connection, ref: str) -> str | None:
    row = database.execute("SELECT tip FROM branches WHERE ref = ?", [ref]).fetchone()
    return str(row[0]) if row else None


def events_in(
    database: sqlite3.Connection, ref: str, notes: Iterable[str] | None, positions: range
) -> list[Event]:
    within = ref, positions.start, positions.stop
    if notes is None:
        query = "SELECT event FROM events WHERE ref = ? AND position >= ? AND position < ?"
        rows = database.execute(f"{query} ORDER BY position", within)
    else:
        query = """SELECT event FROM events INDEXED BY events_of_a_note
            WHERE ref = ? AND position >= ? AND position < ?
            AND note IN (SELECT value FROM json_each(?)) ORDER BY position"""
        rows = database.execute(query, (*within, json.dumps(list(notes))))
    return databases.decode(f"[{','.join(row for (row,) in rows)}]", list[Event])


def cached_text(paths: Paths, blob: str) -> bytes | None:
    """None if only the store has it."""
    for (data,) in databases.CACHE.rows(paths, "SELECT data FROM texts WHERE blob = ?", blob):
        if isinstance(data, bytes) and blob_id(data) == blob:
            return data
    return None


# Listing the projects without pygit2, for as long as the cache knows each branch's tip.


class _Commits(NamedTuple):
    projects: dict[str, Contents]
    entries: dict[str, JsonObject]


_COMMITS = databases.Kind(databases.CACHE, "catalog", _Commits)


def open_catalog(paths: Paths) -> Catalog:
    """It takes no lock, and reads only the branches that moved since any process last opened it."""
    source = _Remembered(paths)
    branches = source.refs(layout.HEADS).keys()
    catalog = Catalog(source)
    if source.used != source.known:
        _COMMITS.write(paths, "", source.used)
        if source.refs(layout.HEADS).keys() != branches:  # one may have been forgotten meanwhile
            _COMMITS.discard(paths)
    return catalog


class _Remembered:
    """What the cache has of each commit. A commit never changes, so none goes out of date."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self.known = _COMMITS.read(paths) or _Commits({}, {})
        self.used = _Commits({}, {})

    def refs(self, prefix: str) -> dict[str, str]:
        return read_refs(self._paths.store, prefix)

    def contents(self, commit: str) -> Contents:
        found = self.known.projects.get(commit) or self._store.contents(commit)
        return self.used.projects.setdefault(commit, found)

    def log_entry(self, commit: str) -> JsonObject:
        found = self.known.entries.get(commit) or self._store.log_entry(commit)
        return self.used.entries.setdefault(commit, found)

    @cached_property
    def _store(self) -> "Store":
        from memsync.store.repository import Store

        return Store(self._paths.store)
