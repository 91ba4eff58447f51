"""Setting a machine up, syncing it by hand, and taking memsync off it again."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from memsync.api import service
from memsync.clients.agents import AGENTS
from memsync.clients.editing import ReadOnly
from memsync.clients.events import DEFAULT_CLIENT
from memsync.config import installation
from memsync.config.installation import installed_manager, is_running
from memsync.config.paths import DEFAULT, Paths
from memsync.config.settings import RemoteSettings, Settings, is_remote_name, load_settings
from memsync.conversation.imports import bring_all_in
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.health import Attention, dropped_text, gaps, needs_a_person, remote_state
from memsync.projects import profiles
from memsync.projects.patterns import covering_nothing, idle_message
from memsync.remote import keys
from memsync.remote.interface import SetUp
from memsync.remote.url import ssh_address, without_credentials
from memsync.session import Session
from memsync.setup import connecting, hooks, keyfile
from memsync.setup.connecting import Done, Proposal, Step
from memsync.setup.control import Control
from memsync.setup.plan import Wishes
from memsync.setup.preview import EXCLUDED, STAYS, THERE, UPLOADED, Previewed
from memsync.sync import machines, trust
from memsync.sync.cycle import sync_now
from memsync.sync.machine import Machine
from memsync.sync.remotes import hang_up, key_command, reword, set_up_again, set_up_command
from memsync.system.git import Git
from memsync.units import count

__all__ = [
    "CLIENTS", "DEFAULT", "DEFAULT_CLIENT", "EXCLUDED", "STAYS", "THERE", "UPLOADED", "Done",
    "Previewed", "Proposal", "Rotation", "Step", "Synced", "Uninstalled", "Wishes", "add_remote",
    "clients_not_set_up", "export_key", "init", "install_hooks", "plan_init", "read_key",
    "rotate_key", "sync", "uninstall", "uninstall_hooks",
]  # fmt: skip

CLIENTS = tuple(AGENTS)

_OWN_SSH_KEY = "--ssh-command 'ssh -i ~/.ssh/memsync -o IdentitiesOnly=yes'"
_PROOF = 75  # seconds for the service's first exchange: its own limit, and a first look


class Synced(NamedTuple):
    remote: str | None  # the default one
    is_synced: bool  # with every remote
    errors: list[MemsyncError]
    reached: list[str]  # the addresses of those that were synced


class Rotation(NamedTuple):
    url: str
    machines: list[str]  # the others that need the new key
    export: str  # the command that prints it
    join: str  # and the one that gives it to another machine
    old_key: str | None = None  # where that is kept afterwards
    error: MemsyncError | None = None  # of the sync that followed


class Uninstalled(NamedTuple):
    done: list[str]
    errors: list[MemsyncError]
    kept: dict[str, str]  # what stays, and where
    other_profiles: list[str | None]


def plan_init(session: Session, wishes: Wishes, *, always_list: bool = False) -> Proposal:
    """Check the remote, and find what would leave the machine and arrive. It changes nothing.

    With a ``name`` in the wishes, the proposal is for ``add_remote``.
    """
    return connecting.propose(session, wishes, always_list=always_list)


def init(
    session: Session,
    proposal: Proposal,
    *,
    with_service: bool = True,
    with_hooks: bool = True,
    leave_word: bool = False,
) -> Iterator[Step]:
    """Carry a proposal out, and tell of each step once it is over. It is safe to repeat.

    A part that is left out, now or earlier, stays off until it is installed by its own call. With
    ``leave_word``, an address that is given up tells the other machines to stop pushing there.
    """
    paths = proposal.paths
    if not with_service and not installed_manager(paths):
        installation.turn_off(paths, installation.SERVICE)
    if not with_hooks and DEFAULT_CLIENT not in hooks.installed(paths):
        installation.turn_off(paths, installation.HOOKS)
    with_service = with_service and installation.SERVICE not in proposal.turned_off
    with_hooks |= DEFAULT_CLIENT in hooks.installed(paths)  # those that are there are kept current
    with_hooks = with_hooks and installation.HOOKS not in proposal.turned_off

    connected = yield from connecting.connect(session, proposal, leave_word=leave_word, erase=False)
    machine = session.machine()
    settings = machine.settings
    with machine.locked() as tx:
        living = tx.catalog.living()
        idle = covering_nothing(tx.patterns, tx.registry.checkouts.values())
    projects, notes = len(living), sum(project.notes for project in living)
    counts = f"{count(notes, 'note')} in {count(projects, 'project')}"
    yield Done(f"{counts}, recorded on this machine ({settings.machine_name})")

    if with_service:
        yield from _install_service(session, machine, DEFAULT, prove=connected.is_synced)
    if with_hooks:
        yield from _install_hooks(session, paths)
    if hooks.installed(paths).keys() - {DEFAULT_CLIENT}:
        hooks.refresh_launcher(paths)
    yield from _about_other_profiles(session)
    if idle and proposal.items is None:
        yield Attention("patterns", None, idle_message(idle))
    needs = needs_a_person(paths, settings, time.time())
    yield from (need for need in needs if need.kind not in ("remote", "not_synced", "failed"))
    yield from connected.about_former


def add_remote(
    session: Session, proposal: Proposal, *, leave_word: bool = False, erase: bool = False
) -> Iterator[Step]:
    """Carry out a proposal for a named remote, or change one that exists.

    With ``erase``, the projects that move there are erased from the remote that they had.
    """
    paths, is_first = proposal.paths, not proposal.paths.store.exists()
    connected = yield from connecting.connect(session, proposal, leave_word=leave_word, erase=erase)
    yield from connected.about_former
    if installed_manager(paths) and is_running(paths):
        name = proposal.plan.name
        yield from _install_service(session, session.machine(), name, prove=connected.is_synced)
    needs = needs_a_person(paths, session.load()[1], time.time())
    yield from (need for need in needs if need.kind == "home")
    if is_first:
        message = "Notes are recorded only when a command runs. For the service and the hooks:"
        yield Attention("setup", None, message, "memsync init")


def sync(session: Session) -> Synced:
    """One whole cycle now, with each remote. With a remote down, it still records."""
    machine = session.machine()
    bring_all_in(machine)
    result, remotes = sync_now(machine), machine.settings.all_remotes
    urls = {name: without_credentials(remote.url) for name, remote in remotes.items()}
    reached = [url for name, url in urls.items() if name not in result.errors]
    is_synced = bool(urls) and not result.errors
    errors = connecting.errors_of(result)
    if not machine.settings.throwaway:
        return Synced(urls.get(DEFAULT), is_synced, errors, reached)
    for one in dropped_text(machine.paths, time.time()):
        session.on_notice(f"! {one.message} {machine.paths.for_profile(one.fix or '')}")
    if lost := gaps(machine.paths, time.time()):
        start = "This would be lost with this machine:"
        errors += (MemsyncError(f"{start} {one.message}", fix=one.fix) for one in lost)
        is_synced, reached = False, []
    return Synced(urls.get(DEFAULT), is_synced, errors, reached)


def read_key(source: Path | bytes) -> str:
    """The encryption key in a file, or in what was read from one."""
    return keys.parse(source) if isinstance(source, bytes) else keyfile.read_key_file(source)


def export_key(session: Session, remote: str = DEFAULT) -> str:
    paths = session.own_paths
    if (remote == DEFAULT or is_remote_name(remote)) and paths.key_of(remote).exists():
        return keyfile.read_key_file(paths.key_of(remote))
    others = [name for name, one in session.load()[1].all_remotes.items() if one.encrypt]
    if remote == DEFAULT and not others:
        fix = "memsync init EMPTY_REMOTE --encrypt"
        raise MemsyncError("This machine has no encryption key.", fix=fix)
    fix = f"memsync key export {others[0]}" if others else "memsync remote list"
    raise MemsyncError(f"This machine has no encryption key for {remote!r}.", fix=fix)


def rotate_key(
    session: Session, remote: str = DEFAULT, *, confirm: Callable[[Rotation], None]
) -> Rotation:
    """Encrypt a remote again, under a new key. The other machines stop until they are given it."""
    machine = session.machine()
    trust.require_own_machine(machine.settings, "change a key")
    wanted = machine.settings.entry_for(remote)
    if not wanted.url:
        message = f"There is no remote called {remote!r}."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync remote list")
    if not wanted.encrypt:
        message = f"{remote} is not encrypted, so it has no key. You can move to one that is."
        fix = f"{set_up_command(wanted, 'EMPTY_REMOTE')} --encrypt"
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix=fix)
    with machine.locked() as tx:
        others = [one for one in machines.listed(tx) if not (one.is_this or one.is_retired)]
    plan = Rotation(
        without_credentials(wanted.url),
        [one.name for one in others if remote in one.remotes],
        key_command("export", remote),
        f"{set_up_command(wanted)} --key-file key.txt",
    )
    confirm(plan)
    try:
        kept = keyfile.rotate(machine, remote)
    except MemsyncError as error:
        raise reword(error, wanted) from None
    error_since = sync_now(machine).errors.get(remote)
    return plan._replace(old_key=machine.paths.shorten(kept) if kept else None, error=error_since)


def clients_not_set_up(session: Session) -> dict[str, str]:
    """The other agents that are on this machine, by title, and the command that sets each up."""
    paths = session.own_paths
    return {
        agent.title: paths.for_profile(hooks.command_for(agent))
        for agent in hooks.not_set_up(paths, session.environment)
    }


def install_hooks(session: Session, client: str = DEFAULT_CLIENT) -> list[str]:
    """Add the hooks and the MCP server to a client. Returns what was done, and what is left."""
    paths, _ = session.load()
    idle = f"They have nothing to work on until `{paths.for_profile('memsync init')}`."
    when = "They apply from the next conversation on." if paths.store.exists() else idle
    agent = AGENTS[client]
    done = hooks.install(paths, agent, session.environment)
    return [*done, when, *hooks.still_needed(paths, agent)]


def uninstall_hooks(session: Session, client: str = DEFAULT_CLIENT) -> list[str]:
    """Remove a client's hooks and MCP server. ``init`` leaves them off from now on."""
    paths = session.own_paths  # whoever's the directory is, this profile's hooks may leave it
    if client == DEFAULT_CLIENT:
        installation.turn_off(paths, installation.HOOKS)
        paths = paths.with_client(load_settings(paths.settings).client_directory)
    return hooks.uninstall(paths, AGENTS[client], session.environment)


