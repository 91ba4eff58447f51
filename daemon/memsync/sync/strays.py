"""Strays: notes that are in a project's folder, and must not reach that project unless edited.

They arise when a folder changes hands, as when an unrelated repository takes a checkout's path.
"""

import contextlib
import math
import os
from pathlib import Path

from memsync.folder import writes
from memsync.folder.marker import NAME
from memsync.folder.scan import read_file
from memsync.identity.registry import IN_GIT, Checkout, Folder
from memsync.store.repository import Files
from memsync.sync.transaction import Transaction
from memsync.system.files import has_writer


def change_hands(tx: Transaction, folder: Path, owner: Checkout, alone: str | None) -> None:
    """Take a folder out of its project, because it is now ``owner``'s or must be recorded alone."""
    entry = tx.registry.folders[folder]
    is_gits = IN_GIT in (alone, entry.alone)  # then a marker is out of date, or in git's way
    if is_gits and tx.tracker.reader.versioning.tracks(folder, [NAME]) is False:
        drop_marker(tx, folder)
    if alone or entry.alone == IN_GIT:  # a history of its own takes all that is there
        entry = entry._replace(strays=())
    else:
        entry = _with_notes_as_strays(tx, folder, entry, owner)
    tx.registry.put_folder(folder, entry._replace(checkout=owner.id, branch=None, alone=alone))


def set_aside(tx: Transaction, folder: Path) -> None:
    """Make strays of all the notes in a folder whose marker names a forgotten project."""
    entry = tx.registry.folders[folder]
    notes = _unclaimed(tx, folder, entry, math.inf)
    tx.registry.put_folder(folder, entry.with_strays(notes, None, is_recorded=False))
    tx.registry.save()
    drop_marker(tx, folder)


def drop_marker(tx: Transaction, folder: Path) -> None:
    """Remove the folder's marker, and the displaced files that hold nothing new."""
    if not tx.is_rehearsal:
        with contextlib.suppress(OSError):  # a folder that cannot be written has its own report
            (folder / NAME).unlink(missing_ok=True)
            for displaced in writes.displaced_files(folder):
                is_idle = not has_writer(displaced.file)
                if is_idle and read_file(displaced.file)[1].blob in displaced.harmless:
                    writes.discard(displaced)


def _with_notes_as_strays(tx: Transaction, folder: Path, entry: Folder, owner: Checkout) -> Folder:
    """The folder's entry, with the last owner's notes listed as strays.

    What was written before the new owner came is recorded in the old project first.
    """
    last = tx.registry.checkouts[entry.checkout]
    # If the folder was shared, nobody can say whose they are.
    whose = None if entry.alone else last.id
    surely, perhaps = (math.inf, math.inf) if entry.alone else _arrival(last, owner)
    left = entry.with_strays(_unclaimed(tx, folder, entry, perhaps), whose, is_recorded=False)
    if entry.branch in tx.catalog.projects and not tx.snapshot.is_excluded(last):
        recorded = tx.passes.leave(tx.replica(folder), surely)
        left = left.with_strays(recorded, whose, is_recorded=True)
    elif owner.id != last.id:  # under an old marker, they would pass for its project's edits
        drop_marker(tx, folder)
    others = (stray for stray in left.strays if stray.is_recorded or stray.checkout != owner.id)
    return left._replace(strays=tuple(others))


def _arrival(last: Checkout, owner: Checkout) -> tuple[float, float]:
    """The earliest and the latest time at which the new owner can have come to its path."""
    if owner.seen is None or owner.id == last.id:
        return -math.inf, -math.inf
    born = owner.seen.born
    if owner.former_paths or (last.seen and born <= last.seen.born):  # it was moved here
        with contextlib.suppress(OSError):
            return born, max(born, os.stat(owner.seen.path).st_ctime)
    return born, born


def _unclaimed(tx: Transaction, folder: Path, entry: Folder, until: float) -> Files:
    """The files written up to then that are not strays already."""
    if not folder.is_dir():
        return {}
    known = {(stray.path, stray.blob) for stray in entry.strays}
    files = tx.passes.scanner.scan(folder, tx.clock(), tx.registry.only(entry)).files
    return {p: f.blob for p, f in files.items() if f.mtime <= until and (p, f.blob) not in known}
