"""The read model: one SQLite file with all that memsync has worked out and may need again.

It serves status, listings, history, search and recall, and loads neither pygit2 nor YAML.

One rule says when something in it is out of date. Each entry is kept with a *stamp* of what it was
made from, such as a branch's tip or a file's signature, and counts only while that stamp is the
same. The file is a cache: whatever is wrong with it, it is made again, and only time is lost.
"""

import contextlib
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from memsync.paths import Paths
from memsync.system import deadline, durable

FILE = "read-model.sqlite"
VERSION = 5  # raise it whenever any table or entry changes its shape or its meaning

# The kinds of entry. The first three hold no text of a note or a prompt, and outlive a `forget`.
FINDINGS, REMOTE, FOLDER = "findings", "remote", "folder"
SETTINGS, CATALOG, JOURNAL, SAID = "settings", "catalog", "events", "said"
SCOPE, CONVERSATION, NAMED = "scope", "conversation", "named"
AGES, GONE, WRITERS, LATEST, READ = "ages", "gone", "writers", "latest", "read"

_PATIENCE = 5  # seconds to wait for another writer
_AFTER_GIVING_UP = 10  # seconds in which one that has outlasted that is not waited for again
_gave_up: dict[str, float] = {}  # when, by file
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SET_UP = """
    PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;
    PRAGMA cache_spill = OFF;
    CREATE TABLE IF NOT EXISTS entries (
        kind TEXT, subject TEXT, stamp TEXT, value TEXT, checksum INTEGER, time REAL,
        PRIMARY KEY (kind, subject));
"""
_PUT = """
    INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (kind, subject) DO UPDATE
    SET stamp = ?3, value = ?4, checksum = ?5, time = ?6
    WHERE stamp != ?3 OR value != ?4 OR checksum != ?5
"""

Result = TypeVar("Result")


class Entry(NamedTuple):
    stamp: Any  # this and the value can be anything that JSON holds; a tuple comes back as a list
    value: Any


def read(paths: Paths, kind: str, subject: str = "", stamp: object = None) -> Any:
    """The value, or None if there is none or it is out of date."""
    entry = latest(paths, kind, subject)
    return entry.value if entry and json.dumps(entry.stamp) == json.dumps(stamp) else None


def latest(paths: Paths, kind: str, subject: str = "") -> Entry | None:
    """Whatever its stamp, for a caller that can bring it up to date."""
    return _select(paths, "kind = ? AND subject = ?", kind, json.dumps(subject)).get(subject)


def of_kind(paths: Paths, kind: str) -> dict[str, Entry]:
    return _select(paths, "kind = ?", kind)


def stamps(paths: Paths, kind: str) -> dict[str, Any]:
    """By subject, without loading the values."""
    rows = _rows(paths, "SELECT subject, stamp FROM entries WHERE kind = ?", kind)
    with contextlib.suppress(ValueError, TypeError):
        return {json.loads(subject): json.loads(stamp) for subject, stamp in rows}
    return {}


def recent(paths: Paths, kind: str, seconds: float) -> dict[str, Entry]:
    """Those that have changed within the last so many seconds."""
    now = time.time()
    return _select(paths, "kind = ? AND time BETWEEN ? AND ?", kind, now - seconds, now + seconds)


def write(paths: Paths, kind: str, subject: str, value: object, stamp: object = None) -> bool:
    return write_all(paths, [(kind, subject, Entry(stamp, value))])


def write_all(paths: Paths, entries: Iterable[tuple[str, str, Entry]]) -> bool:
    """Whether they were stored. Nothing reaches the disk for one that is there already."""
    texts = [(kind, *map(json.dumps, (subject, *entry))) for kind, subject, entry in entries]
    rows = [(*row, _checksum(*row[1:]), time.time()) for row in texts]
    return _change(paths, _PUT, rows)


def discard(paths: Paths, kind: str, subject: str = "") -> None:
    _change(
        paths, "DELETE FROM entries WHERE kind = ? AND subject = ?", [(kind, json.dumps(subject))]
    )


