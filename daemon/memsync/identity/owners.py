"""Finding out which checkouts use a folder. What is seen on the way goes into the registry."""

from pathlib import Path

from memsync.errors import MemsyncError
from memsync.identity.finder import Finder
from memsync.identity.registry import Checkout, new_id
from memsync.identity.tracker import Tracker
from memsync.store.messages import one_line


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
