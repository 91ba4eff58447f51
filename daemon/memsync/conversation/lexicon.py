"""The notes that a conversation can recall, as the cache has them."""

import contextlib
import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeVar

from memsync import databases
from memsync.clients.checkout import is_in_place
from memsync.config.paths import Paths
from memsync.conversation.digests import Passage, digest_file, index_lines
from memsync.conversation.ranking import Posting
from memsync.conversation.scope import Scope, Shelf
from memsync.errors import MemsyncError
from memsync.folder.scan import Disposition, list_folder
from memsync.notes.claims import Claim
from memsync.notes.index import INDEX
from memsync.notes.names import PROJECT, TEAM, conflict_copies

# The terms of a folder's notes, in the cache. A note's stamp is its signature.


_AT_ONCE = 1200  # notes; a larger folder is read over several calls, so that no hook times out
_IN_MEMORY = 100  # notes, since the service would keep what it once needed

_Row = tuple[str, str, str]  # a note's name, its signature and its line in the index

Result = TypeVar("Result")


class LexiconNote(NamedTuple):
    id: int
    name: str
    signature: str
    blob: str
    length: int | None  # None for a file that is not recalled: the index, or one that is not text
    expires: float | None
    causes: str  # fingerprints, with spaces between them
    says: int  # a checksum, which is the same for notes that say the same
    languages: str  # besides English, with spaces between them
    title: str  # the name in its header
    guard: str | None  # as JSON


class _OnDisk(NamedTuple):
    signatures: dict[str, str]  # of each Markdown note
    skipped: Collection[str] = ()  # files and directories that cannot be read; "" is the folder

    def skips(self, name: str) -> bool:
        return any(one in ("", name) or name.startswith(f"{one}/") for one in self.skipped)

    def lacks(self, name: str) -> bool:
        return name not in self.signatures and not self.skips(name)


def _on_disk(folder: str) -> _OnDisk:
    try:
        notes, skipped = list_folder(folder)
    except (OSError, MemsyncError):
        return _OnDisk({}, [""] if os.path.lexists(folder) else [])
    markdown = (name for name in notes if name.lower().endswith(".md") and name.isprintable())
    return _OnDisk({name: str(notes[name]) for name in markdown}, skipped)


def with_lexicons(
    paths: Paths, folders: Sequence[str], work: Callable[[list["Lexicon"]], Result]
) -> Result:
    """Run ``work`` on the folders' lexicons, once each has taken in the notes that changed."""
    return databases.CACHE.ask(
        paths, lambda database: work([Lexicon(database, folder) for folder in folders])
    )


