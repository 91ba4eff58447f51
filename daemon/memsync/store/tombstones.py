"""Reading tombstones: what ``forget`` leaves in the place of a project. Pure.

``{"successor": null}`` says that the project is erased. With ``--keep-notes`` the successor is the
id of a new project that starts from its notes, and which may itself have been forgotten since.
With ``--note`` the successor has the past too, without the note that ``erased`` describes.

One with ``moved`` erases nothing on any machine: the project went to another remote, as
``sync/moving.py`` describes.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from memsync.notes.blobs import blob_id
from memsync.store import layout
from memsync.store.records import Record

FILE = "retired.json"
DIGITS = 12  # by which a tombstone names a commit

Tombstones = Mapping[str, Record]  # by the id of the forgotten project


class Version(NamedTuple):
    commit: str
    path: str
    blob: str
    is_start: bool  # the note did not have that path just before


class Erasure(NamedTuple):
    """Lets a machine that still has an erased note recognise it.

    It is pushed, so it holds only salted digests, and neither the note's name nor its text.
    """

    salt: str
    names: frozenset[str]
    texts: frozenset[str]
    starts: frozenset[str]  # each commit that gave it a name, with that name

    @classmethod
    def of(cls, salt: str, names: Iterable[str], versions: Collection[Version]) -> "Erasure":
        """``names`` are further ones, under which it has no version."""
        values = (
            (*names, *(one.path for one in versions)),
            (one.blob for one in versions),
            (f"{one.commit} {one.path}" for one in versions if one.is_start),
        )
        return cls(salt, *(frozenset(_digest(salt, one) for one in some) for some in values))

    def starts_at(self, commit: str, path: str) -> bool:
        return _digest(self.salt, f"{commit} {path}") in self.starts

    def has_name(self, path: str) -> bool:
        return _digest(self.salt, path) in self.names

    def has_text(self, blob: str) -> bool:
        return _digest(self.salt, blob) in self.texts

    def has_version(self, path: str, blob: str) -> bool:
        return self.has_name(path) and self.has_text(blob)


class Legacy(NamedTuple):
    """What a successor gets. By default that is today's notes, and none of their past."""

    erased: tuple[Erasure, ...] = ()  # but for these notes
    keeps_past: bool = False
    lacks_local_files: bool = False  # release 0.1.0 drops them

    def as_keys(self) -> Record:
        """Of a tombstone."""
        erased = [[salt, *map(sorted, digests)] for salt, *digests in self.erased]
        return {"erased": erased, "keeps_past": self.keeps_past} if erased else {}


class Fate(NamedTuple):
    successor: str | None  # the id of the project that has the notes now; None if they are erased
    known: set[str]  # the commits whose changes the successor has
    is_kept_back: bool  # it will not be pushed, so each machine goes on from its own notes
    legacy: Legacy
    made_by: str | None  # the id of the machine that starts the successor


def is_move(tombstone: Record) -> bool:
    return isinstance(tombstone.get("moved"), str)


def rank(tombstone: Record) -> int:
    """Of two for one project, the higher holds: forgetting, a move that erases, any other move."""
    return (1 if tombstone.get("erase") else 0) if is_move(tombstone) else 2


def fate(retired: Tombstones, project_id: str) -> Fate:
    """What became of a forgotten project, following its heirs if they were forgotten too.

    If a tombstone cannot be read, the successor is "", which no project has. So nothing is erased.
    """
    chain = [retired[project_id]]
    for _ in retired:
        if (successor := str(chain[-1].get("successor"))) in retired:
            chain.append(retired[successor])
    last = chain[-1].get("successor", "")
    if last is not None and not layout.KEY.fullmatch(f"-{last}"):
        last = ""
    is_kept_back = any(one.get("kept_back") or one.get("elsewhere") for one in chain)
    known = set(map(str, chain[0].get("known") or ()))
    erased = tuple(erasure for one in chain for erasure in _erasures(one))
    is_by_old_release = not all("made_by" in one for one in chain)
    legacy = Legacy(erased, all(one.get("keeps_past") is True for one in chain), is_by_old_release)
    return Fate(last and str(last), known, is_kept_back, legacy, chain[-1].get("made_by"))


def erased_from(retired: Tombstones, ids: Collection[str]) -> list[Erasure]:
    """The notes that were erased from the projects that these go on from."""
    return [
        erasure
        for project_id, tombstone in retired.items()
        if "erased" in tombstone and fate(retired, project_id).successor in ids
        for erasure in _erasures(tombstone)
    ]


def present_id(retired: Tombstones, project_id: str) -> str:
    """The id under which a project's checkouts go on, after any number of ``forget``."""
    for _ in retired:
        if project_id not in retired:
            break
        fresh = blob_id(project_id.encode())[:12]  # the same on every machine
        project_id = str(retired[project_id].get("successor") or fresh)
    return project_id


def kept_apart(retired: Tombstones) -> Iterator[tuple[str, str]]:
    """Each forgotten project, with each that it was to be kept apart from."""
    for project_id, tombstone in retired.items():
        others = tombstone.get("apart")
        for other in others if isinstance(others, list) else ():
            yield project_id, str(other)


def _erasures(tombstone: Record) -> Iterator[Erasure]:
    """It comes from a remote, so whatever has the wrong shape is left out."""
    listed = tombstone.get("erased")
    for one in listed if isinstance(listed, list) else ():
        match one:
            case [str(salt), list(names), list(texts), list(starts)]:
                yield Erasure(salt, *(frozenset(map(str, it)) for it in (names, texts, starts)))


def _digest(salt: str, text: str) -> str:
    return hashlib.sha256(json.dumps([salt, text]).encode()).hexdigest()[:DIGITS]
