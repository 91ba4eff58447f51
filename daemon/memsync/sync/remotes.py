"""This machine's remotes: opening one, noting how it answered, and knowing which one a name means.

Homes are stored by a remote's name, but a name can be given to another repository: ``client`` may
be Acme this year and Globex the next. So the registry keeps each name's address and id. When a name
gets another address, its projects are filed under ``client#<id>`` and stay on this machine, until
a remote turns up with that address or that id. Only ``default`` always takes its projects along.
"""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path

from memsync import health
from memsync.config.paths import Paths
from memsync.config.settings import RemoteSettings, Settings
from memsync.errors import MemsyncError
from memsync.projects import boundaries, stored_homes
from memsync.projects.registry import DEFAULT, KnownRemote, Registry, new_id, plain_name
from memsync.remote.interface import NoKey, Remote, RemoteError, SetUp
from memsync.remote.plain import remote_at
from memsync.remote.transport import Transport
from memsync.remote.url import without_credentials
from memsync.store import board, layout
from memsync.store.messages import one_line
from memsync.sync.machine import Machine
from memsync.sync.transaction import Transaction
from memsync.system import lock
from memsync.system.git import Git

_BETWEEN_LOGINS = 60  # seconds


class NotTheDefault(MemsyncError):
    kind = "unfit"


def open_remote(machine: Machine, timeout: float = 60, name: str = DEFAULT) -> Remote | None:
    """The remote that the settings name. A missing key never leads to plain text."""
    paths, wanted = machine.paths, machine.settings.entry_for(name)
    if not wanted.url:
        return None
    key = None
    if wanted.encrypt:
        from memsync.remote.keys import parse

        if paths.next_key_of(name).exists():
            message = "A change of the key was interrupted, and nothing syncs until it is finished."
            safe = "All changes are recorded here."
            raise MemsyncError(message, safe=safe, fix=key_command("rotate", name))
        try:
            key = parse(paths.key_of(name).read_text(errors="replace"))
        except OSError as error:
            raise MemsyncError(
                f"The remote's key, {paths.key_of(name)}, cannot be read: {error.strerror}.",
                safe="Nothing was sent.",
                fix=set_up_again(wanted, SetUp(options="--key-file FILE")),
            ) from None
    return open_with_key(machine, name, key, timeout)


def open_with_key(machine: Machine, name: str, key: str | None, timeout: float = 60) -> Remote:
    paths, wanted = machine.paths, machine.settings.entry_for(name)
    return remote_at(
        wanted.url,
        store=paths.store,
        git=machine.git,
        scratch=paths.scratch_of(name),
        key=key,
        ssh_command=wanted.ssh_command,
        timeout=timeout,
        mirror=layout.mirror_of(name),
    )


def hang_up(settings: Settings, git: Git) -> None:
    """End the ssh connections that memsync keeps open."""
    for remote in settings.all_remotes.values():
        with contextlib.suppress(MemsyncError):
            if ssh := Transport(remote.url, git, remote.ssh_command, timeout=60).ssh:
                ssh.disconnect()


def note_remote(
    machine: Machine, error: MemsyncError | None, *, news: bool = True, name: str = DEFAULT
) -> None:
    paths, now = machine.paths, machine.clock()
    url = without_credentials(machine.settings.entry_for(name).url)
    if error is None:
        new = health.RemoteState(url, last_sync=now, name=name)
    else:
        old = health.read_remote_state(paths, url, name)
        since = old.failing_since or now
        new = old._replace(error=error.message, kind=error.kind, fix=error.fix, failing_since=since)
        new = new._replace(bare_error=error.bare)
        if error.kind == "credentials":
            new = new._replace(turned_away=now)
    health.write_remote_state(paths, new, news=news and error is None)


def last_state(machine: Machine, name: str) -> health.RemoteState:
    """What ``note_remote`` has noted last, in any process."""
    url = without_credentials(machine.settings.entry_for(name).url)
    return health.read_remote_state(machine.paths, url, name)


