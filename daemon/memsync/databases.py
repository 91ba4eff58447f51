"""The two SQLite files on this machine that are not the user's notes.

``CACHE`` has all that memsync has worked out and may need again: the events of each branch, the
notes, their texts by blob, and their words. It serves ``status``, history, search, recall, review
and the page. One rule says when something in it is out of date: it is kept with a *stamp* of what
it was made from, such as a branch's tip, and counts only while that stamp is the same.

``ACTIVITY`` has what the hooks have seen, which cannot be worked out again.

Whatever is wrong with either file, it is started anew, and no note is lost.
"""

import atexit
import contextlib
import json
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.system import deadline, disk, stored

_ENTRIES = """
CREATE TABLE entries (
    kind TEXT, subject TEXT, stamp TEXT, value TEXT, checksum INTEGER, time REAL,
    outlives_forget INTEGER, PRIMARY KEY (kind, subject));
"""
_CACHE_VERSION = 9  # raise it whenever a table or an entry changes its shape or its meaning
_CACHE_TABLES = """
-- History, written by history/indexing.py. `reading` is new whenever a branch is read afresh.
CREATE TABLE branches (ref TEXT PRIMARY KEY, tip TEXT, length INTEGER, reading TEXT);
CREATE TABLE events (
    ref TEXT, position INTEGER, note TEXT, time INTEGER, quiet INTEGER, event TEXT,
    UNIQUE (ref, position));
CREATE INDEX events_of_a_note ON events (ref, note);
CREATE INDEX events_by_time ON events (ref, time, position, quiet, note);
CREATE TABLE renames (ref TEXT, old TEXT, new TEXT, PRIMARY KEY (ref, old, new)) WITHOUT ROWID;
CREATE TABLE notes (
    ref TEXT, note TEXT, blob TEXT, title TEXT, written INTEGER, about TEXT,
    PRIMARY KEY (ref, note)) WITHOUT ROWID;
CREATE TABLE texts (blob TEXT PRIMARY KEY, data BLOB);
CREATE TABLE reasons (
    ref TEXT, blob TEXT, note TEXT, reason TEXT, PRIMARY KEY (ref, blob, note, reason));

-- Search, written by search/indexing.py. A row of `*_words` has the id of its row in the other.
CREATE TABLE searched (project TEXT PRIMARY KEY, tip TEXT, length INTEGER, stamp TEXT);
CREATE TABLE languages (language TEXT PRIMARY KEY);
CREATE TABLE versions (
    project TEXT, note TEXT, blob TEXT, commit_id TEXT, time REAL, machine TEXT,
    PRIMARY KEY (project, note, blob)) WITHOUT ROWID;
CREATE TABLE present (
    id INTEGER PRIMARY KEY, project TEXT, note TEXT, blob TEXT,
    commit_id TEXT, time REAL, machine TEXT, text TEXT, UNIQUE (project, note));
CREATE TABLE past (
    id INTEGER PRIMARY KEY, project TEXT, note TEXT, commit_id TEXT, time REAL, machine TEXT,
    end_commit TEXT, end_time REAL, end_machine TEXT, deleted INTEGER, text TEXT);
CREATE INDEX past_notes ON past (project, note);
CREATE VIRTUAL TABLE present_words USING fts5(title, text, tokenize = ascii);
CREATE VIRTUAL TABLE past_words USING fts5(title, text, added, kept, tokenize = ascii);
CREATE TRIGGER present_gone AFTER DELETE ON present
    BEGIN DELETE FROM present_words WHERE rowid = old.id; END;
CREATE TRIGGER past_gone AFTER DELETE ON past
    BEGIN DELETE FROM past_words WHERE rowid = old.id; END;

-- Recall, written by conversation/lexicon.py. It goes by the folders, and not by the store.
CREATE TABLE recallable (
    id INTEGER PRIMARY KEY, folder BLOB, name TEXT, signature TEXT, entry TEXT,
    blob TEXT, length INTEGER, expires REAL, causes TEXT, says INTEGER, languages TEXT,
    title TEXT, guard TEXT);
CREATE INDEX recallable_in ON recallable (folder);
CREATE TABLE passages (note INTEGER PRIMARY KEY, texts TEXT, claims TEXT);
CREATE TABLE postings (
    shelf INTEGER, term TEXT, note INTEGER, in_text INTEGER, in_heading INTEGER, places TEXT,
    PRIMARY KEY (shelf, term, note)) WITHOUT ROWID;
"""
_ACTIVITY_VERSION = 2
_ACTIVITY_TABLES = """
-- Written by history/reached.py. A subagent knows nothing of what the others were told.
CREATE TABLE reached (
    owner BLOB, note BLOB, conversation BLOB, agent BLOB, how TEXT, time REAL, is_known INTEGER,
    UNIQUE (owner, note, conversation, agent, how));
CREATE TABLE counts (owner BLOB, note BLOB, how TEXT, count INTEGER, UNIQUE (owner, note, how));
"""

