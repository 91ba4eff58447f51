"""Finding the one project that a conversation may see, and the wider scopes. In doubt, none."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from memsync.client.roots import root_of
from memsync.client.switch import turned_off_by
from memsync.conversation.scope import Scope, Shelf
from memsync.identity.registry import IN_GIT, SHARED_SLUG
from memsync.identity.team import trusted_team
from memsync.notes.scopes import EVERYWHERE, TEAM
from memsync.store.layout import Branch
from memsync.sync import lookup
from memsync.sync.machine import Machine
from memsync.sync.transaction import Transaction
from memsync.system.signatures import signature
from memsync.system.spelling import real


def is_set_up(machine: Machine) -> bool:
    return machine.paths.store.exists() or bool(machine.settings.all_remotes)


def identify(machine: Machine, directory: Path, environment: Mapping[str, str]) -> Scope:
    """Pass the folder that the client uses in this directory, and say what it then belongs to."""
    root = root_of(directory)
    if not is_set_up(machine) or not directory.is_dir():
        return Scope("")
    with machine.locked() as tx:
        # With a remote, a new project has to wait for a fetch, which may bring it.
        create = not machine.settings.all_remotes
        everywhere = [tx.finder.everywhere] if tx.finder.everywhere.is_dir() else []
        tx.finder.read_choices()
        tx.finder.note_start(started := real(directory))
        looked = machine.look_locked(tx, everywhere, checkouts=[root], create=create, hurry=True)
        tx.registry.save()
        folder = tx.finder.folder_of(root, started)
        as_of = machine.settings_signature, signature(machine.paths.registry)
        here = tx.registry.at(root)
        is_off = turned_off_by(tx.paths.client, directory, environment)
        if is_off or (here and tx.snapshot.is_excluded(here)):
            return Scope(str(folder), as_of=as_of)
        wider = tuple(_wider(tx, directory))
        scope = Scope(str(folder), None, machine.settings.recall, as_of=as_of, wider=wider)
        if folder in looked.failed or (branch := _branch(tx, root, folder)) is None:
            return scope
        return scope._replace(project=branch.key, privacy=tx.privacy(tx.registry.folders[folder]))


def may_write(
    tx: Transaction, directory: Path, folder: Path, environment: Mapping[str, str]
) -> bool:
    """Whether a note that is put in the folder would belong to this checkout's project alone."""
    root = root_of(directory)
    here, entry = tx.registry.at(root), tx.registry.folders.get(folder)
    is_off = turned_off_by(tx.paths.client, directory, environment)
    if is_off or (here and tx.snapshot.is_excluded(here)):
        return False
    if entry is None or entry.alone == IN_GIT:
        return entry is None
    is_new = entry.branch is None and not (entry.untracked or entry.alone)
    return bool(here and entry.checkout == here.id) if is_new else bool(_branch(tx, root, folder))


def _wider(tx: Transaction, directory: Path) -> Iterator[Shelf]:
    folder = tx.finder.everywhere
    entry, project = tx.registry.folders.get(folder), lookup.everywhere(tx.catalog, tx.registry)
    if project and entry and entry.branch and not (entry.untracked or entry.alone):
        yield Shelf(EVERYWHERE, str(folder), project.branch.key, tx.privacy(entry))
    if team := trusted_team(tx.paths, tx.registry, directory):
        yield Shelf(TEAM, str(team.directory))


def _branch(tx: Transaction, root: Path, folder: Path) -> Branch | None:
    registry, catalog = tx.registry, tx.catalog
    entry = registry.folders.get(folder)
    if entry is None or entry.branch is None or entry.untracked or entry.alone == SHARED_SLUG:
        return None
    branch = catalog.resolve(entry.branch)
    owner, here = registry.checkouts[entry.checkout], registry.at(root)
    if branch not in catalog.projects or branch.id in catalog.ended:
        return None
    if tx.snapshot.is_excluded(owner):
        return None
    # The registry may still have the folder under a checkout that was at this path before.
    is_own = here and (here == owner or (here.branch and catalog.resolve(here.branch) == branch))
    return branch if is_own or owner.place else None
