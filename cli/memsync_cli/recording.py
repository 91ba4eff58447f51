"""Before a command reads history: finding what is on disk but not yet in it, and recording that."""

import os
from collections.abc import Sequence
from pathlib import Path

from memsync.client.folders import USER_MEMORY, default_folder, real
from memsync.client.roots import root_of
from memsync.errors import MemsyncError
from memsync.history.unrecorded import has_unrecorded
from memsync.identity.registry import Registry
from memsync.paths import Paths
from memsync.store.catalog import Catalog, Project
from memsync.sync import lookup
from memsync.system import lock
from memsync_cli import context, terminal

_PATIENCE = 3  # seconds that a command which only reads waits for its turn to record


def stale_folders(catalog: Catalog, registry: Registry, projects: Sequence[Project]) -> list[Path]:
    by_branch = {project.branch: project for project in projects}
    stale = []
    for folder, entry in registry.folders.items():
        project = by_branch.get(catalog.resolve(entry.branch)) if entry.branch else None
        if project and not entry.untracked:
            place = registry.checkouts[entry.checkout].place or ""
            only = USER_MEMORY if place.startswith("client:") else None
            if has_unrecorded(catalog.store, project, folder, only):
                stale.append(folder)
    return stale


def unseen_checkouts(paths: Paths, catalog: Catalog, registry: Registry) -> list[Path]:
    """The current one, if it was just moved or cloned, or has only just got its first notes."""
    cwd = context.current_directory()
    if lookup.project_at(catalog, registry, cwd):
        return []
    root = root_of(cwd)
    is_new = registry.at(root) is None and os.path.exists(root / ".git")
    known = registry.folders.get(folder := real(default_folder(paths, root)))
    has_notes = (known is None or known.branch is None) and any(folder.glob("[!.]*"))
    return [root] if is_new or has_notes else []


def record(folders: Sequence[Path], checkouts: Sequence[Path]) -> None:
    from memsync.sync.rounds import settle

    try:
        machine = context.machine()
        machine.patience = _PATIENCE
        # A new project waits for a fetch, since another machine may have it already.
        looked = machine.look(folders, checkouts=checkouts, create=not machine.settings.remote)
        if looked.unsettled:
            settle(machine, looked)
    except lock.Busy:
        terminal.say("memsync is busy, so the latest edits may be missing here.", err=True)
    except (MemsyncError, OSError) as error:
        terminal.say(
            f"The latest edits could not be recorded, and may be missing here: {error}", err=True
        )
    else:
        for failure in looked.failed.values():
            terminal.say(failure.message, err=True)
        if looked.need_fetch:
            terminal.say(
                f"The notes here are not recorded yet: {terminal.with_profile('memsync sync')}",
                err=True,
            )
