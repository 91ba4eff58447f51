"""Finding a project by what a person calls it, or by a directory. Nothing here writes."""

import difflib
import os
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.identity.registry import Registry
from memsync.notes import scopes
from memsync.notes.text import repair
from memsync.store.catalog import Catalog, Project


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
        lambda p: any(str(record.get("name")).casefold() == folded for record in p.records),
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
    place = scopes.place_of(scopes.EVERYWHERE)
    branches = (one.branch for one in registry.checkouts.values() if one.place == place)
    found = (catalog.projects.get(catalog.resolve(branch)) for branch in branches if branch)
    return next((one for one in found if one and one.branch.id not in catalog.ended), None)
