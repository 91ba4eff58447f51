"""Keeping the read model up to date with what the looks find, for ``status`` and for readers."""

from collections.abc import Collection, Iterable
from pathlib import Path

from memsync import health
from memsync.folder import freshness
from memsync.folder.scan import Disk
from memsync.health import Attention, Findings
from memsync.paths import Paths
from memsync.store import layout
from memsync.store.layout import Branch
from memsync.sync import attention, copies_left, outgoing, suggesting, unlinking
from memsync.sync.transaction import Transaction


class Report:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self._news: dict[str, list[Attention]] = {}
        self._folders: dict[Path, freshness.Row] = {}
        self._moved: set[Branch] = set()
        self._regrouped = False
        self._staying: dict[str, list[str]] = {}
        self._kept = 0

    def note(self, about: str, items: Iterable[Attention]) -> None:
        """Replace what was found about a folder (its path), a project (its ref) or a topic."""
        self._news[about] = list(items)

    def note_recorded(self, folder: Path, disk: Disk, only: Collection[str] | None) -> None:
        self._folders[folder] = freshness.recorded(self.paths, disk, only)

    def note_left_alone(self, folder: Path, items: Iterable[Attention] = ()) -> None:
        self.note(str(folder), items)
        self._folders[folder] = freshness.left_alone(self.paths)

    def note_changes(self, moved: Collection[Branch], *, regrouped: bool) -> None:
        self._moved.update(moved)
        self._regrouped |= regrouped

    def finish(self, tx: Transaction, *, everything: bool = False) -> None:
        """Write the findings to the read model. ``everything``: the look was at every folder."""
        catalog, old = tx.catalog, health.read_findings(self.paths)
        living = {project.branch: project for project in catalog.living()}
        for branch in self._moved | (living.keys() if everything else set()):
            project = living.get(branch)
            found = (
                attention.labelled(project, attention.about_project(tx, project)) if project else ()
            )
            self.note(branch.ref, found)
        if self._regrouped or everything:
            self.note("links", (suggesting.as_attention(tx, s) for s in suggesting.suggestions(tx)))
            self.note("homes", attention.about_homes(tx))
            self.note("owners", attention.about_new_owners(tx))
            self.note("secrets", attention.about_earlier_secrets(tx))
            self.note("machines", attention.about_machines(tx))
        # If another process has changed it, that one may have gone by older settings.
        if self._regrouped or everything or (old and old.staying != self._staying):
            self._staying = {name: _staying(tx, name) for name in tx.settings.all_remotes}
            self._kept = sum(tx.snapshot.home(branch).remote is None for branch in living)
        kept = {
            about: items
            for about, items in (old.attention if old else {}).items()
            if not (everything and "/" in about)
            if not about.startswith("merges ") or about.split()[1] in tx.settings.all_remotes
        }
        merged = {about: items for about, items in (kept | self._news).items() if items}
        merged.pop("look", None)  # this one has not failed
        notes = sum(project.notes for project in living.values())
        owed = {name: _owed(tx, name) for name in tx.settings.all_remotes if catalog.logs}
        new = Findings(len(living), notes, merged, self._staying, self._kept, owed)
        if everything:
            for checkout in freshness.checkouts(self.paths).keys() - self._folders:
                self.note_left_alone(checkout)  # it has moved, and another may take its path
        if freshness.note(self.paths, self._folders):
            self._folders = {}
        # A part of the folders cannot stand for all: without findings, `status` looks at them all.
        is_due = new != old and (old or everything)
        if not is_due or health.write_findings(self.paths, new):  # or else the next look tries
            self._news, self._moved, self._regrouped = {}, set(), False


def _staying(tx: Transaction, remote: str) -> list[str]:
    """The store's branches that are not for this remote, and so do not count as unpushed."""
    theirs = tx.store.refs(layout.mirror_of(remote))
    names = tx.store.refs(layout.HEADS).keys() - outgoing.allowed(tx.snapshot, remote)
    return sorted(names.difference(unlinking.removals(tx, remote, theirs)))


def _owed(tx: Transaction, remote: str) -> dict[str, str]:
    theirs = tx.store.refs(layout.mirror_of(remote))
    return {name: theirs[name] for name in copies_left.owed(tx, remote, theirs)}
