"""Strays: notes that are in a project's folder, and must not reach that project unless edited."""

import contextlib
import math
import os
from pathlib import Path

from memsync.folder.marker import NAME, read_marker
from memsync.identity.registry import Checkout, Folder, Stray
from memsync.store.layout import id_of
from memsync.store.repository import Files
from memsync.sync.state import IN_GIT, State


def leave(state: State, folder: Path, entry: Folder, owner: Checkout, alone: str | None) -> Folder:
    """For a folder that changes hands: the notes that it has had so far become strays."""
    if alone or entry.alone == IN_GIT:
        return entry._replace(branch=None, strays=())
    last = state.registry.checkouts[entry.checkout]
    # If the folder was shared, nobody can say whose they are.
    whose = None if entry.alone else last.id
    surely, perhaps = (math.inf, math.inf) if entry.alone else _arrival(last, owner)
    left = add(entry, _unclaimed(state, folder, entry, perhaps), whose, is_recorded=False)
    if entry.branch in state.catalog.projects and not state.is_excluded(last):
        recorded = state.passes.leave(state.replica(folder), surely)
        left = add(left, recorded, whose, is_recorded=True)
    elif owner.id != last.id:  # under an old marker, they would pass for its project's edits
        drop_marker(folder)
    others = (stray for stray in left.strays if stray.is_recorded or stray.checkout != owner.id)
    return left._replace(branch=None, strays=tuple(others))


def set_aside_forgotten(state: State, folder: Path) -> None:
    """For a folder that `forget` missed: a backup, or one that the registry had lost."""
    marker = read_marker(folder) if state.catalog.retired else None
    if marker and id_of(marker.project) in state.catalog.retired:
        entry = state.registry.folders[folder]
        notes = _unclaimed(state, folder, entry, math.inf)
        state.registry.put_folder(folder, add(entry, notes, None, is_recorded=False))
        state.registry.save()
        drop_marker(folder)


def add(entry: Folder, notes: Files, checkout: str | None, *, is_recorded: bool) -> Folder:
    earlier = (stray for stray in entry.strays if stray.path not in notes)
    new = (Stray(path, blob, checkout, is_recorded) for path, blob in notes.items())
    return entry._replace(strays=(*earlier, *new))


def drop_marker(folder: Path) -> None:
    with contextlib.suppress(OSError):  # a folder that cannot be written has its own report
        (folder / NAME).unlink()


def _arrival(last: Checkout, owner: Checkout) -> tuple[float, float]:
    """The earliest and the latest time at which the new owner can have come to its path."""
    if owner.seen is None or owner.id == last.id:
        return -math.inf, -math.inf
    born = owner.seen.born
    if owner.former_paths or (last.seen and born <= last.seen.born):  # it was moved here
        with contextlib.suppress(OSError):
            return born, max(born, os.stat(owner.seen.path).st_ctime)
    return born, born


def _unclaimed(state: State, folder: Path, entry: Folder, until: float) -> Files:
    """The files written up to then that are not strays already."""
    if not folder.is_dir():
        return {}
    known = {(stray.path, stray.blob) for stray in entry.strays}
    files = state.passes.scanner.scan(folder, state.clock(), state.only(entry)).files
    return {p: f.blob for p, f in files.items() if f.mtime <= until and (p, f.blob) not in known}
