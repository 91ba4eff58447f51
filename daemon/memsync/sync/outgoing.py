"""What a remote may be sent. Pure.

A push is what ``updates`` lists. A branch is on it only if a rule here names it, so a project with
no home, and a branch that memsync did not make, go nowhere.
"""

from collections.abc import Collection, Mapping

from memsync.identity.registry import StoredHome
from memsync.remote.interface import Update
from memsync.store import layout, tombstones
from memsync.store.layout import Branch
from memsync.sync.snapshot import Snapshot

Branches = Mapping[str, str]  # commits, by the name that the remote has for the branch


def allowed(now: Snapshot, remote: str) -> set[str]:
    """The names of the branches that this remote may be sent.

    They are the format branch, the projects whose home it is, and the tombstones of the projects
    that it has ever had.
    """
    projects = (branch for branch in _going_on(now) if now.home(branch).remote == remote)
    return {
        layout.FORMAT_BRANCH,
        *(branch.name for branch in projects),
        *map(layout.tombstone_name, _held(now, remote, [*now.retired, *now.moves])),
    }


def left_there(now: Snapshot, remote: str, theirs: Branches) -> list[Branch]:
    """The projects that the remote still has, though it is no longer their home."""
    return [b for b in _going_on(now) if b.name in theirs and now.home(b).remote != remote]


def updates(
    now: Snapshot, remote: str, ours: Branches, theirs: Branches, removals: Branches
) -> list[Update]:
    """The push: each allowed branch that differs from the remote's, and some deletions.

    A forgotten project's branch is deleted once the remote has its tombstone. ``removals`` are for
    projects in ``left_there``: commits that only take notes out of the remote's copy.
    """

    def is_buried(name: str) -> bool:
        branch = layout.branch_named(name)
        is_retired = branch is not None and branch.id in now.retired
        return is_retired and layout.tombstone_name(layout.id_of(name)) in theirs

    sent = [
        Update(name, theirs.get(name), ours[name])
        for name in sorted(allowed(now, remote) & ours.keys())
        if ours[name] != theirs.get(name) and not is_buried(name)
    ]
    sent += [Update(name, theirs[name], commit) for name, commit in removals.items()]
    # Only once the tombstone is there, or another machine would fill the branch again.
    return sent + [
        Update(name, theirs[name], None) for name in theirs.keys() - ours if is_buried(name)
    ]


def successors_that_stay(now: Snapshot, remote: str, theirs: Branches) -> list[str]:
    """The ids of forgotten projects whose tombstone goes to this remote, but whose heir does not.

    Such a tombstone has to say so, or the other machines would wait for the heir for ever.
    """
    unsent = {branch.id: branch for branch in now.records if branch.name not in theirs}
    fates = {
        project_id: tombstones.fate(now.retired, project_id)
        for project_id in _held(now, remote, now.retired)
        if layout.tombstone_name(project_id) not in theirs
    }
    return [
        project_id
        for project_id, fate in fates.items()
        if fate.successor in unsent and not fate.is_kept_back
        if now.home(unsent[fate.successor]).remote != remote
    ]


def _going_on(now: Snapshot) -> list[Branch]:
    """The projects that have been neither forgotten nor moved to another remote."""
    ended = now.retired.keys() | now.moves.keys()
    return [b for b in now.records if b.id not in ended and b not in now.superseded]


def _held(now: Snapshot, remote: str, ids: Collection[str]) -> list[str]:
    """Those of these project ids that the remote has, or once had."""
    return [one for one in ids if remote in now.stored.get(one, StoredHome()).held_by]
