"""What memsync and the client make of one directory."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from memsync.client import loading
from memsync.client.folders import checkout_folder, managed_folder, real
from memsync.client.loading import Loaded
from memsync.client.roots import root_of
from memsync.client.switch import turned_off_by
from memsync.conversation.identify import identify
from memsync.folder.scan import read_file
from memsync.history.catalog import open_catalog
from memsync.homes import Home
from memsync.identity.finder import folder_at
from memsync.identity.registry import IN_GIT, SHARED_SLUG, Registry
from memsync.notes import index
from memsync.notes.text import decode
from memsync.session import Session
from memsync.store.catalog import Project
from memsync.sync.lookup import project_at
from memsync.sync.machine import Machine
from memsync.system import lock

_LOCK_WAIT = 2
_ALONE = {
    SHARED_SLUG: "a checkout of another project has the same folder",
    IN_GIT: "the checkout's own git tracks the folder",
}


class Where(NamedTuple):
    checkout: Path
    folder: Path
    project: Project | None
    home: Home | None
    standing: str  # in a few words, what is done with the folder
    turned_off_by: str | None  # the variable or the file that turns the client's memory off
    untrusted_folder: Path | None  # the checkout's settings ask for it, and are not trusted
    loads: list[Loaded]
    unloaded_entries: int  # of the index, past the client's limit


def where(session: Session, path: Path = Path()) -> Where:
    """A directory's folder, project and home, and which files the client loads there."""
    machine, directory = session.machine(), real(session.directory / path)
    paths, root = machine.paths, root_of(directory)
    if paths.store.exists():  # the checkout may have been moved or cloned a moment ago
        with contextlib.suppress(lock.Busy):
            identify(machine.with_patience(_LOCK_WAIT), directory, session.environment)
    folder = folder_at(paths, root, directory)
    by = turned_off_by(paths.client, directory, session.environment)
    off = str(by) if by else None
    loads = loading.instruction_files(paths, directory)
    if not off:
        if (folder / index.INDEX).is_file():
            loads.append(Loaded(folder / index.INDEX, "index"))
        loads += loading.agent_indexes(paths, root)
    asked, unloaded = None if managed_folder(paths) else checkout_folder(paths, root, directory), 0
    with contextlib.suppress(OSError):
        unloaded = len(index.unloaded_entries(decode(read_file(folder / index.INDEX)[0]) or ""))
    untrusted = asked if asked != folder else None
    return Where(root, folder, *_standing(machine, root, folder), off, untrusted, loads, unloaded)


def _standing(
    machine: Machine, root: Path, folder: Path
) -> tuple[Project | None, Home | None, str]:
    paths = machine.paths
    if not paths.store.exists():
        return None, None, f"nothing is recorded until `{paths.for_profile('memsync init')}`"
    catalog, registry = open_catalog(paths), Registry(paths.registry)
    now, entry, checkout = (
        machine.snapshot_for_showing(catalog, registry),
        registry.folders.get(folder),
        registry.at(root),
    )
    project = project_at(catalog, registry, folder if entry and entry.branch else root)
    found = now.home(project.branch) if project else None
    if checkout and now.is_excluded(checkout):
        return project, found, "excluded by the settings"
    if entry and entry.untracked:
        return project, found, "untracked"
    if found is None:
        return None, None, "no note has been recorded here yet"
    if entry and entry.alone:
        return project, found, f"recorded on this machine alone: {_ALONE[entry.alone]}"
    return project, found, "syncs with the remote" if found.remote else "recorded on this machine"
