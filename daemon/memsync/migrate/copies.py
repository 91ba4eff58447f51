"""Telling memsync's branches from those that people made of them, such as backups.

Older releases put no record of its own key on a branch, so this has to guess.

A copy has the records of the project that it was made from. Taken for a project, it would claim
that one's checkouts, and roll their folders back.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from memsync.migrate.tombstones import heir_of
from memsync.store import layout, records
from memsync.store.catalog import follow_joins
from memsync.store.layout import Branch
from memsync.store.records import Record
from memsync.store.repository import Store


def repeats(
    store: Store, new: Branch, tips: Mapping[Branch, str], known: Collection[Branch]
) -> bool:
    """Whether a remote's new branch is named just as memsync would, and only repeats another.

    Of two with the same tip, the one that this machine already has is the project.
    """
    return any(
        (other in known or tip != tips[new])
        and store.contains(tip, tips[new])
        and not any(new.key in record.values() for record in store.records(tip))  # as after a join
        for other, tip in tips.items()
        if other != new and other.key_with(new.id) == new.key and not _is_heir(new, [other])
        if not _is_heir(other, [new])
    )


def find_copies(store: Store, tips: Mapping[Branch, str]) -> dict[Branch, Branch | None]:
    """Each branch that is not memsync's, with the project that it is a copy of, if that is here."""
    branches = {branch: store.records(tip) for branch, tip in tips.items()}
    joined = follow_joins(branches)
    holders = defaultdict(set)
    for branch, known in branches.items():
        for record in known:
            if record["kind"] == records.CHECKOUT:
                holders[str(record)].add(branch)  # copies of one file, so keys are in one order
    copies: dict[Branch, Branch | None] = {b: None for b in branches if not layout.is_id(b.id)}
    # memsync itself puts one record on two branches when it joins them, and when two machines each
    # start an heir for one project.
    for sharing in (sharing for sharing in holders.values() if len(sharing) > 1):
        claims = {branch: _claim(branch, branches[branch]) for branch in sharing}
        best = max(sharing, key=lambda branch: (claims[branch], branch))
        if not layout.is_id(best.id):
            continue
        for branch in sharing:
            is_joined = branch in joined or branch in joined.values()
            has_moved = _is_heir(branch, sharing) or any(_is_heir(one, [branch]) for one in sharing)
            is_ours = is_joined or has_moved or _names_itself(branch, branches[branch])
            if claims[branch] < claims[best] and (branch in copies or not is_ours):
                copies[branch] = best
    return copies


def _names_itself(branch: Branch, known: Collection[Record]) -> bool:
    """An heir's first records have its own key. Those of a copy have the key of the original."""
    is_named = branch.key in records.project_keys(known)
    return is_named or any(
        one["kind"] == records.APART and one["project"] == branch.key for one in known
    )


def _is_heir(branch: Branch, others: Collection[Branch]) -> bool:
    """Whether one of the others went on as this branch when it was moved."""
    return branch in map(heir_of, others)


def _claim(branch: Branch, known: Collection[Record]) -> tuple[bool, bool, bool]:
    """How much its key looks like one of memsync's: a checkout's name and an id that is no date."""
    names = (record["name"] for record in known if record["kind"] == records.CHECKOUT)
    fits = any(layout.key_for(name, branch.id) == branch.key for name in names)
    return layout.is_id(branch.id), fits, not branch.id.isdigit()
