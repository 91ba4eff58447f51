"""Finding a project by what a person calls it or by a directory, and a checkout's team notes."""

import difflib
import os
import zlib
from pathlib import Path
from typing import NamedTuple

from memsync.clients import settings as client_records
from memsync.clients.checkout import DIRECTORY, is_in_place, root_of, work_tree_of
from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.folder.scan import list_folder
from memsync.notes import names
from memsync.notes.index import is_index
from memsync.notes.names import copied_from
from memsync.notes.text import repair
from memsync.projects.registry import Registry
from memsync.store import records
from memsync.store.catalog import Catalog, Project
from memsync.store.layout import Branch
from memsync.store.messages import one_line
from memsync.system.disk import Signature

# Finding a project by what a person calls it, or by a directory. Nothing here writes.


def all_projects(catalog: Catalog) -> list[Project]:
    return sorted(catalog.living(), key=lambda project: (project.name.casefold(), project.branch))


def project_at(catalog: Catalog, registry: Registry, directory: Path) -> Project | None:
    """The project of a checkout or a folder, or of anything inside one."""
    for branch in registry.branches_at(directory):
        if project := catalog.projects.get(catalog.resolve(branch)):
            return project
    return None


def find_project(catalog: Catalog, registry: Registry, wanted: str, cwd: Path) -> Project:
    """By its id, its key, its name, a name that it once had, its origin, or a path."""
    projects = all_projects(catalog)
    folded, path = repair(wanted).casefold(), cwd / os.path.expanduser(wanted)
    is_checkout = os.path.exists(path / ".git")
    for test in (
        lambda p: any(wanted in (b.key, b.id) for b in catalog.family(p.branch)),
        lambda p: wanted in (p.name, p.label),
        lambda p: repair(p.name).casefold() == folded,
        lambda p: any(
            one.name.casefold() == folded for one in (*p.checkouts, *p.of_kind(records.Named))
        ),
        lambda p: not is_checkout and "/" in wanted and f"/{p.origin}".endswith(f"/{folded}"),
    ):
        found = list(filter(test, projects))
        if len(found) == 1:
            return found[0]
        if found:
            keys = ", ".join(handle(catalog, project) for project in found)
            message = f"Several projects are called {wanted!r}. Use one of these: {keys}."
            raise MemsyncError(message, fix="memsync projects")
    if os.path.isdir(path) and (project := project_at(catalog, registry, path)):
        return project
    near = difflib.get_close_matches(
        wanted, {project.label for project in projects}, n=3, cutoff=0.5
    )
    hint = f" The nearest: {', '.join(near)}." if near else ""
    raise MemsyncError(f"There is no project {wanted!r}.{hint}", fix="memsync projects")


def handle(catalog: Catalog, project: Project) -> str:
    """What to call a project in a command: its label, unless that could pass for an option."""
    label = catalog.projects.get(project.branch, project).label
    return label if label[:1].isalnum() else project.branch.key


def everywhere(catalog: Catalog, registry: Registry) -> Project | None:
    """The project that this machine has put there. A record from a remote is not enough."""
    place = names.place_of(names.EVERYWHERE)
    branches = (one.branch for one in registry.checkouts.values() if one.place == place)
    found = (catalog.projects.get(catalog.resolve(branch)) for branch in branches if branch)
    return next((one for one in found if one and one.branch.id not in catalog.ended), None)


# Whose team notes may be loaded: those of a checkout that the user trusts, or has shared in.
#
# Any repository that is cloned can have such a directory, and its text would reach the model.


class Team(NamedTuple):
    """The team notes of one work tree."""

    top: Path
    owner: Project | None = None  # the project of its checkout, if that has one

    @classmethod
    def of(cls, directory: str) -> "Team":
        return cls(Path(directory.removesuffix(DIRECTORY)))

    @property
    def directory(self) -> Path:
        return self.top / DIRECTORY

    def notes(self) -> dict[str, Signature]:
        """Its regular Markdown files. There are none if there are more than a folder may have."""
        try:
            found = list_folder(self.directory).notes if is_in_place(self.directory) else {}
        except (OSError, MemsyncError):
            return {}
        return {name: signature for name, signature in found.items() if is_note(name)}

    def as_project(self) -> Project:
        """For showing them beside a project's notes. The store has no such branch."""
        name = self.owner.name if self.owner else one_line(self.top.name)
        label = f"{self.owner.label if self.owner else name} (team)"
        record = records.placeholder(name, names.TEAM)
        branch = Branch(f"team-team{zlib.crc32(bytes(self.top)):08x}")
        own = records.ProjectRecord(branch.key, names.TEAM)
        return Project(branch, "", (own, record), len(self.notes()), longer_name=label)


def is_note(name: str) -> bool:
    return name.endswith(".md") and name.isprintable() and not (is_index(name) or copied_from(name))


def trusted_team(paths: Paths, registry: Registry, directory: Path) -> Team | None:
    """That of the work tree around a directory, whether or not its branch has any notes now."""
    if (top := work_tree_of(directory)) is None:
        return None
    root = root_of(top)
    checkout = registry.at(root)
    has_shared = checkout is not None and checkout.has_shared
    return Team(top) if has_shared or {top, root} & client_records.is_trusted(paths) else None