def uninstall(session: Session) -> Uninstalled:
    """Remove the service, and every client's hooks and MCP entry. Notes and history stay."""
    settings = Settings()
    with contextlib.suppress(MemsyncError):  # wrong settings must not bar the way out
        settings = load_settings(session.own_paths.settings)
    paths = session.own_paths.with_client(settings.client_directory)
    result = Uninstalled([], [], {}, profiles.others(paths))
    try:
        result.done.append(service.uninstall(session))
    except MemsyncError as error:
        result.errors.append(error)
    for name in dict.fromkeys([*hooks.installed(paths), DEFAULT_CLIENT]):
        try:
            result.done.extend(hooks.uninstall(paths, AGENTS[name], session.environment))
        except MemsyncError as error:
            result.errors.append(error)
    hang_up(settings, Git(session.environment))
    hooks.launcher_of(paths).unlink(missing_ok=True)  # hooks that are left then run nothing
    # The next `init` starts afresh.
    installation.turn_on(paths, installation.SERVICE, installation.HOOKS)
    kept = {
        "notes": paths.projects,
        "history": paths.store,
        "settings": paths.settings,
        "key": paths.key,
        "keys": paths.data / "keys",
    }
    result.kept.update({what: paths.shorten(path) for what, path in kept.items() if path.exists()})
    for name, remote in settings.all_remotes.items():
        result.kept[f"remote {name}".removesuffix(f" {DEFAULT}")] = without_credentials(remote.url)
    return result


