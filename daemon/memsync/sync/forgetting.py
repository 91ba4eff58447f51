"""Erasing a project. A tombstone tells the other machines to do the same."""

import contextlib
from functools import partial, reduce
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.folder import marker as markers
from memsync.folder import writes
from memsync.identity.registry import Folder, new_id
from memsync.store import ancestry, layout, messages, records
from memsync.store.layout import Branch
from memsync.store.merging import merge, merge_notes
from memsync.store.records import Record
from memsync.store.repository import difference
from memsync.sync import areas, grouping, strays, tombstones
from memsync.sync.state import IN_GIT, State

_STAND_IN = "stand-in"  # the action that starts a successor in the place of one that is kept back
_SHORT = 12  # digits of a commit's id


def forget(state: State, branch: Branch, *, keep_notes: bool) -> None:
    """Write the tombstones. The next look carries them out."""
    family = _family(state, branch.id)
    # Projects that were linked while they stayed here are not linked on the remote.
    while more := {m for member in family for m in _family(state, member.id)} - {*family}:
        family += more
    tombstone: Record = {"successor": None}
    if keep_notes:
        successor, sources = new_id(), _sources(state, family)
        for source in sources:
            _start_afresh(state, source, Branch(source.area, _renamed(branch, successor)))
        past = (ancestry.commits(state.store, state.catalog.projects[b].tip) for b in sources)
        known = sorted({str(commit.id)[:_SHORT] for commits in past for commit in commits})
        tombstone = {"successor": successor, "known": known}
    if others := _apart_from(state, family, {member.id for member in family}):
        tombstone["apart"] = sorted(others)
    _retire(state, family, tombstones.commit(state, tombstone))


def carry_out_tombstones(state: State) -> None:
    """Can be interrupted and run again: a project's branches go last."""
    catalog, registry = state.catalog, state.registry
    if not catalog.retired:
        return
    named = {folder.branch for folder in registry.folders.values() if folder.branch}
    named |= {checkout.branch for checkout in registry.checkouts.values() if checkout.branch}
    for project_id in sorted({b.id for b in named | catalog.projects.keys()} & {*catalog.retired}):
        fate, family = tombstones.fate(state, project_id), _family(state, project_id)
        ids, known = {project_id, *(b.id for b in family)}, fate.known
        successors, in_use = _successors(state, fate), any(b.id in ids for b in named)
        if fate.successor is not None and not successors:
            if not (fate.successor and fate.is_kept_back):
                continue  # it is on its way, or the tombstone is unreadable
            if in_use and not family:
                continue  # the store was lost, and without a successor its folders would be emptied
            for source in _sources(state, family) if in_use else ():
                fresh = Branch(source.area, _renamed(source, fate.successor))
                _start_afresh(state, source, fresh, action=_STAND_IN)
            catalog.refresh()
            successors = _successors(state, fate)
        elif all(_is_stand_in(state, successor) for successor in successors.values()):
            known = set()  # the machine that started it may have missed some of those commits
        _retire(state, family, catalog.retired[project_id])
        _erase(state, ids, successors, known)


def _is_stand_in(state: State, successor: Branch) -> bool:
    """Whether it lacks the notes of the machine that forgot."""
    past = ancestry.commits(state.store, state.catalog.projects[successor].tip)
    roots = (messages.trailers(commit.message) for commit in past if not commit.parent_ids)
    return all(trailers.get("Action") == _STAND_IN for trailers in roots)


def _successors(state: State, fate: tombstones.Fate) -> dict[str, Branch]:
    """By area."""
    return {b.area: b for b in state.catalog.projects if b.id == fate.successor}


def _sources(state: State, family: list[Branch]) -> list[Branch]:
    """For each area in which the project goes on, the branch that has today's notes."""
    idle = state.catalog.joined.keys() | areas.withheld(state.catalog, state.registry)
    return list({b.area: b for b in sorted(family, reverse=True) if b not in idle}.values())


def _erase(state: State, ids: set[str], successors: dict[str, Branch], known: set[str]) -> None:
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
    return _renamed(forgotten, fresh) if _apart_from(state, [forgotten], {fresh}) else None


def _apart_from(state: State, branches: list[Branch], ids: set[str]) -> set[str]:
    pairs = (
        pair for area in {b.area for b in branches} for pair in grouping.apart_ids(state, area)
    )
    return {end for pair in pairs if not ids.isdisjoint(pair) for end in pair} - ids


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


def _start_afresh(state: State, old: Branch, fresh: Branch, action: str | None = None) -> None:
    tip = state.catalog.projects[old].tip
    files = state.store.files(tip)
    facts = [
        record | {"sequence": record["sequence"] + 1}
        for branch, record in state.catalog.checkouts(old.area).values()
        if branch == old
    ]
    others = {
        r[end]
        for r in state.catalog.projects[old].of_kind(records.APART)
        for end in ("project", "other")
    }
    facts += [
        {"kind": records.APART, "project": fresh.key, "other": key} for key in others | {old.key}
    ]
    written = ancestry.written_times(state.store, tip, files.keys())
    state.writer().append(
        fresh.ref, "Start from today's notes", files, facts=facts, written=written, action=action
    )


def _carry_over(state: State, old: Branch, heir: Branch, known: set[str]) -> None:
    """Give the successor, as one change, what the machine that forgot had not seen."""
    store = state.store
    tip, heir_tip = store.tip(old.ref), store.tip(heir.ref)
    if tip is None or heir_tip is None:
        return
    bases, seen, pending = set(), set(), [tip]
    while pending:
        if (commit := pending.pop())[:_SHORT] in known:
            bases.add(commit)
        elif commit not in seen:
            seen.add(commit)
            pending += map(str, store.commit(commit).parent_ids)
    base = reduce(partial(merge, store), sorted(bases)) if bases else None
    merged = merge_notes(store, store.files(base), tip, heir_tip)
    if edits := difference(store.files(heir_tip), merged):
        state.writer().append(heir.ref, "Carry over edits that were not synced", edits)


def _retire(state: State, family: list[Branch], commit: str) -> None:
    for branch in sorted(family):
        area = layout.RETIRED if branch.area == layout.SHARED else layout.LOCAL_RETIRED
        if branch.id not in state.catalog.retired:
            state.store.move(area + branch.id, commit)
    state.catalog.refresh()


def _family(state: State, project_id: str) -> list[Branch]:
    projects = state.catalog.projects
    members = {
        m for branch in projects if branch.id == project_id for m in state.catalog.family(branch)
    }
    return sorted(members & projects.keys())


def _renamed(branch: Branch, project_id: str) -> str:
    return layout.key_for(branch.key.rpartition("-")[0], project_id)
