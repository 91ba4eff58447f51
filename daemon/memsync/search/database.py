"""The SQLite file. It is a cache: whatever is wrong with it, it is made again."""

import contextlib
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from memsync.paths import Paths
from memsync.system import durable, lock

FILE = "search.sqlite"
VERSION = 3  # of the tables, and of what is put in them

# A row of `present_words` or `past_words` has the id of its row in `present` or `past`.
_TABLES = f"""
BEGIN;
CREATE TABLE projects (project TEXT PRIMARY KEY, tip TEXT);
CREATE TABLE versions (
    project TEXT, note TEXT, blob TEXT, commit_id TEXT, time REAL, machine TEXT,
    PRIMARY KEY (project, note, blob)
) WITHOUT ROWID;
CREATE TABLE present (
    id INTEGER PRIMARY KEY, project TEXT, note TEXT, blob TEXT,
    commit_id TEXT, time REAL, machine TEXT, text TEXT
);
CREATE TABLE past (
    id INTEGER PRIMARY KEY, project TEXT, note TEXT,
    commit_id TEXT, time REAL, machine TEXT,
    end_commit TEXT, end_time REAL, end_machine TEXT, deleted INTEGER, text TEXT
);
CREATE UNIQUE INDEX present_notes ON present (project, note);
CREATE INDEX past_notes ON past (project, note);
CREATE VIRTUAL TABLE present_words USING fts5(title, text, tokenize = ascii);
CREATE VIRTUAL TABLE past_words USING fts5(title, text, added, kept, tokenize = ascii);
CREATE TRIGGER present_gone AFTER DELETE ON present
    BEGIN DELETE FROM present_words WHERE rowid = old.id; END;
CREATE TRIGGER past_gone AFTER DELETE ON past
    BEGIN DELETE FROM past_words WHERE rowid = old.id; END;
PRAGMA user_version = {VERSION};
COMMIT;
"""

Result = TypeVar("Result")


def with_database(paths: Paths, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """Do the work, which may be started over, while no other process has the file open."""
    file = paths.derived / FILE
    # The lock is outside `derived`, which may be removed at any moment.
    with contextlib.suppress(OSError), lock.hold(paths.cache / "search.lock"):
        for _ in range(2):
            durable.make_private_directory(file.parent)
            os.close(os.open(file, os.O_RDWR | os.O_CREAT, 0o600))
            try:
                return _run(file, work)
            except (sqlite3.DatabaseError, UnicodeDecodeError):
                for damaged in (file.with_name(f"{FILE}-journal"), file):
                    damaged.unlink(missing_ok=True)
    return _run(":memory:", work)  # the disk is full, or cannot be written


def drop_project(database: sqlite3.Connection, project: str) -> None:
    for table in ("projects", "versions", "present", "past"):
        database.execute(f"DELETE FROM {table} WHERE project = ?", [project])


def _run(file: Path | str, work: Callable[[sqlite3.Connection], Result]) -> Result:
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA temp_store = MEMORY")  # no note text in /tmp
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version == 0:
            database.executescript(_TABLES)
        elif version != VERSION:
            raise sqlite3.DatabaseError("made by another version of memsync")
        return work(database)
