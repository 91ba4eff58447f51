"""How far a passage can be trusted, from the read model. ``appraising`` fills in what it lacks.

Names and sentences are kept only as checksums, since this may be written just after a ``forget``.
"""

import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from memsync import readmodel
from memsync.client.roots import git_directory
from memsync.client.team import work_tree_of
from memsync.conversation.matching import Found
from memsync.conversation.scope import Shelf
from memsync.history.reached import Place
from memsync.notes.citations import cited_paths
from memsync.paths import Paths
from memsync.session import Session
from memsync.system.signatures import signature

Blobs = Mapping[str, str]  # of notes, by name
Facts = Mapping[str, Mapping[str, Any]]  # by a note's name, and then by a sentence or a path
# When a sentence was written, and when the first wording in its passage lapses.
Dates = tuple[float, float | None]


def dates_of_all(paths: Paths, notes: Sequence[Found]) -> dict[Place, Dates]:
    """A folder's dates are one entry, which is read once for all of its notes."""
    found: dict[Place, Dates] = {}
    for shelf in {note.shelf.folder: note.shelf for note in notes}.values():
        own = [note for note in notes if note.shelf == shelf]
        known = dates(paths, shelf, {note.note: note.blob for note in own})
        found |= {note.place: _dates_of(note, it) for note, it in zip(own, known, strict=True)}
    return found


def _dates_of(note: Found, known: Mapping[str, Any]) -> Dates:
    """``known`` is what ``dates`` gives for the note."""
    written, _ = known.get(_key(note.sentence), (None, None))
    ends = (known.get(_key(one), (None, None))[1] for one in note.passage.sentences)
    written = written or os.stat(f"{note.shelf.folder}/{note.note}").st_mtime
    return written, min(filter(None, ends), default=None)


def gone_of(session: Session, note: Found, directory: str) -> list[tuple[str, str]]:
    """The paths that the passage cites and a commit took away, each with its new path or ""."""
    top, cited = work_tree_of(Path(directory)), cited_paths(note.passage.text)
    if not top or not (missing := [path for path in cited if not os.path.lexists(top / path)]):
        return []
    (known,) = removals(session, note.shelf, {note.note: note.blob}, directory)
    return [(path, known[_key(path)]) for path in missing if _key(path) in known]


def dates(paths: Paths, shelf: Shelf, blobs: Blobs) -> list[dict[str, Any]]:
    def work_out(names: list[str]) -> Facts:
        from memsync.conversation import appraising

        return appraising.dated(paths, shelf, names)

    return _known(paths, (readmodel.AGES, shelf.folder), shelf.project, blobs, work_out)


def removals(session: Session, shelf: Shelf, blobs: Blobs, directory: str) -> list[dict[str, Any]]:
    if (top := work_tree_of(Path(directory))) is None:
        return []

    def work_out(names: list[str]) -> Facts:
        from memsync.conversation import appraising

        return appraising.gone(session, shelf, names, top)

    git = git_directory(top)
    commit = signature(f"{git}/logs/HEAD") or signature(f"{git}/index")  # each changes with HEAD
    entry = readmodel.GONE, f"{top}\0{shelf.folder}"
    return _known(session.own_paths, entry, [shelf.project, commit], blobs, work_out)


def _known(
    paths: Paths,
    entry: tuple[str, str],
    stamp: object,
    blobs: Blobs,
    work_out: Callable[[list[str]], Facts],
) -> list[dict[str, Any]]:
    known = readmodel.read(paths, *entry, stamp) or {}
    if lacking := [it for it in blobs if known.get(_key(it), [""])[0] != _key(blobs[it])]:
        found = work_out(lacking)
        for name in lacking:
            facts = {_key(text): fact for text, fact in found.get(name, {}).items()}
            known[_key(name)] = _key(blobs[name]), facts
        readmodel.write(paths, *entry, known, stamp)
    return [known[_key(name)][1] for name in blobs]


def _key(text: str) -> str:
    return f"{zlib.crc32(ascii(text).encode()):x}"
