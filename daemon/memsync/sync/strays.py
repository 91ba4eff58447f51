"""Strays: notes that are in a project's folder, and must not reach that project unless edited.

They arise when a folder changes hands, as when an unrelated repository takes a checkout's path.
If the two projects have different homes, or the notes were erased, the strays are *confined*: not
even an edit releases one, since the whole note would go where it was kept from. ``track`` does.
"""

import contextlib
import math
import os
from collections.abc import Callable, Collection
from pathlib import Path

from memsync.folder import intake, writes
from memsync.folder.marker import NAME, Marker, read_marker
from memsync.folder.replica import Replica
from memsync.folder.scan import list_folder, read_file
from memsync.notes.index import INDEX, is_index
from memsync.notes.text import blob_id
from memsync.projects.decisions import destination
from memsync.projects.registry import DEFAULT, IN_GIT, Checkout, Folder
from memsync.projects.snapshot import Snapshot
from memsync.store import identities
from memsync.store.entries import CUT
from memsync.store.erasure import listed_in, without_lines
from memsync.store.layout import Branch
from memsync.store.repository import Files
from memsync.sync.transaction import Transaction
from memsync.system.platform import has_writer


def change_hands(tx: Transaction, folder: Path, owner: Checkout, alone: str | None) -> None:
    """Take a folder out of its project, because it is now ``owner``'s or must be recorded alone."""
    entry = tx.registry.folders[folder]
    is_gits = IN_GIT in (alone, entry.alone)  # then a marker is out of date, or in git's way
    if is_gits and tx.tracker.reader.versioning.tracks(folder, [NAME]) is False:
        drop_marker(tx, folder)
    if alone or entry.alone == IN_GIT:  # a history of its own takes all that is there
        entry = entry._replace(strays=())
    else:
        is_excluded = tx.snapshot.is_excluded(tx.registry.checkouts[entry.checkout])
        if entry.branch in tx.catalog.projects and folder.is_dir() and not is_excluded:
            own, stuck = tx.notes(owner.branch), tx.passes.untouchable(tx.replica(folder))
            confine(tx, folder, {path: blob for path, blob in stuck.items() if path not in own})
        entry = _with_notes_as_strays(tx, folder, tx.registry.folders[folder], owner)
    entry = entry._replace(checkout=owner.id, branch=None, alone=alone, unrecorded=None)
    tx.registry.put_folder(folder, entry)


def set_aside(tx: Transaction, folder: Path) -> None:
    """Make strays of all the notes in a folder whose marker names a forgotten project."""
    entry = tx.registry.folders[folder]
    notes = _unclaimed(tx, folder, entry, math.inf)
    entry = entry.with_strays(notes, None, is_recorded=False)
    lines = intake.line_hashes(read_file(folder / INDEX)[0]) if INDEX in notes else ()
    tx.registry.put_folder(folder, entry.confining({p: lines if p == INDEX else () for p in notes}))
    tx.registry.save()
    drop_marker(tx, folder)


def set_aside_erased(tx: Transaction, folder: Path, branch: Branch | None = None) -> None:
    """Make strays of what a folder still has of an erasure or a cut that it has missed.

    That is so after a backup was restored. Those files would otherwise pass for new notes.
    """
    replica = tx.replica(folder, branch)
    marker = read_marker(folder) if replica.had else None
    if marker is None or marker.project not in replica.keys:
        return
    if missed := [entry for entry in replica.had if entry.id not in marker.had]:
        entry = tx.registry.folders[folder]
        # If it was only away, what was written there since its last pass is an edit.
        was_away = any(one.is_recorded and one.checkout == entry.checkout for one in entry.strays)
        files = _unclaimed(tx, folder, entry, math.inf)
        unedited = _unclaimed(tx, folder, entry, marker.seen) if was_away else files
        notes = {
            path: blob
            for path, blob in left_over(tx, replica, marker, files).items()
            if path in unedited or replica.was_erased(path)
        }
        erased = dict.fromkeys(notes.keys() - tx.notes(replica.branch).keys() - {INDEX}, ())
        entry = entry.with_strays(notes, None, is_recorded=False).confining(erased)
        tx.registry.put_folder(folder, entry)
        tx.registry.save()
        base = identities.find_base(
            tx.store, tx.catalog.projects[replica.branch].tip, marker.commit
        )
        if base and not tx.is_rehearsal:
            known = tx.store.files(base)
            unlist(
                tx,
                replica,
                lambda path: path not in known and any(one.has_name(path) for one in missed),
            )


