"""Which projects a question is about. What is on disk is recorded first, so the answer holds it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from memsync.clients import directory as client
from memsync.clients.checkout import DIRECTORY, may_be_written, root_of, work_tree_of
from memsync.clients.folders import default_folder
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.folder import freshness
from memsync.folder.scan import differing_on_disk
from memsync.history.events import Note
from memsync.history.journal import open_catalog
from memsync.history.naming import find_in_scopes
from memsync.history.project import History
from memsync.history.when import Revision, When
from memsync.notes.names import LOCAL, TEAM, TEAM_PREFIX, as_argument, is_local
from memsync.projects import lookup
from memsync.projects.lookup import Team, trusted_team
from memsync.projects.registry import Registry
from memsync.session import Session
from memsync.store.catalog import Catalog, Project
from memsync.store.layout import Branch
from memsync.system import lock, shell
from memsync.system.disk import real

_PATIENCE = 3  # seconds that a question waits for its turn to record


@dataclass(frozen=True)
class Selection:
    session: Session
    catalog: Catalog
    registry: Registry
    projects: list[Project]
    is_one: bool  # the directory or an argument named a project
    is_named: bool = False  # an argument did

    @cached_property
    def histories(self) -> list[History]:
        return list(map(self.history_of, self.projects))

    @cached_property
    def everywhere(self) -> list[Project]:
        """The project of the notes for every project, unless it is among ``projects`` already."""
        found = lookup.everywhere(self.catalog, self.registry)
        return [found] if found and not found.problem and found not in self.projects else []

    @cached_property
    def teams(self) -> list[Team]:
        """For each project, the team notes of the current checkout, or else of its first."""
        directory = self.session.directory
        here = lookup.project_at(self.catalog, self.registry, directory)
        found: list[tuple[Project | None, Path]] = (
            [] if here or self.is_one else [(None, directory)]
        )
        for project in self.projects:
            checkouts = (
                c.path for c in self.registry.checkouts.values() if c.branch == project.branch
            )
            starts = [directory] if project == here else list(filter(None, checkouts))
            found += ((project, start) for start in starts)
        teams: dict[Branch | None, Team] = {}
        for owner, start in found:
            key, top = owner.branch if owner else None, work_tree_of(start)
            if key not in teams and top and Team(top).notes() and self._trusts(top):
                teams[key] = Team(top, owner)
        return list(teams.values())

    @cached_property
    def wider(self) -> list[History]:
        """The notes that the model gets beside those of ``projects``."""
        wider = list(map(self.history_of, self.everywhere))
        if self.teams:
            from memsync.history.team import TeamHistory  # with all that it takes to run git

            paths, environment = self.session.own_paths, self.session.environment
            wider += (TeamHistory(team, paths, environment) for team in self.teams)
        return wider

    def history_of(self, project: Project) -> History:
        return History(project, self.session.own_paths, self.registry.machine_names())

    def find(self, wanted: str) -> tuple[History, Note]:
        """A note whose past is to be changed. One that the project has deleted comes first."""
        history, found = find_in_scopes(
            self.histories, lambda: self.wider, self.name_of(wanted), held=True, follow=False
        )
        if history.project.scope == TEAM:
            message = f"{found.name} is the team's, so its past is in the checkout's own git."
            raise MemsyncError(message, safe=NOTHING_CHANGED)
        for note in history.notes({found.name}):
            if note.name == found.name:
                return history, note
        message = f"{wanted!r} has only versions that are held on this machine."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync status")

    def find_in_any_scope(self, wanted: str, *, held: bool = False) -> tuple[History, Note]:
        """Where the project has given a note to a wider scope, its name means the one there."""
        name = self._team_name(wanted) or self.name_of(wanted)
        return find_in_scopes(
            self.histories, lambda: self.wider, name, held=held, follow=not self.is_named
        )

    def name_of(self, wanted: str) -> str:
        """If NOTE is the path of a file in a folder, its name there."""
        found = self.session.guesses_names and _in_folder(self.session, self.registry, wanted)
        return found[1] if found else wanted

    def places(self, history: History) -> Places:
        if team := self.team_of(history.project):
            return Places([team.directory], [team.top])
        return places_of(self.catalog, self.registry, history.project.branch)

    def team_of(self, project: Project) -> Team | None:
        teams = self.teams if project.scope == TEAM else ()
        return next((one for one in teams if one.as_project().branch == project.branch), None)

    def key_of(self, project: Project) -> str | None:
        """What to give as ``project`` to ask about one of its notes. For a team, its project's."""
        if team := self.team_of(project):
            return team.owner.branch.key if team.owner else None
        return project.branch.key

    def owners_of(self, project: Project) -> list[str]:
        """What ``reached`` has its notes under: each key that it has had, or a team's directory."""
        if team := self.team_of(project):
            return [str(team.directory)]
        return [branch.key for branch in self.catalog.family(project.branch)]

    def only(self) -> History:
        if len(self.projects) != 1:
            message = "This directory belongs to no project. Name one with --project."
            raise MemsyncError(message, fix="memsync projects")
        return self.histories[0]

    def holding(self, *whens: When | None) -> Selection:
        """Narrow the selection to the project that has the commit, if one of these is a commit."""
        revision = next((when for when in whens if isinstance(when, Revision)), None)
        if (
            revision is None
            or self.is_one
            or any(one.project.scope == TEAM and one.find_commit(revision) for one in self.wider)
        ):
            return self
        found = [history.project for history in self.histories if history.knows(revision)]
        if not found:
            raise MemsyncError(f"{revision.prefix} is no project's commit.", fix="memsync log")
        return replace(self, projects=found, is_one=len(found) == 1)

    def command(self, project: Project, verb: str, note: str | None, *options: str) -> str:
        """A command to suggest, which works from the session's directory."""
        if team := self.team_of(project):
            note = note and TEAM_PREFIX + note
            if team.owner is None:
                return shell.join("memsync", verb, *filter(None, [note]), *options)
            project = team.owner
        words = [verb, *([as_argument(note)] if note else []), *options]
        here = lookup.project_at(self.catalog, self.registry, self.session.directory)
        if here is None or here.branch != project.branch:
            words += ("--project", lookup.handle(self.catalog, project))
        return shell.join("memsync", *words)

    def _trusts(self, top: Path) -> bool:
        if trusted_team(self.session.load()[0], self.registry, top):
            return True
        if self.session.directory.is_relative_to(top):
            self.session.on_notice(
                "This checkout has team notes. They are left out until you trust it in the client."
            )
        return False

    def _team_name(self, wanted: str) -> str | None:
        """If NOTE is the path of a team note, return its name with the team's prefix."""
        path = real(self.session.directory / os.path.expanduser(wanted))
        _, is_inside, name = str(path).partition(f"/{DIRECTORY}/")
        return TEAM_PREFIX + name if is_inside else None


