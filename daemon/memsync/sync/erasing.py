"""Taking a forgotten project out of this machine's folders, registry and store."""

import contextlib
from functools import partial, reduce
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.folder import marker as markers
from memsync.folder import writes
from memsync.identity.registry import Folder
from memsync.store import layout
from memsync.store.layout import Branch
from memsync.store.merging import merge, merge_notes
from memsync.store.repository import difference
from memsync.sync import areas, grouping, strays, tombstones
from memsync.sync.state import IN_GIT, State


def erase(state: State, ids: set[str], successors: dict[str, Branch], known: set[str]) -> None:
    """Its notes go to its successors, by area. Without any, its folders are emptied."""
    store, registry = state.store, state.registry
    branches = [branch for branch in state.catalog.projects if branch.id in ids]

    def successor(area: str) -> Branch | None:
        """One that stays on this machine goes on doing so."""
        found = successors.get(area) or next(iter(successors.values()), None)
        if found and found.area != area and store.tip(area + found.key) is None:
            store.move(area + found.key, store.tip(found.ref))
        return found and Branch(area, found.key)

    folders = {
        path: _release(state, path, folder, successor(folder.branch.area), ids)
        for path, folder in registry.folders.items()
        if folder.branch and folder.branch.id in ids
    }
    withheld = areas.withheld(state.catalog, registry)
    for branch in branches:
        area = layout.LOCAL if branch in withheld else branch.area
        if branch not in state.catalog.joined and (heir := successor(area)):
            _carry_over(state, branch, heir, known)

    for path, folder in folders.items():
        registry.put_folder(path, folder)
    for checkout in list(registry.checkouts.values()):
        if checkout.branch and checkout.branch.id in ids:
            heir = successor(checkout.area)
            key = heir.key if heir else _fresh_key(state, checkout.branch)
            registry.put(checkout._replace(project=key, recorded=None))
    for branch in branches:
        (state.paths.kept / branch.id).unlink(missing_ok=True)
    if branches:
        registry.set_erasing(True)
    registry.save()
    for path, folder in folders.items():
        if folder.alone != IN_GIT:  # which is never written
            strays.drop_marker(path)
    for prefix in ("refs/local/", layout.SHARED) if branches else ():
        for name in store.refs(prefix):
            if layout.id_of(name) in ids and not (prefix + name).startswith(layout.LOCAL_RETIRED):
                store.move(prefix + name, None)
    state.catalog.refresh()


def _fresh_key(state: State, forgotten: Branch) -> str | None:
    """Without a key, the rules could put its checkouts in a project that it was unlinked from."""
    fresh = tombstones.present_id(state, forgotten.id)
    return forgotten.key_with(fresh) if grouping.apart_from(state, [forgotten], {fresh}) else None


def _release(
    state: State, path: Path, folder: Folder, heir: Branch | None, ids: set[str]
) -> Folder:
    """Take a folder out of a forgotten project. Whatever of it stays on disk becomes a stray."""
    assert folder.branch is not None
    recorded = folder.branch in state.catalog.projects
    notes = state.notes(state.catalog.resolve(folder.branch))
    if not (folder.untracked or state.is_excluded(state.registry.checkouts[folder.checkout])):
        if not (heir or path.is_dir()):
            return folder  # it is emptied if it comes back
        with contextlib.suppress(OSError, MemsyncError):  # one bad folder never stops the rest
            if not heir:
                marker = markers.read_marker(path)
                if recorded or (marker and layout.id_of(marker.project) in ids):
                    _empty(state, path)
                return folder._replace(branch=None)
            if recorded:
                notes = state.passes.leave(state.replica(path))
    return strays.add(folder, notes, folder.checkout, is_recorded=bool(heir))._replace(branch=heir)


def _empty(state: State, folder: Path) -> None:
    replica = state.replica(folder)
    if replica.read_only:
        return
    for path, file in state.passes.scanner.scan(folder, state.clock(), replica.only).files.items():
        if replica.strays.get(path) != file.blob:
            writes.delete(folder, path, base=None, old=file.blob, now=state.clock())
    for displaced in writes.displaced_files(folder):
        writes.discard(displaced)
    (folder / markers.NAME).unlink(missing_ok=True)


def _carry_over(state: State, old: Branch, heir: Branch, known: set[str]) -> None:
    """Give the successor, as one change, what the machine that forgot had not seen."""
    store = state.store
    tip, heir_tip = store.tip(old.ref), store.tip(heir.ref)
    if tip is None or heir_tip is None:
        return
    bases, seen, pending = set(), set(), [tip]
    while pending:
        if (commit := pending.pop())[: tombstones.DIGITS] in known:
            bases.add(commit)
        elif commit not in seen:
            seen.add(commit)
            pending += map(str, store.commit(commit).parent_ids)
    base = reduce(partial(merge, store), sorted(bases)) if bases else None
    merged = merge_notes(store, store.files(base), tip, heir_tip)
    if edits := difference(store.files(heir_tip), merged):
        state.writer().append(heir.ref, "Carry over edits that were not synced", edits)