def confine(tx: Transaction, folder: Path, notes: Files) -> None:
    """Keep these notes on this machine, whatever their files hold by now.

    That is for what has to leave the folder, and that no pass can remove, such as a note that is
    held or cannot be read. A directory's path stands for all that turns out to be in it.
    """
    entry = tx.registry.folders[folder].with_strays(notes, None, is_recorded=False)
    has_index = INDEX in notes and tx.store.has(notes[INDEX])
    lines = intake.line_hashes(tx.store.read_note(notes[INDEX])) if has_index else ()
    tx.registry.put_folder(folder, entry.confining({p: lines if p == INDEX else () for p in notes}))


def confine_outdated(tx: Transaction, replica: Replica) -> None:
    """Before a cut, which drops the bases by which these files are known to be out of date."""
    notes, disk = tx.notes(replica.branch), tx.passes.scan(replica, tx.clock())
    outdated = {
        path: blob
        for path, blob in tx.passes.untouchable(replica).items()
        if path not in notes or (disk.is_skipped(path) and notes[path] != blob)
    }
    confine(tx, replica.folder, outdated)


def left_over(tx: Transaction, replica: Replica, marker: Marker, files: Files) -> Files:
    """Those of these files that an erasure or a cut has taken out of the folder's base."""
    missed = [entry for entry in replica.had if entry.id not in marker.had]
    if not missed:
        return {}
    tip = tx.catalog.projects[replica.branch].tip
    base = identities.find_base(tx.store, tip, marker.commit)
    is_cut_off = base is None and any(entry.kind == CUT for entry in missed)
    known, present = tx.store.files(base), tx.store.files(tip)
    return {
        path: blob
        for path, blob in files.items()
        if path not in known and present.get(path) != blob
        if is_cut_off or any(entry.has_name(path) for entry in missed)
    }


def unlist(
    tx: Transaction, replica: Replica, is_erased: Callable[[str], bool], also: Collection[str] = ()
) -> None:
    """Take the lines of erased notes out of a folder's indexes. ``also`` need not be linked."""
    now, marker = tx.clock(), read_marker(replica.aside)
    for index in filter(is_index, tx.passes.scan(replica, now).files):
        data, file = read_file(replica.folder / index)
        names = {*filter(is_erased, listed_in(index, data)), *also}
        if (rest := without_lines(index, data, names)) != data:
            base, new = marker.base_of(index) if marker else None, blob_id(rest)
            with contextlib.suppress(OSError):  # the pass reports a folder that cannot be written
                writes.replace(
                    replica.folder, index, rest, base=base, old=file.blob, new=new, now=now
                )


def drop_marker(tx: Transaction, folder: Path) -> None:
    """Remove the folder's marker, and the displaced files that hold nothing new."""
    if not tx.is_rehearsal:
        with contextlib.suppress(OSError):  # a folder that cannot be written has its own report
            (folder / NAME).unlink(missing_ok=True)
    drop_displaced(tx, folder)


def drop_displaced(tx: Transaction, folder: Path) -> None:
    """Remove the copies of replaced notes, as far as they hold nothing new."""
    if not tx.is_rehearsal:
        with contextlib.suppress(OSError):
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
        set_aside_erased(tx, folder)
        recorded = tx.passes.leave(tx.replica(folder), surely)
        left = left.with_strays(recorded, whose, is_recorded=True)
    elif owner.id != last.id:  # under an old marker, they would pass for its project's edits
        drop_marker(tx, folder)
    if owner.id != last.id and _changes_home(tx.snapshot, entry, owner):
        left = _confine(tx, folder, entry, left, whose)
    others = (stray for stray in left.strays if stray.is_recorded or stray.checkout != owner.id)
    return left._replace(strays=tuple(others))


