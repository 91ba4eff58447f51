"""The user's word on what belongs where: ``link``, ``track`` and ``home``.

The caller has a transaction, and looks afterwards, which brings the folders into line.
"""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from memsync.clients.checkout import root_of
from memsync.clients.folders import folder_in, holds_more_than_notes, name_for
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.folder.marker import own_marker
from memsync.notes.names import EVERYWHERE, place_of
from memsync.projects import decisions, observing, placing, stored_homes
from memsync.projects.decisions import destination
from memsync.projects.homes import SECRET, open_doubts, unlinked_doubt
from memsync.projects.lookup import handle
from memsync.projects.registry import ALONE, DEFAULT, Checkout, Folder, StoredHome, new_id
from memsync.store import records
from memsync.store.catalog import Project
from memsync.store.layout import Branch, key_for
from memsync.store.messages import one_line
from memsync.sync import moving
from memsync.sync.applying import apply, start_project
from memsync.sync.transaction import Transaction
from memsync.system import shell
from memsync.system.disk import real


def checkout_at(tx: Transaction, path: Path) -> Checkout:
    """The checkout at or around a path, or that of a folder or of its slug's directory."""
    is_slug = real(path).parent == real(tx.paths.projects)
    for folder in (path, *([folder_in(path)] if is_slug else [])):
        if entry := tx.registry.folders.get(real(folder)):
            return tx.registry.checkouts[entry.checkout]
    checkout = tx.tracker.follow(root_of(path)) if path.is_dir() else None
    if checkout is None:
        raise MemsyncError(
            f"{path} is not a checkout or a folder that can be read.", safe=NOTHING_CHANGED
        )
    return checkout


def check_link(tx: Transaction, project: Project, checkout: Checkout) -> None:
    now = tx.snapshot
    if project.scope == EVERYWHERE or checkout.place == place_of(EVERYWHERE):
        message = "All of a project's notes would reach every other. Move them one by one instead."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync mv NOTE --everywhere")
    if _is_alone(tx, project):
        message = f"{project.label} is one folder's own history, and cannot be joined to another."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync status")
    if checkout.branch and checkout.branch in now.records:
        fits = placing.may_join(now, project.branch, checkout.branch)
    else:
        goes_to, claimed = destination(now, project.branch), now.coverage[checkout.id].claimed_by
        fits = goes_to is None or (not now.must_stay(checkout) and claimed <= {goes_to})
    if now.is_excluded(checkout) or not fits:
        raise MemsyncError(
            f"The settings, or `memsync home`, keep only one of {project.label} and "
            f"{checkout.name} on this machine, or send them to two remotes. Give both one home, "
            "then link them.",
            safe=NOTHING_CHANGED,
            fix="memsync projects",
        )


def link(tx: Transaction, project: Project, checkout: Checkout) -> None:
    check_link(tx, project, checkout)
    tx.registry.put(checkout._replace(parted_from=None))
    if checkout.branch and checkout.branch in tx.catalog.projects:
        apply(tx, [decisions.Join(project.branch, checkout.branch)])
    else:
        apply(tx, [decisions.Assign(checkout.id, project.branch, checkout.sequence + 1)])
    joined = tx.catalog.projects[tx.catalog.resolve(project.branch)]
    earlier = records.last_named(joined.records)
    fact = project.naming(earlier.sequence + 1 if earlier else 1)
    tx.writer().append(joined.branch.ref, f"Keep the name {project.name}", facts=[fact])


def keep_apart(tx: Transaction, key: str, checkout: Checkout) -> None:
    """Answer a suggestion with no, on every machine."""
    own, other = (
        start_project(tx, tx.registry.put(checkout._replace(parted_from=None))),
        Branch(key),
    )
    if destination(tx.snapshot, other) != destination(tx.snapshot, own):
        key = key_for("", other.id)  # even its name must not go where the project does not
    fact = records.Apart(own.key, key)
    tx.writer().append(own.ref, f"Keep apart from {key}", facts=[fact])


def check_home(tx: Transaction, project: Project, remote: str) -> None:
    """Raise unless ``memsync home`` may send the project to that remote."""
    now = tx.snapshot
    home = now.home(project.branch)
    if remote not in now.policy.remotes:
        known = ", ".join([*sorted(now.policy.remotes), "here"])
        message = f"There is no remote called {remote!r}. A home can be: {known}."
        fix = None if now.policy.remotes else "memsync init REMOTE"
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix=fix)
    if home.pattern or _is_alone(tx, project):
        message = f"{project.label} stays on this machine, because {home.reason}."
        if home.pattern:
            message += f" Take that pattern out of {tx.paths.settings} first."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    if remote != DEFAULT and records.is_personal(project.records):
        message = f"{project.label} belongs to no checkout, and syncs only through {DEFAULT}."
        raise MemsyncError(message, safe=NOTHING_CHANGED)


