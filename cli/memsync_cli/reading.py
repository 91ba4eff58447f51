"""For the commands on history: which projects the user means, and which note and time."""

from __future__ import annotations

import os
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

import click

from memsync.client.folders import real
from memsync.errors import MemsyncError
from memsync.history.catalog import CachedCatalog
from memsync.history.events import Event
from memsync.history.lineage import Note
from memsync.history.naming import find_note
from memsync.history.project import History
from memsync.history.when import Period, Revision, When, parse_when
from memsync.identity.registry import Registry
from memsync.paths import Paths
from memsync.setup.installation import is_running
from memsync.store.catalog import Catalog, Project
from memsync.store.repository import Store
from memsync.sync import lookup
from memsync_cli import context, recording, terminal
from memsync_cli.rendering import times


@dataclass(frozen=True)
class Scope:
    paths: Paths
    catalog: Catalog
    registry: Registry
    histories: list[History]
    is_one: bool  # the directory or an argument named a project

    def find(self, wanted: str, *, held: bool = False) -> tuple[History, Note]:
        """With ``held``, the note has its held versions too, and may have no others."""
        wanted = (_in_folder(self.registry, wanted) or (None, wanted))[1]
        return find_note(self.histories, wanted, held=held)

    def version(self, wanted: str, when: When | None) -> tuple[History, Note, Event]:
        """The note as it was then. With no time, a deleted note is as it last was."""
        history, note = self.holding(when).find(wanted)
        version = history.version(note, when)
        if version and version.blob:
            return history, note, version
        last = version and history.previous(note, version)
        if version and last and when is None:
            notice(
                f"{note.name} was deleted ({times.short(version.time)}). This is how it last was."
            )
            return history, note, last
        if version:
            problem = f"had been deleted by then, at {times.exact(version.time)}"
        else:
            problem = f"was first written at {times.exact(note.events[0].time)}, which is later"
        fix = self.command(history, "log", argument(note.name))
        raise MemsyncError(f"{note.name} {problem}.", fix=fix)

    def only(self) -> History:
        if len(self.histories) != 1:
            message = "This directory belongs to no project. Name one with --project."
            raise MemsyncError(message, fix="memsync projects")
        return self.histories[0]

    def holding(self, *whens: When | None) -> Scope:
        """A commit says which project is meant."""
        revision = next((when for when in whens if isinstance(when, Revision)), None)
        if revision is None or self.is_one:
            return self
        found = [
            history
            for history in self.histories
            if history.find_commit(revision) or history.is_held(revision)
        ]
        if not found:
            raise MemsyncError(f"{revision.prefix} is no project's commit.", fix="memsync log")
        return Scope(self.paths, self.catalog, self.registry, found, len(found) == 1)

    def command(self, history: History, *words: str) -> str:
        """A command to suggest, which works from the current directory."""
        here = lookup.project_at(self.catalog, self.registry, context.current_directory())
        if here is None or here.branch != history.project.branch:
            words += ("--project", lookup.handle(self.catalog, history.project))
        return shlex.join(["memsync", *words])


def open_scope(project: str | None, note: str | None = None, *, everywhere: bool = False) -> Scope:
    """What is on disk is recorded first, if need be, so that the answer holds it."""
    if everywhere and project:
        raise click.UsageError("Give either --all or --project.")
    scope = recorded_scope(project, note, everywhere=everywhere)
    paths, catalog, registry = scope.paths, scope.catalog, scope.registry
    folders, checkouts = [], []
    if scope.is_one or not is_running(paths):
        projects = [history.project for history in scope.histories]
        folders = recording.stale_folders(catalog, registry, projects)
    if not scope.is_one:
        checkouts = recording.unseen_checkouts(paths, catalog, registry)
    if not (folders or checkouts):
        return scope
    recording.record(folders, checkouts)
    return recorded_scope(project, note, everywhere=everywhere)


def recorded_scope(
    project: str | None, note: str | None = None, *, everywhere: bool = False
) -> Scope:
    paths = context.own_paths()
    context.require_store(paths)
    catalog = CachedCatalog(Store(paths.store), paths.derived)
    return scope_in(paths, catalog, Registry(paths.registry), project, note, everywhere)


def scope_in(
    paths: Paths,
    catalog: Catalog,
    registry: Registry,
    project: str | None,
    note: str | None = None,
    everywhere: bool = False,
) -> Scope:
    cwd = context.current_directory()
    chosen: Project | None = None
    if project is not None:
        chosen = lookup.find_project(catalog, registry, project, cwd)
    elif not everywhere:
        found = _in_folder(registry, note) if note else None
        chosen = lookup.project_at(catalog, registry, found[0] if found else cwd)
    if chosen and (problem := catalog.unreadable.get(chosen.branch)):
        raise MemsyncError(f"{chosen.name} cannot be read. {problem}", fix="memsync doctor")
    projects = [chosen] if chosen else lookup.all_projects(catalog)
    histories = [
        History(catalog.store, one, paths.derived)
        for one in projects
        if one.branch not in catalog.unreadable
    ]
    return Scope(paths, catalog, registry, histories, chosen is not None)


def understand(text: str | None, option: str, *, start: bool = False) -> When | None:
    """A day counts to its end, or with ``start`` from its beginning. That time is echoed."""
    if text is None:
        return None
    try:
        when = parse_when(text, time.time())
    except MemsyncError as error:
        message = f"{option}: {error.message}".replace(" Try ", "\nTry ")
        raise click.UsageError(terminal.plain(message)) from None
    if isinstance(when, Revision):
        return when
    moment = when.start if start else when.end
    notice(f"{option} {text} is {times.full(moment)}")
    return Period(moment, moment)


def notice(text: str) -> None:
    """Beside the answer, so that a pipe gets only that."""
    terminal.say(text, err=True)


def argument(note: str) -> str:
    """A note's name, as a command takes it."""
    return f"./{note}" if note.startswith("-") else note


def _in_folder(registry: Registry, wanted: str) -> tuple[Path, str] | None:
    """If NOTE is the path of a file in a folder: the folder, and the note's name there."""
    given = context.current_directory() / os.path.expanduser(wanted)
    if "/" not in wanted and not os.path.exists(given):
        return None
    path = real(given.parent) / given.name
    folder = next((up for up in path.parents if up in registry.folders), None)
    return (folder, str(path.relative_to(folder))) if folder else None
