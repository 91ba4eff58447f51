"""Keeping a checkout's local files (``clients/checkout.py``) in step with its project.

The checkout is one more replica, and gets the same pass as a folder. Its marker is in its git
directory, so it moves with the checkout, and a new clone has none and is filled. A file is recorded
unless git tracks it, and written only if git ignores it.
"""

import contextlib
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from memsync.clients.checkout import ROOTS, git_directory, may_be_written
from memsync.errors import MemsyncError
from memsync.folder import writes
from memsync.folder.marker import NAME as MARKER
from memsync.folder.marker import Marker, read_marker
from memsync.folder.replica import Outcome, Replica
from memsync.folder.scan import SYMLINK, TRACKED, Disk, list_folder
from memsync.notes.names import is_local
from memsync.projects.registry import Checkout
from memsync.store import identities
from memsync.store.dividing import divide
from memsync.store.layout import Branch, id_of
from memsync.store.repository import Files
from memsync.sync.strays import left_over
from memsync.sync.transaction import Transaction


def checkout_of(tx: Transaction, folder: Path) -> Checkout | None:
    """The checkout whose local files go with this folder's notes, if the settings ask for that."""
    entry = tx.registry.folders.get(folder)
    if not (tx.settings.local_files and entry) or entry.untracked or entry.alone:
        return None
    checkout = tx.registry.checkouts[entry.checkout]
    is_its_folder = checkout.path and tx.finder.folder_of(checkout.path) == folder
    return checkout if is_its_folder and _is_usable(tx, checkout) else None


def replica_of(tx: Transaction, folder: Path, branch: Branch | None = None) -> Replica | None:
    """That checkout, as a replica of the folder's project."""
    checkout, entry = checkout_of(tx, folder), tx.registry.folders[folder]
    if not (checkout and checkout.path and entry.branch):
        return None
    root, replica = checkout.path, tx.replica(folder, branch)
    strays = _strays(tx, checkout, replica)
    listing = list_folder(root, ROOTS)
    paths = {*listing.notes, *listing.skipped, *_in_project(tx, replica.branch)}
    tracked = _tracked(tx, root, paths)
    return replace(
        replica,
        folder=root,
        only=ROOTS,
        privacy=replica.privacy._replace(strays=strays),
        evict=strays.keys(),
        only_copies=(),
        tracked=tracked,
        changed_by_git=_changed_by_git(tx, root) - set(tracked),
        ignored=tx.tracker.reader.ignored(root, sorted(filter(may_be_written, paths))),
    )


def replicas(tx: Transaction, branch: Branch) -> list[Replica]:
    """One for each of the project's checkouts whose local files are kept."""
    return list(filter(None, (replica_of(tx, one.folder) for one in tx.replicas(branch))))


def has_any(tx: Transaction, replica: Replica) -> bool:
    """Whether a checkout has local files, or has had any."""
    return bool(_marker(replica.folder) or _scan(tx, replica.folder).files)


def need_a_project(tx: Transaction, checkout: Checkout) -> bool:
    """Whether a checkout that has none has local files to record."""
    if not (tx.settings.local_files and checkout.path and _is_usable(tx, checkout)):
        return False
    disk = _scan(tx, checkout.path)
    hidden = (path for path in ROOTS if disk.is_skipped(path) and disk.skipped.get(path) != TRACKED)
    has_gap = any(os.path.exists(checkout.path / path) for path in hidden)  # which is to be named
    return has_gap or bool(_blobs(disk).items() - _strays(tx, checkout, None).items())


def without_a_folder(tx: Transaction) -> set[Path]:
    """The folders that checkouts with local files would have, had the client ever run there."""
    unused = (one for one in tx.registry.checkouts.values() if not one.project)
    return {tx.finder.folder_of(c.path) for c in unused if c.path and need_a_project(tx, c)}


def bring_into_step(tx: Transaction, folder: Path, root: Path, branch: Branch) -> Outcome:
    """Run the pass for the local files of the checkout at ``root``, if they need one.

    Most looks are for a note, and find these files in step. Then nothing is written in the
    checkout.
    """
    disk = _scan(tx, root)
    if _is_in_step(tx, root, disk, branch) or not (replica := replica_of(tx, folder)):
        return Outcome(recorded=disk, left_out=disk.skipped)
    if not tx.is_rehearsal:
        replica.aside.mkdir(0o700, exist_ok=True)
    return tx.passes.run(replica)


