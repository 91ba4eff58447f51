"""Deciding whose a folder is, and moving it to another project when that changes."""

from pathlib import Path

from memsync.folder.marker import Marker, read_marker
from memsync.identity.registry import Checkout, Folder, new_id
from memsync.store.layout import ALONE, SHARED, Branch, key_for
from memsync.store.messages import one_line
from memsync.sync import areas, grouping, strays
from memsync.sync.state import IN_GIT, SHARED_SLUG, State
from memsync.system.durable import make_private_directory


class NeedsFetch(Exception):
    """The folder needs a new project, unless the remote already has one for it."""


def find_owners(state: State, folder: Path) -> list[str]:
    """The checkouts that use the folder. Where none can be found, the one that last did."""
    registry, owners = state.registry, _find_owners(state, folder)
    if folder not in registry.folders and (marker := _own_marker(folder)) and marker.local:
        for owner in (registry.checkouts[one] for one in owners if one in registry.checkouts):
            if owner.project is None and not areas.must_stay_here(state, owner):
                registry.put(owner._replace(kept_local=True))  # the registry that said why is lost
    return owners


def _find_owners(state: State, folder: Path) -> list[str]:
    registry, tracker = state.registry, state.tracker
    entry = registry.folders.get(folder)
    last = registry.checkouts[entry.checkout] if entry else None
    if place := state.finder.place_of(folder):
        fresh = Checkout(new_id(), place[0], place=place[1], former_paths=(str(folder),))
        known = next((c for c in registry.checkouts.values() if c.place == place[1]), None)
        return [(known or registry.put(fresh)).id]
    if entry and last and entry.tracked:
        return [_own(state, last)]

    candidates = state.finder.candidates(folder)
    paths = candidates.direct or (candidates.indirect if last is None or last.is_orphan else [])
    found = [tracker.follow(path, unless_blank=last is not None) for path in paths]
    if owners := [checkout.id for checkout in found if checkout]:
        return owners
    if last:
        return [_own(state, last)]
    name = candidates.gone[0].name if candidates.gone else state.finder.orphan_name(folder)
    where = tuple(map(str, (*candidates.gone, folder)))
    orphan = Checkout(new_id(), one_line(name), former_paths=where, likely=tuple(tracker.moved))
    marker = _own_marker(folder)
    if marker and not marker.local and Branch(SHARED, marker.project) in state.catalog.projects:
        orphan = orphan._replace(project=marker.project)  # the registry was lost, and no more
    return [registry.put(orphan).id]


def place(state: State, folder: Path, owner_ids: list[str], *, create: bool) -> bool:
    """Register the folder in the project it belongs to. False if it is not to be passed."""
    registry = state.registry
    owners = [registry.checkouts[owner] for owner in owner_ids if owner in registry.checkouts]
    entry = registry.folders.get(folder)
    if not owners or (entry and entry.branch and entry.branch.id in state.catalog.retired):
        return False
    owner = next((o for o in owners if entry and o.id == entry.checkout), owners[0])
    alone = _why_alone(state, folder, owners)
    exists = folder.is_dir()
    if not exists and ((entry and entry.branch) or alone or not state.notes(owner.branch)):
        return False
    entry = entry or registry.put_folder(folder, _first_entry(folder, owner))
    last, is_excluded = registry.checkouts[entry.checkout], any(map(state.is_excluded, owners))
    if is_excluded and (last.id, entry.alone) == (owner.id, alone):
        return False
    owner = _inherit(state, last, owner, entry)

    current = entry.branch and state.catalog.resolve(entry.branch)
    branch = (current if entry.alone == alone else None) if alone else owner.branch
    branch = branch and state.catalog.resolve(branch)
    changed_hands = not alone and (entry.alone or (last.seen and last.id != owner.id))
    if current != branch if current else changed_hands:
        entry = strays.leave(state, folder, entry, owner, alone)
    entry = registry.put_folder(folder, entry._replace(checkout=owner.id, alone=alone))
    if is_excluded:
        return False
    if not alone:
        strays.set_aside_forgotten(state, folder)
        entry = registry.folders[folder]

    if branch not in state.catalog.projects:
        if not _has_notes(state, folder, entry):
            return False
        if not (create or alone):
            raise NeedsFetch
        branch = _create(state, owner, branch, alone)
    make_private_directory(folder)
    registry.put_folder(folder, entry._replace(branch=branch))
    registry.save()
    return True


def _own_marker(folder: Path) -> Marker | None:
    """What it says outlives a lost registry. One that was copied here is about another folder."""
    marker = read_marker(folder)
    return marker if marker and marker.folder == str(folder) else None


def _first_entry(folder: Path, owner: Checkout) -> Folder:
    marker = _own_marker(folder)
    return strays.add(Folder(owner.id), marker.strays if marker else {}, None, is_recorded=False)


def _own(state: State, checkout: Checkout) -> str:
    """Refresh what is known of a checkout, which keeps the folder wherever it is."""
    if checkout.path:
        state.tracker.follow(checkout.path, unless_blank=True)
    return checkout.id


def _why_alone(state: State, folder: Path, owners: list[Checkout]) -> str | None:
    if len({o.branch or (o.seen and o.seen.origin) or o.id for o in owners}) > 1:
        return SHARED_SLUG
    around = [o.path for o in owners if o.path and folder.is_relative_to(o.path)]
    return IN_GIT if any(state.tracker.reader.tracks(path, folder) for path in around) else None


def _inherit(state: State, last: Checkout, owner: Checkout, entry: Folder) -> Checkout:
    """A checkout that turns up for an orphan's folder gets its notes, as the client would give."""
    branch = last.branch
    if last.id == owner.id or not last.is_orphan or branch is None or entry.alone:
        return owner
    members = [e for e, key in grouping.everyone(state, branch.area).items() if key == branch.key]
    if any(member.origin or member.root or member.place for member in members):
        return owner  # the user has linked it to something else
    if owner.branch not in state.catalog.projects:
        return grouping.assign(state, owner, branch)
    if owner.branch and owner.area == branch.area and branch in state.catalog.projects:
        grouping.join(state, branch, owner.branch)
        state.catalog.refresh()
    return owner


def _has_notes(state: State, folder: Path, entry: Folder) -> bool:
    """The client makes an empty folder wherever it starts. That is not a project yet."""
    disk = state.passes.scanner.scan(folder, state.clock(), state.only(entry))
    return bool(disk.files or disk.skipped)


def _create(state: State, owner: Checkout, branch: Branch | None, alone: str | None) -> Branch:
    if alone:
        branch = branch or Branch(ALONE, key_for(owner.name, new_id()))
        state.writer(owner).append(branch.ref, f"Record a folder of {owner.name} on its own")
    else:
        owner = owner if branch else grouping.start_project(state, owner)
        grouping.tell(state, owner)
        branch = owner.branch
    state.catalog.refresh()
    assert branch is not None
    return branch