def unlinked_in_history(tx: Transaction, project: Project, remote: str) -> list[str]:
    """The projects that were unlinked from this one, whose notes it would take to the remote."""
    now, catalog, gone = tx.snapshot, tx.catalog, records.departed(project.records)
    if not gone:
        return []
    writers = set(observing.unsent_writers(tx.store, catalog, project.branch, remote, gone))
    parted = (one for one in project.of_kind(records.Apart) if not writers.isdisjoint(one.left))
    names = set()
    for other in {catalog.resolve(Branch(one.project)) for one in parted} - {project.branch}:
        if other not in catalog.projects:  # it was forgotten, or is on a remote unknown here
            names.add(other.key)
        elif now.home(other).remote != remote:
            names.add(catalog.projects[other].label)
    return sorted(names)


def check_history(tx: Transaction, project: Project, remote: str, allowed: Collection[str]) -> None:
    """Raise if a move would take along the notes of an unlinked project that is not ``allowed``."""
    if others := [one for one in unlinked_in_history(tx, project, remote) if one not in allowed]:
        raise MemsyncError(
            f"The history of {project.label} has notes of {' and '.join(others)} from before "
            f"`unlink`, which {remote} would get.",
            safe=f"{NOTHING_CHANGED} To upload those too, run this at a terminal without --yes, "
            "and agree. To erase that history instead:",
            fix=shell.join("memsync", "forget", handle(tx.catalog, project), "--keep-notes"),
        )


def choose_home(
    tx: Transaction,
    project: Project,
    remote: str | None,
    *,
    erase: bool = False,
    with_unlinked: Collection[str] = (),
) -> None:
    """Give the project a home: a remote's name, or None for this machine.

    With ``erase``, a remote that the project leaves loses its copy. ``with_unlinked`` are those
    from ``unlinked_in_history`` that the user lets go along.
    """
    now, branch = tx.snapshot, project.branch
    if remote is None:
        if not _is_alone(tx, project):
            for one in now.family(branch):
                stored_homes.keep_here(tx.registry, one.id)
        return
    check_home(tx, project, remote)
    check_history(tx, project, remote, with_unlinked)
    facts = replace(now.facts(branch), stored=StoredHome(remote))
    answered = [doubt.name for doubt in open_doubts(facts) if doubt.name != SECRET]
    if with_unlinked:
        answered += (unlinked_doubt(one) for one in facts.members if not one.is_in_use)
    if moving.is_needed(tx, branch, remote, erase=erase):
        moving.move(tx, branch, erase=erase)
    for one in now.family(branch):
        stored_homes.send(tx.registry, one.id, remote, answered)


def meant_for(tx: Transaction, remote: str) -> list[Project]:
    """The projects that live on another remote, though this one's patterns cover their checkouts.

    ``remote add`` offers to move them.
    """
    now, found = tx.snapshot, []
    for project in tx.catalog.living():
        home, facts = now.home(project.branch), now.facts(project.branch)
        is_settled = facts.stored and facts.stored.remote and not facts.stored.kept
        is_meant = is_settled and home.doubt and home.doubt.name == facts.chosen == remote
        if is_meant and not unlinked_in_history(tx, project, remote):  # `home` asks about that
            found.append(project)
    return found


def _is_alone(tx: Transaction, project: Project) -> bool:
    return tx.registry.homes.get(project.branch.id, StoredHome()).kept == ALONE


def track(tx: Transaction, folder: Path, checkout_path: Path | None) -> Checkout:
    """Record a folder wherever it is. By default it belongs to the checkout around it."""
    folder, registry = real(folder), tx.registry
    if not folder.is_dir():
        raise MemsyncError(f"{folder} is not a directory. Create it first.", safe=NOTHING_CHANGED)
    inner = next((known for known in registry.folders if folder in known.parents), None)
    if holds_more_than_notes(tx.paths, folder) or (folder / ".git").exists() or inner:
        message = f"{folder} holds more than notes. Name the directory that has only the notes."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    entry = registry.folders.get(folder)
    if checkout_path or root_of(folder) not in (folder, tx.paths.home):
        checkout = checkout_at(tx, checkout_path or folder.parent)
    elif entry:
        checkout = registry.checkouts[entry.checkout]
    else:
        place = f"memory:{tx.paths.shorten(folder)}"
        checkout = registry.put(
            Checkout(new_id(), one_line(name_for(folder)), place=place, former_paths=(str(folder),))
        )
    # The user says whose these notes are, so none of them is a stray.
    same = entry is not None and entry.checkout == checkout.id and not entry.alone
    if entry is None and (marker := own_marker(folder)):  # the registry has lost it
        apply(tx, placing.recover_folder(tx.snapshot, folder, [checkout.id], marker))
    registry.put_folder(
        folder, Folder(checkout.id, entry.branch if entry and same else None, tracked=True)
    )
    return checkout


def untrack(tx: Transaction, folder: Path) -> None:
    entry = tx.registry.folders.get(real(folder))
    if entry is None:
        raise MemsyncError(
            f"{folder} is not a folder that memsync records.", fix="memsync projects"
        )
    tx.registry.put_folder(real(folder), entry._replace(tracked=False, untracked=True))
