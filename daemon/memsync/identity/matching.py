"""Which checkouts are the same project: a pure function of the evidence, in any order.

A move (rule 4) needs no evidence here: the checkout keeps its id, see ``continuity.py``.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from itertools import combinations

from memsync.identity.evidence import Evidence
from memsync.identity.origin import is_network, owner_and_name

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
    """Groups by an address that only an upgrade brought to light (``continuity.is_late``).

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
