"""Moving a project, with all its history, from one remote to another.

It goes on under a new key, as its *heir*, whose branch starts at its tip. The old remote gets a
tombstone with ``moved``, which names the heir but not where that lives. To release 0.1.0 this is a
successor that never arrives, so it keeps its files and stops recording them. Any later version
starts the heir itself, goes on recording there, and keeps it until it is fetched from its new home.

From then on the two are one project, as after a join, so a late commit on the old branch still
reaches the heir. That branch is deleted from the old remote only once the new one has all of it.
"""

from collections.abc import Mapping

from memsync.identity.registry import MOVED, StoredHome
from memsync.notes.blobs import blob_id
from memsync.store import ancestry, layout, records
from memsync.store.layout import Branch
from memsync.store.merging import merge_into
from memsync.sync.transaction import Transaction


def holders(tx: Transaction, branch: Branch) -> set[str]:
    """The remotes that have the project, and have not been told that it moved away."""
    now = tx.snapshot
    present = (one for one in now.family(branch) if one.id not in now.moves)
    return {remote for one in present for remote in now.stored.get(one.id, StoredHome()).held_by}


def is_needed(tx: Transaction, branch: Branch, remote: str) -> bool:
    """Whether the project's present key is in use on a remote other than this one."""
    stored = tx.snapshot.stored_home(branch) or StoredHome()
    has_moved = any(one.id in tx.catalog.moves for one in tx.snapshot.family(branch))
    return bool(holders(tx, branch) - {remote}) or (has_moved and stored.remote is None)


def move(tx: Transaction, branch: Branch, home: StoredHome, *, erase: bool) -> None:
    """Move the project to the remote in ``home``.

    The move is decided once the tombstones are written. After a crash, the next look's
    ``carry_out`` does the rest.
    """
    branch = tx.catalog.resolve(branch)
    heir, family = heir_of(branch), tx.snapshot.family(branch)
    held_by = tx.registry.homes.get(heir.id, StoredHome()).held_by
    tx.registry.put_home(heir.id, home._replace(held_by=held_by))
    tx.registry.save()
    tombstone = {"successor": heir.id, "moved": branch.key, "erase": erase}
    for member in family:
        if member.id not in tx.catalog.moves:
            tx.writer().tombstone(member.id, tombstone)
    carry_out(tx)
    for member in family:  # the user has answered whatever kept any of them here
        stored = tx.registry.homes.get(member.id, StoredHome())
        tx.registry.put_home(member.id, stored._replace(kept=None))


def left_behind(tx: Transaction, branch: Branch) -> dict[str, list[Branch]]:
    """The project's former branches that this machine's remotes still have, by remote."""
    former = [one for one in tx.snapshot.family(branch) if one.id in tx.catalog.moves]
    found = {
        remote: [one for one in former if one.name in theirs]
        for remote in tx.settings.all_remotes
        for theirs in [tx.store.refs(layout.mirror_of(remote))]
    }
    return {remote: branches for remote, branches in found.items() if branches}


def erase_left_behind(tx: Transaction, branch: Branch) -> None:
    """Have the next push delete the copies that an earlier move left on the old remotes."""
    for former in (one for branches in left_behind(tx, branch).values() for one in branches):
        if not (tombstone := tx.catalog.moves[former.id]).get("erase"):
            tx.writer().tombstone(former.id, tombstone | {"erase": True})


def carry_out(tx: Transaction) -> None:
    """Start the heir of each project that has moved. It can be interrupted and run again."""
    catalog, registry = tx.catalog, tx.registry
    for branch in [one for one in catalog.projects if one.id in catalog.moves]:
        if branch not in catalog.superseded:
            _start_heir(tx, branch)
        stored = registry.homes.get(branch.id, StoredHome())
        if stored.remote:
            registry.put_home(branch.id, stored._replace(remote=None))
    for branch in catalog.superseded:  # its heir has moved on, before it was ever fetched
        if branch.id in registry.homes and registry.homes[branch.id].kept == MOVED:
            registry.put_home(branch.id, registry.homes[branch.id]._replace(kept=None))


def erasable(tx: Transaction, theirs: Mapping[str, str]) -> list[str]:
    """Those of a remote's branches that were to be erased, and are whole on their new home."""
    now, found = tx.snapshot, []
    for branch in now.superseded:
        is_due = now.moves.get(branch.id, {}).get("erase") and branch.name in theirs
        if is_due and layout.tombstone_name(branch.id) in theirs:
            home = now.home(branch).remote
            there = home and tx.store.refs(layout.mirror_of(home)).get(now.resolve(branch).name)
            if there and ancestry.contains(tx.store, there, theirs[branch.name]):
                found.append(branch.name)
    return found


def heir_of(branch: Branch) -> Branch:
    """The branch on which a project goes on after a move.

    Its id is derived from the old one, and not read from the tombstone. So a remote cannot use a
    tombstone to merge the project into another of its choosing.
    """
    return Branch(branch.key_with(blob_id(f"moved {branch.id}".encode())[:12]))


def _start_heir(tx: Transaction, branch: Branch) -> None:
    named = Branch(tx.catalog.moves[branch.id]["moved"])
    heir = heir_of(named if named in tx.catalog.family(branch) else branch)
    if heir.id not in tx.registry.homes:
        tx.registry.put_home(heir.id, StoredHome(kept=MOVED))
        tx.registry.save()
    fact = {"kind": records.MOVED, "project": branch.key, "into": heir.key}
    tip = tx.catalog.projects[branch].tip
    merge_into(tx.store, heir.ref, tx.writer().commit(tip, "Move to another remote", facts=[fact]))
