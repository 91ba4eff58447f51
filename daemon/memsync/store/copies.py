"""Telling memsync's branches from those that people made of them, such as backups. Pure.

A copy has the records of the project that it was made from. Taken for a project, it would claim
that one's checkouts, and roll their folders back.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from memsync.store import layout, records
from memsync.store.layout import Branch
from memsync.store.records import Record


def find_copies(
    branches: Mapping[Branch, Collection[Record]], joined: Mapping[Branch, Branch]
) -> dict[Branch, Branch | None]:
    """Each branch that is not memsync's, with the project that it is a copy of, if that is here."""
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
        for branch in sharing if layout.is_id(best.id) else ():
            is_joined = branch in joined or branch in joined.values()
            is_ours = is_joined or _names_itself(branch, branches[branch])
            if claims[branch] < claims[best] and (branch in copies or not is_ours):
                copies[branch] = best
    return copies


def _names_itself(branch: Branch, known: Collection[Record]) -> bool:
    """An heir's first records have its own key. Those of a copy have the key of the original."""
    return any(one["kind"] == records.APART and one["project"] == branch.key for one in known)


def _claim(branch: Branch, known: Collection[Record]) -> tuple[bool, bool, bool]:
    """How much its key looks like one of memsync's: a checkout's name and an id that is no date."""
    names = (record["name"] for record in known if record["kind"] == records.CHECKOUT)
    fits = any(layout.key_for(name, branch.id) == branch.key for name in names)
    return layout.is_id(branch.id), fits, not branch.id.isdigit()
