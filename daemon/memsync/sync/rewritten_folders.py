"""The folders that must follow a branch through a rewrite of its history."""

import contextlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.notes.names import is_local
from memsync.projects import observing, placing
from memsync.projects.decisions import Keep
from memsync.projects.registry import IN_GIT
from memsync.projects.tracker import find_owners
from memsync.store import identities
from memsync.store.layout import Branch
from memsync.sync import local_files, strays
from memsync.sync.transaction import Transaction


def folders_of(tx: Transaction, branch: Branch) -> list[Path]:
    """Those whose last pass was on this very branch, and that memsync writes."""
    return [
        path
        for path, folder in tx.registry.folders.items()
        if folder.branch == branch and folder.alone != IN_GIT
    ]


def record_folders(tx: Transaction, branch: Branch) -> list[Path]:
    """Give each folder a pass now, and return those that it brought up to date.

    A folder that may have changed hands gets none. That is for a look to decide.
    """
    passed = []
    if not tx.finder.surveyed:
        tx.finder.survey()
    for folder in folders_of(tx, branch):
        with contextlib.suppress(OSError, MemsyncError):  # one bad folder never stops the rest
            if folder.is_dir() and tx.finder.is_wanted(folder) and _is_as_before(tx, folder):
                strays.set_aside_erased(tx, folder, branch)
                outcome = tx.passes.run(tx.replica(folder, branch), at_once=True)
                if not (outcome.unwritten or tx.is_rehearsal):
                    passed.append(folder)
                checkout = local_files.replica_of(tx, folder, branch)
                if checkout and local_files.has_any(tx, checkout):
                    checkout.aside.mkdir(0o700, exist_ok=True)
                    tx.passes.run(replace(checkout, had_marker=False), at_once=True)
    return passed


def note_outdated(
    tx: Transaction, branch: Branch, passed: Collection[Path], old: str, new: str
) -> None:
    """Note what the other folders hold that is out of date, such as one on a disk that is away.

    Those files become strays that may be removed, so a later pass replaces any that is unedited.
    """
    store = tx.store
    keeps_bases = identities.find_base(store, new, identities.base_name(store, old))
    kept = store.files(new) if keeps_bases else {}
    outdated = {path: blob for path, blob in store.files(old).items() if path not in kept}
    for path in folders_of(tx, branch):
        if path not in passed:
            strays.drop_displaced(tx, path)
            folder = tx.registry.folders[path]
            notes = {name: blob for name, blob in outdated.items() if not is_local(name)}
            tx.registry.put_folder(
                path, folder.with_strays(notes, folder.checkout, is_recorded=True)
            )


def _is_as_before(tx: Transaction, folder: Path) -> bool:
    owners = find_owners(tx.finder, tx.tracker, folder)
    if not owners or folder not in tx.registry.folders:
        return False
    entry = tx.registry.folders[folder]
    owner = tx.registry.checkouts[entry.checkout]
    if owner.recorded and owner.recorded.address != tx.registry.evidence(owner).address:
        return False
    seen = observing.see_folder(tx.catalog, tx.tracker, tx.patterns, folder, owners)
    match list(placing.place_folder(tx.snapshot, seen, may_create=False)):
        case [Keep()]:
            return True
        case _:
            return False
