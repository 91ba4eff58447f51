"""Where a project is on this machine, and which of its notes are held there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memsync.folder.scan import differing_on_disk
from memsync.history.project import History
from memsync.identity.registry import Registry
from memsync.notes.names import is_local
from memsync.store.catalog import Catalog
from memsync.store.layout import Branch


@dataclass(frozen=True)
class Places:
    """Where a project is on this machine."""

    folders: Sequence[Path] = ()
    checkouts: Sequence[Path] = ()

    def of(self, note: str) -> Sequence[Path]:
        """The directories that its path starts from."""
        return list(dict.fromkeys(self.checkouts)) if is_local(note) else self.folders

    def has(self, path: str) -> bool:
        return any(os.path.exists(place / path) for place in (*self.folders, *self.checkouts))


def places_of(catalog: Catalog, registry: Registry, branch: Branch) -> Places:
    """The folders of checkouts that are still there come first."""
    own = [
        (folder, registry.checkouts[entry.checkout].path)
        for folder, entry in registry.folders.items()
        if entry.branch and catalog.resolve(entry.branch) == branch
        if not entry.untracked and folder.is_dir()
    ]
    own.sort(key=lambda pair: not (pair[1] and pair[1].is_dir()))
    return Places([folder for folder, _ in own], [checkout for _, checkout in own if checkout])


def held_notes(history: History, places: Places) -> dict[str, list[Path]]:
    """The files that stay here as possible secrets, each with the folders that have it so."""
    found: dict[str, list[Path]] = {}
    for note in history.held.files if history.held else {}:
        for folder in places.of(note):
            is_changed = differing_on_disk(folder, history.files, [note])
            if is_changed and (folder / note).is_file():
                found.setdefault(note, []).append(folder)
    return found
