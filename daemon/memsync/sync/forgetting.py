"""The three forms of ``forget``. Each only adds an entry to the project's log.

A look then does the erasing, in the same way on the machine that forgot as on those that fetch the
entry later: ``rewriting.py`` for a note or the past, and ``carry_out_ends`` for a whole project.
"""

import contextlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from memsync.errors import MemsyncError
from memsync.folder import marker as markers
from memsync.folder import writes
from memsync.folder.marker import Marker
from memsync.notes.text import blob_id
from memsync.projects import stored_homes
from memsync.projects.registry import EARLIER, IN_GIT, Folder, StoredHome, new_id
from memsync.store import grafts, identities, layout, records
from memsync.store.entries import CUT, END, ERASE, LogEntry
from memsync.store.layout import Branch
from memsync.store.tracing import Traced, lineage_of
from memsync.store.writer import add_entry
from memsync.sync import aside, local_files, news, scrubbing, strays, trust
from memsync.sync.scrubbing import Notes, Target
from memsync.sync.transaction import Transaction


def forget(tx: Transaction, branch: Branch, *, keep_notes: bool) -> None:
    branch = tx.catalog.resolve(branch)
    if not keep_notes:
        ids = frozenset(member.id for member in tx.snapshot.family(branch))
        notes = lineage_of(tx.store, tx.git, tx.catalog.projects[branch].tip).notes
        left = frozenset(records.departed(tx.catalog.projects[branch].records))
        apart = frozenset(tx.snapshot.apart_from(ids))
        add_to_log(tx, branch, END, family=ids, apart=apart, left=left, **_naming(notes))
        return
    tip = tx.catalog.projects[branch].tip
    if uncut := tx.store.tip(branch.uncut_ref):  # the remote has not accepted the last cut either
        past = grafts.past_of(tx.store, uncut)
        roots = [root for root, replaced in grafts.roots(tx.store, tip).items() if replaced & past]
        tip = grafts.replayed(tx.store, tip, dict.fromkeys(roots, uncut))
    cut(tx, branch, tip)


def cut(tx: Transaction, branch: Branch, tip: str) -> None:
    """Make all of this history the past. It is kept aside until ``rewriting.drop_uncut``."""
    tx.store.move(branch.uncut_ref, tip)
    latest: dict[str, int] = {}
    for commit in tx.store.commits(tip):
        if not identities.replaced_by(commit):
            latest[commit.author.name] = max(commit.commit_time, latest.get(commit.author.name, 0))
    times = frozenset(f"{time} {machine}" for machine, time in latest.items())
    add_to_log(tx, branch, CUT, known=grafts.past_of(tx.store, tip), latest=times)


def forget_notes(
    tx: Transaction, branch: Branch, targets: Collection[Target], spared: Collection[str] = ()
) -> None:
    """``spared`` are the marks of the notes that may be the same, and that the user wants to keep.

    No other machine hears of a note, or a name, that never was in the project's history.
    """
    shared = {name for target in targets for note in target.notes for name in note.names}
    shared |= {target.name for target in targets if target.is_listed}
    if held_as := {name for target in targets for name in target.names} - shared:
        tx.erase_handoffs(branch)
        nothing = Notes(tx, branch).lineage.trace([])
        for member in tx.snapshot.family(branch):
            scrubbing.scrub(tx, member, nothing, held_as)
    if shared:
        notes = [note for target in targets for note in target.notes]
        add_to_log(tx, branch, ERASE, spared=frozenset(spared), **_naming(notes, shared))


def _naming(notes: Collection[Traced], more_names: Collection[str] = ()) -> dict[str, Any]:
    """The fields by which an entry names these notes, with the id that salts their names."""
    entry = LogEntry(ERASE, new_id())
    names = {*more_names, *(name for note in notes for name in note.names)}
    marks = frozenset(mark for note in notes for mark in note.marks)
    return {"id": entry.id, "marks": marks, "names": frozenset(map(entry.digest, names))}