def select(
    session: Session, project: str | None, note: str | None = None, *, everywhere: bool = False
) -> Selection:
    """The project that is named, or that of the note's path or the directory, or else all."""
    chosen = select_recorded(session, project, note, everywhere=everywhere)
    if not session.records_first:
        return chosen
    paths, registry, branches = (
        session.own_paths,
        chosen.registry,
        {p.branch for p in chosen.projects + chosen.everywhere},
    )
    is_watched = not chosen.is_one and lock.is_held(paths.service_lock)
    folders = {
        folder: registry.only(entry)
        for folder, entry in registry.folders.items()
        if entry.branch and chosen.catalog.resolve(entry.branch) in branches
        if not (entry.untracked or is_watched)
    }
    changed = freshness.changed(paths, folders)
    checkouts = [] if chosen.is_one else _unseen_checkout(chosen)
    owners = {registry.checkouts[registry.folders[folder].checkout].path for folder in folders}
    if local := {one: only for one, only in freshness.checkouts(paths).items() if one in owners}:
        checkouts += freshness.changed(paths, local)
    if not (changed or checkouts):
        return chosen
    done = _record(session, list(changed), checkouts)
    # A pass notes what it took in, but a folder that gets none, as an excluded one, is done too.
    rest = freshness.changed(paths, {folder: folders[folder] for folder in done})
    unchanged = (folder for folder in rest if rest[folder] == changed[folder])
    freshness.note(paths, {f: freshness.left_alone(paths, changed[f]) for f in unchanged})
    return select_recorded(session, project, note, everywhere=everywhere)