_PATIENCE = 5  # seconds to wait for another writer
_AFTER_GIVING_UP = 10  # seconds in which one that has outlasted that is not waited for again
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_OPTIONS = """
    PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;
    PRAGMA cache_spill = OFF; PRAGMA cache_size = -512;
"""
_PUT = """
    INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (kind, subject) DO UPDATE
    SET stamp = ?3, value = ?4, checksum = ?5, time = ?6
    WHERE stamp != ?3 OR value != ?4 OR checksum != ?5
"""

Value = TypeVar("Value")
Work = Callable[[sqlite3.Connection], Value]


class _Unusable(Exception):
    """The disk is full or cannot be written, or another process keeps the file busy."""


class Database:
    def __init__(self, file_of: Callable[[Paths], Path], version: int, tables: str) -> None:
        self.file_of = file_of
        self._version = version
        self._tables = _ENTRIES + tables
        self._gave_up: dict[Path, float] = {}  # when
        # Opening takes longer than most questions, so the last connection waits for the next one.
        self._idle: tuple[object, sqlite3.Connection] | None = None
        self._turn = threading.Lock()
        atexit.register(self.close)

    def ask(self, paths: Paths, work: Work[Value]) -> Value:
        """What the work returns. Where the disk will not do, it is done in memory."""
        try:
            return self._on_disk(paths, work)
        except _Unusable:
            with self._connection(":memory:", paths, patience=0) as database:
                return work(database)

    def rows(self, paths: Paths, query: str, *values: object) -> list[Any]:
        """There are none while the file is missing or unusable."""
        if os.path.exists(self.file_of(paths)):
            with contextlib.suppress(_Unusable):
                return self._on_disk(paths, lambda it: it.execute(query, values).fetchall())
        return []

    def change(
        self,
        paths: Paths,
        statement: str,
        rows: list[Any],
        only_if: Callable[[], bool] = lambda: True,
    ) -> bool:
        """Whether it reached the file. ``only_if`` is asked while no other can write."""

        def change(database: sqlite3.Connection) -> bool:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if is_wanted := only_if():
                    database.executemany(statement, rows)
            return is_wanted

        try:
            return not rows or self._on_disk(paths, change)
        except _Unusable:
            return False

    def erase_text(self, paths: Paths, keep: Mapping[str, Callable[[Any], bool]] = {}) -> None:
        """Leave no byte of any note or prompt. What ``status`` needs stays.

        So do the rows that ``keep`` picks, by table.
        """
        tests = {"entries": lambda row: row[-1], **keep}  # its last column is `outlives_forget`

        def erase(database: sqlite3.Connection) -> None:
            with database:
                database.execute("BEGIN IMMEDIATE")
                kept = [
                    (table, row)
                    for table, test in tests.items()
                    for row in filter(test, database.execute(f"SELECT * FROM {table}"))
                ]
                tables = "SELECT name FROM sqlite_master WHERE type = 'table'"
                for (name,) in database.execute(f"{tables} ORDER BY rootpage").fetchall():
                    database.execute(f'DROP TABLE IF EXISTS "{name}"')
                self._create(database)
                for table, row in kept:
                    database.execute(
                        f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row
                    )
            database.execute("VACUUM")

        try:
            self._on_disk(paths, erase)
        except _Unusable:
            self._remove(paths)
            if os.path.isfile(file := self.file_of(paths)):
                raise MemsyncError(
                    f"{paths.shorten(file)} may still have erased text, and cannot be changed. "
                    "Make it and its directory writable.",
                    fix="memsync sync",
                ) from None

    def can_be_written(self, paths: Paths) -> bool:
        file = self.file_of(paths)
        return not file.exists() or (
            file.is_file() and os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
        )

    def close(self) -> None:
        self._leave_idle(None)

    def _on_disk(self, paths: Paths, work: Work[Value]) -> Value:
        """The work is started over if the file was damaged, or was removed under it."""
        file = self.file_of(paths)
        for _ in range(2):
            try:
                identity = _made(file)
            except OSError:
                break
            since = time.monotonic() - self._gave_up.get(file, -_AFTER_GIVING_UP)
            patience = 0.01 if since < _AFTER_GIVING_UP else deadline.share(1 / 8, _PATIENCE)
            try:
                with self._connection(str(file), identity, patience) as database:
                    return work(database)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                if code in _DAMAGED:
                    self._remove(paths)
                elif code == sqlite3.SQLITE_BUSY:
                    self._gave_up[file] = time.monotonic()
                    break
        raise _Unusable

    @contextlib.contextmanager
    def _connection(
        self, name: str, identity: object, patience: float
    ) -> Iterator[sqlite3.Connection]:
        with self._turn:
            database = None
            if self._idle and self._idle[0] == (name, identity):
                database, self._idle = self._idle[1], None
        is_new = database is None
        database = database or sqlite3.connect(name, check_same_thread=False)
        try:
            database.execute(f"PRAGMA busy_timeout = {int(patience * 1000)}")
            if is_new:
                database.executescript(_OPTIONS)
            self._require_tables(database)
            yield database
            database.rollback()
        except BaseException:
            database.close()
            raise
        self._leave_idle(((name, identity), database))

    def _leave_idle(self, idle: tuple[object, sqlite3.Connection] | None) -> None:
        with self._turn:
            before, self._idle = self._idle, idle
        if before:
            before[1].close()

    def _require_tables(self, database: sqlite3.Connection) -> None:
        def version() -> int:
            return int(database.execute("PRAGMA user_version").fetchone()[0])

        if version() != self._version:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if not version():
                    self._create(database)
                if version() != self._version:
                    raise sqlite3.DatabaseError("made by another version of memsync")

    def _create(self, database: sqlite3.Connection) -> None:
        """Inside the caller's transaction, which ``executescript`` would end."""
        for statement in self._tables.split(";\n"):
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {self._version}")

    def _remove(self, paths: Paths) -> None:
        self.close()
        for name in (f"{self.file_of(paths)}-journal", self.file_of(paths)):
            with contextlib.suppress(OSError):
                os.unlink(name)