def add_to_log(tx: Transaction, branch: Branch, kind: str, **details: Any) -> LogEntry:
    """Add an entry to the log of a project, and of those that were joined with it."""
    known = tx.catalog.log_of(branch)
    entry = LogEntry(
        kind,
        new_id(),
        sequence=max((one.sequence for one in known), default=0) + 1,
        time=int(tx.clock()),
        machine=tx.settings.machine_name,
        machine_id=tx.registry.machine_id,
    )._replace(**details)
    for member in tx.snapshot.family(branch):
        add_entry(tx.store, member.id, entry)
    return entry


def complete_ends(tx: Transaction) -> None:
    """Add an ``end`` to the logs that it was meant for, and has not reached yet.

    Neither writing nor pushing several logs is one step. A project that still lacked the entry
    would pass for one that was linked meanwhile. It would go on, and lose its next notes later.
    """
    for branch in list(tx.catalog.joined):
        if end := tx.catalog.ended.get(branch.id):
            for member in tx.catalog.family(branch):
                if member.id in end.family and member.id not in tx.catalog.ended:
                    add_entry(tx.store, member.id, end)


def carry_out_ends(tx: Transaction) -> None:
    """Erase each project that was forgotten, and is still in the store or the registry.

    It can be interrupted and run again, because a project's branches are deleted last.
    """
    for project_id in still_here(tx):
        if not (entry := tx.catalog.ended[project_id]).carried:
            family = family_with_id(tx, project_id)
            if any(map(tx.catalog.is_outlived, family)):
                continue  # see `taking_in.leave_to_survivors`
            for member in family:
                if member.id not in tx.catalog.ended or tx.catalog.ended[member.id].carried:
                    add_entry(tx.store, member.id, entry)
            _tell_of_end(tx, family, entry)
            _erase(tx, {project_id, *(member.id for member in family)}, family)


def _tell_of_end(tx: Transaction, family: list[Branch], entry: LogEntry) -> None:
    if not trust.doubt_about_entry(tx.registry, entry):
        for ref in [ref for member in family for ref in aside.refs_of(tx, member)]:
            aside.drop(tx, ref)
    elif family:
        for replica in tx.replicas(family[0]):  # so that what was just written is kept too
            with contextlib.suppress(OSError, MemsyncError):
                tx.passes.leave(replica)
    if family:
        tx.erase_handoffs(family[0])
        news.note_erasure(tx, family[0], entry)


def still_here(tx: Transaction) -> list[str]:
    """The ids of the projects that have ended, and that a branch, folder or checkout still has."""
    catalog, registry = tx.catalog, tx.registry
    if not catalog.ended:
        return []
    branches = catalog.projects.keys() | registry.branches_in_use()
    return sorted({branch.id for branch in branches} & catalog.ended.keys())


def family_with_id(tx: Transaction, project_id: str | None) -> list[Branch]:
    branch = next((one for one in tx.catalog.projects if one.id == project_id), None)
    return tx.snapshot.family(branch) if branch else []


def drop_refs(tx: Transaction, family: list[Branch], folders: dict[Path, Folder]) -> None:
    """The last step for a project that has ended, once the registry has let go of it."""
    tx.registry.set_erasing(bool(family) or tx.registry.erasing)
    tx.registry.save()
    for path, folder in folders.items():
        if folder.alone != IN_GIT:  # which is never written
            strays.drop_marker(tx, path)
            _leave_blank_marker(tx, path, folder)
    for branch in family:
        scrubbing.drop_copies(tx, branch)
        (tx.paths.kept / branch.id).unlink(missing_ok=True)
    ids = {branch.id for branch in family}
    if not family:
        return
    for prefix in ("refs/local/", layout.PROJECTS):
        for name in tx.store.refs(prefix):
            if layout.id_of(name) in ids:
                tx.store.move(prefix + name, None)


