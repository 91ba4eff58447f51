"""The projects and their tips, remembered for as long as no ref moves."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memsync.history import cache
from memsync.identity.registry import Registry
from memsync.paths import Paths
from memsync.store import layout
from memsync.system.refs import read_refs

if TYPE_CHECKING:
    from memsync.store.catalog import Catalog, Project

_WATCHED = (layout.SHARED, layout.LOCAL, layout.ALONE, layout.RETIRED, layout.LOCAL_RETIRED)


class Listed(NamedTuple):
    id: str
    name: str
    handle: str  # what to call it in a command
    tip: str
    family: list[str]  # its own id, and those of the projects that were joined into it


def list_projects(paths: Paths) -> list[Listed]:
    """Without those that were forgotten, or joined into another."""
    file = paths.derived / "search-projects"
    refs = [read_refs(paths.store, prefix) for prefix in _WATCHED]
    if not any(refs):
        return []
    known, stored = cache.read(file) or (None, [])
    if known == refs:
        return [Listed(*project) for project in stored]

    from memsync.sync.lookup import all_projects

    catalog = _open_catalog(paths)
    readable = (p for p in all_projects(catalog) if p.branch not in catalog.unreadable)
    projects = [_listed(catalog, project) for project in readable]
    cache.write(file, [refs, projects])
    return projects


def with_id(projects: list[Listed], key_or_id: str) -> Listed | None:
    return next((p for p in projects if layout.id_of(key_or_id) in p.family), None)


def choose_project(
    paths: Paths, registry: Registry, wanted: str | None, cwd: Path
) -> Listed | None:
    """The project that the user named, or else that of the directory, if it has one."""
    if wanted is None:
        own = (with_id(list_projects(paths), branch.key) for branch in registry.branches_at(cwd))
        return next(filter(None, own), None)
    if plain := next((p for p in list_projects(paths) if wanted in (p.id, p.handle)), None):
        return plain

    from memsync.sync.lookup import find_project

    catalog = _open_catalog(paths)
    return _listed(catalog, find_project(catalog, registry, wanted, cwd))


def _open_catalog(paths: Paths) -> "Catalog":
    from memsync.history.catalog import CachedCatalog
    from memsync.store.repository import Store

    return CachedCatalog(Store(paths.store), paths.derived)


def _listed(catalog: "Catalog", project: "Project") -> Listed:
    from memsync.sync.lookup import handle

    family = [branch.id for branch in catalog.family(project.branch)]
    return Listed(family[0], project.name, handle(catalog, project), project.tip, family)