CACHE = Database(lambda paths: paths.derived / "read-model.sqlite", _CACHE_VERSION, _CACHE_TABLES)
ACTIVITY = Database(
    lambda paths: paths.state / "activity.sqlite", _ACTIVITY_VERSION, _ACTIVITY_TABLES
)


class Entry(NamedTuple, Generic[Value]):
    stamp: Any  # anything that JSON holds; a tuple comes back as a list
    value: Value


class Kind(Generic[Value]):
    """Values of one type, each kept under a subject. One that cannot be read counts as missing."""

    def __init__(
        self, database: Database, name: str, shape: type[Value], *, outlives_forget: bool = False
    ) -> None:
        """What outlives a ``forget`` has no text of a note or a prompt, or is erased by itself."""
        self._database, self._name, self._shape = database, name, shape
        self._outlives_forget = outlives_forget

    def read(self, paths: Paths, subject: str = "", stamp: object = None) -> Value | None:
        """None if there is none, or it is out of date."""
        entry = self.latest(paths, subject)
        return entry.value if entry and json.dumps(entry.stamp) == json.dumps(stamp) else None

    def latest(self, paths: Paths, subject: str = "") -> Entry[Value] | None:
        """Whatever its stamp."""
        return self._select(paths, "subject = ?", json.dumps(subject)).get(subject)

    def all(self, paths: Paths) -> dict[str, Entry[Value]]:
        return self._select(paths, "1")

    def recent(self, paths: Paths, seconds: float) -> dict[str, Entry[Value]]:
        """Those that have changed within the last so many seconds."""
        now = time.time()
        return self._select(paths, "time BETWEEN ? AND ?", now - seconds, now + seconds)

    def write(
        self,
        paths: Paths,
        subject: str,
        value: Value,
        stamp: object = None,
        only_if: Callable[[], bool] = lambda: True,
    ) -> bool:
        return self.write_all(paths, {subject: Entry(stamp, value)}, only_if)

    def write_all(
        self,
        paths: Paths,
        entries: Mapping[str, Entry[Value]],
        only_if: Callable[[], bool] = lambda: True,
    ) -> bool:
        """Whether they were stored. Nothing reaches the disk for one that is there already."""
        rows = []
        for subject, entry in entries.items():
            texts = list(map(stored.encode, (subject, *entry)))
            rows.append((self._name, *texts, _checksum(texts), time.time(), self._outlives_forget))
        return self._database.change(paths, _PUT, rows, only_if)

    def discard(self, paths: Paths, subject: str = "") -> bool:
        delete = "DELETE FROM entries WHERE kind = ? AND subject = ?"
        return self._database.change(paths, delete, [(self._name, json.dumps(subject))])

    def discard_older(self, paths: Paths, seconds: float) -> None:
        delete = "DELETE FROM entries WHERE kind = ? AND time < ?"
        self._database.change(paths, delete, [(self._name, time.time() - seconds)])

    def _select(self, paths: Paths, condition: str, *values: object) -> dict[str, Entry[Value]]:
        query = (
            f"SELECT subject, stamp, value, checksum FROM entries WHERE kind = ? AND {condition}"
        )
        found = {}
        for *texts, checksum in self._database.rows(paths, query, self._name, *values):
            if checksum == _checksum(texts):
                subject, stamp, value = texts
                with contextlib.suppress(sqlite3.DatabaseError):
                    entry = Entry(json.loads(stamp), decode(value, self._shape))
                    found[json.loads(subject)] = entry
        return found


def decode(text: str, shape: type[Value]) -> Value:
    try:
        return stored.decode(text, shape)
    except ValueError as error:
        raise sqlite3.DatabaseError("a value is damaged") from error


def _made(file: Path) -> tuple[int, int]:
    """The file's device and inode, once it exists."""
    if not os.path.exists(file):
        disk.make_private_directory(file.parent)
        # Closing a file that exists would drop the locks of this process's other threads.
        with contextlib.suppress(FileExistsError):
            os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
    status = os.stat(file)
    return status.st_dev, status.st_ino


def _checksum(texts: Iterable[object]) -> int:
    """SQLite notices a damaged page, but not a damaged text."""
    return zlib.crc32("\n".join(map(str, texts)).encode())
