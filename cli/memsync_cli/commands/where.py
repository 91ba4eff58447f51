"""``memsync where``."""

import contextlib
import os
from pathlib import Path

import click

from memsync.client import events, loading
from memsync.client.folders import checkout_folder, real
from memsync.client.loading import Loaded
from memsync.client.roots import root_of
from memsync.conversation.identify import folder_at, identify
from memsync.folder.scan import read_file
from memsync.identity.patterns import matches
from memsync.identity.registry import Registry
from memsync.notes import index
from memsync.notes.text import decode
from memsync.paths import Paths
from memsync.settings import Settings
from memsync.store.catalog import Catalog, Project
from memsync.store.layout import SHARED
from memsync.store.repository import Store
from memsync.sync.lookup import project_at
from memsync.sync.state import IN_GIT, SHARED_SLUG
from memsync.system import lock
from memsync_cli import context, terminal

_LOCK_WAIT = 2
_ALONE = {
    SHARED_SLUG: "a checkout of another project has the same folder",
    IN_GIT: "the checkout's own git tracks the folder",
}


@click.command()
@click.argument("path", required=False, type=click.Path(exists=True, file_okay=False))
@terminal.json_option
def where(path: str | None, as_json: bool) -> None:
    """Show this directory's folder and project, and which files the client loads here."""
    machine = context.machine()
    paths, settings = machine.paths, machine.settings
    directory = real(path or context.current_directory())
    root = root_of(directory)
    if paths.store.exists():  # the checkout may have been moved or cloned a moment ago
        machine.patience = _LOCK_WAIT
        with contextlib.suppress(lock.Busy):
            identify(machine, directory)
    folder = folder_at(paths, root)
    project, standing = _project(paths, settings, root, folder)
    switch = loading.turned_off_by(paths, root)
    off = events.OFF_VARIABLE if events.is_turned_off(os.environ) else switch and str(switch)
    loads = loading.instruction_files(paths, directory)
    if not off:
        loads += [Loaded(folder / index.INDEX, "index")] * (folder / index.INDEX).is_file()
        loads += loading.agent_indexes(paths, root)
    asked = checkout_folder(paths, root)
    untrusted = asked if asked != folder else None
    unloaded = _unloaded(folder)

    if as_json:
        about = project and {"id": project.branch.id, "name": project.name, "notes": project.notes}
        terminal.show_json(
            {
                "checkout": str(root),
                "folder": str(folder),
                "project": about,
                "standing": standing,
                "memory": {"on": not off, "turned_off_by": off},
                "untrusted_folder": untrusted and str(untrusted),
                "loads": [file._asdict() | {"path": str(file.path)} for file in loads],
                "unloaded_entries": unloaded,
            }
        )
        return
    _row("Checkout", paths.shorten(root))
    _row("Folder", paths.shorten(folder) + ("" if folder.is_dir() else " (not there yet)"))
    if untrusted:
        _row("", f"The checkout's settings ask for {paths.shorten(untrusted)}, which is not")
        _row("", "recorded until you trust the checkout in the client, or `track` that folder.")
    name = f"{project.name}, {terminal.count(project.notes, 'note')}" if project else "none"
    _row("Project", f"{name} ({standing})")
    _row("Memory", f"off, by {paths.shorten(off)}" if off else "on")
    for number, file in enumerate(loads):
        past = f"without its last {unloaded} entries" if file.kind == "index" and unloaded else None
        remark = file.when or past
        _row("" if number else "Loads", paths.shorten(file.path) + f" ({remark})" * bool(remark))
    if not loads:
        _row("Loads", "no instruction or memory files")


def _project(
    paths: Paths, settings: Settings, root: Path, folder: Path
) -> tuple[Project | None, str]:
    """The project, and in a few words what is done with the folder."""
    if not paths.store.exists():
        return None, f"nothing is recorded until `{terminal.with_profile('memsync init')}`"
    catalog, registry = Catalog(Store(paths.store)), Registry(paths.registry)
    entry, checkout = registry.folders.get(folder), registry.at(root)
    project = project_at(catalog, registry, folder if entry and entry.branch else root)
    if checkout and matches(settings.exclude, checkout, paths.home):
        return project, "excluded by the settings"
    if entry and entry.untracked:
        return project, "untracked"
    if project is None:
        return None, "no note has been recorded here yet"
    if entry and entry.alone:
        return project, f"recorded on this machine alone: {_ALONE[entry.alone]}"
    syncs = settings.remote and project.branch.area == SHARED
    return project, "syncs with the remote" if syncs else "recorded on this machine"


def _unloaded(folder: Path) -> int:
    try:
        return len(index.unloaded_entries(decode(read_file(folder / index.INDEX)[0]) or ""))
    except OSError:
        return 0


def _row(label: str, text: str) -> None:
    click.echo(f"{terminal.style(f'{label:9}', bold=True)} {terminal.plain(text)}")
