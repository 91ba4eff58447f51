"""Taking in what a fetch has brought: tombstones that count, and the remote's own projects.

A remote is input. It gives a home only to a project that has none, and changes nothing of a
project that lives on another.
"""

import logging
from collections.abc import Iterator, Mapping

from memsync.health import Attention
from memsync.identity.registry import DEFAULT, MOVED, StoredHome
from memsync.store import ancestry, layout, records, tombstones
from memsync.store.layout import Branch
from memsync.store.merging import merge_into
from memsync.sync import forgetting, healing, returns
from memsync.sync.attention import command
from memsync.sync.machine import Machine
from memsync.sync.transaction import Transaction

log = logging.getLogger(__name__)

_TOMBSTONES = layout.tombstone_name("")


def take_in(
    machine: Machine, tx: Transaction, remote: str, theirs: Mapping[str, str]
) -> Iterator[Attention]:
    """Merge the remote's branches, ``theirs``, into the store. Yields what needs a person."""
    store, ours = tx.store, tx.store.refs(layout.HEADS)
    copies = healing.new_copies(tx, theirs)
    projects = {
        branch: commit
        for name, commit in theirs.items()
        if (branch := layout.branch_named(name)) and branch not in copies
        if remote == DEFAULT or not _is_personal(tx, branch, commit)
    }
    for branch in [one for one in projects if _lives_on_another(tx, remote, one)]:
        del projects[branch]
        message = (
            f"The remote {remote} has {branch.name}, which lives on another remote and is not "
            "taken from this one. Delete that branch there with git, or make it the home:"
        )
        yield Attention("home", None, message, command("home", branch.key, remote))
    for branch, commit in projects.items():
        _note_fetched(tx, remote, branch, commit)
    buried = {
        name.removeprefix(_TOMBSTONES): commit
        for name, commit in theirs.items()
        if ours.get(name) != commit and _counts(tx, remote, name, commit)
    }
    for project_id in buried:
        note_held(tx, remote, project_id)
    tx.registry.save()  # first, or a crash would leave a project that has no home
    contested = buried.keys() & tx.catalog.retired.keys()  # these wait for their heirs
    for project_id in sorted(buried.keys() - contested):
        _adopt_tombstone(tx, project_id, buried[project_id])
    for branch, commit in projects.items():
        try:
            if ours.get(branch.name) == commit:
                continue
            if branch.id not in tx.catalog.retired:
                merge_into(store, branch.ref, returns.with_warnings(tx, branch, commit))
            elif _has_news_for_heir(tx, branch, commit):
                merge_into(store, branch.ref, commit)  # the next look carries that over
            else:
                tx.registry.set_erasing(True)
        except Exception as error:  # one bad project never stops the others
            machine.may_be_damaged = True
            log.exception("%s could not be merged", branch.name)
            message = f"The remote's {branch.name} could not be merged ({type(error).__name__})"
            yield Attention("failed", None, f"{message}. To check the store:", "memsync sync")
    for project_id in sorted(contested):
        if heir := forgetting.reconcile(tx, project_id, store.tombstone(buried[project_id])):
            note_held(tx, remote, heir)
            tx.registry.save()
        _adopt_tombstone(tx, project_id, buried[project_id])


def note_held(tx: Transaction, remote: str, project_id: str) -> StoredHome:
    """Store that the remote has had this project, so that it gets the tombstone of a ``forget``."""
    stored = tx.registry.homes.get(project_id, StoredHome())
    stored = stored._replace(held_by=tuple(sorted({*stored.held_by, remote})))
    tx.registry.put_home(project_id, stored)
    return stored


def _has_news_for_heir(tx: Transaction, branch: Branch, commit: str) -> bool:
    """Whether a forgotten project's branch has a commit that its heir lacks.

    Another machine pushed that before it heard of the tombstone. It may never sync again, so this
    machine carries the change over.
    """
    fate = tombstones.fate(tx.catalog.retired, branch.id)
    return bool(fate.successor) and commit[: tombstones.DIGITS] not in fate.known


def _is_personal(tx: Transaction, branch: Branch, commit: str) -> bool:
    """Whether the project belongs to the user and to no checkout, as ``user-memory`` does.

    Such a project is taken only from ``default``. On a named remote it may be someone else's.
    """
    project = tx.catalog.projects.get(branch)
    known = project.records if project else tx.store.records(commit)
    return any(map(records.is_personal, known))


def _lives_on_another(tx: Transaction, remote: str, branch: Branch) -> bool:
    stored = tx.registry.homes.get(branch.id, StoredHome())
    is_ours = stored.remote in (None, remote) or remote in stored.held_by
    return not is_ours and branch.id not in tx.catalog.retired


def _counts(tx: Transaction, remote: str, name: str, commit: str) -> bool:
    """Whether this branch of the remote is a tombstone that this machine must obey.

    It is ignored if the project neither lives on that remote nor was ever there. So a customer's
    remote cannot erase the user's other projects.
    """
    if not name.startswith(_TOMBSTONES) or tx.store.entry(commit, tombstones.FILE) is None:
        return False
    project_id = name.removeprefix(_TOMBSTONES)
    stored = tx.registry.homes.get(project_id)
    if stored is None or remote in stored.held_by:
        return True
    own = [branch for branch in tx.catalog.projects if branch.id == project_id]
    return all(tx.snapshot.home(branch).remote == remote for branch in own)


def _adopt_tombstone(tx: Transaction, project_id: str, theirs: str) -> None:
    """Replace this machine's tombstone for the project with the remote's.

    If this machine's ranks higher, as a ``forget`` does against a move, it stays. It is then
    committed again as a child of the remote's, so that it can be pushed.
    """
    store, ours = tx.store, tx.store.tip(layout.RETIRED + project_id)
    ranks = [tombstones.rank(store.tombstone(one)) if one else -1 for one in (ours, theirs)]
    if ours is None or ranks[0] <= ranks[1]:
        store.move(layout.RETIRED + project_id, theirs)
    elif not ancestry.contains(store, ours, theirs):
        tx.writer().tombstone(project_id, store.tombstone(ours), after=theirs)


def _note_fetched(tx: Transaction, remote: str, branch: Branch, commit: str) -> None:
    """Store that the remote has the project, and make it the home if there is none."""
    project = tx.catalog.projects.get(branch)
    is_lost = project is not None and branch.id not in tx.registry.homes
    # With its home lost, commits that the remote lacks may be ones that were held back.
    if project and is_lost and not ancestry.contains(tx.store, commit, project.tip):
        return
    stored = note_held(tx, remote, branch.id)
    if branch.id not in tx.catalog.moves:
        kept = None if stored.kept == MOVED else stored.kept
        tx.registry.put_home(branch.id, stored._replace(remote=stored.remote or remote, kept=kept))
