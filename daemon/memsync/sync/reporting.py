"""Keeping the findings that ``status`` shows up to date, a little with each look."""

from collections.abc import Collection, Iterable

from memsync import health
from memsync.health import Attention, Findings
from memsync.paths import Paths
from memsync.store.layout import Branch
from memsync.sync import attention, suggesting
from memsync.sync.state import State


class Report:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.links_may_differ = False
        self._news: dict[str, list[Attention]] = {}

    def note(self, about: str, items: Iterable[Attention]) -> None:
        """Replace what was found about a folder (its path), a project (its ref) or a topic."""
        self._news[about] = list(items)

    def note_projects(self, state: State, moved: Collection[Branch], *, everything: bool) -> None:
        for branch in list(state.catalog.projects) if everything else moved:
            if branch.ref not in self._news or branch in moved:
                project = state.catalog.projects.get(branch)
                living = project is not None and branch not in state.catalog.joined
                self.note(
                    branch.ref,
                    attention.about_project(state, project) if project and living else (),
                )

    def finish(self, state: State, *, everything: bool = False) -> None:
        """The caller holds the store's lock."""
        if self.links_may_differ or everything:
            found = suggesting.suggestions(state)
            self.note("links", (suggesting.as_attention(state, one) for one in found))
        old = health.read_findings(self.paths)
        kept = {
            about: items
            for about, items in (old.attention if old else {}).items()
            if not (everything and "/" in about)
        }
        projects = {project.branch.id: project.notes for project in state.catalog.living()}
        merged = {about: items for about, items in (kept | self._news).items() if items}
        new = Findings(len(projects), sum(projects.values()), merged)
        # A part of the folders cannot stand for all: without findings, `status` looks at them all.
        if new != old and (old or everything):
            health.write_findings(self.paths, new)
        self._news, self.links_may_differ = {}, False
