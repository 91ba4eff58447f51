"""The list of the user's machines, which comes from each remote's board (``store/board.py``).

``hear`` keeps what a fetch brought, ``renew`` updates this machine's own entry, ``updates`` gives
the push, and ``listed`` gives what ``memsync machines`` shows.
"""

from collections.abc import Iterable
from typing import NamedTuple

from memsync import __version__
from memsync.config.settings import Settings
from memsync.projects import boundaries, clones
from memsync.projects.patterns import keeps_origin
from memsync.projects.registry import DEFAULT, Registry, StoredHome, new_id, plain_name
from memsync.projects.snapshot import Snapshot
from memsync.remote.interface import Update
from memsync.store import board, layout
from memsync.store.board import Board, Retirement
from memsync.store.catalog import Catalog
from memsync.store.repository import Store
from memsync.sync import news, trust
from memsync.sync.transaction import Transaction
from memsync.system.stored import JsonObject
from memsync.units import DAY

SILENT_FOR = 14 * DAY
_FORMER_NAMES = 8


class ListedMachine(NamedTuple):
    id: str
    name: str
    is_this: bool
    last_sync: int | None  # to within a day. None for a machine that is not on a board
    version: str | None
    remotes: list[str]  # those of this machine's that it uses
    is_retired: bool
    is_silent: bool  # this machine has synced two weeks after it last did, on each remote
    is_waiting: bool = False  # for its upgrade: its memsync does not know the remotes' format


def published(store: Store, commit: str | None) -> Board:
    return board.parse(store.document(commit, board.FILE)) if commit else board.EMPTY


def hear(tx: Transaction, remote: str, theirs: Board) -> None:
    """Merge a fetched board into the one in the registry. A remote that has no id gets one.

    A cloned disk makes two machines with one id. So this machine keeps its own entry, whatever the
    board says for it. Otherwise two of one name would correct each other's entry for ever.
    """
    ours, own = tx.registry.remotes[remote].board, tx.registry.machine_id
    heard = board.merged(ours, theirs)
    if entry := ours.machines.get(own):
        sequence, name = heard.machines[own]["sequence"], tx.settings.machine_name
        other = theirs.machines.get(own, entry)
        if not clones.is_anothers(other, entry, name):
            entry = entry | {"sequence": sequence}
        elif clones.is_the_copy(other, entry, name):
            tx.registry.become_another_machine()
            entry = other
        else:
            entry = entry | {"sequence": sequence + 1}  # so that the copy hears of this machine
        heard = heard._replace(machines={**heard.machines, own: entry})
    news.note_machines(tx, ours, heard)
    _keep(tx, remote, heard._replace(id=heard.id or new_id()))


def renew(tx: Transaction, remote: str, *, anyway: bool = False) -> None:
    """Update this machine's entry. If only its time has changed, that is done once a day."""
    heard, own = tx.registry.remotes[remote].board, tx.registry.machine_id
    old, now = heard.machines.get(own, {}), int(tx.clock())
    says: JsonObject = {
        "name": tx.settings.machine_name,
        "version": __version__,
        "format": layout.FORMAT,
        "elsewhere": _claims(tx, old.get("elsewhere", {})) if remote == DEFAULT else {},
    }
    names = board.names_of(old) if old else []
    if former := [name for name in names if name != says["name"]]:
        says["former_names"] = former[-_FORMER_NAMES:]
    if remote == DEFAULT:
        says |= _boundaries(tx)
    if tx.settings.throwaway:
        says["throwaway"] = True
    is_current = old and old | says == old and abs(now - old["last_sync"]) < DAY
    if anyway or not is_current:
        entry = says | {"last_sync": now, "sequence": old.get("sequence", 0) + 1}
        _keep(tx, remote, heard._replace(machines={**heard.machines, own: entry}))


def updates(tx: Transaction, remote: str, old: str | None) -> list[Update]:
    """The push of the board, if the remote lacks something that this machine has heard."""
    theirs = published(tx.store, old)
    heard = board.merged(tx.registry.remotes[remote].board, theirs)
    if heard == theirs:
        return []
    edits, now = {board.FILE: tx.store.add_blob(heard.encode())}, tx.clock()
    new = tx.store.add_commit(
        [old] if old else [], edits, "Machines\n", machine="memsync", written=now, recorded=now
    )
    return [Update(layout.BOARD_BRANCH, old, new)]


def retire(tx: Transaction, machine: ListedMachine) -> None:
    """Mark a machine as out of use. What it has done so far stays trusted."""
    projects = tx.catalog.projects.values()
    commits = [commit for project in projects for commit in tx.store.commits(project.tip)]
    logs = (entry for log in tx.catalog.logs.values() for entry in log.values())
    erasures = [entry.time + 1 for entry in logs if entry.machine_id == machine.id]
    last = max([trust.last_deed(tx.registry, commits, machine.id), *erasures])
    _set_retirement(tx, machine, last if machine.last_sync else tx.clock())


def reinstate(tx: Transaction, machine: ListedMachine) -> None:
    _set_retirement(tx, machine, None)
    news.drop_about_retired(tx, machine.name)


def _set_retirement(tx: Transaction, machine: ListedMachine, since: float | None) -> None:
    """Only the remotes that know the machine are told."""
    earlier = (remote.board.retirements.get(machine.id) for remote in tx.registry.remotes.values())
    new = Retirement(max((one.sequence for one in earlier if one), default=0) + 1, since)
    for name in tx.settings.all_remotes.keys() & tx.registry.remotes.keys():
        heard = tx.registry.remotes[name].board
        if machine.id in tx.registry.machines_at(name) or name in machine.remotes:
            _keep(tx, name, heard._replace(retirements={**heard.retirements, machine.id: new}))