def _install_hooks(session: Session, paths: Paths) -> Iterator[Step]:
    agent = AGENTS[DEFAULT_CLIENT]
    try:
        for line in hooks.install(paths, agent, session.environment):
            yield Done(line.removesuffix("."))
    except MemsyncError as error:  # history and sync work without them
        message = f"The client's hooks are not installed. {error.message}"
        if isinstance(error, ReadOnly):
            message += " This prints the lines to add:"
        yield Attention("hooks", None, message, error.fix or hooks.command_for(agent))


def _about_other_profiles(session: Session) -> Iterator[Attention]:
    """An upgrade runs ``init`` for one profile, and each has hooks of its own."""
    for paths in session.own_paths.of_other_profiles():
        with contextlib.suppress(MemsyncError):  # its own `status` names wrong settings
            paths = paths.with_client(load_settings(paths.settings).client_directory)
            is_installed = DEFAULT_CLIENT in hooks.installed(paths)
            if is_installed and hooks.problem(paths, AGENTS[DEFAULT_CLIENT], session.environment):
                command = paths.for_profile("memsync init")
                message = f"Another profile's hooks are out of date. To update them: `{command}`"
                yield Attention("hooks", None, message)


def _install_service(
    session: Session, machine: Machine, remote: str, *, prove: bool
) -> Iterator[Step]:
    """With ``prove``, the service has to show that it reaches the remote, as this shell did."""
    control = Control(machine.paths, sys.executable, session.environment)
    try:
        with session.working("Starting the service"):
            control.stop()  # so that the next word on the remote is the new service's
            hang_up(machine.settings, machine.git)  # it has to show that it can log in by itself
            before = remote_state(machine.paths, machine.settings, remote)
            control.install()
    except MemsyncError as error:
        yield error
        return
    how = control.describe()
    yield Done(how) if control.manager.file else Attention("service", None, how)
    if before and prove:
        with session.working("Waiting for the service to reach the remote"):
            after = control.await_sync(before, _PROOF)
        if after and not after.error:
            yield Done("The service can reach the remote")
        else:
            wanted = machine.settings.entry_for(remote)
            yield reword(
                _service_cannot_reach(wanted, after and (after.bare_error or after.error)), wanted
            )


def _service_cannot_reach(remote: RemoteSettings, reason: str | None) -> MemsyncError:
    url = without_credentials(remote.url)
    safe = "Notes are still recorded here, and `memsync sync` pushes them from this shell."
    if reason is None:
        message = f"The service has not reached {url} within {_PROOF} seconds."
        return MemsyncError(message, safe=safe, fix="memsync service logs")
    message = f"This shell can reach the remote, but the service cannot. {reason}"
    if ssh_address(url) is None:
        advice = (
            "A service lacks the shell's variables: put credentials and proxies in git's config."
        )
        return MemsyncError([message, advice], safe=safe, fix=set_up_again(remote, SetUp()))
    return MemsyncError(
        [
            message,
            "A service often lacks the shell's ssh agent. Make it a key of its own with",
            "  ssh-keygen -t ed25519 -N '' -f ~/.ssh/memsync",
            "and add ~/.ssh/memsync.pub to the repository as a deploy key that may write.",
        ],
        safe=safe,
        fix=set_up_again(remote, SetUp(options=_OWN_SSH_KEY)),
    )