def select_recorded(
    session: Session, project: str | None, note: str | None = None, *, everywhere: bool = False
) -> Selection:
    """As ``select``, with only what the store has already."""
    paths = session.own_paths
    if paths.profile or client.chosen_by(session.environment):
        session.load()  # which refuses another profile's directory
    session.require_store()
    registry = Registry(paths.registry)
    if registry.migrating or registry.format is None:
        with session.machine().locked():  # which migrates it
            registry.reload()
    catalog, chosen = open_catalog(paths), None
    if project is not None:
        chosen = lookup.find_project(catalog, registry, project, session.directory)
    elif not everywhere:
        found = _in_folder(session, registry, note) if note else None
        chosen = lookup.project_at(catalog, registry, found[0] if found else session.directory)
    if chosen and chosen.problem:
        raise MemsyncError(f"{chosen.label} cannot be read. {chosen.problem}", fix="memsync doctor")
    projects = [chosen] if chosen else [p for p in lookup.all_projects(catalog) if not p.problem]
    return Selection(session, catalog, registry, projects, chosen is not None, project is not None)


def _in_folder(session: Session, registry: Registry, wanted: str) -> tuple[Path, str] | None:
    """If NOTE is the path of a file in a folder: the folder, and the note's name there."""
    given = session.directory / os.path.expanduser(wanted)
    # Seen from the home directory, an agent's local file would be a path in the client's directory.
    is_a_name = "/" not in wanted or may_be_written(LOCAL + wanted.removeprefix(LOCAL))
    if is_a_name and not os.path.exists(given):
        return None
    path = real(given.parent) / given.name
    folder = next((up for up in path.parents if up in registry.folders), None)
    return (folder, str(path.relative_to(folder))) if folder else None


def _unseen_checkout(chosen: Selection) -> list[Path]:
    """The current one, if it was just moved or cloned, or has only just got its first notes."""
    registry, directory = chosen.registry, chosen.session.directory
    if lookup.project_at(chosen.catalog, registry, directory):
        return []
    root = root_of(directory)
    is_new = registry.at(root) is None and os.path.exists(root / ".git")
    known = registry.folders.get(folder := real(default_folder(chosen.session.own_paths, root)))
    has_notes = (known is None or known.branch is None) and any(folder.glob("[!.]*"))
    return [root] if is_new or has_notes else []


def _record(session: Session, folders: list[Path], checkouts: list[Path]) -> set[Path]:
    """Record the folders and checkouts, and return the folders that need no further look."""
    from memsync.sync.cycle import settle

    try:
        machine = session.machine().with_patience(_PATIENCE)
        # A new project waits for a fetch, since another machine may have it already.
        looked = machine.look(folders, checkouts=checkouts, create=not machine.settings.all_remotes)
        waits = bool(looked.need_fetch)
        if looked.unsettled:
            settle(machine, looked)
    except lock.Busy:
        session.on_notice("memsync is busy, so the latest edits may be missing here.")
    except (MemsyncError, OSError) as error:
        session.on_notice(
            f"The latest edits could not be recorded, and may be missing here: {error}"
        )
    else:
        for failure in looked.failed.values():
            session.on_notice(failure.message)
        if waits:
            command = session.own_paths.for_profile("memsync sync")
            session.on_notice(f"The notes here are not recorded yet: {command}")
        return set(folders) - looked.failed.keys() - looked.again.keys() - looked.need_fetch
    return set()


# Where a project is on this machine, and which of its notes are held there.


@dataclass(frozen=True)
class Places:
    """Where a project is on this machine."""

    folders: Sequence[Path] = ()
    checkouts: Sequence[Path] = ()

    def of(self, note: str) -> Sequence[Path]:
        """The directories that its path starts from."""
        return list(dict.fromkeys(self.checkouts)) if is_local(note) else self.folders

    def has(self, path: str) -> bool:
        return any(os.path.exists(place / path) for place in (*self.folders, *self.checkouts))


def places_of(catalog: Catalog, registry: Registry, branch: Branch) -> Places:
    """The folders of checkouts that are still there come first."""
    own = [
        (folder, registry.checkouts[entry.checkout].path)
        for folder, entry in registry.folders.items()
        if entry.branch and catalog.resolve(entry.branch) == branch
        if not entry.untracked and folder.is_dir()
    ]
    own.sort(key=lambda pair: not (pair[1] and pair[1].is_dir()))
    return Places([folder for folder, _ in own], [checkout for _, checkout in own if checkout])


def held_notes(history: History, places: Places) -> dict[str, list[Path]]:
    """The files that stay here as possible secrets, each with the folders that have it so."""
    found: dict[str, list[Path]] = {}
    if history.held is None:
        return found
    for note in history.held.files:
        for folder in places.of(note):
            is_changed = differing_on_disk(folder, history.files, [note])
            if is_changed and (folder / note).is_file():
                found.setdefault(note, []).append(folder)
    return found
