"""Following this machine's checkouts as they change, move and are replaced."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from memsync.clients.checkout import root_of
from memsync.errors import MemsyncError
from memsync.projects import matching
from memsync.projects.evidence import Sighting, Unreadable
from memsync.projects.finder import Finder
from memsync.projects.reader import DIRECTORY, Reader
from memsync.projects.registry import Checkout, Registry, new_id
from memsync.store.messages import one_line
from memsync.system.platform import GUARDED, birthmark

MAX_NEIGHBOURS = 2000


class Tracker:
    def __init__(self, registry: Registry, reader: Reader, home: Path) -> None:
        self.registry = registry
        self.reader = reader
        self.home = home
        self.on_follow: Callable[[], None] = lambda: None  # a sign of life in a long survey
        self.moved: set[str] = set()  # the checkouts found at a new path since this was cleared
        self.unreadable: dict[Path, str] = {}  # directories that could not be followed, and why

    def follow(self, path: Path, *, unless_blank: bool = False) -> Checkout | None:
        """The checkout at this path, as the registry now knows it."""
        self.on_follow()
        known = self.registry.at(path)
        seen = self.reader.read(path, known.seen if known else None)
        self.unreadable.pop(path, None)
        if isinstance(seen, Unreadable):
            self.unreadable[path] = problem = f"{path} cannot be read ({seen.reason})"
            return known and self.registry.put(known._replace(unreadable=one_line(problem)))
        known = known and self.registry.put(
            known._replace(unreadable=known.seen and _problem(known.seen))
        )
        if seen is None:
            return known
        if known and known.seen:
            if known.seen != seen and matching.is_remnant(known.seen, seen):
                return known
            if not self._stays(known.seen, seen):
                self.registry.put(known._replace(replaced=True))
            elif known.project is None and (source := self._copied_from(seen)):
                self.registry.drop(known)
                return self._update(source, seen)
            else:
                return self._update(known, seen)
        if source := self._renamed_from(seen) or self._moved_from(seen):
            self.moved.add(source.id)
            return self._update(source, seen)
        return (
            None if seen.is_blank and unless_blank else self._update(Checkout(new_id(), ""), seen)
        )

    def is_gone(self, checkout: Checkout) -> bool:
        """Whether it has certainly left the path at which it was last seen."""
        old = checkout.seen
        if old is None:
            return False
        if checkout.replaced or self.reader.is_gone(old):
            return True
        new = self.reader.read(Path(old.path), old)
        if not isinstance(new, Sighting) or new == old or not os.path.ismount(old.mount):
            return False
        return new.directory != old.directory and (new.is_blank or not self._stays(old, new))

    def drop_unused(self) -> None:
        """Drop the checkouts that are gone, and have neither a project nor a folder."""
        used = {folder.checkout for folder in self.registry.folders.values()}
        for checkout in list(self.registry.checkouts.values()):
            if not (checkout.project or checkout.id in used) and self.is_gone(checkout):
                self.registry.drop(checkout)

    def parents(self) -> list[Path]:
        """The directories that hold checkouts in use, the fullest first."""
        used = {folder.checkout for folder in self.registry.folders.values()}
        counts: dict[Path, int] = {}
        for checkout in self.registry.checkouts.values():
            if checkout.id in used and checkout.seen and Path(checkout.seen.path) != self.home:
                parent = Path(checkout.seen.path).parent
                counts[parent] = counts.get(parent, 0) + 1
        return sorted(counts, key=lambda parent: (-counts[parent], parent))

    def newcomers(self, candidates: list[Path]) -> list[Path]:
        """Those of these directories that are repositories, or known checkouts under a new name."""
        marks = {c.seen.directory for c in self.registry.checkouts.values() if c.seen} - {None}
        found = []
        for path in candidates:
            try:
                if (path / ".git").exists() or (path / DIRECTORY).exists():
                    found.append(root_of(path))
                elif birthmark(path) in marks:
                    found.append(path)
            except OSError:
                continue
        return found

    def neighbours(self) -> Iterator[Path]:
        """The directories beside the checkouts in use, where a renamed one or a clone would be."""
        for parent in self.parents():
            try:
                with os.scandir(parent) as entries:
                    for _, entry in zip(range(MAX_NEIGHBOURS), entries, strict=False):
                        guarded = parent == self.home and entry.name in GUARDED
                        if (
                            not guarded
                            and entry.name[0] != "."
                            and entry.is_dir(follow_symlinks=False)
                        ):
                            yield Path(entry.path)
            except OSError:
                continue

    def _stays(self, old: Sighting, new: Sighting) -> bool:
        return old == new or matching.stays(old, new, partial(self.reader.holds, Path(new.path)))

    def _renamed_from(self, seen: Sighting) -> Checkout | None:
        holds = partial(self.reader.holds, Path(seen.path))
        for checkout in self._elsewhere(seen):
            if checkout.seen and matching.was_renamed(checkout.seen, seen, holds):
                still_there = self.reader.read(Path(checkout.seen.path), checkout.seen)
                is_bind_mount = (
                    isinstance(still_there, Sighting) and still_there.directory == seen.directory
                )
                if not is_bind_mount:
                    return checkout
        return None

    def _moved_from(self, seen: Sighting, name: str | None = None) -> Checkout | None:
        holds = partial(self.reader.holds, Path(seen.path))
        sources = [
            checkout
            for checkout in self._elsewhere(seen)
            if checkout.project and name in (None, checkout.name)
            if checkout.seen and matching.has_its_commit(checkout.seen, seen, lambda _: True)
            if self.is_gone(checkout) and matching.has_its_commit(checkout.seen, seen, holds)
        ]
        return sources[0] if len({source.branch for source in sources}) == 1 else None

    def _copied_from(self, seen: Sighting) -> Checkout | None:
        """A move to another disk is seen as a copy first, and the original goes later."""
        return self._moved_from(seen, _name(seen))

    def _elsewhere(self, seen: Sighting) -> list[Checkout]:
        known = self.registry.checkouts.values()
        return [c for c in known if c.seen and (c.replaced or c.seen.path != seen.path)]

    def _update(self, checkout: Checkout, seen: Sighting) -> Checkout:
        old, path = checkout.seen or seen, Path(seen.path)
        if old.path != seen.path:
            for folder, entry in list(self.registry.folders.items()):
                if entry.tracked and folder.is_relative_to(old.path):  # it moved along
                    self.registry.put_folder(path / folder.relative_to(old.path), entry)
                    self.registry.put_folder(folder, entry._replace(tracked=False))
        seen = seen._replace(is_late=checkout.project is not None and matching.is_late(old, seen))
        by_place = not (seen.head or seen.address) and path.is_relative_to(self.home)
        paths, origins = {*checkout.former_paths, old.path}, {*checkout.former_origins, old.origin}
        return self.registry.put(
            checkout._replace(
                seen=seen,
                name=_name(seen),
                place=str("~" / path.relative_to(self.home)) if by_place else None,
                replaced=False,
                unreadable=_problem(seen),
                addresses=tuple(sorted({*checkout.addresses, *seen.addresses})),
                former_paths=tuple(sorted(paths - {seen.path})),
                former_origins=tuple(sorted(o for o in origins if o and o != seen.origin)),
            )
        )


def _problem(seen: Sighting) -> str | None:
    return one_line(f"the repository of {seen.path} cannot be reached") if seen.is_cut_off else None


def _name(seen: Sighting) -> str:
    return one_line(Path(seen.path).name.removesuffix(".git")) or "root"


# Finding out which checkouts use a folder. What is seen on the way goes into the registry.


def find_owners(finder: Finder, tracker: Tracker, folder: Path) -> list[str]:
    """The ids of the checkouts that use this folder.

    If none can be found on disk, it is the one that used the folder last. If there never was one,
    an *orphan* is made: an entry in the registry that stands for the unknown checkout.
    """
    owners = _find(finder, tracker, folder)
    for owner in owners:
        if owner.unreadable and owner.seen and tracker.reader.was_swapped(owner.seen):
            raise MemsyncError(
                f"{owner.unreadable}, and it may be another repository than before.",
                safe="The notes stay in the folder, and are recorded once it can be read.",
            )
    return [owner.id for owner in owners]


def _find(finder: Finder, tracker: Tracker, folder: Path) -> list[Checkout]:
    registry = tracker.registry
    entry = registry.folders.get(folder)
    last = registry.checkouts[entry.checkout] if entry else None
    if place := finder.place_of(folder):
        fresh = Checkout(new_id(), place[0], place=place[1], former_paths=(str(folder),))
        known = next((c for c in registry.checkouts.values() if c.place == place[1]), None)
        return [known or registry.put(fresh)]
    if entry and last and entry.tracked:
        return [_read_again(tracker, last)]

    candidates = finder.candidates(folder)
    paths = candidates.direct or (candidates.indirect if last is None or last.is_orphan else [])
    found = [tracker.follow(path, unless_blank=last is not None) for path in paths]
    if owners := list(filter(None, found)):
        return owners
    unreadable = [path for path in paths if path in tracker.unreadable]
    problem = one_line(tracker.unreadable[unreadable[0]]) if unreadable else None
    if last and last.is_orphan:
        return [registry.put(last._replace(unreadable=problem))]
    if last:
        return [_read_again(tracker, last)]
    known_as = [*unreadable, *candidates.gone]
    orphan = Checkout(
        new_id(),
        one_line(known_as[0].name if known_as else finder.orphan_name(folder)),
        unreadable=problem,
        former_paths=tuple(map(str, (*known_as, folder))),
        likely=tuple(tracker.moved),
    )
    return [registry.put(orphan)]


def _read_again(tracker: Tracker, checkout: Checkout) -> Checkout:
    """Refresh what is known of the checkout. It stays the owner even if its path is gone."""
    if checkout.path:
        tracker.follow(checkout.path, unless_blank=True)
    return tracker.registry.checkouts.get(checkout.id, checkout)
