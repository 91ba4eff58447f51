"""A catalog that opens quickly however many projects there are."""

from pathlib import Path
from typing import Any

from memsync.history import cache
from memsync.store.catalog import Catalog, Project
from memsync.store.layout import Branch
from memsync.store.repository import Store


class CachedCatalog(Catalog):
    """It reads only the branches that moved since it was last opened, by any process."""

    def __init__(self, store: Store, derived: Path) -> None:
        file = derived / "history" / "catalog"
        self._known: dict[str, Any] = cache.read(file) or {}
        super().__init__(store)
        if self._tips_of_projects() != {ref: known[0] for ref, known in self._known.items()}:
            readable = (p for p in self.projects.values() if p.branch not in self.unreadable)
            cache.write(file, {p.branch.ref: [p.tip, p.records, p.notes] for p in readable})
            if any(store.refs(area).keys() != tips.keys() for area, tips in self._tips.items()):
                file.unlink(missing_ok=True)  # a project may have been forgotten meanwhile

    def _tips_of_projects(self) -> dict[str, str]:
        return {branch.ref: project.tip for branch, project in self.projects.items()}

    def _read(self, branch: Branch, tip: str) -> None:
        known = self._known.get(branch.ref)
        if known and known[0] == tip:
            self.projects[branch] = Project(branch, tip, tuple(known[1]), known[2])
            self.version += 1
        else:
            super()._read(branch, tip)
