"""Bringing the cache's tables for search up to a project's tip, from the events that are new."""

import contextlib
import re
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, repeat
from typing import NamedTuple, TypeVar

from memsync.clients.directory import BOOKKEEPING
from memsync.config.paths import Paths
from memsync.folder.scan import read_file
from memsync.history.events import Event
from memsync.history.project import History, OwnHistory
from memsync.history.texts import text_of
from memsync.notes import front_matter
from memsync.notes.index import INDEX
from memsync.projects.lookup import Team
from memsync.search import analyser
from memsync.search.analyser import compose, fold
from memsync.search.query import TERM
from memsync.store.catalog import Project

# The values of these keys are not searched as text: they are in the title, or in every note.
_NOT_TEXT = {"name", "type", *BOOKKEEPING}
_COLOUR = re.compile("\x1b\\[[\\d;]*m")  # in pasted output; its "m" would join the next word
_MOST_CONTEXT = 8000  # characters of unchanged text kept with each change
_BATCH, _PAUSE = 500, 0.02

Item = TypeVar("Item")


class _Words(NamedTuple):
    title: str
    lines: list[str]


def catch_up(paths: Paths, database: sqlite3.Connection, project: Project) -> None:
    history, own = OwnHistory(project, paths), project.branch.id
    journal = history.journal
    query = "SELECT length FROM searched WHERE project = ? AND stamp = ?"
    (start,) = database.execute(query, (own, journal.reading)).fetchone() or (0,)
    events = journal.events(start=start)
    with database:
        if not start:
            drop_project(database, own)
        _Indexer(history, database, own).advance(events)
        row = own, journal.tip, events[-1].position + 1 if events else start, journal.reading
        database.execute("REPLACE INTO searched VALUES (?, ?, ?, ?)", row)


def drop_project(database: sqlite3.Connection, project: str) -> None:
    for table in ("searched", "versions", "present", "past"):
        database.execute(f"DELETE FROM {table} WHERE project = ?", [project])


def put_team(database: sqlite3.Connection, project: str, team: Team) -> None:
    with database:
        database.execute("REPLACE INTO searched (project) VALUES (?)", [project])
        for note in team.notes():
            with contextlib.suppress(OSError):
                data, file = read_file(team.directory / note)
                _add_present(database, (project, note, file.blob, "", file.mtime, ""), _words(data))


