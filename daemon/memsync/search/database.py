"""The tables of search, in the read model. A project's rows are stamped with its branch's tip."""

import contextlib
import sqlite3
from collections.abc import Iterator

from memsync.paths import Paths
from memsync.system import lock

# A row of `present_words` or `past_words` has the id of its row in `present` or `past`. Each of
# its columns has a folded text, and then that text's terms, each with this mark before it.
TERM = "§"
TABLES = """
CREATE TABLE IF NOT EXISTS projects (project TEXT PRIMARY KEY, tip TEXT);
CREATE TABLE IF NOT EXISTS languages (language TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS versions (
    project TEXT, note TEXT, blob TEXT, commit_id TEXT, time REAL, machine TEXT,
    PRIMARY KEY (project, note, blob)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS present (
    id INTEGER PRIMARY KEY, project TEXT, note TEXT, blob TEXT,
    commit_id TEXT, time REAL, machine TEXT, text TEXT
);
CREATE TABLE IF NOT EXISTS past (
    id INTEGER PRIMARY KEY, project TEXT, note TEXT,
    commit_id TEXT, time REAL, machine TEXT,
    end_commit TEXT, end_time REAL, end_machine TEXT, deleted INTEGER, text TEXT
);
CREATE UNIQUE INDEX IF NOT EXISTS present_notes ON present (project, note);
CREATE INDEX IF NOT EXISTS past_notes ON past (project, note);
CREATE VIRTUAL TABLE IF NOT EXISTS present_words USING fts5(title, text, tokenize = ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS past_words
    USING fts5(title, text, added, kept, tokenize = ascii);
CREATE TRIGGER IF NOT EXISTS present_gone AFTER DELETE ON present
    BEGIN DELETE FROM present_words WHERE rowid = old.id; END;
CREATE TRIGGER IF NOT EXISTS past_gone AFTER DELETE ON past
    BEGIN DELETE FROM past_words WHERE rowid = old.id; END;
"""


@contextlib.contextmanager
def taking_turns(paths: Paths) -> Iterator[None]:
    """One search at a time, and none while ``forget`` erases, since indexing takes many steps."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # then the work is done in memory
            stack.enter_context(lock.hold(paths.search_lock))
        yield


def drop_project(database: sqlite3.Connection, project: str) -> None:
    for table in ("projects", "versions", "present", "past"):
        database.execute(f"DELETE FROM {table} WHERE project = ?", [project])
