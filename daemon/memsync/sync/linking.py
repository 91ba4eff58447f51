"""The user's corrections of identity. The caller holds the lock, and looks afterwards."""

from pathlib import Path
from typing import NamedTuple

from memsync.client.folders import holds_more_than_notes, real
from memsync.client.roots import root_of
from memsync.errors import MemsyncError
from memsync.identity.evidence import Evidence
from memsync.identity.matching import same_projects
from memsync.identity.registry import Checkout, Folder, new_id
from memsync.store import records
from memsync.store.catalog import Project
from memsync.store.layout import ALONE, LOCAL
from memsync.store.messages import one_line
from memsync.store.repository import Files
from memsync.sync import areas, grouping
from memsync.sync.splitting import divide, split_off
from memsync.sync.state import State

_SAFE = "Nothing was changed."


class Parting(NamedTuple):
    project: Project
    leaving: list[Evidence]  # the checkout that was named comes first
    taken: Files
    left: Files


def checkout_at(state: State, path: Path) -> Checkout:
    """The checkout at or around a path, or that of a folder or of its slug's directory."""
    for folder in (real(path), real(path / "memory")):
        is_folder = folder == real(path) or real(path).parent == real(state.paths.projects)
        if is_folder and (entry := state.registry.folders.get(folder)):
            return state.registry.checkouts[entry.checkout]
    checkout = state.tracker.follow(root_of(path)) if path.is_dir() else None
    if checkout is None:
        raise MemsyncError(f"{path} is not a checkout or a folder that can be read.", safe=_SAFE)
    return checkout


def check_link(state: State, project: Project, checkout: Checkout) -> None:
    if project.branch.area == ALONE:
        message = f"{project.name} is one folder's own history, and cannot be joined to another."
        raise MemsyncError(message, safe=_SAFE, fix="memsync status")
    here = areas.must_stay_here(state, checkout)
    if state.is_excluded(checkout) or (
        here != (project.branch.area == LOCAL) and (here or checkout.project)
    ):
        raise MemsyncError(
            f"The settings keep only one of {project.name} and {checkout.name} on this machine. "
            "Give both the same exclude, local_only and sync patterns, then link them.",
            safe=_SAFE,
        )


def link(state: State, project: Project, checkout: Checkout) -> None:
    check_link(state, project, checkout)
    checkout = state.registry.put(checkout._replace(parted_from=None))
    if checkout.branch not in state.catalog.projects:
        grouping.admit(state, checkout, project.branch)
    elif checkout.branch and checkout.branch != project.branch:
        grouping.join(state, project.branch, checkout.branch)


def keep_apart(state: State, key: str, checkout: Checkout) -> None:
    """Answer a suggestion with no, on every machine."""
    checkout = state.registry.put(checkout._replace(parted_from=None))
    if checkout.branch is None:
        checkout = grouping.start_project(state, checkout)
    grouping.tell(state, checkout)
    fact = {"kind": records.APART, "project": checkout.project, "other": key}
    state.writer().append(
        f"{checkout.area}{checkout.project}", f"Keep apart from {key}", facts=[fact]
    )


def plan_unlink(state: State, checkout: Checkout) -> Parting | None:
    """None if the checkout has its project to itself."""
    project = state.catalog.projects.get(checkout.branch) if checkout.branch else None
    if project is None:
        return None
    own = state.registry.evidence(checkout)
    members = [
        e for e, key in grouping.everyone(state, checkout.area).items() if key == checkout.project
    ]
    if len(members) < 2:
        return None
    # Its clones go along, unless the rules say that all are its clones: unlink outranks them.
    clones = next(group for group in same_projects(dict.fromkeys(members)) if own in group)
    leaving = [own, *(clones - {own} if len(clones) < len(members) else ())]
    return Parting(
        project, leaving, *divide(state.store, project.tip, {e.checkout for e in leaving})
    )


def unlink(state: State, parting: Parting) -> None:
    split_off(state, parting.project.branch, parting.leaving, for_good=True)


def track(state: State, folder: Path, checkout_path: Path | None) -> Checkout:
    """Record a folder wherever it is. By default it belongs to the checkout around it."""
    folder, registry = real(folder), state.registry
    if not folder.is_dir():
        raise MemsyncError(f"{folder} is not a directory. Create it first.", safe=_SAFE)
    inner = next((known for known in registry.folders if folder in known.parents), None)
    if holds_more_than_notes(state.paths, folder) or (folder / ".git").exists() or inner:
        message = f"{folder} holds more than notes. Name the directory that has only the notes."
        raise MemsyncError(message, safe=_SAFE)
    entry = registry.folders.get(folder)
    if checkout_path or root_of(folder) not in (folder, state.paths.home):
        checkout = checkout_at(state, checkout_path or folder.parent)
    elif entry:
        checkout = registry.checkouts[entry.checkout]
    else:
        name = folder.parent.name if folder.name.strip(".") == "memory" else folder.name
        place = f"memory:{state.paths.shorten(folder)}"
        checkout = registry.put(
            Checkout(new_id(), one_line(name), place=place, former_paths=(str(folder),))
        )
    # The user says whose these notes are, so none of them is a stray.
    same = entry is not None and entry.checkout == checkout.id and not entry.alone
    registry.put_folder(
        folder, Folder(checkout.id, entry.branch if entry and same else None, tracked=True)
    )
    return checkout


def untrack(state: State, folder: Path) -> None:
    entry = state.registry.folders.get(real(folder))
    if entry is None:
        raise MemsyncError(
            f"{folder} is not a folder that memsync records.", fix="memsync projects"
        )
    state.registry.put_folder(real(folder), entry._replace(tracked=False, untracked=True))
