"""Forgetting a project: a tombstone takes its place, and each machine that sees it erases.

``forget`` only writes the tombstone. ``carry_out_tombstones`` does the erasing, in the same way on
the machine that forgot as on those that fetch the tombstone later.

To erase one note, or only the past, the project is forgotten all the same, and an heir goes on in
its place (``succession.py``). So no branch is ever rewritten, and release 0.1.0 can follow.
"""

import contextlib
from collections.abc import Collection
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.folder import marker as markers
from memsync.folder import writes
from memsync.folder.marker import Marker
from memsync.identity.registry import DEFAULT, IN_GIT, Folder, StoredHome, new_id
from memsync.notes.blobs import blob_id
from memsync.store import ancestry, layout, rewriting, tombstones
from memsync.store.layout import Branch
from memsync.store.records import Record
from memsync.store.tombstones import Erasure, Fate, Legacy, Version
from memsync.sync import healing, local_files, scrubbing, strays, succession
from memsync.sync.returns import STAND_IN
from memsync.sync.transaction import Transaction


def forget(tx: Transaction, branch: Branch, *, keep_notes: bool) -> None:
    _bury(tx, tx.catalog.resolve(branch), Legacy() if keep_notes else None)


def forget_note(
    tx: Transaction, branch: Branch, versions: Collection[Version], held: Collection[str]
) -> None:
    """``versions`` are those in the project's history, and ``held`` its other names.

    No other machine hears of a note that never was in the project's history.
    """
    erasure = Erasure.of(new_id(), held, versions)
    found = rewriting.trace(tx.store, tx.catalog.projects[branch].tip, erasure)
    if held:
        scrubbing.scrub(tx, branch, found, held)
    if found.names:
        _bury(tx, branch, Legacy((erasure,), keeps_past=True))


def reconcile(tx: Transaction, project_id: str, tombstone: Record) -> str | None:
    """Settle two machines' tombstones for one project, where at least one erased a note.

    Say that this machine erased ``a.md`` while the other erased ``b.md``. Each has started an heir
    that still has the other note. So each heir gets a tombstone that erases what the other machine
    did, and both name one new heir. It is called before the other machine's tombstone replaces
    ours. Returns the id of that machine's heir if it got a tombstone here, or else None.
    """
    own = tombstones.fate(tx.catalog.retired, project_id)
    other = tombstones.fate(tx.catalog.retired | {project_id: tombstone}, project_id)
    heirs = own.successor, other.successor
    if heirs[0] == heirs[1] or "" in heirs or not (own.legacy.erased or other.legacy.erased):
        return None
    common = blob_id(" ".join(sorted(map(str, heirs))).encode())[:12]  # the same on both machines
    for heir, legacy in ((other.successor, own.legacy), (own.successor, other.legacy)):
        if heir and None in heirs:
            tx.writer().tombstone(heir, {"successor": None})
        elif heir:
            is_merged = own.legacy.keeps_past and other.legacy.keeps_past
            known = _with_id(tx, heir) if is_merged else None
            tx.writer().tombstone(heir, _handing_on(tx, known, common, legacy))
    return other.successor


def announce_kept_back(tx: Transaction, project_id: str) -> None:
    """Add to a tombstone that its heir will not be pushed, so that no machine waits for it."""
    tombstone = tx.catalog.retired[project_id] | {"kept_back": True}
    tx.store.move(layout.RETIRED + project_id, tx.writer().commit_tombstone(tombstone))


def carry_out_tombstones(tx: Transaction) -> None:
    """Erase each project that has a tombstone and is still in the store or the registry.

    It can be interrupted and run again, because a project's branches are deleted last.
    """
    catalog, registry = tx.catalog, tx.registry
    if not catalog.retired:
        return
    in_use = {folder.branch.id for folder in registry.folders.values() if folder.branch}
    in_use |= {checkout.branch.id for checkout in registry.checkouts.values() if checkout.branch}
    for project_id in sorted((in_use | {b.id for b in catalog.projects}) & catalog.retired.keys()):
        _carry_out(tx, project_id, in_use)


