"""Moving a project, with all its history, from one remote to another.

A move is an entry in the project's log, which every remote that has had the project gets. It does
not name the new remote. That is the one whose branch has the entry's record, since the branch is
pushed only to its home. A machine that has heard of a move keeps the project to itself until it
finds that branch. Of two moves at once, the later entry holds, and the other machine asks.

A remote that the project has left cannot draw it back: a machine follows only after its own home
has shown it a move.
"""

from collections.abc import Collection, Mapping

from memsync.projects import outgoing, stored_homes
from memsync.projects.registry import StoredHome
from memsync.store import entries, grafts, identities, layout
from memsync.store.entries import MOVE, LogEntry
from memsync.store.grafts import uncovered
from memsync.store.layout import Branch
from memsync.sync import forgetting, rewriting, taking_in
from memsync.sync.transaction import Transaction


def holders(tx: Transaction, branch: Branch) -> set[str]:
    """The remotes that have the project, and have not been told that it moved away."""
    now = tx.snapshot
    homes = {one.id: now.stored.get(one.id, StoredHome()) for one in now.family(branch)}
    return {
        remote
        for project_id, stored in homes.items()
        for remote in stored.held_by
        if project_id not in now.moves or remote == stored.remote
    }


def left_behind(tx: Transaction, branch: Branch) -> list[str]:
    """This machine's remotes that the project has moved away from, and that still have a copy."""
    now = tx.snapshot
    return [
        remote
        for remote in tx.settings.all_remotes
        if any(
            tx.store.tip(layout.mirror_of(remote) + one.name)
            for one in now.family(branch)
            if one.id in now.moves and remote != now.stored.get(one.id, StoredHome()).remote
        )
    ]


def is_needed(tx: Transaction, branch: Branch, remote: str, *, erase: bool) -> bool:
    """Whether the other machines have to be told that this is the project's home."""
    now, last = tx.snapshot, entries.last_move(tx.catalog.log_of(branch))
    if last is None:
        return bool(holders(tx, branch) - {remote})
    homes = {now.stored.get(one.id, StoredHome()).remote for one in now.family(branch)}
    if homes != {remote} or not now.has_followed(branch):
        return True
    return erase and not last.erases_copy and bool(left_behind(tx, branch))


def move(tx: Transaction, branch: Branch, *, erase: bool) -> None:
    """Tell the other machines that it moves. The caller then stores its new home."""
    entry = forgetting.add_to_log(tx, branch, MOVE, erases_copy=erase)
    for member in tx.snapshot.family(branch):
        settle(tx, member, entry)


def settle(tx: Transaction, branch: Branch, entry: LogEntry) -> None:
    """Give a branch the record of a move. After a crash before that, ``status`` asks again."""
    if entry.id not in entries.applied(tx.catalog.projects[branch].records):
        tx.writer().append(branch.ref, "Move to another remote", facts=[entry.as_record()])
    stored_homes.note_move(tx.registry, branch.id, entry.id)


def hear(tx: Transaction, remote: str, project_id: str, entry_ids: Collection[str]) -> None:
    """If a project's home has a move that this machine has not followed, it is its home no more."""
    stored, log = tx.registry.homes.get(project_id), tx.catalog.logs.get(project_id, {})
    if stored and stored.remote == remote:
        known = (log.get(one) for one in (*entry_ids, stored.move or ""))
        last = entries.last_move(filter(None, known))
        if last and last.id != stored.move:
            stored_homes.note_moved_away(tx.registry, project_id)


def is_early(tx: Transaction, remote: str, branch: Branch, commit: str) -> bool:
    """Whether a branch has reached its new home before the entry of the move that took it there.

    A push lands one ref at a time. Taken now, what was written since would go to the former home.
    """
    if tx.registry.homes.get(branch.id, StoredHome()).remote in (None, remote):
        return False
    applied, logs = entries.applied(tx.store.records(commit)).values(), tx.catalog.logs.values()
    moves = (entry.id for entry in applied if entry.kind == MOVE)
    return any(all(move not in log for log in logs) for move in moves)


def follow(tx: Transaction, remote: str, branch: Branch, commit: str) -> None:
    """Make the remote the home of a project that has none, unless it only has a former copy."""
    stored = tx.registry.homes[branch.id]
    last = entries.last_move(tx.catalog.logs.get(branch.id, {}).values())
    if last and stored.remote is None and last.id in entries.applied(tx.store.records(commit)):
        stored_homes.note_move(tx.registry, branch.id, last.id)
    if tx.registry.homes[branch.id].move == (last and last.id):
        stored_homes.note_fetched(tx.registry, branch.id, remote)


def is_erasable(tx: Transaction, remote: str, branch: Branch, theirs: Mapping[str, str]) -> bool:
    """Whether a remote's copy was to be erased, and is whole on the project's new home."""
    now, store = tx.snapshot, tx.store
    last, home = now.moves.get(branch.id), now.home(branch).remote
    if not (last and last.erases_copy and home and home != remote):
        return False
    there = store.tip(layout.mirror_of(home) + now.resolve(branch).name)
    if not (there and layout.entry_name(branch.id, last.id) in theirs):
        return False
    return identities.includes(
        store, uncovered(store, there), uncovered(store, theirs[branch.name])
    )


# What a remote still holds and should not: erased text, and projects that were forgotten or moved.
#
# A project's home gets its rewritten branch by an ordinary push. Any other remote that has the
# project must not get what was written since. So it gets a rewrite of its own tip, or a deletion.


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
        or (branch in now.records and is_erasable(tx, remote, branch, theirs))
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
            if taking_in.has_taken_in(tx, project.tip, commit):
                found[name] = _replacement(tx, remote, branch, theirs, commit)
    return found


def _replacement(
    tx: Transaction, remote: str, branch: Branch, theirs: Branches, commit: str
) -> str | None:
    """After a cut the copy is deleted, unless it has only today's notes and others need those.

    So is one that the project has moved away from. A machine that syncs there fills it again.
    """
    if is_erasable(tx, remote, branch, theirs):
        return None
    wanted = rewriting.due(tx, branch)
    rewritten = rewriting.brought_up(tx, commit, wanted)
    lacking = rewriting.missing(tx, commit, wanted)
    if not any(rewriting.concerns(tx, entry, commit) for entry in lacking):
        return rewritten
    is_current = tx.store.files(rewritten).items() <= tx.notes(tx.catalog.resolve(branch)).items()
    has_others = bool(tx.registry.machines_at(remote).keys() - {tx.registry.machine_id})
    is_needed = is_current and has_others and remote not in left_behind(tx, branch)
    return rewritten if is_needed else None