def discard_older(paths: Paths, kinds: Iterable[str], seconds: float) -> None:
    rows = [(kind, time.time() - seconds) for kind in kinds]
    _change(paths, "DELETE FROM entries WHERE kind = ? AND time < ?", rows)


def with_tables(paths: Paths, tables: str, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """Do work that has tables of its own. Where the disk will not do, it is done in memory."""

    def prepared(database: sqlite3.Connection) -> Result:
        database.executescript(tables)
        return work(database)

    try:
        return _on_disk(paths, prepared)
    except _Unusable:
        return _run(":memory:", prepared)


def erase_text(paths: Paths) -> None:
    """Leave no byte of any note or prompt. What ``status`` needs stays."""

    def erase(database: sqlite3.Connection) -> None:
        others = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'entries'"
        for (table,) in database.execute(f"{others} ORDER BY sql NOT LIKE '%VIRTUAL%'").fetchall():
            database.execute(f'DROP TABLE IF EXISTS "{table}"')
        with database:
            kept = (FINDINGS, REMOTE, FOLDER)
            database.execute("DELETE FROM entries WHERE kind NOT IN (?, ?, ?)", kept)
        database.execute("VACUUM")

    try:
        _on_disk(paths, erase)
    except _Unusable:
        _remove(paths)


class _Unusable(Exception):
    """The disk is full or cannot be written, or another process keeps the file busy."""


def _select(paths: Paths, condition: str, *values: object) -> dict[str, Entry]:
    query = f"SELECT subject, stamp, value, checksum FROM entries WHERE {condition}"
    return {
        json.loads(subject): Entry(json.loads(stamp), json.loads(value))
        for subject, stamp, value, checksum in _rows(paths, query, *values)
        if checksum == _checksum(subject, stamp, value)
    }


def _rows(paths: Paths, query: str, *values: object) -> list[Any]:
    if os.path.exists(paths.derived / FILE):  # reading makes no file
        with contextlib.suppress(_Unusable):
            return _on_disk(paths, lambda database: database.execute(query, values).fetchall())
    return []


def _change(paths: Paths, statement: str, rows: list[Any]) -> bool:
    def change(database: sqlite3.Connection) -> bool:
        with database:
            database.executemany(statement, rows)
        return True

    try:
        return not rows or _on_disk(paths, change)
    except _Unusable:
        return False


def _on_disk(paths: Paths, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """The work is started over if the file was damaged, or was removed under it."""
    file = paths.derived / FILE
    for _ in range(2):
        try:
            durable.make_private_directory(file.parent)
            # Closing a file that exists would drop the locks of this process's other threads.
            with contextlib.suppress(FileExistsError):
                os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
        except OSError:
            break
        try:
            return _run(str(file), work)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code in _DAMAGED:
                _remove(paths)
            elif code == sqlite3.SQLITE_BUSY:
                _gave_up[str(file)] = time.monotonic()
                break
    raise _Unusable


def _run(file: str, work: Callable[[sqlite3.Connection], Result]) -> Result:
    is_stuck = file in _gave_up and time.monotonic() - _gave_up[file] < _AFTER_GIVING_UP
    patience = 0.01 if is_stuck else deadline.share(1 / 8, _PATIENCE)
    with contextlib.closing(sqlite3.connect(file, timeout=patience)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version not in (0, VERSION):
            raise sqlite3.DatabaseError("made by another version of memsync")
        database.executescript(_SET_UP + ("" if version else f"PRAGMA user_version = {VERSION}"))
        return work(database)


def _remove(paths: Paths) -> None:
    for name in (f"{FILE}-journal", FILE):
        with contextlib.suppress(OSError):
            os.unlink(paths.derived / name)


def _checksum(*texts: object) -> int:
    """SQLite notices a damaged page, but not a damaged text."""
    return zlib.crc32("\n".join(map(str, texts)).encode())