def _erase(tx: Transaction, ids: set[str], family: list[Branch]) -> None:
    """Take a project and its notes out of the folders, the registry and the store."""
    registry = tx.registry
    for branch in family:
        local_files.erase(tx, branch)
    folders = {
        path: _release(tx, path, folder, ids)
        for path, folder in list(registry.folders.items())
        if folder.branch and folder.branch.id in ids
    }
    for path, folder in folders.items():
        registry.put_folder(path, folder._replace(screened=None))
    homes = {
        checkout.id: tx.snapshot.stored_home(checkout.branch) or StoredHome(kept=EARLIER)
        for checkout in registry.checkouts.values()
        if checkout.branch and checkout.branch.id in ids
    }
    for checkout_id, home in homes.items():
        if any(home.for_new_notes):
            stored_homes.bring(registry, checkout_id, home.for_new_notes)
        checkout = registry.checkouts[checkout_id]
        key = checkout.branch and _fresh_key(tx, checkout.branch)
        registry.put(checkout._replace(project=key, recorded=None))
    for branch in family:
        registry.drop_allowed(branch.id)
    drop_refs(tx, family, folders)


def _leave_blank_marker(tx: Transaction, path: Path, folder: Folder) -> None:
    """Give a forgotten project's folder a marker that names no project.

    It keeps the checkout's home, in case the registry is lost. And without any marker, the next
    pass would report that someone had wiped the folder.
    """
    checkout = tx.registry.checkouts[folder.checkout]
    home, kept, *_ = checkout.brings or StoredHome()
    goes_on = folder.branch and not (folder.untracked or tx.snapshot.is_excluded(checkout))
    if (home or kept or goes_on) and not tx.is_rehearsal:
        others = {stray.path: stray.blob for stray in folder.strays}
        confined = {one.path: list(one.lines) for one in folder.strays if one.is_confined}
        with contextlib.suppress(OSError):
            blank = Marker(
                "", None, folder=str(path), strays=others, confined=confined, home=home, kept=kept
            )
            markers.write_marker(path, blank)


def _fresh_key(tx: Transaction, forgotten: Branch) -> str | None:
    """The key for the next project of a forgotten project's checkouts, if they need one now.

    They do if the project was kept apart from another. With no key, the rules could put them back
    in the project that the user had unlinked them from.
    """
    fresh = tx.snapshot.present_id(forgotten.id)
    return forgotten.key_with(fresh) if tx.snapshot.apart_from(frozenset({fresh})) else None


def _release(tx: Transaction, path: Path, folder: Folder, ids: set[str]) -> Folder:
    """Take a folder out of a forgotten project. Whatever of it stays on disk becomes a stray."""
    assert folder.branch is not None
    if not (folder.untracked or tx.snapshot.is_excluded(tx.registry.checkouts[folder.checkout])):
        if not path.is_dir():
            return folder  # it is emptied if it comes back
        with contextlib.suppress(OSError, MemsyncError):  # one bad folder never stops the rest
            marker = markers.read_marker(path)
            was_ours = marker is not None and layout.id_of(marker.project) in ids
            if was_ours or folder.branch in tx.catalog.projects:
                if tx.is_rehearsal:  # which must not take for notes what would be erased
                    return folder._replace(branch=None, untracked=True)
                _empty(tx, path)
            return tx.registry.folders[path]._replace(branch=None)
    strays.confine(tx, path, tx.notes(tx.catalog.resolve(folder.branch)))
    return tx.registry.folders[path]._replace(branch=None)


def _empty(tx: Transaction, folder: Path) -> None:
    replica = tx.replica(folder)
    if replica.read_only:
        return
    disk, notes = tx.passes.scan(replica, tx.clock()), tx.notes(replica.branch)
    strays.confine(tx, folder, {path: notes.get(path, blob_id(b"")) for path in disk.skipped})
    for path, file in disk.files.items():
        if replica.privacy.strays.get(path) != file.blob:
            writes.delete(folder, path, base=None, old=file.blob, now=tx.clock())
    for displaced in writes.displaced_files(folder):
        writes.discard(displaced)
    (folder / markers.NAME).unlink(missing_ok=True)
