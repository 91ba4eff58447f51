"""Taking in what a fetch has brought: the logs that count, and the remote's own projects.

A remote is input. It gives a home only to a project that has none, and changes nothing of a
project that it never had.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping

from memsync.health import Attention
from memsync.projects import stored_homes
from memsync.projects.registry import DEFAULT, MOVED, StoredHome
from memsync.store import identities, layout, records
from memsync.store.entries import MOVE
from memsync.store.grafts import uncovered
from memsync.store.layout import Branch
from memsync.sync import moving, news, taking_in
from memsync.sync.attention import command
from memsync.sync.machine import Machine
from memsync.sync.transaction import Transaction

log = logging.getLogger(__name__)


def take_branches(
    machine: Machine, tx: Transaction, remote: str, theirs: Mapping[str, str]
) -> Iterator[Attention]:
    """Merge the remote's branches, ``theirs``, into the store. Yields what needs a person."""
    tx.note_fetch()
    ours = tx.store.refs(layout.HEADS)
    projects = {
        branch: uncovered(tx.store, commit) if commit != ours.get(name) else commit
        for name, commit in theirs.items()
        if (branch := layout.branch_named(name)) and _is_project(tx, remote, branch, commit)
    }
    _take_logs(tx, remote, theirs, ours)
    for branch in [one for one in projects if not _may_speak_of(tx, remote, one.id)]:
        del projects[branch]
        message = (
            f"The remote {remote} has {branch.name}, which lives on another remote and is not "
            "taken from this one. Delete that branch there with git, or make it the home:"
        )
        yield Attention("home", None, message, command("home", branch.key, remote), gap="home")
    projects = {one: it for one, it in projects.items() if not moving.is_early(tx, remote, one, it)}
    for branch, commit in projects.items():
        if not _has_lost_its_home(tx, branch, commit):
            stored_homes.note_held(tx.registry, branch.id, remote)
            moving.follow(tx, remote, branch, commit)
    tx.registry.save()  # first, or a crash would leave a project that has no home

    # A living project may show that a forgotten one had been linked to it. One that is new here
    # may be where an `unlink` sends another's notes.
    order = {one: (one.id in tx.catalog.ended, one.name in ours) for one in projects}
    for branch, commit in sorted(projects.items(), key=lambda it: order[it[0]]):
        try:
            end = tx.catalog.ended.get(branch.id)
            if end and not (end.carried or tx.catalog.is_outlived(branch)):
                tx.registry.set_erasing(True)
            elif ours.get(branch.name) != commit:
                news.note_commits(tx, branch, commit, tx.store.tip(branch.ref))
                is_home = tx.registry.homes.get(branch.id, StoredHome()).remote == remote
                taking_in.take_in(tx, branch, commit, theirs_win=is_home)
            if commit != theirs[branch.name]:
                tx.registry.set_erasing(True)
        except Exception as error:  # one bad project never stops the others
            machine.may_be_damaged = True
            log.exception("%s could not be merged", branch.name)
            message = f"The remote's {branch.name} could not be merged ({type(error).__name__})"
            yield Attention("failed", None, f"{message}. To check the history:", "memsync sync")


def _take_logs(
    tx: Transaction, remote: str, theirs: Mapping[str, str], ours: Mapping[str, str]
) -> None:
    logs = defaultdict(list)
    for name in theirs:
        if (project_id := layout.project_of_entry(name)) and _may_speak_of(tx, remote, project_id):
            logs[project_id].append(name)
    present = {branch.id for branch in tx.catalog.projects}
    for project_id in logs:
        if project_id in tx.registry.homes or project_id not in present:
            stored_homes.note_held(tx.registry, project_id, remote)
    # An entry never changes, but `migrate/` may have made one on two machines.
    changed = [name for names in logs.values() for name in names if ours.get(name) != theirs[name]]
    new = {name: entry for name in changed if (entry := tx.store.log_entry(theirs[name]))}
    if any(entry.get("kind") != MOVE for entry in new.values()):
        tx.registry.set_erasing(True)  # a fetch that was killed may have left the text here
    tx.registry.save()
    for project_id, names in logs.items():
        for name in names:
            if name in new:
                tx.store.move(layout.HEADS + name, theirs[name])
        moving.hear(tx, remote, project_id, list(map(layout.id_of, names)))


def _is_project(tx: Transaction, remote: str, branch: Branch, commit: str) -> bool:
    """Whether the branch is a project that may be taken from this remote, and no copy of one.

    One that belongs to the user and to no checkout, as ``user-memory`` does, is taken only from
    ``default``. On a named remote it may be someone else's.
    """
    project = tx.catalog.projects.get(branch)
    known = project.records if project else tx.store.records(commit)
    is_welcome = remote == DEFAULT or not records.is_personal(known)
    return is_welcome and branch.key in records.project_keys(known)


def _may_speak_of(tx: Transaction, remote: str, project_id: str) -> bool:
    """Whether the remote has had the project, or may be its home.

    So a customer's remote can neither change nor erase the user's other projects.
    """
    stored = tx.registry.homes.get(project_id)
    if stored is None or remote in stored.held_by or stored.remote == remote:
        return True
    if stored.remote:
        return False
    own = [branch for branch in tx.catalog.projects if branch.id == project_id]
    is_awaited = stored.kept == MOVED or not all(map(tx.snapshot.has_followed, own))
    return is_awaited or all(tx.snapshot.home(branch).remote == remote for branch in own)


def _has_lost_its_home(tx: Transaction, branch: Branch, commit: str) -> bool:
    """If the registry has lost it, commits that the remote lacks may have been held back."""
    project = tx.catalog.projects.get(branch)
    if project is None or branch.id in tx.registry.homes:
        return False
    return not identities.includes(tx.store, commit, project.tip)
