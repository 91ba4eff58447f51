"""A conversation's checkout: finding the project that it may see, and syncing that."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from memsync.clients.checkout import root_of
from memsync.clients.settings import turned_off_by
from memsync.config.settings import OFF, SYNC
from memsync.conversation.scope import Scope, Shelf
from memsync.history.log import HOLD
from memsync.notes.names import EVERYWHERE, TEAM
from memsync.projects import lookup
from memsync.projects.lookup import trusted_team
from memsync.projects.registry import IN_GIT, SHARED_SLUG
from memsync.store import ancestry, messages, reasons
from memsync.store.layout import Branch
from memsync.store.records import Reason, deletion_of
from memsync.sync.cycle import Cycle, Step, remotes_for
from memsync.sync.look import Looked
from memsync.sync.machine import Machine
from memsync.sync.remotes import was_just_turned_away
from memsync.sync.transaction import Transaction
from memsync.system.disk import real, signature

# Finding the one project that a conversation may see, and the wider scopes. In doubt, none.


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
        blank = Scope(str(folder), as_of=as_of, is_throwaway=machine.settings.throwaway)
        here = tx.registry.at(root)
        is_off = turned_off_by(tx.paths.client, directory, environment)
        if is_off or (here and tx.snapshot.is_excluded(here)):
            return blank._replace(is_left_alone=True)
        wider = tuple(_wider(tx, directory))
        scope = blank._replace(recall=machine.settings.recall, wider=wider)
        entry, handoffs = tx.registry.folders.get(folder), machine.settings.handoffs
        if entry and entry.untracked:
            return scope._replace(is_left_alone=True)
        if here and handoffs != OFF:
            scope = scope._replace(checkout=here.id, sends_handoffs=handoffs == SYNC)
        branch = _branch(tx, root, folder)
        if folder in looked.failed:  # its guards still hold, unless it was about to change hands
            scope = scope._replace(as_of=None, recall=False)
            is_settled = here and here.branch and tx.catalog.resolve(here.branch) == branch
            branch = branch if is_settled else None
        if branch is None:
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


# The syncing that a conversation starts. Each yields at the step that it is waited for.


# Seconds for which this waits: for a lock, and for the remote.
_PATIENCE = 60
NETWORK_TIMEOUT = 30
_TICK = 0.001  # to which a commit gives its time


def cycle(
    machine: Machine,
    root: Path,
    awaited: Step,
    *,
    fetch: bool = True,
    push: bool = True,
    timeout: float = NETWORK_TIMEOUT,
) -> Iterator[None]:
    """Sync one checkout, and yield when its own remote reaches the awaited step.

    A failure is left for ``status`` to report.
    """
    machine = machine.with_patience(_PATIENCE)
    own, *others = remotes_for(machine, root)
    for name in [own, *others] if push else [own]:
        with _opened(machine, name, timeout) as one:
            steps = one.steps(checkouts=[root], fetch=fetch, push=push, sleep=time.sleep)
            yield from (None for step in steps if step is awaited and name == own)


def record_folder(machine: Machine, root: Path, scope: Scope) -> Iterator[None]:
    """Yield once it is recorded. One that has no project yet may first need a fetch."""
    if scope.project:
        machine.with_patience(_PATIENCE).look([Path(scope.folder)])
        yield
    else:
        yield from cycle(machine, root, Step.RECORDED, fetch=False, push=False)


def say_why(machine: Machine, folder: Path, reason: Reason, written: float) -> None:
    """A save that changed nothing is no reason for the change that first brought that text."""
    with machine.with_patience(_PATIENCE).locked() as tx:
        if not (branch := _recorded_in(tx, folder)) or not (tip := tx.store.tip(branch.ref)):
            return
        changes = (one for one in ancestry.changes(tx.store, tip) if not one.is_merge)
        own = (one for one in changes if (one.path, one.blob) == (reason.note, reason.blob))
        is_shared = tx.store.blob_at(tip, reason.note) == reason.blob
        if change := next(own, None) if is_shared else None:
            stamp = messages.machine_of(tx.store.commit(change.commit).message)
            if not stamp or stamp[0] != tx.registry.machine_id or stamp[1] < written - _TICK:
                return
            reason = replace(reason, stamp=stamp[1])
        reasons.add(tx.writer(), branch.key, reason)


def say_why_since(machine: Machine, folder: Path, reason: Reason, since: float) -> Looked:
    """Record the folder, and give the reason to each of its changes since then that has none."""
    with machine.with_patience(_PATIENCE).locked() as tx:
        looked, store = machine.look_locked(tx, [folder]), tx.store
        if not (branch := _recorded_in(tx, folder)):
            return looked
        for tip in filter(None, map(store.tip, (branch.ref, branch.held_ref))):
            for commit in takewhile(lambda it: it.commit_time >= int(since), store.commits(tip)):
                said, stamp = messages.trailers(commit.message), messages.machine_of(commit.message)
                is_from_here = said.get("Checkout") == tx.registry.folders[folder].checkout
                if (
                    is_from_here
                    and stamp
                    and stamp[1] >= since
                    and said.get("Action") in (None, HOLD)
                ):
                    changed = ancestry.changed(next(iter(commit.parents), None), commit)
                    for note, (old, new) in changed.items():
                        own = replace(reason, note=note, blob=new or deletion_of(old or ""))
                        own = own if said.get("Action") else replace(own, stamp=stamp[1])
                        reasons.add(tx.writer(), branch.key, own)
    return looked


def _recorded_in(tx: Transaction, folder: Path) -> Branch | None:
    entry = tx.registry.folders.get(folder)
    if not entry or not entry.branch or entry.untracked:
        return None
    branch, owner = tx.catalog.resolve(entry.branch), tx.registry.checkouts[entry.checkout]
    return None if tx.snapshot.is_excluded(owner) or branch.id in tx.catalog.ended else branch


def push_everything(machine: Machine, timeout: float) -> Iterator[None]:
    """Push every folder to every remote. With nothing to push, it does not use the network."""
    machine = machine.with_patience(_PATIENCE)
    for name in machine.settings.all_remotes:
        with _opened(machine, name, timeout) as one:
            list(one.steps(None, fetch=False, sleep=time.sleep))
    yield


@contextlib.contextmanager
def _opened(machine: Machine, name: str, timeout: float) -> Iterator[Cycle]:
    with contextlib.closing(Cycle(machine, timeout=timeout, name=name)) as one:
        if was_just_turned_away(machine, name):
            one.stay_offline()
        yield one
