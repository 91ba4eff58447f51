"""Noticing, much faster than a pass could, that a folder has something to record."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from memsync.notes import names
from memsync.notes.blobs import blob_id
from memsync.store.catalog import Project
from memsync.store.repository import Store

_MARKER = ".memsync"  # importing `folder.marker` for its name would cost more than this check
_COARSEST_CLOCK = 2


def has_unrecorded(
    store: Store, project: Project, folder: Path, only: Collection[str] | None = None
) -> bool:
    """Only files that were touched since the marker was written are read."""
    try:
        marked = (folder / _MARKER).stat().st_mtime - _COARSEST_CLOCK
    except OSError:
        marked = 0
    files, held = store.files(project.tip), store.tip(project.branch.held_ref)
    missing = set(files)
    try:
        for path, entry in _listing(folder, "", only):
            missing.discard(path)
            status = entry.stat(follow_symlinks=False)
            fits = entry.is_file(follow_symlinks=False) and status.st_size <= names.MAX_BYTES
            if fits and (status.st_ctime >= marked or path not in files):
                blob = blob_id(Path(entry).read_bytes())
                if blob != files.get(path) and not (held and store.blob_at(held, path) == blob):
                    return True
    except OSError:
        return False  # a folder that is missing or unreadable changes nothing
    return bool(missing)


def differing_on_disk(store: Store, tip: str, folder: Path, notes: Iterable[str]) -> list[str]:
    """Which of these notes are not in the folder as they are at the tip."""

    def on_disk(note: str) -> str | None:
        from memsync.folder.scan import read_file

        try:
            return read_file(folder / note)[1].blob
        except OSError:
            return None

    return [note for note in notes if on_disk(note) != store.blob_at(tip, note)]


def _listing(
    folder: Path, prefix: str, only: Collection[str] | None
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(folder / prefix) as listing:
        found = [entry for entry in listing if only is None or entry.name in only]
    for entry in found:
        if names.is_note_name(entry.name, prefix.count("/")):
            if entry.is_dir(follow_symlinks=False):
                yield from _listing(folder, f"{prefix}{entry.name}/", None)
            else:
                yield prefix + entry.name, entry
