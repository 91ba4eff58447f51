"""What a remote may be sent. Pure.

A branch goes only if a rule here names it, so a project with no home, and a branch that memsync
did not make, go nowhere. ``Exchange.prepare_push`` adds the board, and what only removes text.
"""

from collections.abc import Iterator, Mapping

from memsync.projects.registry import StoredHome
from memsync.projects.snapshot import Snapshot
from memsync.remote.interface import Update
from memsync.store import layout
from memsync.store.entries import MOVE
from memsync.store.layout import Branch

Branches = Mapping[str, str]  # commits, by the name that the remote has for the branch


def allowed(now: Snapshot, remote: str) -> set[str]:
    """The names of the branches that this remote may be sent.

    They are the format branch, the projects whose home it is, and the logs of the projects that it
    has ever had.
    """
    projects = [branch for branch in _going_on(now) if now.home(branch).remote == remote]
    ids = {branch.id for branch in projects}
    logged = (one for one in now.logs if one in ids or has_had(now, remote, one))
    return {
        layout.FORMAT_BRANCH,
        *(branch.name for branch in projects),
        *(name for project_id in logged for name in _entries(now, project_id)),
    }


def has_had(now: Snapshot, remote: str, project_id: str) -> bool:
    return remote in now.stored.get(project_id, StoredHome()).held_by


def left_there(now: Snapshot, remote: str, theirs: Branches) -> list[Branch]:
    """The projects that the remote still has, and that this machine has stopped sending it."""
    return [
        branch
        for branch in _going_on(now)
        if branch.name in theirs and now.home(branch).remote != remote
        if branch.id not in now.moves or now.stored.get(branch.id, StoredHome()).remote == remote
    ]


def updates(now: Snapshot, remote: str, ours: Branches, theirs: Branches) -> list[Update]:
    """Each allowed branch that differs from the remote's. An entry is never replaced."""
    return [
        Update(name, theirs.get(name), ours[name])
        for name in sorted(allowed(now, remote) & ours.keys())
        if ours[name] != theirs.get(name) and not (name in theirs and layout.project_of_entry(name))
    ]


def _going_on(now: Snapshot) -> list[Branch]:
    return [branch for branch in now.records if branch.id not in now.ended]


def _entries(now: Snapshot, project_id: str) -> Iterator[str]:
    """A move that this machine has not followed may come from a remote that has no say any more."""
    last = now.moves.get(project_id)
    has_followed = last is None or now.stored.get(project_id, StoredHome()).move == last.id
    for entry in now.logs[project_id].values():
        if entry.kind != MOVE or has_followed:
            yield layout.entry_name(project_id, entry.id)
