"""The terms of a folder's notes, in SQLite. It follows the disk, one changed note at a time."""

import json
import os
import sqlite3
from typing import NamedTuple

from memsync.conversation import cache
from memsync.conversation.ranking import Posting
from memsync.paths import Paths
from memsync.system.durable import make_private_directory

_INDEX = "MEMORY.md"
_VERSION = 1  # of the tables and of the terms in them
_AT_ONCE = 1200  # notes; a larger folder is read over several calls, so that no hook times out
_TABLES = """
    create table if not exists notes (
        id integer primary key, name text, signature text, entry text,
        length integer, expires real, secrets text);
    create table if not exists passages (note integer primary key, texts text);
    create table if not exists postings (
        term text, note integer, heading integer, count integer, places text,
        primary key (term, note)
    ) without rowid;
"""


class Note(NamedTuple):
    id: int
    name: str
    signature: str
    length: int | None  # None for a file that is not recalled: the index, or one that is not text
    expires: float | None
    secrets: str  # fingerprints, with spaces between them


class Lexicon:
    def __init__(self, paths: Paths, folder: str) -> None:
        self.folder = folder
        file = cache.file_for(paths, f"lexicon{_VERSION}", folder)
        make_private_directory(file.parent)
        try:
            self.notes = self._open(str(file))
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise
            file.unlink(missing_ok=True)
            self.notes = self._open(str(file))

    def close(self) -> None:
        self._database.close()

    def count(self, term: str) -> int:
        """How many notes have the term."""
        query = "select count(*) from postings where term = ?"
        return int(self._database.execute(query, (term,)).fetchone()[0])

    def postings(self, term: str) -> list[Posting]:
        query = "select note, heading, count, places from postings where term = ?"
        return self._database.execute(query, (term,)).fetchall()

    def passage(self, note: int, number: int) -> str:
        query = "select texts from passages where note = ?"
        return str(json.loads(self._database.execute(query, (note,)).fetchone()[0])[number])

    def _open(self, file: str) -> list[Note]:
        os.close(os.open(file, os.O_RDWR | os.O_CREAT, 0o600))
        self._database = sqlite3.connect(file, timeout=1, isolation_level=None)
        try:
            self._database.executescript("pragma synchronous = off;" + _TABLES)
            on_disk = _listing(self.folder)
            notes = self._read()
            if on_disk != {note.name: note.signature for note in notes}:
                self._database.rollback()
                self._database.execute("begin immediate")
                self._update(on_disk)
                self._database.commit()
                notes = self._read()
        except BaseException:
            self.close()
            raise
        return [note for note in notes if note.length is not None]

    def _read(self) -> list[Note]:
        self._database.execute("begin")  # so that the postings will be those of these notes
        query = "select id, name, signature, length, expires, secrets from notes"
        return list(map(Note._make, self._database.execute(query)))

    def _update(self, on_disk: dict[str, str]) -> None:
        from memsync.notes.index import entries

        execute = self._database.execute
        listed = entries(self._text(_INDEX) or "")
        lines = {entry.target: entry.text[:1000] for entry in listed}
        wanted = {(name, signature, lines.get(name, "")) for name, signature in on_disk.items()}
        known = {row[1:]: row[0] for row in execute("select id, name, signature, entry from notes")}
        if gone := ",".join(str(known[row]) for row in known.keys() - wanted):
            execute(f"delete from notes where id in ({gone})")
            execute(f"delete from passages where note in ({gone})")
            execute(f"delete from postings where note in ({gone})")
        for row in sorted(wanted - known.keys())[:_AT_ONCE]:
            self._add(*row)

    def _add(self, name: str, signature: str, entry: str) -> None:
        from memsync.conversation.digest import digest

        text = None if name == _INDEX else self._text(name)
        found = None if text is None else digest(name, text, entry)
        about = (
            (found.length, found.expires, " ".join(found.secrets)) if found else (None, None, "")
        )
        row = (name, signature, entry, *about)
        note = self._database.execute("insert into notes values (null,?,?,?,?,?,?)", row).lastrowid
        if found:
            texts = json.dumps(found.passages)
            self._database.execute("insert into passages values (?,?)", (note, texts))
            self._database.executemany(
                "insert into postings values (?,?,?,?,?)",
                ((t, note, at & 1, n, f"{at:x}") for t, (n, at) in found.postings.items()),
            )

    def _text(self, name: str) -> str | None:
        from memsync.folder.scan import read_file
        from memsync.notes.names import is_note_path
        from memsync.notes.text import decode

        try:
            return decode(read_file(f"{self.folder}/{name}")[0]) if is_note_path(name) else None
        except OSError:
            return None


def _listing(folder: str, prefix: str = "") -> dict[str, str]:
    """The signature of each Markdown file."""
    found = {}
    try:
        with os.scandir(f"{folder}/{prefix}") as entries:
            for entry in entries:
                name = entry.name
                if name.startswith(".") or not name.isprintable():
                    continue
                if name.endswith(".md") and entry.is_file(follow_symlinks=False):
                    found[prefix + name] = cache.signature_of(entry.stat())
                elif entry.is_dir(follow_symlinks=False):
                    found |= _listing(folder, f"{prefix}{name}/")
    except OSError:
        pass  # what cannot be listed now is not recalled now
    return found