def _carry_out(tx: Transaction, project_id: str, in_use: set[str]) -> None:
    fate, branch = tombstones.fate(tx.catalog.retired, project_id), _with_id(tx, project_id)
    family = tx.snapshot.family(branch) if branch else []
    ids, heir = {project_id, *(member.id for member in family)}, _with_id(tx, fate.successor)
    is_ours, lacks_heir = (
        fate.made_by == tx.registry.machine_id,
        fate.successor is not None and not heir,
    )
    never_arrives = fate.is_kept_back or fate.successor in tx.catalog.moves
    if lacks_heir and not (fate.successor and (is_ours or never_arrives)):
        return  # the heir is on its way, or the tombstone is unreadable
    is_used = not ids.isdisjoint(in_use) or (bool(family) and _has_unheard(tx, family[0], fate))
    starts_heir = lacks_heir and (is_ours or is_used)
    if starts_heir and not family:
        return  # the store was lost, and with no heir its folders would be emptied

    if starts_heir:
        heir = Branch(family[0].key_with(str(fate.successor)))
        succession.start(tx, family[0], heir, fate.legacy, None if is_ours else STAND_IN)
    elif heir and succession.is_stand_in(tx, heir):
        fate = fate._replace(known=set())  # its machine may have missed some of those commits
    _retire(tx, family, tx.store.tip(layout.RETIRED + project_id))
    started_from = tx.catalog.projects[family[0]].tip if starts_heir else None
    for erasure in fate.legacy.erased if family else ():
        tip = tx.catalog.projects[family[0]].tip
        scrubbing.scrub(tx, family[0], rewriting.trace(tx.store, tip, erasure))
    _erase(tx, ids, heir, fate, started_from)


def _has_unheard(tx: Transaction, branch: Branch, fate: Fate) -> bool:
    """Whether this machine may have written there what the one that forgot had not seen.

    Its checkouts can have gone on to another project by now, and the edit must still be kept.
    """
    tip = tx.catalog.projects[branch].tip
    return tip[: tombstones.DIGITS] not in fate.known and bool(tx.snapshot.ever_in(branch))


def _bury(tx: Transaction, branch: Branch, legacy: Legacy | None) -> None:
    """Write the tombstone for a project, and for those joined into it or copied from it.

    ``legacy`` says what its heir gets. With None there is no heir, and the notes are erased.
    """
    family = tx.snapshot.family(branch)
    tombstone: Record = {"successor": None}
    if legacy is not None:
        tombstone = _handing_on(tx, branch, new_id(), legacy)
    if others := tx.snapshot.apart_from({member.id for member in family}):
        tombstone["apart"] = sorted(others)
    # A copy whose name could be memsync's would pass for the project once that is gone.
    copies = [b for b, of in tx.catalog.copies.items() if of in family and layout.is_id(b.id)]
    mirror = layout.mirror_of((tx.snapshot.stored_home(branch) or StoredHome()).remote or DEFAULT)
    unadopted = healing.new_copies(tx, tx.store.refs(mirror))
    copies += (copy for copy, of in unadopted.items() if of in family)
    _retire(tx, family + copies, tx.writer().commit_tombstone(tombstone))


def _handing_on(tx: Transaction, known: Branch | None, heir: str, legacy: Legacy) -> Record:
    """A tombstone that names an heir which this machine will start.

    It lists the commits of ``known``, whose changes the heir will have. Other machines then carry
    over only what is not on that list.
    """
    past = ancestry.commits(tx.store, tx.catalog.projects[known].tip) if known else ()
    commits = sorted(str(commit.id)[: tombstones.DIGITS] for commit in past)
    made_by = tx.registry.machine_id
    return {"successor": heir, "known": commits, "made_by": made_by, **legacy.as_keys()}


def _with_id(tx: Transaction, project_id: str | None) -> Branch | None:
    return next((branch for branch in tx.catalog.projects if branch.id == project_id), None)


def _retire(tx: Transaction, family: list[Branch], commit: str | None) -> None:
    for branch in sorted(family):
        if commit and branch.id in tx.catalog.moves:  # its old remote never gets the successor
            tx.writer().tombstone(branch.id, tx.store.tombstone(commit) | {"elsewhere": True})
        elif branch.id not in tx.catalog.retired:
            tx.store.move(layout.RETIRED + branch.id, commit)


