"""Whether a directory is a checkout that was seen before, at its own path or at another. Pure.

This is rule 4 of those in ``matching.py``: a checkout that moves keeps its project. Each function
compares an old ``Sighting`` with a new one.
"""

from collections.abc import Callable, Collection, Iterable

from memsync.identity.evidence import Evidence, Sighting
from memsync.identity.origin import owner_and_name

Holds = Callable[[str], bool]  # whether the new directory's repository has a commit


def is_remnant(old: Sighting, new: Sighting) -> bool:
    """Whether only an empty directory or a half-deleted repository is at a checkout's path.

    That happens during ``rm -rf``, or before a new clone. It is not taken for another checkout.
    """
    if new.is_blank:
        return old.has_git or not _same(old.directory, new.directory)
    lost_all = (old.head or old.address) and not (new.head or new.address)
    if not new.has_git:
        return bool(lost_all) and _same(old.directory, new.directory)
    return bool(lost_all) and _same(old.repository, new.repository)


def stays(old: Sighting, new: Sighting, holds: Holds) -> bool:
    """Whether what is at a checkout's path is still that checkout."""
    if old.address and old.address == new.address:
        return True
    if not (old.head or old.address):  # the first commit, the first origin, or still neither
        return not (new.head or new.address) or _same(old.directory, new.directory)
    if _same(old.repository, new.repository):  # a new origin, or another history, but not both
        return not (_differ(old.address, new.address) and _differ(old.root, new.root))
    return has_its_commit(old, new, holds)


def was_renamed(old: Sighting, new: Sighting, holds: Holds) -> bool:
    """Whether it is the very same directory under a new path, as after ``mv`` on one disk."""
    return _same(old.directory, new.directory) and stays(old, new, holds)


def has_its_commit(old: Sighting, new: Sighting, holds: Holds) -> bool:
    """Whether a new directory could be the old checkout, as after a copy to another disk.

    It must have the commit that was last seen there, and no other root or origin.
    """
    if not old.head or not new.head or _differ(old.root, new.root):
        return False
    return not _differ(owner_and_name(old.address), owner_and_name(new.address)) and holds(old.head)


def is_late(old: Sighting, new: Sighting) -> bool:
    """Whether the checkout's address became known only by an upgrade from release 0.1.0.

    That release read neither a remote that is not called ``origin``, nor a jj workspace's. Such an
    address joins no existing projects, so that an upgrade by itself mixes no notes.
    """
    if old.remotes is None:
        return bool(new.address and not old.origin and (new.remote or not old.has_git))
    return old.is_late and old.address == new.address


def parts_ways(
    old: str | None,
    new: Evidence,
    former: Collection[str],
    others: Iterable[Evidence],
    *,
    is_wary: bool = False,
) -> bool:
    """Whether a change of origin sets a checkout apart from the others of its project.

    A copy of a template gets a new origin, and so does a repository that was renamed at its host.
    It is taken for a copy if a checkout here keeps the old origin, or any has a third one.
    With ``is_wary``, one that keeps the old origin on another machine counts too.
    """
    before, after = owner_and_name(old), owner_and_name(new.address)
    own = {owner_and_name(origin) for origin in former} | {before, after}
    return before != after and any(
        (theirs == before and (is_wary or other.machine_id == new.machine_id))
        or (after and theirs not in own)
        for other in others
        if (theirs := owner_and_name(other.address))
    )


def _same(one: str | None, other: str | None) -> bool:
    return one is not None and one == other


def _differ(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and one != other
