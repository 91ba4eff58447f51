"""Keeping the cache up to date with what the looks find, for ``status`` and for readers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from memsync import health
from memsync.config.paths import Paths
from memsync.folder import freshness
from memsync.folder.scan import Disk
from memsync.health import Attention, Findings
from memsync.projects import outgoing
from memsync.projects.evidence import Evidence, digest
from memsync.projects.lookup import handle
from memsync.projects.matching import likeness, may_be_one, shared_remote, telling_remotes
from memsync.projects.placing import may_join
from memsync.projects.registry import Checkout
from memsync.store import layout
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.sync import attention, moving, news, unlinking
from memsync.sync.attention import command
from memsync.sync.transaction import Transaction
from memsync.units import count


class Report:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self._news: dict[str, list[Attention]] = {}
        self._folders: dict[Path, freshness.Row] = {}
        self._moved: set[Branch] = set()
        self._regrouped = False
        self._staying: dict[str, list[str]] = {}
        self._kept = 0
        self.is_stored = True  # whether the cache has what the last look found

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
        """Write the findings to the cache. ``everything``: the look was at every folder."""
        catalog, old = tx.catalog, health.read_findings(self.paths)
        living = {project.branch: project for project in catalog.living()}
        for branch in self._moved | (living.keys() if everything else set()):
            project = living.get(branch)
            found = (
                attention.labelled(project, attention.about_project(tx, project)) if project else ()
            )
            self.note(branch.ref, found)
        self.note("trust", news.about_untrusted_machines(tx))
        if self._regrouped or everything:
            self.note("links", (as_attention(tx, s) for s in suggestions(tx)))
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
        new = Findings(
            len(living), notes, merged, self._staying, self._kept, owed, news.for_status(tx)
        )
        if everything:
            for checkout in freshness.checkouts(self.paths).keys() - self._folders:
                self.note_left_alone(checkout)  # it has moved, and another may take its path
        if freshness.note(self.paths, self._folders):
            self._folders = {}
        # A part of the folders cannot stand for all: without findings, `status` looks at them all.
        is_due = new != old and (old or everything)
        self.is_stored = not is_due or health.write_findings(self.paths, new)
        if self.is_stored:  # or else the next look tries
            self._news, self._moved, self._regrouped = {}, set(), False


def _staying(tx: Transaction, remote: str) -> list[str]:
    """The store's branches that are not for this remote, and so do not count as unpushed."""
    theirs = tx.store.refs(layout.mirror_of(remote))
    names = tx.store.refs(layout.HEADS).keys() - outgoing.allowed(tx.snapshot, remote)
    return sorted(names.difference(unlinking.removals(tx, remote, theirs)))


def _owed(tx: Transaction, remote: str) -> dict[str, str]:
    theirs = tx.store.refs(layout.mirror_of(remote))
    return {name: theirs[name] for name in moving.owed(tx, remote, theirs)}


# The links that are likely, but that only the user can make.


_SINGULAR = {"are": "is", "look": "looks"}


class LikelyLink(NamedTuple):
    project: Project
    checkout: Path
    message: str


def suggestions(tx: Transaction) -> list[LikelyLink]:
    here = [
        checkout
        for checkout in tx.registry.checkouts.values()
        if not tx.snapshot.is_excluded(checkout)
    ]
    gone = {c.id for c in here if c.is_orphan or (c.project and tx.tracker.is_gone(c))}
    present = [checkout for checkout in here if checkout.path and checkout.id not in gone]
    apart = set(map(frozenset, tx.snapshot.apart_keys))

    def may_ask(branch: Branch, checkout: Checkout) -> bool:
        return (
            branch.key != checkout.project
            and frozenset((branch.key, checkout.project)) not in apart
        )

    found = {}
    in_use = {checkout.branch for checkout in present}
    for lost in here:
        project = tx.catalog.projects.get(lost.branch) if lost.branch else None
        if lost.id in gone and project and project.notes and lost.branch not in in_use:
            homes = [checkout for checkout in present if may_ask(project.branch, checkout)]
            if best := _home_of(tx, lost, project, homes):
                found[project.branch, best.checkout] = best
    for branch, checkout, message in (*_doubts(tx, present), *_by_remotes(tx, present)):
        project = tx.catalog.projects.get(branch)
        if project and checkout.path and may_ask(branch, checkout):
            found.setdefault((branch, checkout.path), LikelyLink(project, checkout.path, message))
    return list(found.values())


