"""What a remote still holds and should not: erased text, and projects that were forgotten or moved.

A project's home gets its rewritten branch by an ordinary push. Any other remote that has the
project must not get what was written since. So it gets a rewrite of its own tip, or a deletion.
"""

from collections.abc import Mapping

from memsync.store import grafts, layout
from memsync.store.layout import Branch
from memsync.sync import moving, outgoing, rewriting
from memsync.sync.transaction import Transaction

Branches = Mapping[str, str]


def holds_erased(tx: Transaction, name: str, commit: str) -> bool:
    """Whether a remote's branch may have text that was erased."""
    branch = layout.branch_named(name)
    if branch is None or branch.id in tx.catalog.ended:
        return branch is not None
    project = tx.catalog.projects.get(branch)
    if project is None or project.tip == commit or not (wanted := rewriting.due(tx, branch)):
        return False
    is_covered = grafts.uncovered(tx.store, commit) != commit
    return is_covered or bool(rewriting.missing(tx, commit, wanted))


def owed(tx: Transaction, remote: str, theirs: Branches) -> list[str]:
    """The remote's branches that this machine's next pushes have to rewrite or delete."""
    now = tx.snapshot
    branches = filter(None, map(layout.branch_named, theirs))
    return [
        branch.name
        for branch in branches
        if any(member.id in now.logs for member in tx.catalog.family(branch))
        if outgoing.has_had(now, remote, branch.id)
        if holds_erased(tx, branch.name, theirs[branch.name])
        or (branch in now.records and moving.is_erasable(tx, remote, branch, theirs))
    ]


def replacements(tx: Transaction, remote: str, theirs: Branches) -> dict[str, str | None]:
    """By name, what takes the place of each such branch whose home is elsewhere. None deletes."""
    found: dict[str, str | None] = {}
    for name in owed(tx, remote, theirs):
        branch = Branch(name.partition("/")[2])
        project = tx.catalog.projects.get(branch)
        if branch.id in tx.catalog.ended:
            # Only once the entry is there, or another machine would fill the branch again.
            entry = layout.entry_name(branch.id, tx.catalog.ended[branch.id].id)
            if project is None and entry in theirs:
                found[name] = None
        elif project and tx.snapshot.home(branch).remote != remote:
            commit = grafts.uncovered(tx.store, theirs[name])
            if rewriting.has_taken_in(tx, project.tip, commit):
                found[name] = _replacement(tx, remote, branch, theirs, commit)
    return found


def _replacement(
    tx: Transaction, remote: str, branch: Branch, theirs: Branches, commit: str
) -> str | None:
    """After a cut the copy is deleted, unless it has only today's notes and others need those.

    So is one that the project has moved away from. A machine that syncs there fills it again.
    """
    if moving.is_erasable(tx, remote, branch, theirs):
        return None
    wanted = rewriting.due(tx, branch)
    rewritten = rewriting.brought_up(tx, commit, wanted)
    lacking = rewriting.missing(tx, commit, wanted)
    if not any(rewriting.concerns(tx, entry, commit) for entry in lacking):
        return rewritten
    is_current = tx.store.files(rewritten).items() <= tx.notes(tx.catalog.resolve(branch)).items()
    has_others = bool(tx.registry.machines_at(remote).keys() - {tx.registry.machine_id})
    is_needed = is_current and has_others and remote not in moving.left_behind(tx, branch)
    return rewritten if is_needed else None
