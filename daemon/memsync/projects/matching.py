"""Which checkouts are the same checkout, the same project, or likely to be. Pure."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from itertools import combinations

from memsync.notes.index import INDEX
from memsync.projects.evidence import Evidence, Sighting, digest
from memsync.projects.origin import is_network, owner_and_name

# Whether a directory is a checkout that was seen before, at its own path or at another. Pure.
#
# This is rule 4 of those below: a checkout that moves keeps its project. Each function
# compares an old ``Sighting`` with a new one.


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


# Which checkouts are the same project: a pure function of the evidence, in any order.
#
# A move (rule 4) needs no evidence here: the checkout keeps its id, see above.


Group = frozenset[Evidence]


def same_projects(
    projects: Mapping[Evidence, str | None], apart: Collection[tuple[str, str]] = ()
) -> set[Group]:
    """Group the checkouts. ``projects`` says where each is now; ``apart`` comes from ``unlink``."""
    checkouts = projects.keys()
    # Rule 6, and all that was joined earlier, is what the projects say already.
    now = _connect([[checkout] for checkout in checkouts] + _alike(checkouts, projects.get))

    # Rule 1: their origins are equal. A checkout's only remote counts as its origin.
    # Rule 2: their roots are equal, and their origins have the same owner and name.
    timely = [checkout for checkout in checkouts if not checkout.is_late]
    by_origin = _alike(timely, lambda c: c.address)
    by_mirror = _alike(
        timely, lambda c: c.root and c.address and (c.root, owner_and_name(c.address))
    )
    sure = _connect([*now, *by_origin, *by_mirror])
    sure = _connect([*sure, *_late_arrivals(projects, sure)])

    # Rule 3: different machines, equal roots and names, and no other candidate.
    # Rule 5: neither has a commit or an origin, and their paths relative to home are equal.
    by_place = _alike(checkouts, lambda c: not (c.root or c.address) and _composed(c.place))
    likely = _connect([*sure, *_only_candidates(checkouts, sure), *by_place])

    def joins_differing_origins(parts: set[Group]) -> bool:
        return sum(any(is_network(c.address) for c in part) for part in parts) > 1

    def joins_what_was_unlinked(parts: set[Group]) -> bool:
        inside = {projects[checkout] for part in parts for checkout in part}
        return any(one != other and {one, other} <= inside for one, other in apart)

    groups = _undo(likely, sure, lambda p: joins_differing_origins(p) or joins_what_was_unlinked(p))
    return _undo(groups, now, joins_what_was_unlinked)


def _late_arrivals(
    projects: Mapping[Evidence, str | None], sure: set[Group]
) -> Iterator[list[Evidence]]:
    """Groups by an address that only an upgrade brought to light (``Evidence.is_late``).

    A new clone with that address joins the project. But two existing projects are not joined by it.
    """
    placed = {
        checkout: group for group in sure if any(map(projects.get, group)) for checkout in group
    }
    for alike in _alike(projects, lambda c: c.address):
        if len({placed[checkout] for checkout in alike if checkout in placed}) <= 1:
            yield alike


def _composed(text: str | None) -> str | None:
    """A Mac may store decomposed what Linux has composed."""
    return text and unicodedata.normalize("NFC", text)


def _only_candidates(checkouts: Iterable[Evidence], sure: set[Group]) -> Iterator[list[Evidence]]:
    group_of = {checkout: group for group in sure for checkout in group}
    for namesakes in _alike(checkouts, lambda c: c.root and (c.root, _composed(c.name))):
        pairs = [
            (one, other)
            for one, other in combinations(namesakes, 2)
            if one.machine_id != other.machine_id
            and not (is_network(one.address) and is_network(other.address))
        ]
        candidates = defaultdict(set)
        for one, other in pairs:
            candidates[one, other.machine_id].add(group_of[other])
            candidates[other, one.machine_id].add(group_of[one])
        for one, other in pairs:
            if (
                len(candidates[one, other.machine_id])
                == len(candidates[other, one.machine_id])
                == 1
            ):
                yield [one, other]


def _alike(
    checkouts: Iterable[Evidence], key: Callable[[Evidence], Hashable]
) -> list[list[Evidence]]:
    alike = defaultdict(list)
    for checkout in checkouts:
        if value := key(checkout):
            alike[value].append(checkout)
    return list(alike.values())


def _connect(sets: Iterable[Collection[Evidence]]) -> set[Group]:
    group_of: dict[Evidence, Group] = {}
    for members in sets:
        group = frozenset(members).union(*{group_of[m] for m in members if m in group_of})
        group_of |= dict.fromkeys(group, group)
    return set(group_of.values())


def _undo(groups: set[Group], parts: set[Group], wrong: Callable[[set[Group]], bool]) -> set[Group]:
    """A group that is wrong falls back into all of its parts: in doubt, keep apart."""
    part_of = {checkout: part for part in parts for checkout in part}
    result = set()
    for group in groups:
        inside = {part_of[checkout] for checkout in group}
        result |= inside if len(inside) > 1 and wrong(inside) else {group}
    return result


# Evidence that is too weak to join two projects, but strong enough to ask. Pure.


def likeness(
    lost: Evidence, notes: Mapping[str, str], home: Evidence, its_notes: Mapping[str, str]
) -> tuple[float, str] | None:
    """How likely a checkout is the home of notes whose own is gone, and the reason in words."""
    if is_network(lost.address) and is_network(home.address):
        return None
    names = notes.keys() - {INDEX}
    common = names & its_notes.keys()
    equal = sum(notes[name] == its_notes[name] for name in common)
    if len(common) * 2 >= len(names) and (equal or len(common) >= 3):
        return 2 + (len(common) + equal) / len(names), "look like those of"
    if lost.root and lost.root == home.root:
        return 2, "are from the same history as"
    if _words(lost.name) == _words(home.name):
        return 1.5, "are from a checkout with the same name as"
    if len(home.name) > 3 and _words(home.name) in _words(lost.name):
        return 1, "are from a checkout with a name like"
    return None


def may_be_one(one: Evidence, other: Evidence) -> bool:
    """Whether two machines' checkouts have the same root commit and name, as in rule 3.

    That rule also demands that neither has another candidate. Where one has, ``status`` asks.
    """
    return (
        one.machine_id != other.machine_id
        and one.root is not None
        and (one.root, one.name) == (other.root, other.name)
        and not (is_network(one.address) and is_network(other.address))
    )


def shared_remote(remotes: Collection[str], other: Evidence) -> str | None:
    """Which of a checkout's remotes is another's origin, or is any remote of one that has none."""
    theirs = telling_remotes(other)
    return next((remote for remote in remotes if digest(remote) in theirs), None)


def telling_remotes(one: Evidence) -> set[str]:
    """Digests of the remotes that say what a checkout is: its origin, or else all that it has.

    With an origin the others are left out, since two copies of a template share the template's.
    """
    return {digest(one.address)} if one.address else set(one.remotes)


def _words(name: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", name.casefold())) + " "