def _erase(
    tx: Transaction, ids: set[str], heir: Branch | None, fate: Fate, started_from: str | None
) -> None:
    """Take a project out of the folders, the registry and the store. With no heir, notes go too."""
    registry = tx.registry
    branches = [branch for branch in tx.catalog.projects if branch.id in ids]
    for branch in () if heir else branches:
        local_files.erase(tx, branch)
    folders = {
        path: _release(tx, path, folder, heir, ids)
        for path, folder in registry.folders.items()
        if folder.branch and folder.branch.id in ids
    }
    if heir and branches:
        succession.pass_home_on(tx, {branch.id for branch in branches}, heir)
        for branch in branches:
            if branch not in tx.catalog.joined and tx.store.tip(branch.ref) != started_from:
                succession.carry_over(tx, branch, heir, fate.legacy, fate.known)
            if fate.legacy.keeps_past:
                succession.pass_private_on(tx, branch, heir)

    for path, folder in folders.items():
        registry.put_folder(path, folder)
    for checkout in list(registry.checkouts.values()):
        if checkout.branch and checkout.branch.id in ids:
            key = heir.key if heir else _fresh_key(tx, checkout.branch)
            if not heir and any(home := succession.home_of(tx, ids).for_new_notes):
                checkout = checkout._replace(brings=home)
            registry.put(checkout._replace(project=key, recorded=None))
    for branch in branches:
        (tx.paths.kept / branch.id).unlink(missing_ok=True)
        for note, fingerprints in registry.drop_allowed(branch.id).items():
            if heir:
                registry.allow(heir.id, note, fingerprints)
        if heir and branch.id in registry.homes:  # a late commit must not pass that on once more
            registry.put_home(branch.id, registry.homes[branch.id]._replace(kept=None))
        registry.set_erasing(True)
    registry.save()
    for path, folder in folders.items():
        if folder.alone != IN_GIT:  # which is never written
            strays.drop_marker(tx, path)
            _leave_blank_marker(tx, path, folder)
    for copy in [copy for copy, original in tx.catalog.copies.items() if original in branches]:
        tx.store.move(copy.ref, None)
    for prefix in ("refs/local/", layout.PROJECTS) if branches else ():
        for name in tx.store.refs(prefix):
            if layout.id_of(name) in ids:
                tx.store.move(prefix + name, None)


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
        with contextlib.suppress(OSError):
            blank = Marker("", None, folder=str(path), strays=others, home=home, kept=kept)
            markers.write_marker(path, blank)


def _fresh_key(tx: Transaction, forgotten: Branch) -> str | None:
    """The key for the next project of a forgotten project's checkouts, if they need one now.

    They do if the project was kept apart from another. With no key, the rules could put them back
    in the project that the user had unlinked them from.
    """
    fresh = tombstones.present_id(tx.catalog.retired, forgotten.id)
    return forgotten.key_with(fresh) if tx.snapshot.apart_from({fresh}) else None


def _release(
    tx: Transaction, path: Path, folder: Folder, heir: Branch | None, ids: set[str]
) -> Folder:
    """Take a folder out of a forgotten project. Whatever of it stays on disk becomes a stray."""
    assert folder.branch is not None
    recorded = folder.branch in tx.catalog.projects
    notes = tx.notes(tx.catalog.resolve(folder.branch))
    if not (folder.untracked or tx.snapshot.is_excluded(tx.registry.checkouts[folder.checkout])):
        if not (heir or path.is_dir()):
            return folder  # it is emptied if it comes back
        with contextlib.suppress(OSError, MemsyncError):  # one bad folder never stops the rest
            if not heir:
                marker = markers.read_marker(path)
                if recorded or (marker and layout.id_of(marker.project) in ids):
                    if tx.is_rehearsal:  # which must not take for notes what would be erased
                        return folder._replace(branch=None, untracked=True)
                    _empty(tx, path)
                return folder._replace(branch=None)
            if recorded:
                notes = tx.passes.leave(tx.replica(path))
    return folder.with_strays(notes, folder.checkout, is_recorded=bool(heir))._replace(branch=heir)


def _empty(tx: Transaction, folder: Path) -> None:
    replica = tx.replica(folder)
    if replica.read_only:
        return
    for path, file in tx.passes.scanner.scan(folder, tx.clock(), replica.only).files.items():
        if replica.privacy.strays.get(path) != file.blob:
            writes.delete(folder, path, base=None, old=file.blob, now=tx.clock())
    for displaced in writes.displaced_files(folder):
        writes.discard(displaced)
    (folder / markers.NAME).unlink(missing_ok=True)
