"""The terms of a folder's notes, in the read model. A note's stamp is its signature."""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeVar

from memsync import readmodel
from memsync.conversation.passages import Passage
from memsync.conversation.ranking import Posting
from memsync.errors import MemsyncError
from memsync.folder.listing import list_folder
from memsync.notes.leftovers import copied_from
from memsync.paths import Paths

_AT_ONCE = 1200  # notes; a larger folder is read over several calls, so that no hook times out

Result = TypeVar("Result")


class Note(NamedTuple):
    id: int
    name: str
    signature: str
    blob: str
    length: int | None  # None for a file that is not recalled: the index, or one that is not text
    expires: float | None
    secrets: str  # fingerprints, with spaces between them
    says: int  # a checksum, which is the same for notes that say the same
    languages: str  # besides English, with spaces between them


def with_lexicons(
    paths: Paths, folders: Sequence[str], work: Callable[[list["Lexicon"]], Result]
) -> Result:
    """Run ``work`` on the folders' lexicons, once each has taken in the notes that changed."""
    return readmodel.CACHE.ask(
        paths, lambda database: work([Lexicon(database, folder) for folder in folders])
    )


class Lexicon:
    def __init__(self, database: sqlite3.Connection, folder: str) -> None:
        self._database, self._folder = database, os.fsencode(folder)
        self._shelf = zlib.crc32(self._folder)  # a short number, which keeps its postings together
        on_disk, notes = _signatures(folder), self._read()
        if on_disk != {note.name: note.signature for note in notes}:
            database.rollback()
            self._update(folder, on_disk)
            notes = self._read()
        self.notes = [note for note in notes if note.length is not None]

    def count(self, term: str) -> int:
        """How many notes have the term."""
        query = "SELECT count(*) FROM postings WHERE shelf = ? AND term = ?"
        return int(self._database.execute(query, (self._shelf, term)).fetchone()[0])

    def postings(self, terms: Collection[str]) -> list[Posting]:
        """One posting for each note that has any of a word's terms."""
        query = "SELECT note, count, places FROM postings WHERE shelf = ? AND term = ?"
        found: dict[int, Posting] = {}
        for term in terms:
            for note, count, places in self._database.execute(query, (self._shelf, term)):
                _, most, bits = found.get(note, (note, 0, 0))
                found[note] = (note, max(count, most), bits | int(places, 16))
        return list(found.values())

    def passages(self, note: int) -> list[Passage]:
        query = "SELECT texts FROM passages WHERE note = ?"
        (texts,) = self._database.execute(query, (note,)).fetchone()
        return readmodel.decode(texts, list[Passage])

    def _read(self) -> list[Note]:
        if not self._database.in_transaction:
            self._database.execute("BEGIN")  # so that the postings will be those of these notes
        query = (
            "SELECT id, name, signature, blob, length, expires, secrets, says, languages"
            " FROM recallable WHERE folder = ?"
        )
        return list(map(Note._make, self._database.execute(query, (self._folder,))))

    def _known(self) -> dict[tuple[str, str, str], int]:
        query = "SELECT id, name, signature, entry FROM recallable WHERE folder = ?"
        return {row[1:]: row[0] for row in self._database.execute(query, (self._folder,))}

    def _update(self, folder: str, on_disk: dict[str, str]) -> None:
        from memsync.conversation.digest import digest_file, index_lines

        lines, execute = index_lines(folder), self._database.execute
        wanted = {(name, signature, lines.get(name, "")) for name, signature in on_disk.items()}
        # Read first and written after, so that other writers wait only for a moment.
        new = sorted(wanted - self._known().keys())[:_AT_ONCE]
        digests = {row: digest_file(folder, row[0], row[2]) for row in new}
        execute("BEGIN IMMEDIATE")
        known = self._known()
        self._drop(self._folder, [known[row] for row in known.keys() - wanted])
        for (other,) in execute("SELECT DISTINCT folder FROM recallable").fetchall():
            if not os.path.isdir(other):
                rows = execute("SELECT id FROM recallable WHERE folder = ?", (other,))
                self._drop(other, [note for (note,) in rows])
        for row in sorted(digests.keys() - known.keys()):
            found = digests[row]
            about = (
                (
                    found.blob,
                    found.length,
                    found.expires,
                    " ".join(found.secrets),
                    zlib.crc32(ascii(found.passages[1:] or found.passages).encode()),
                    " ".join(found.languages),
                )
                if found
                else ("", None, None, "", 0, "")
            )
            values = (self._folder, *row, *about)
            note = execute(
                "INSERT INTO recallable VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values
            ).lastrowid
            if found:
                execute("INSERT INTO passages VALUES (?, ?)", (note, json.dumps(found.passages)))
                self._database.executemany(
                    f"INSERT INTO postings VALUES ({self._shelf}, ?, ?, ?, ?)",
                    ((t, note, n, f"{at:x}") for t, (n, at) in found.postings.items()),
                )
        self._database.commit()

    def _drop(self, folder: bytes, notes: list[int]) -> None:
        if ids := ",".join(map(str, notes)):
            execute = self._database.execute
            execute(f"DELETE FROM recallable WHERE id IN ({ids})")
            execute(f"DELETE FROM passages WHERE note IN ({ids})")
            execute(f"DELETE FROM postings WHERE shelf = {zlib.crc32(folder)} AND note IN ({ids})")


def _signatures(folder: str) -> dict[str, str]:
    """The signature of each Markdown note. What cannot be listed now is not recalled now."""
    try:
        notes = list_folder(folder).notes
    except (OSError, MemsyncError):
        return {}
    return {
        name: str(it)
        for name, it in notes.items()
        if name.endswith(".md") and name.isprintable() and not copied_from(name)
    }