def listed(tx: Transaction) -> list[ListedMachine]:
    return listed_in(tx.registry, tx.settings, tx.catalog, tx.snapshot)


def listed_in(
    registry: Registry, settings: Settings, catalog: Catalog, now: Snapshot
) -> list[ListedMachine]:
    """This machine first. One that is on no board is known only by the checkouts that it has."""
    own = registry.machine_id
    boards = {n: registry.remotes[n].board for n in settings.all_remotes if n in registry.remotes}
    heard = {name: registry.machines_at(name) for name in boards}
    by_checkouts = _known_by_checkouts(catalog, now)
    found = []
    for machine in {own, *by_checkouts, *(one for entries in heard.values() for one in entries)}:
        entries = {name: known[machine] for name, known in heard.items() if machine in known}
        name, remotes = by_checkouts.get(machine, ("", []))
        last, its_version, is_silent = None, None, False
        if entries:
            latest = max(entries.values(), key=lambda entry: entry["last_sync"])
            if latest.get("throwaway") and machine != own:
                continue  # it is not expected back, and there may be thousands
            name, its_version, last = latest["name"], latest["version"], latest["last_sync"]
            remotes = [remote for remote in boards if machine in boards[remote].machines]
            seen = min(heard[remote].get(own, latest)["last_sync"] for remote in entries)
            is_silent = machine != own and seen - last > SILENT_FOR
        if machine == own:
            name, its_version = settings.machine_name, __version__
            remotes = list(settings.all_remotes)
        is_retired = registry.retired_since(machine) is not None
        is_upgraded = any(entry.get("format") == layout.FORMAT for entry in entries.values())
        is_waiting = not (machine == own or is_upgraded) and bool(remotes)
        found.append(
            ListedMachine(
                machine,
                name,
                machine == own,
                last,
                its_version,
                remotes,
                is_retired,
                is_silent,
                is_waiting,
            )
        )
    return sorted(found, key=lambda one: (not one.is_this, one.is_retired, one.name, one.id))


def namesake(tx: Transaction) -> ListedMachine | None:
    """Another machine in use that has this one's name."""
    this, *others = listed(tx)
    return next((one for one in others if one.name == this.name and not one.is_retired), None)


def handle(known: list[ListedMachine], machine: ListedMachine) -> str:
    """What to call a machine in a command: its name, unless that will not do."""
    is_unique = sum(one.name == machine.name for one in known) == 1
    return machine.name if is_unique and machine.name[:1].isalnum() else machine.id


def _known_by_checkouts(catalog: Catalog, now: Snapshot) -> dict[str, tuple[str, list[str]]]:
    """By machine, its name and the remotes on which it has checkouts."""
    found: dict[str, tuple[str, list[str]]] = {}
    for branch, record in sorted(now.on_record.values(), key=lambda pair: pair[1].sequence):
        remote = now.stored.get(branch.id, StoredHome()).remote
        # One that has moved has the records of machines that never saw its new remote.
        has_moved = branch.id in now.moves
        if remote and remote in now.policy.remotes:
            _, remotes = found.get(record.machine_id, ("", []))
            more = [] if has_moved or remote in remotes else [remote]
            found[record.machine_id] = record.machine, remotes + more
    return found


def _claims(tx: Transaction, before: Iterable[str]) -> dict[str, list[str]]:
    """What this machine tells ``default`` about the projects that live on named remotes.

    Each fingerprint maps to that remote's id and name; the id is empty until it has been reached.
    Another machine that has a clone then keeps its notes back, and does not push them to
    ``default``. So a claim is dropped only once its project lives on ``default``. If the project
    was forgotten, or moved to a remote that this machine lacks, the claim stays with an empty name.
    """
    ids = {name: known.board.id for name, known in tx.registry.remotes.items()}
    claims = {
        key: [ids.get(remote) or "", plain_name(remote)]
        for key, remote in tx.snapshot.on_named_remotes.items()
    }
    former = [key for key in before if key not in claims]
    return {key: ["", ""] for key in former if key not in tx.snapshot.on_default} | claims


def _boundaries(tx: Transaction) -> JsonObject:
    now = tx.snapshot
    origins = filter(None, (evidence.address for evidence in now.everyone))
    apart = {origin for origin in origins if keeps_origin(tx.patterns, origin)} | now.origins_apart
    kept, exceptions = set(), set()
    with_folders = {folder.checkout for folder in tx.registry.folders.values()}
    for checkout in now.checkouts.values():
        covered, origin = now.coverage[checkout.id], checkout.seen and checkout.seen.address
        if not (origin and (checkout.branch or checkout.id in with_folders)):
            continue
        if covered.local_only:
            kept.add(origin)
        elif covered.claimed_by and checkout.branch and now.home(checkout.branch).remote == DEFAULT:
            exceptions.add(origin)
    origins_known = boundaries.Origins(apart | kept, kept, exceptions)
    return boundaries.to_publish(tx.patterns, tx.registry, origins_known)


def _keep(tx: Transaction, remote: str, heard: Board) -> None:
    tx.registry.put_remote(remote, tx.registry.remotes[remote]._replace(board=heard))
