"""This machine's remotes: opening one, noting how it answered, and knowing which one a name means.

Homes are stored by a remote's name, but a name can be given to another repository: ``client`` may
be Acme this year and Globex the next. So the registry keeps each name's address and id. When a name
gets another address, its projects are filed under ``client#<id>`` and stay on this machine, until
a remote turns up with that address or that id. Only ``default`` always takes its projects along.
"""

import contextlib
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from memsync import health
from memsync.errors import MemsyncError
from memsync.identity.registry import DEFAULT, EARLIER, KnownRemote, Registry, StoredHome, new_id
from memsync.paths import Paths
from memsync.remote.connect import connect
from memsync.remote.interface import Remote
from memsync.remote.url import without_credentials
from memsync.settings import RemoteSettings, Settings
from memsync.store import board, layout
from memsync.sync.machine import Machine
from memsync.sync.transaction import Transaction
from memsync.system import lock


def open_remote(machine: Machine, timeout: float = 60, name: str = DEFAULT) -> Remote | None:
    """The remote that the settings name. A missing key never leads to plain text."""
    paths, wanted = machine.paths, machine.settings.entry_for(name)
    if not wanted.url:
        return None
    key = None
    if wanted.encrypt:
        from memsync.remote.keys import parse

        try:
            key = parse(paths.key_of(name).read_text(errors="replace"))
        except OSError as error:
            raise MemsyncError(
                f"The remote's key, {paths.key_of(name)}, cannot be read: {error.strerror}.",
                safe="Nothing was sent.",
                fix="memsync init --key-file FILE",
            ) from None
    return connect(
        wanted.url,
        store=paths.store,
        git=machine.git,
        scratch=paths.scratch_of(name),
        key=key,
        ssh_command=wanted.ssh_command,
        timeout=timeout,
        mirror=layout.mirror_of(name),
    )


def note_remote(
    machine: Machine, error: MemsyncError | None, *, news: bool = True, name: str = DEFAULT
) -> None:
    paths, now = machine.paths, machine.clock()
    url = without_credentials(machine.settings.entry_for(name).url)
    if error is None:
        new = health.RemoteState(url, last_sync=now, name=name)
    else:
        old = health.read_remote_state(paths, url, name)
        kind, since = getattr(error, "kind", "failed"), old.failing_since or now
        new = old._replace(error=error.message, kind=kind, fix=error.fix, failing_since=since)
    health.write_remote_state(paths, new, news=news and error is None)


def set_up_command(remote: RemoteSettings, url: str | None = None) -> str:
    """The command that adds or changes a remote. It is to be shown, so it has no credentials."""
    verb = ["init"] if remote.name == DEFAULT else ["remote", "add", remote.name]
    patterns = (word for pattern in remote.patterns for word in ("--for", pattern))
    return shlex.join(["memsync", *verb, url or without_credentials(remote.url), *patterns])


def reword(error: MemsyncError, remote: RemoteSettings) -> MemsyncError:
    """Make an error's message and fix fit a named remote.

    Errors suggest ``memsync init``, which would change the default remote. For the remote ``acme``,
    that becomes ``memsync remote add acme``.
    """
    if remote.name == DEFAULT:
        return error
    export = f"memsync key export {remote.name}"
    message = re.sub(r"memsync key export(?=`)", export, error.message)
    error.message = f"Remote {remote.name}: {message}"
    if error.fix:
        stays = error.fix.startswith(("memsync init --key-file", "memsync init --ssh-command"))
        is_same = stays or error.fix == "memsync init"
        command = set_up_command(remote) if is_same else f"memsync remote add {remote.name}"
        error.fix = error.fix.replace("memsync init", command)
        error.fix = export if error.fix == "memsync key export" else error.fix
    return error


def all_quiet(paths: Paths, settings: Settings) -> contextlib.AbstractContextManager[None]:
    """A context that holds every remote's lock, so that no fetch or push runs meanwhile."""
    return holding({paths.network_lock, *map(paths.network_lock_of, settings.all_remotes)})