def erase(tx: Transaction, branch: Branch) -> None:
    """Delete a forgotten project's local files from its checkouts, unless git tracks them."""
    if tx.is_rehearsal:
        return
    for replica in replicas(tx, branch):
        with contextlib.suppress(OSError, MemsyncError):  # one bad checkout never stops the rest
            for path, file in _scan(tx, replica.folder).files.items():
                writes.delete(replica.folder, path, base=None, old=file.blob, now=tx.clock())
            for displaced in writes.displaced_files(replica.aside):
                writes.discard(displaced)


def _is_usable(tx: Transaction, checkout: Checkout) -> bool:
    path = checkout.path
    if path is None or path in tx.registry.folders or tx.snapshot.is_excluded(checkout):
        return False
    has_work_tree = git_directory(path) not in (None, path)
    return has_work_tree and not checkout.unreadable and not tx.tracker.is_gone(checkout)


def _tracked(tx: Transaction, root: Path, paths: Collection[str]) -> tuple[str, ...]:
    """Those of these files that git tracks. If git cannot say, a file counts as tracked."""
    versioning = tx.tracker.reader.versioning
    if not paths or versioning.tracks(root, ROOTS) is False:
        return ()
    return tuple(sorted(versioning.in_index(root, paths)))


def _changed_by_git(tx: Transaction, root: Path) -> set[str]:
    """A switch to a branch that tracks such a file replaces it, and the switch back deletes it."""
    marker, on_disk = _marker(root), _blobs(_scan(tx, root))
    changed = (
        [path for path, blob in marker.left.items() if on_disk.get(path) != blob] if marker else []
    )
    if not changed:
        return set()
    since = (writes.aside_of(root) / MARKER).stat().st_mtime
    versions = tx.tracker.reader.versioning.checked_out(root, changed, since)
    return {path for path, blob in versions if on_disk.get(path) in (None, blob)}


def _strays(tx: Transaction, checkout: Checkout, replica: Replica | None) -> Files:
    """The local files that memsync wrote into this checkout while it was in another project.

    Those that the checkout itself had added are not among them. Each of the rest is in that
    project's history, or was forgotten, so it may be removed.
    """
    assert checkout.path is not None
    marker = _marker(checkout.path)
    if marker is None:
        return {}
    disk = _scan(tx, checkout.path)
    written = {path: blob for path, blob in marker.left.items() if disk.is_skipped(path)}
    written |= {path: blob for path, blob in _blobs(disk).items() if path in marker.left}
    if replica and marker.project in replica.keys:
        erased = left_over(tx, replica, marker, written)
        # After a cut that it has missed, a file that was edited is its only copy.
        outdated = {
            p: blob if replica.was_erased(p) else marker.left[p] for p, blob in erased.items()
        }
        return marker.strays | outdated
    if end := tx.catalog.ended.get(id_of(marker.project)):
        return marker.left if end.carried else marker.left | written
    former = tx.catalog.projects.get(tx.catalog.resolve(Branch(marker.project)))
    if not (former and (base := identities.find_base(tx.store, former.tip, marker.commit))):
        return marker.strays  # the store was lost, so these may be the only copies
    own, _ = divide(tx.store, base, {checkout.id})
    return {path: blob for path, blob in marker.left.items() if own.get(path) != blob}


def _marker(root: Path) -> Marker | None:
    """The checkout's marker. None if it was copied with another checkout, as by ``cp -r``."""
    marker = read_marker(writes.aside_of(root))
    is_copy = marker and marker.folder != str(root) and os.path.isdir(marker.folder)
    return None if is_copy else marker


def _is_in_step(tx: Transaction, root: Path, disk: Disk, branch: Branch) -> bool:
    blobs, marker = _blobs(disk), _marker(root)
    is_plain = set(disk.skipped.values()) <= {SYMLINK, TRACKED}
    is_plain &= not any(file.disputed for file in disk.files.values())
    if blobs != _in_project(tx, branch) or not is_plain:
        return False
    if marker is None:
        return not blobs
    is_as_left = (marker.project, marker.folder, marker.left) == (branch.key, str(root), blobs)
    is_unfinished = marker.behind or writes.displaced_files(writes.aside_of(root), tidy=False)
    return is_as_left and not is_unfinished


def _scan(tx: Transaction, root: Path) -> Disk:
    disk = tx.passes.scanner.scan(root, tx.clock(), ROOTS)
    return disk.without(_tracked(tx, root, [*disk.files, *disk.skipped]), TRACKED)


def _blobs(disk: Disk) -> Files:
    return {path: file.blob for path, file in disk.files.items()}


def _in_project(tx: Transaction, branch: Branch) -> Files:
    return {path: blob for path, blob in tx.notes(branch).items() if is_local(path)}