def as_attention(tx: Transaction, suggestion: LikelyLink) -> Attention:
    fix = command("link", handle(tx.catalog, suggestion.project), str(suggestion.checkout))
    name, label = suggestion.project.name, suggestion.project.longer_name
    return Attention("link", name, suggestion.message, fix, project_label=label)


def _home_of(
    tx: Transaction, lost: Checkout, project: Project, homes: list[Checkout]
) -> LikelyLink | None:
    notes, evidence = tx.notes(project.branch), tx.registry.evidence
    ranked = []
    for home in homes:
        if home.seen and lost.seen and home.seen.path == lost.seen.path:
            continue  # it took the other's place, and its folder says so
        like = likeness(evidence(lost), notes, evidence(home), _notes_if_alike(tx, project, home))
        if like is None and home.id in lost.likely:
            like = (0.5, "turned up along with the move of")
        if like and home.path:
            ranked.append((*like, home.path))
    if not ranked:
        return None
    _, reason, path = max(ranked)
    was = (
        lost.seen.path
        if lost.seen
        else lost.former_paths[0]
        if len(lost.former_paths) > 1
        else None
    )
    what = tx.paths.shorten(was) if was else f"The checkout of {lost.name}"
    # One that was never on this machine may well be in use, as `/workspace` is in a container.
    was_here = lost.seen or (was and Path(was).is_relative_to(tx.paths.home))
    fate = "is gone" if was_here else "cannot be seen from here (it moved, or is in a container)"
    counted = count(project.notes, "note")
    if project.notes == 1:
        verb, rest = reason.split(" ", 1)
        reason = f"{_SINGULAR.get(verb, verb)} {rest}"
    return LikelyLink(
        project, path, f"{what} {fate}, and its {counted} {reason} {tx.paths.shorten(path)}"
    )


def _notes_if_alike(tx: Transaction, project: Project, home: Checkout) -> dict[str, str]:
    other = tx.catalog.projects.get(home.branch) if home.branch else None
    return dict(tx.notes(home.branch)) if other and other.notes * 2 >= project.notes else {}


def _doubts(tx: Transaction, present: list[Checkout]) -> Iterator[tuple[Branch, Checkout, str]]:
    by_root: dict[str | None, list[tuple[Evidence, Branch]]] = defaultdict(list)
    for other, branch in tx.snapshot.everyone.items():
        by_root[other.root].append((other, branch))
    for checkout in present:
        where, evidence = (
            tx.paths.shorten(checkout.path or ""),
            tx.registry.evidence(checkout),
        )
        if checkout.parted_from:
            old = tx.catalog.resolve(Branch(checkout.parted_from))
            message = (
                f"{where} has a new origin, so it now has a project of its own (`memsync unlink` "
                "there confirms that). If the repository was only renamed:"
            )
            yield old, checkout, message
        if not evidence.root:
            continue
        for other, branch in by_root[evidence.root]:
            own = checkout.branch
            if own and may_be_one(evidence, other) and may_join(tx.snapshot, own, branch):
                yield branch, checkout, f"{where} may be another machine's {other.name}"


def _by_remotes(tx: Transaction, present: list[Checkout]) -> Iterator[tuple[Branch, Checkout, str]]:
    """Checkouts in use that have a remote in common with a project that no rule joins them to."""
    now, asked = tx.snapshot, set()
    in_use = {folder.checkout for folder in tx.registry.folders.values()}
    everyone, holders = list(now.everyone.items()), defaultdict(list)
    for place, (other, _) in enumerate(everyone):
        for its_digest in telling_remotes(other):
            holders[its_digest].append(place)
    for checkout in present:
        seen, own = checkout.seen, checkout.branch
        if not (seen and seen.remotes and (own or checkout.id in in_use)):
            continue
        places = {place for one in seen.remotes for place in holders[digest(one)]}
        for other, branch in (everyone[place] for place in sorted(places)):
            pair = frozenset((own or checkout.id, branch))
            if branch == own or pair in asked or not (remote := shared_remote(seen.remotes, other)):
                continue
            if may_join(now, own, branch) if own else not now.must_stay(checkout):
                asked.add(pair)
                where = now.where(checkout)
                yield (
                    branch,
                    checkout,
                    f"{where} may be {other.name}: both have the remote {remote}",
                )
