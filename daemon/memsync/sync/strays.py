"""Strays: notes that are in a project's folder, and must not reach that project unless edited."""

import math
from collections.abc import Collection
from pathlib import Path

from memsync.folder.marker import NAME, read_marker
from memsync.identity.registry import Checkout, Folder
from memsync.store.layout import id_of
from memsync.store.repository import Files
from memsync.sync.state import IN_GIT, State


def leave(state: State, folder: Path, entry: Folder, owner: Checkout, alone: str | None) -> Folder:
    """For a folder that changes hands: the notes that it has had so far become strays."""
    if alone or entry.alone == IN_GIT:
        return entry._replace(branch=None, strays=(), strays_of=None, staying=())
    last = state.registry.checkouts[entry.checkout]
    # What was written before a new checkout existed is still the old one's.
    until = owner.seen.born if owner.seen and owner.id != last.id else -math.inf
    if entry.alone:  # the folder was shared, so nobody can say whose they are
        until = math.inf
    if entry.branch in state.catalog.projects and not state.is_excluded(last):
        recorded, held = state.passes.leave(state.replica(folder), until)
        whose = None if entry.alone else last.id
        entry = add(state, entry, held | recorded, whose, staying=held)
    else:
        entry = add(state, entry, _on_disk(state, folder, entry, until))
        if owner.id != last.id:  # under an old marker, they would pass for its project's edits
            (folder / NAME).unlink(missing_ok=True)
    return entry._replace(branch=None)


def set_aside_forgotten(state: State, folder: Path, entry: Folder) -> Folder:
    """For a folder that `forget` missed: a backup, or one that the registry had lost."""
    if not state.catalog.retired or entry.strays or entry.tracked:
        return entry
    marker = read_marker(folder)
    is_forgotten = marker is not None and id_of(marker.project) in state.catalog.retired
    return add(state, entry, _on_disk(state, folder, entry, math.inf)) if is_forgotten else entry


def add(
    state: State,
    entry: Folder,
    notes: Files,
    whose: str | None = None,
    staying: Collection[str] = (),
) -> Folder:
    """They leave the folder once the checkout ``whose`` has one, all but those ``staying``."""
    earlier = dict(entry.strays)
    foreign = earlier.keys() - state.evicted(entry) - notes.keys()
    return entry._replace(
        strays=tuple({**earlier, **notes}.items()),
        strays_of=whose,
        staying=tuple(sorted(foreign.union(staying))),
    )


def after_eviction(entry: Folder) -> Folder:
    left = tuple(stray for stray in entry.strays if stray[0] in entry.staying)
    return entry._replace(strays=left, strays_of=None, staying=())


def _on_disk(state: State, folder: Path, entry: Folder, until: float) -> Files:
    if not folder.is_dir():
        return {}
    files = state.passes.scanner.scan(folder, state.clock(), state.only(entry)).files
    return {path: file.blob for path, file in files.items() if file.mtime <= until}