@contextlib.contextmanager
def holding(files: set[Path]) -> Iterator[None]:
    """Hold all these locks.

    While it waits for one, it holds none of the others. So a remote that hangs blocks no other.
    """
    awaited = sorted(files)[:1]
    while True:
        with contextlib.ExitStack() as held:
            try:
                for file in [*awaited, *files.difference(awaited)]:
                    held.enter_context(lock.hold(file, None if file in awaited else 0))
            except lock.Busy:
                awaited = [file]
                continue
            yield
            return


def bind(tx: Transaction, name: str) -> None:
    """Before a remote is used: make the registry agree with the address in the settings."""
    registry, wanted = tx.registry, tx.settings.entry_for(name)
    url, known = without_credentials(wanted.url), registry.remotes.get(name)
    heard = known.board if known else board.EMPTY
    if known and known.url != url:
        former = f"{name}#{heard.id or new_id()}"
        registry.put_remote(former, known)
        heard = board.EMPTY
        if name != DEFAULT:
            _rename_in_homes(registry, name, former)
    registry.put_remote(name, KnownRemote(url, wanted.encrypt, heard))
    for former, one in _not_in_use(tx):
        if one.url == url:
            _take_over(registry, former, name)


def recognise(tx: Transaction, name: str, remote_id: str) -> None:
    """Act on the id that a fetch has shown for this remote.

    If a remote that is no longer in the settings had that id, this one takes over its projects. If
    another remote in the settings has it, the two are one repository, which is an error.
    """
    for other in tx.settings.all_remotes.keys() - {name}:
        known = tx.registry.remotes.get(other)
        if known and known.board.id == remote_id != tx.registry.remotes[name].board.id:
            message = f"{name} and {other} are one repository, or one is a copy of the other."
            fix = f"memsync remote remove {other if name == DEFAULT else name}"
            raise MemsyncError(message, safe="Nothing was taken from it, or sent.", fix=fix)
    for former, one in _not_in_use(tx):
        if one.board.id == remote_id:
            _take_over(tx.registry, former, name)


def take_along(tx: Transaction, name: str, former_url: str) -> None:
    """The user has given the remote another address, and wants its projects there."""
    bind(tx, name)
    for former, one in _not_in_use(tx):
        if one.url == without_credentials(former_url) and former.partition("#")[0] == name:
            _rename_in_homes(tx.registry, former, name)


def let_go(tx: Transaction, name: str) -> None:
    """Before a remote is removed, keep here the projects and checkouts that its patterns cover.

    Its patterns go with it, and a customer's notes would otherwise be pushed to ``default``.
    """
    now, registry = tx.snapshot, tx.registry
    for project in tx.catalog.living():
        is_covered = any(name in one.coverage.claimed_by for one in now.members(project.branch))
        stored = registry.homes.get(project.branch.id)
        is_its_own = stored and (stored.remote or "").partition("#")[0] == name
        if is_covered and stored and not is_its_own and name not in stored.despite:
            registry.put_home(project.branch.id, stored._replace(kept=stored.kept or EARLIER))
    for checkout in list(registry.checkouts.values()):
        if name in now.coverage[checkout.id].claimed_by and checkout.branch not in now.records:
            registry.put(checkout._replace(brings=checkout.brings or StoredHome(name)))


def _not_in_use(tx: Transaction) -> list[tuple[str, KnownRemote]]:
    in_use = tx.settings.all_remotes
    return [(name, one) for name, one in tx.registry.remotes.items() if name not in in_use]


def _take_over(registry: Registry, former: str, name: str) -> None:
    known = registry.remotes[name]
    heard = board.merged(registry.remotes[former].board, known.board)
    registry.put_remote(name, known._replace(board=heard))
    registry.put_remote(former, None)
    _rename_in_homes(registry, former, name)


def _rename_in_homes(registry: Registry, old: str, new: str) -> None:
    def renamed(home: StoredHome) -> StoredHome:
        held_by = tuple(sorted({new if remote == old else remote for remote in home.held_by}))
        return home._replace(remote=new if home.remote == old else home.remote, held_by=held_by)

    for project_id, home in list(registry.homes.items()):
        registry.put_home(project_id, renamed(home))
    for checkout in list(registry.checkouts.values()):
        registry.put(checkout._replace(brings=checkout.brings and renamed(checkout.brings)))