def _changes_home(now: Snapshot, entry: Folder, owner: Checkout) -> bool:
    """Whether the folder's old notes and its new ones may go to different places."""

    def goes_to(checkout: Checkout, branch: Branch | None) -> str | None:
        if now.must_stay(checkout):
            return None
        if branch and branch in now.records:
            return destination(now, branch)
        return min(now.coverage[checkout.id].claimed_by, default=DEFAULT)

    before = goes_to(now.checkouts[entry.checkout], entry.branch)
    return before is None or before != goes_to(owner, owner.branch)


def _confine(
    tx: Transaction, folder: Path, before: Folder, left: Folder, whose: str | None
) -> Folder:
    """Confine the last owner's notes, also those that were edited since the new one came.

    Of an excluded folder only the names are known, so all that its index has counts as old.
    """
    files = _unclaimed(tx, folder, Folder(before.checkout), math.inf)
    old = dict(tx.notes(before.branch))
    if before.branch:
        old = {**tx.store.files(tx.store.tip(before.branch.held_ref)), **old}
    is_excluded = tx.snapshot.is_excluded(tx.registry.checkouts[before.checkout])

    def was_there(path: str) -> bool:
        names = before.unrecorded
        return path in old or (is_excluded and (names is None or _hash(path) in names))

    strays = {stray.path for stray in left.strays}
    edited = {path: blob for path, blob in files.items() if path not in strays and was_there(path)}
    lines = intake.line_hashes(tx.store.read(old[INDEX])) if INDEX in old else set()
    if INDEX in edited and not is_excluded:
        edited[INDEX] = old[INDEX]  # its new lines are the new project's
    elif INDEX in files and (INDEX in edited or INDEX in strays):
        lines |= intake.line_hashes(read_file(folder / INDEX)[0])
    left = left.with_strays(edited, whose, is_recorded=False)
    return left.confining({one.path: lines if one.path == INDEX else () for one in left.strays})


def note_unrecorded(tx: Transaction, folder: Path) -> None:
    """Keep what it takes to know an excluded checkout's notes, should another take its path."""
    entry = tx.registry.folders.get(folder)
    if entry and folder.is_dir() and tx.snapshot.is_excluded(tx.registry.checkouts[entry.checkout]):
        names = sorted(map(_hash, list_folder(folder, tx.registry.only(entry)).notes))
        tx.registry.put_folder(folder, entry._replace(unrecorded=tuple(names)))


def _hash(path: str) -> str:
    return blob_id(os.fsencode(path))[:12]


def follow_confined(tx: Transaction, folder: Path) -> None:
    """Keep a confined note a stray through an edit or a rename. It is then its own only copy.

    Once it has left the folder, its name is free for a new note.
    """
    entry = tx.registry.folders[folder]
    confined = {one.path: one for one in entry.strays if one.is_confined and one.path != INDEX}
    if not confined:
        return
    by_blob, own = {one.blob: one for one in confined.values()}, tx.notes(entry.branch)
    for path, blob in _unclaimed(tx, folder, entry, math.inf).items():
        places = (confined.get(str(place)) for place in (path, *Path(path).parents))
        if path not in own and (was := next(filter(None, places), by_blob.get(blob))):
            entry = entry.with_strays({path: blob}, was.checkout, is_recorded=False)
            entry = entry.confining({path: ()})
    disk = tx.passes.scanner.scan(folder, tx.clock(), tx.registry.only(entry))
    gone = {path for path in confined if path not in disk.files and not disk.is_skipped(path)}
    rest = (one._replace(is_confined=False) if one.path in gone else one for one in entry.strays)
    tx.registry.put_folder(folder, entry._replace(strays=tuple(rest)))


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
