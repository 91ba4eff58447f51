"""Taking all of memsync off a machine that is being handed back."""

import contextlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync import databases, health
from memsync.api import setup
from memsync.config.paths import Paths
from memsync.config.settings import Settings
from memsync.errors import MemsyncError
from memsync.folder.scan import list_folder
from memsync.remote.interface import RemoteError
from memsync.remote.url import local_path
from memsync.session import Session
from memsync.store import layout
from memsync.store.upkeep import kept_aside
from memsync.sync import machines
from memsync.sync.cycle import sync_now
from memsync.sync.remotes import hang_up, note_remote, open_remote, reword
from memsync.sync.transaction import Transaction

__all__ = ["Purge", "Purged", "purge"]

_VERIFYING = 300  # seconds in which a host has to start sending


class Purge(NamedTuple):
    """What is about to be removed for good."""

    never_pushed: list[str]  # each in a sentence
    keys: list[str]  # the remotes whose key goes
    notes: str  # where they are, which stays as it is
    unchecked: Sequence[str] = ()  # why it is not known, of some remotes, that they are whole


class Purged(NamedTuple):
    uninstalled: setup.Uninstalled
    removed: list[str]
    unreached: list[str]  # the remotes that do not know that this machine is retired
    name: str  # this machine's


def purge(session: Session, *, confirm: Callable[[Purge], None] = lambda _: None) -> Purged:
    """Sync a last time, uninstall, retire this machine, and remove all of memsync's own files.

    The notes stay in their folders. Other profiles stay as they are.
    """
    paths, settings = session.load()
    plan = _plan(session, paths, settings)
    unchecked = list(_verify_remotes(session)) if paths.store.exists() else []
    confirm(plan._replace(unchecked=unchecked))
    uninstalled = setup.uninstall(session)
    if uninstalled.errors:  # what still runs would make the files again
        return Purged(uninstalled, [], [], settings.machine_name)
    unreached = []
    if paths.store.exists():
        machine = session.machine()
        if more := set(_plan(session, paths, settings).never_pushed) - set(plan.never_pushed):
            message = f"Something changed while you were asked: {min(more)}."
            safe = "The service and the hooks are removed, and all else is still here."
            raise MemsyncError(message, safe=safe, fix="memsync uninstall --purge")
        with machine.locked() as tx:
            machines.retire(tx, machines.listed(tx)[0])
        unreached = list(sync_now(machine).errors)
        hang_up(settings, machine.git)
    removed = list(_remove(paths, settings))
    kept = {
        what: place
        for what, place in uninstalled.kept.items()
        if what.startswith(("notes", "remote"))
    }
    kept |= {folder.name: paths.shorten(folder) for folder in _own_folders(paths)}
    return Purged(uninstalled._replace(kept=kept), removed, unreached, settings.machine_name)


def _plan(session: Session, paths: Paths, settings: Settings) -> Purge:
    never_pushed: list[str] = []
    if paths.store.exists():
        machine = session.machine()
        with session.working("Syncing a last time", machine):
            never_pushed += (item.message for item in sync_now(machine).failed)
        with machine.locked() as tx:
            never_pushed += _never_pushed(tx)
    stores = map(paths.shorten, kept_aside(paths.store))
    never_pushed += (f"{store}, a damaged store that was kept aside" for store in stores)
    keys = [name for name in settings.all_remotes if paths.key_of(name).exists()]
    notes = " and ".join(map(paths.shorten, [paths.projects, *_own_folders(paths)]))
    return Purge(never_pushed, keys, notes)


def _own_folders(paths: Paths) -> list[Path]:
    """The folders of notes that lie among memsync's own files."""
    has_notes = paths.everywhere.is_dir() and any(list_folder(paths.everywhere))
    return [paths.everywhere] if has_notes else []


def _verify_remotes(session: Session) -> Iterator[str]:
    """Raise if one is damaged, since this store may then be the only whole copy.

    Yields what kept the others from being checked.
    """
    machine = session.machine()
    for name, wanted in machine.settings.all_remotes.items():
        try:
            with session.working("Checking that the remote is whole"):
                if remote := open_remote(machine, _VERIFYING, name):
                    with contextlib.closing(remote):
                        remote.verify()
        except MemsyncError as error:
            reword(error, wanted)
            if isinstance(error, RemoteError) and error.kind == "damaged":
                note_remote(machine, error, name=name)
                error.safe = "Nothing was removed: this machine may have the only whole history."
                raise
            yield error.message


def _never_pushed(tx: Transaction) -> Iterator[str]:
    for project in tx.catalog.living():
        home, name = tx.snapshot.home(project.branch), project.label
        there = home.remote and tx.store.tip(layout.mirror_of(home.remote) + project.branch.name)
        if home.remote is None:
            yield f"the history of {name}, which stays on this machine because {home.reason}"
        elif not (there and tx.store.contains(there, project.tip)):
            yield f"changes to {name}, which {home.remote} lacks"
        if tx.store.tip(project.branch.held_ref):
            yield f"versions of notes of {name} that were held back"
    for name in tx.settings.all_remotes:
        if any(map(layout.project_of_entry, health.unpushed(tx.paths, name))):
            yield f"a `forget` or a move, of which {name} has not heard"


def _remove(paths: Paths, settings: Settings) -> Iterator[str]:
    """The settings go first, so that no hook sets the machine up again."""
    databases.CACHE.close()  # a network file system cannot remove a file that is open
    databases.ACTIVITY.close()
    remotes = filter(None, (local_path(remote.url) for remote in settings.all_remotes.values()))
    spared = [path.resolve() for path in (paths.client, *_own_folders(paths), *remotes)]
    for directory in filter(Path.is_dir, (paths.config, paths.data, paths.cache, paths.state)):
        for entry in directory.iterdir():
            is_others = entry.name == "profiles" and paths.profile is None
            if entry.is_symlink() or not entry.is_dir():
                entry.unlink()
            elif not (is_others or any(path.is_relative_to(entry.resolve()) for path in spared)):
                shutil.rmtree(entry)
        with contextlib.suppress(OSError):  # it is not empty if something was spared
            directory.rmdir()
        yield paths.shorten(directory)