def was_just_turned_away(machine: Machine, name: str) -> bool:
    """OpenSSH locks out an address after a few refused logins in a row, whatever key comes next."""
    when = last_state(machine, name).turned_away
    return when is not None and abs(machine.clock() - when) < _BETWEEN_LOGINS


def set_up_command(remote: RemoteSettings, url: str | None = None) -> str:
    """The command that adds or changes a remote. It is to be shown, so it has no credentials."""
    verb = ["init"] if remote.name == DEFAULT else ["remote", "add", remote.name]
    patterns = (word for pattern in remote.patterns for word in ("--for", pattern))
    return shlex.join(["memsync", *verb, url or without_credentials(remote.url), *patterns])


def key_command(verb: str, name: str) -> str:
    return f"memsync key {verb}" if name == DEFAULT else f"memsync key {verb} {name}"


def set_up_again(remote: RemoteSettings, how: SetUp, *, is_saved: bool = True) -> str:
    """The shortest command for that. A remote that is not in the settings is given whole."""
    verb = "memsync init" if remote.name == DEFAULT else f"memsync remote add {remote.name}"
    if how.address:
        return " ".join(filter(None, [verb, how.options, shlex.quote(how.address)]))
    command = verb if remote.name == DEFAULT and is_saved else set_up_command(remote)
    return f"{command} {how.options}".rstrip()


def reword(error: MemsyncError, remote: RemoteSettings, *, is_saved: bool = True) -> MemsyncError:
    """Complete an error with the remote's name and commands, which a transport does not know."""
    if isinstance(error, RemoteError) and error.set_up:
        error.fix = set_up_again(remote, error.set_up, is_saved=is_saved)
    if isinstance(error, NoKey):
        error.message += f" `{key_command('export', remote.name)}` prints the key on {error.who}."
    error.bare = error.bare or error.message
    if remote.name != DEFAULT:
        error.message = f"Remote {remote.name}: {error.message}"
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
    if known and known.url != url:
        former = f"{name}#{known.board.id or new_id()}"
        registry.put_remote(former, known)
        known = None
        if name != DEFAULT:
            stored_homes.rename_remote(registry, name, former)
    known = known or KnownRemote(url, wanted.encrypt, board.EMPTY)
    if known.is_encrypted != wanted.encrypt:  # a public one is fit only while it is encrypted
        known = known._replace(is_fit=None, checked=0)
    registry.put_remote(name, known._replace(is_encrypted=wanted.encrypt, patterns=wanted.patterns))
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
    is_new_default = name == DEFAULT and tx.registry.remotes[name].board.id != remote_id
    if is_new_default and (named := boundaries.named_remotes(tx.registry).get(remote_id)):
        url = without_credentials(tx.settings.entry_for(name).url)
        raise NotTheDefault(
            f"{url} is the remote that {named[1]} calls {one_line(named[0])}, which is only for "
            "some projects. As the default remote, it would get all your notes. Add it with "
            "`memsync remote add`, and give your own repository to:",
            safe="Nothing was taken from it, or sent.",
            fix="memsync init REMOTE",
        )
    for former, one in _not_in_use(tx):
        if one.board.id == remote_id:
            _take_over(tx.registry, former, name)


def take_along(tx: Transaction, name: str, former_url: str) -> None:
    """The user has given the remote another address, and wants its projects there."""
    bind(tx, name)
    for former, one in _not_in_use(tx):
        if one.url == without_credentials(former_url) and plain_name(former) == name:
            tx.registry.put_remote(former, one._replace(patterns=()))
            stored_homes.rename_remote(tx.registry, former, name)


def _not_in_use(tx: Transaction) -> list[tuple[str, KnownRemote]]:
    in_use = tx.settings.all_remotes
    return [(name, one) for name, one in tx.registry.remotes.items() if name not in in_use]


def _take_over(registry: Registry, former: str, name: str) -> None:
    known = registry.remotes[name]
    heard = board.merged(registry.remotes[former].board, known.board)
    registry.put_remote(name, known._replace(board=heard))
    registry.put_remote(former, None)
    stored_homes.rename_remote(registry, former, name)
