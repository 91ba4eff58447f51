"""The remotes that this machine has, and the machines that use them.

``setup.plan_init`` and ``setup.add_remote`` add a remote.
"""

import shutil
from collections.abc import Callable
from typing import NamedTuple

from memsync import health
from memsync.config.paths import DEFAULT
from memsync.config.settings import RemoteSettings, change_settings
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.health import remote_states
from memsync.history.selection import select_recorded
from memsync.projects.patterns import read_patterns
from memsync.projects.registry import Registry, plain_name
from memsync.remote.url import without_credentials
from memsync.session import Session
from memsync.store import layout
from memsync.sync import machines as boards
from memsync.sync import remotes as known
from memsync.sync import trust
from memsync.sync.machines import ListedMachine as Machine
from memsync.sync.remotes import key_command
from memsync.sync.transaction import Transaction
from memsync.system import lock

__all__ = [
    "ListedRemote",
    "Machine",
    "Removal",
    "drop_patterns",
    "key_command",
    "machines",
    "remotes",
    "remove",
    "removed_patterns",
    "retire",
]  # fmt: skip


class ListedRemote(NamedTuple):
    name: str
    url: str  # without credentials
    is_encrypted: bool
    patterns: tuple[str, ...]
    projects: int  # whose home it is


class Removal(NamedTuple):
    remote: ListedRemote
    projects: list[str]  # that stay on this machine from now on
    has_unpushed: bool
    key: str | None  # where it stays
    undo: str


def remotes(session: Session) -> list[ListedRemote]:
    """The default one first."""
    wanted = session.load()[1].all_remotes.values()
    if not session.own_paths.store.exists():
        return [_described(remote, []) for remote in wanted]
    with session.machine().locked() as tx:
        return [_described(remote, _living_on(tx, remote.name)) for remote in wanted]


def removed_patterns(session: Session) -> dict[str, list[str]]:
    """By the name that it had, the patterns of each removed remote, which still hold notes back."""
    paths, settings = session.load()
    found: dict[str, list[str]] = {}
    for name, pattern in read_patterns(settings, Registry(paths.registry), paths.home).removed:
        found.setdefault(plain_name(name), []).append(pattern.text)
    return found


def drop_patterns(session: Session, name: str) -> None:
    """Let go of a removed remote's patterns. A project that lived there still stays here."""
    with session.changing() as tx:
        for former, one in list(tx.registry.remotes.items()):
            if plain_name(former) == name and former not in tx.settings.all_remotes:
                tx.registry.put_remote(former, one._replace(patterns=()))


def remove(
    session: Session, name: str, *, confirm: Callable[[Removal], None] = lambda _: None
) -> Removal:
    """Stop using a remote. Its projects stay on this machine, and it keeps what it has."""
    machine = session.machine()
    paths, wanted = machine.paths, machine.settings.all_remotes.get(name)
    if wanted is None:
        there = ", ".join(machine.settings.all_remotes) or "none"
        message = f"There is no remote called {name!r}. This machine has: {there}."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    machine.look(create=False)
    with machine.locked() as tx:
        projects = _living_on(tx, name)
    plan = Removal(
        _described(wanted, projects),
        projects,
        bool(projects and health.unpushed(paths, name)),
        paths.shorten(paths.key_of(name)) if wanted.encrypt else None,
        known.set_up_command(wanted) + (" --encrypt" if wanted.encrypt else ""),
    )
    confirm(plan)
    with machine.locked() as tx:
        known.bind(tx, name)  # which keeps its patterns
    left = session.load()[1].with_remote(wanted._replace(url=""))
    change_settings(
        paths.settings, **{"remote": None} if name == DEFAULT else {"remotes": left.remotes}
    )
    with lock.hold(paths.network_lock_of(name)), session.machine().locked() as tx:
        for branch in tx.store.refs(layout.mirror_of(name)):
            tx.store.move(layout.mirror_of(name) + branch, None)
        shutil.rmtree(paths.scratch_of(name), ignore_errors=True)
    session.machine().look(create=False)
    return plan


def machines(session: Session) -> list[Machine]:
    """As of the last sync, this one first. It does not use the network."""
    machine, chosen = session.machine(), select_recorded(session, None, everywhere=True)
    now = machine.snapshot_for_showing(chosen.catalog, chosen.registry)
    this, *others = boards.listed_in(chosen.registry, machine.settings, chosen.catalog, now)
    synced = (state.last_sync or 0 for state in remote_states(machine.paths, machine.settings))
    return [this._replace(last_sync=int(max(synced, default=0)) or None), *others]


def retire(
    session: Session, name: str, *, confirm: Callable[[Machine], None] = lambda _: None
) -> Machine:
    """Say that a machine, by its name or id, is no longer in use, and so no longer trusted."""
    found = _other_machine(session, name, is_retired=False)
    confirm(found)
    if not found.is_retired:
        with session.changing() as tx:
            boards.retire(tx, found)
    return found._replace(is_retired=True)


def reinstate(session: Session, name: str) -> Machine:
    """End a retirement. All that the machine did meanwhile is trusted again."""
    found = _other_machine(session, name, is_retired=True)
    with session.changing() as tx:
        boards.reinstate(tx, found)
    return found._replace(is_retired=False)


def _other_machine(session: Session, name: str, *, is_retired: bool) -> Machine:
    """Of several with one name, the one that is retired, or that is not."""
    trust.require_own_machine(session.load()[1], "say which machines are in use")
    everyone = machines(session)
    named = [one for one in everyone if one.id == name] or [m for m in everyone if m.name == name]
    others = [one for one in named if not one.is_this]
    found = [one for one in others if one.is_retired == is_retired] or others[:1]
    if named and not others and is_retired:
        message = f"{name} is this machine. Only another of yours can end its retirement."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    if named and not others:
        message = f"{name} is this machine. To take memsync off it, and retire it:"
        raise MemsyncError(message, fix="memsync uninstall --purge")
    if any(one.is_this and one.is_retired for one in everyone) and not is_retired:
        raise MemsyncError("This machine is retired, so it cannot retire another.")
    if len(found) != 1:
        ids = ", ".join(one.id for one in found)
        message = f"Several machines are called {name!r}. Use one of their ids: {ids}."
        message = message if found else f"There is no machine called {name!r}."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync machines")
    return found[0]


def _living_on(tx: Transaction, remote: str) -> list[str]:
    living = tx.catalog.living()
    return sorted(one.name for one in living if tx.snapshot.home(one.branch).remote == remote)


def _described(remote: RemoteSettings, projects: list[str]) -> ListedRemote:
    url = without_credentials(remote.url)
    return ListedRemote(remote.name, url, remote.encrypt, remote.patterns, len(projects))