class Lexicon:
    def __init__(self, database: sqlite3.Connection, folder: str) -> None:
        self._database, self._folder = database, os.fsencode(folder)
        self._shelf = zlib.crc32(self._folder)  # a short number, which keeps its postings together
        disk, notes = _on_disk(folder), self._read()
        cached = {one.name: one.signature for one in notes if not disk.skips(one.name)}
        if cached != disk.signatures:
            database.rollback()
            self._update(folder, disk)
            notes = self._read()
        copies = conflict_copies({note.name: note.title for note in notes})
        self.last_seen = [one for one in notes if one.length is not None and one.name not in copies]
        # What cannot be read now is not recalled now, but its guard holds.
        now = disk.signatures
        self.notes = [one for one in self.last_seen if now.get(one.name) == one.signature]

    def count(self, term: str) -> int:
        """How many notes have the term."""
        query = "SELECT count(*) FROM postings WHERE shelf = ? AND term = ?"
        return int(self._database.execute(query, (self._shelf, term)).fetchone()[0])

    def postings(self, terms: Collection[str]) -> list[Posting]:
        """One posting for each note that has any of a word's terms."""
        query = (
            "SELECT note, in_text, in_heading, places FROM postings WHERE shelf = ? AND term = ?"
        )
        found: dict[int, Posting] = {}
        for term in terms:
            for note, in_text, in_heading, at in self._database.execute(query, (self._shelf, term)):
                one = Posting(note, in_text, in_heading, int(at, 16))
                if other := found.get(note):
                    counts = max(in_text, other.in_text), max(in_heading, other.in_heading)
                    one = Posting(note, *counts, one.places | other.places)
                found[note] = one
        return list(found.values())

    def passages(self, note: int) -> list[Passage]:
        query = "SELECT texts FROM passages WHERE note = ?"
        (texts,) = self._database.execute(query, (note,)).fetchone()
        return databases.decode(texts, list[Passage])

    def claims(self, note: int) -> list[Claim]:
        query = "SELECT claims FROM passages WHERE note = ?"
        return databases.decode(self._database.execute(query, (note,)).fetchone()[0], list[Claim])

    def _read(self) -> list[LexiconNote]:
        if not self._database.in_transaction:
            self._database.execute("BEGIN")  # so that the postings will be those of these notes
        query = (
            "SELECT id, name, signature, blob, length, expires, causes, says, languages, title,"
            " guard FROM recallable WHERE folder = ?"
        )
        return list(map(LexiconNote._make, self._database.execute(query, (self._folder,))))

    def _known(self) -> dict[_Row, int]:
        query = "SELECT id, name, signature, entry FROM recallable WHERE folder = ?"
        return {row[1:]: row[0] for row in self._database.execute(query, (self._folder,))}

    def _update(self, folder: str, disk: _OnDisk) -> None:
        lines = index_lines(folder)
        wanted = {(name, it, lines.get(name, "")) for name, it in disk.signatures.items()}
        # The index comes last, so that it counts as changed until each note has its new line.
        new = sorted(wanted - self._known().keys(), key=lambda row: (row[0] == INDEX, row))
        for start in range(0, min(len(new), _AT_ONCE) or 1, _IN_MEMORY):
            self._take_in(folder, disk, new[start : start + _IN_MEMORY])

    def _take_in(self, folder: str, disk: _OnDisk, new: list[_Row]) -> None:
        """Read first and written after, so that other writers wait only for a moment.

        A note keeps its row until it has gone, or a newer version has been read.
        """
        execute, digests = self._database.execute, {}
        for row in new:
            with contextlib.suppress(OSError):
                digests[row] = digest_file(folder, row[0], row[2])
        execute("BEGIN IMMEDIATE")
        known, read = self._known(), {name for name, _, _ in digests}
        outdated = (row for row in known.keys() - digests if row[0] in read or disk.lacks(row[0]))
        self._drop(self._folder, [known[row] for row in outdated])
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
                    " ".join(found.causes),
                    zlib.crc32(ascii(found.passages[1:] or found.passages).encode()),
                    " ".join(found.languages),
                    found.title,
                    found.guard and json.dumps(found.guard),
                )
                if found
                else ("", None, None, "", 0, "", "", None)
            )
            values = (self._folder, *row, *about)
            note = execute(
                f"INSERT INTO recallable VALUES (NULL{', ?' * len(values)})", values
            ).lastrowid
            if found:
                texts = json.dumps(found.passages), json.dumps(found.claims)
                execute("INSERT INTO passages VALUES (?, ?, ?)", (note, *texts))
                self._database.executemany(
                    f"INSERT INTO postings VALUES ({self._shelf}, ?, ?, ?, ?, ?)",
                    (
                        (term, note, one.in_text, one.in_heading, f"{one.places:x}")
                        for term, one in found.postings.items()
                    ),
                )
        self._database.commit()

    def _drop(self, folder: bytes, notes: list[int]) -> None:
        if ids := ",".join(map(str, notes)):
            execute = self._database.execute
            execute(f"DELETE FROM recallable WHERE id IN ({ids})")
            execute(f"DELETE FROM passages WHERE note IN ({ids})")
            execute(f"DELETE FROM postings WHERE shelf = {zlib.crc32(folder)} AND note IN ({ids})")


# The notes of a conversation's scopes, taken as one collection.


_COMMON = 250  # a term of more notes, and of over a quarter of all, costs time and tells little


def with_library(
    paths: Paths, scope: Scope, now: float, work: Callable[["Library"], list[Result]]
) -> list[Result]:
    """Run ``work`` on the notes of a conversation's scopes. Nothing is done when recall is off."""
    shelves = in_place(scope)
    if not (scope.recall and shelves):
        return []
    folders = [shelf.folder for shelf in shelves]
    return with_lexicons(
        paths, folders, lambda found: work(Library(shelves, found, now, scope.known))
    )


def in_place(scope: Scope) -> list[Shelf]:
    return [one for one in scope.shelves if one.scope != TEAM or is_in_place(one.folder)]


class Library:
    """Notes are known by their ids. Of two scopes with the same text, the narrower one has it."""

    def __init__(
        self, shelves: list[Shelf], lexicons: list[Lexicon], now: float, known: Collection[str]
    ) -> None:
        self._lexicons = lexicons
        self.notes: dict[int, tuple[Shelf, LexiconNote]] = {}
        self.showable: set[int] = set()
        for shelf, lexicon in zip(shelves, lexicons, strict=True):
            said = {self.notes[number][1].says for number in self.showable}
            own = [note for note in lexicon.notes if note.says not in said]
            self.notes |= {note.id: (shelf, note) for note in own}
            new = (note for note in own if shelf.scope != PROJECT or note.name not in known)
            self.showable |= {note.id for note in new if _may_be_shown(note, shelf, now)}
        self.languages = frozenset(
            language for _, note in self.notes.values() for language in note.languages.split()
        )

    def is_common(self, terms: frozenset[str]) -> bool:
        counts = (sum(one.count(term) for one in self._lexicons) for term in terms)
        return len(self.notes) > _COMMON and max(counts) > max(_COMMON, len(self.notes) // 4)

    def postings(self, terms: frozenset[str]) -> list[Posting]:
        return [
            row for one in self._lexicons for row in one.postings(terms) if row[0] in self.notes
        ]

    def passages(self, note: int) -> list[Passage]:
        return self._lexicons[0].passages(note)

    def claims(self, note: int) -> list[Claim]:
        return self._lexicons[0].claims(note)


def _may_be_shown(note: LexiconNote, shelf: Shelf, now: float) -> bool:
    disposition = shelf.privacy.disposition(note.name, note.blob, note.causes.split())
    has_expired = note.expires is not None and note.expires <= now
    return disposition is Disposition.SHARED and not has_expired