def _add_present(
    database: sqlite3.Connection, about: tuple[str, str, str, str, float, str], words: _Words
) -> None:
    """``about`` is the project, the note, its blob, and the commit, time and machine of that."""
    text = "\n".join(words.lines)
    row = database.execute("INSERT INTO present VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (*about, text))
    database.execute(
        "INSERT INTO present_words (rowid, title, text) VALUES (?, ?, ?)",
        (row.lastrowid, *_columns(database, f"{compose(about[1])}\n{words.title}", text)),
    )


def _columns(database: sqlite3.Connection, *texts: str) -> list[str]:
    """Make the searchable column for each text, and note its languages for stemming queries."""
    found = list(map(analyser.words, texts))
    languages = frozenset[str]().union(*map(analyser.languages_in, found))
    database.executemany("INSERT OR IGNORE INTO languages VALUES (?)", zip(languages))
    terms = ("".join(map(_marked_terms, own, repeat(languages))) for own in found)
    return [fold(text) + own for text, own in zip(texts, terms, strict=True)]


@lru_cache(maxsize=1 << 15)
def _marked_terms(word: analyser.Word, languages: frozenset[str]) -> str:
    return "".join(f" {TERM}{term}" for term in analyser.terms_of(word, languages))


@dataclass
class _Indexer:
    history: History
    database: sqlite3.Connection
    project: str

    def __post_init__(self) -> None:
        self._read = lru_cache(maxsize=256)(lambda blob: _words(self.history.read(blob)))

    def advance(self, events: list[Event]) -> None:
        for event in self._in_batches(iter(events)):
            self._take_in(event)
        files = self.history.files
        known = dict(self._run("SELECT note, blob FROM present WHERE project = ?"))
        # A note that was changed and changed back has the same text, but not the same date.
        changed = {event.note for event in events} | {
            one for one, _ in files.items() ^ known.items()
        }
        for note in self._in_batches(iter(sorted(changed))):
            self._put(note, files.get(note))

    def _in_batches(self, items: Iterator[Item]) -> Iterator[Item]:
        """Hooks and the service write to the same file, and get their turn between batches."""
        while batch := list(islice(items, _BATCH)):
            yield from batch
            if len(batch) == _BATCH:  # with no tip, a run that is cut short is started over
                self._run("REPLACE INTO searched (project) VALUES (?)")
                self.database.commit()
                time.sleep(_PAUSE)

    def _take_in(self, event: Event) -> None:
        origin = own = (event.commit, event.time, event.machine)
        if event.old_name:
            rename = "UPDATE past SET note = ?3 WHERE project = ?1 AND note = ?2"
            self._run(rename, event.old_name, event.note)
        for blob, note in event.sources.items():
            earlier = self._origin(note, blob) or own
            self._remember(event, blob, earlier)
            if event.quiet and event.blob and self._read(blob) == self._read(event.blob):
                origin = earlier
        if event.blob:
            row = (event.note, event.blob, *origin)
            self._run("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?)", *row)

    def _remember(self, event: Event, blob: str, origin: tuple[str, int, str]) -> None:
        """Store the lines that a change took out, beside those that it added and kept."""
        before, after, base = map(self._read, (blob, event.blob, event.base))
        # What a merge's base had and its result lacks, one side took out, and that is known.
        old, not_gone = set(before.lines), {*after.lines, *base.lines}
        gone = "\n".join(line for line in before.lines if line not in not_gone)
        if event.blob and not gone:
            return
        added = "\n".join(line for line in after.lines if line not in old)
        kept = "\n".join(line for line in after.lines if line in old)
        if event.note == INDEX or len(kept) > _MOST_CONTEXT:
            kept = ""
        name = compose(event.note)
        title, kept = ("", f"{name}\n{kept}") if event.blob else (f"{name}\n{before.title}", "")
        row = (event.note, *origin, event.commit, event.time, event.machine, not event.blob, gone)
        number = self._run("INSERT INTO past VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)
        self.database.execute(
            "INSERT INTO past_words (rowid, title, text, added, kept) VALUES (?, ?, ?, ?, ?)",
            (number.lastrowid, *_columns(self.database, title, gone, added, kept)),
        )

    def _put(self, note: str, blob: str | None) -> None:
        self._run("DELETE FROM present WHERE project = ? AND note = ?", note)
        if blob is None:
            return
        commit, time, machine = self._origin(note, blob) or (self.history.tip, 0, "")
        about = self.project, note, blob, commit, time, machine
        _add_present(self.database, about, self._read(blob))

    def _origin(self, note: str, blob: str | None) -> tuple[str, int, str] | None:
        """The commit that gave the note this text, its time and its machine."""
        columns = "commit_id, time, machine"
        select = f"SELECT {columns} FROM versions WHERE project = ? AND note = ? AND blob = ?"
        found: tuple[str, int, str] | None = self._run(select, note, blob).fetchone()
        return found

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        """Run a statement whose first parameter is the project."""
        return self.database.execute(statement, (self.project, *values))


def _words(data: bytes) -> _Words:
    """A file that is not text is found by its name alone."""
    saved = text_of(data) or ""
    text = compose(_COLOUR.sub("", saved)).replace("\0", " ")
    fields = front_matter.fields(text)
    values = [value for key, value in fields.items() if key not in _NOT_TEXT]
    lines = (" ".join(line.split()) for line in [*values, *front_matter.body(text).splitlines()])
    title = "\n".join(fields.get(key, "") for key in ("name", "description", front_matter.WHEN))
    return _Words(title, [line for line in lines if line])
