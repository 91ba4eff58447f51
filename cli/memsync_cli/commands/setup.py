"""``memsync init``, ``sync``, ``hooks``, ``hook``, ``doctor`` and ``uninstall``."""

import shlex
import sys
from collections.abc import Callable

import click

from memsync.api import doctor as checking
from memsync.api import purging, service, setup
from memsync.errors import MemsyncError
from memsync.session import Session
from memsync_cli import terminal
from memsync_cli.hook import run
from memsync_cli.rendering import proposals
from memsync_cli.terminal import say

# ``memsync init``.


_STAYS_OFF = {
    "service": "The service stays off. To turn it on:",
    "hooks": "The hooks stay off. To turn them on:",
}


@click.command()
@click.argument("remote", required=False)
@click.option("--machine", metavar="NAME", help="This machine's name. Default: its host name.")
@terminal.dry_run_option
@click.option("--no-service", is_flag=True, help="Do not install the service.")
@click.option("--no-hooks", is_flag=True, help="Do not install the client's hooks and MCP entry.")
@click.option("--throwaway", is_flag=True, help="For a container: no service; hooks push at once.")
@click.option("--user-memory", is_flag=True, help="Also sync CLAUDE.md, rules/ and agent-memory/.")
@click.option(
    "--local-files", is_flag=True, help="Also sync CLAUDE.local.md and agent-memory-local/."
)
@click.option("--handoffs", is_flag=True, help="Also sync where work was left off.")
@click.option("--encrypt", is_flag=True, help="Encrypt the remote, making a key if there is none.")
@click.option("--key-file", metavar="FILE", help="The key of an encrypted remote; - reads stdin.")
@click.option("--ssh-command", metavar="COMMAND", help="Picks a key: 'ssh -i ~/.ssh/memsync'.")
@click.option("--allow-public", is_flag=True, help="Push to a remote that anyone can read.")
@terminal.yes_option
def init(
    remote: str | None,
    machine: str | None,
    dry_run: bool,
    no_service: bool,
    no_hooks: bool,
    throwaway: bool,
    user_memory: bool,
    local_files: bool,
    handoffs: bool,
    encrypt: bool,
    key_file: str | None,
    ssh_command: str | None,
    allow_public: bool,
    yes: bool,
) -> None:
    """Record what exists, sync it, and install the service and the hooks.

    REMOTE is a git repository of your own, as a URL or a path. Without one, history stays on this
    machine. Before the first push, it lists what will leave the machine and asks.

    It is safe to repeat. Repeat it with a REMOTE to add or change the remote; it then offers to
    leave word on the old one, so that your other machines stop pushing there. A service or
    hooks that you left out or uninstalled stay off, until `service install` or `hooks install`.
    """
    session, key = terminal.session(), proposals.key_from(key_file)
    wishes = setup.Wishes(
        remote,
        machine,
        ssh_command,
        None,
        user_memory,
        encrypt,
        key,
        allow_public,
        local_files=local_files,
        throwaway=throwaway,
        handoffs=handoffs,
    )
    no_service |= throwaway
    proposal = setup.plan_init(session, wishes, always_list=dry_run)
    is_asked = terminal.is_interactive() and not (yes or dry_run or throwaway)
    proposals.show(proposal, can_choose=is_asked)
    if dry_run:
        steps = []
        if not no_service and "service" not in proposal.turned_off:
            steps.append("the service")
        if not no_hooks and "hooks" not in proposal.turned_off:
            steps.append("the client's hooks")
        say(f"It would install {' and '.join(steps) or 'no service and no hooks'}.")
        _show_turned_off(proposal)
        _show_other_clients()
        say("This was a dry run: nothing was changed.")
        return
    while is_asked and (wished := proposals.reconsider(proposal, wishes)):
        proposal = setup.plan_init(session, wishes := wished)
        proposals.show(proposal, can_choose=True)
    leave_word = proposals.ask(proposal, yes=yes, has_agreed=is_asked)
    if proposal.items is not None:
        say()

    errors = proposals.tell(
        setup.init(
            session,
            proposal,
            with_service=not no_service,
            with_hooks=not no_hooks,
            leave_word=leave_word,
        )
    )
    _show_turned_off(proposal)
    _show_other_clients()
    if not throwaway:  # there the hooks do the work, and nobody reads on
        if no_service and not service.is_running(session):
            say("", f"The service is off. To record now: {terminal.with_profile('memsync sync')}")
        proposals.show_next(proposal)
    for error in errors:
        terminal.show_error(error)
    sys.exit(1 if errors else 0)


def _show_other_clients() -> None:
    for title, command in setup.clients_not_set_up(terminal.session()).items():
        say(f"{title} can share this memory: {command}")


def _show_turned_off(proposal: setup.Proposal) -> None:
    for part, line in _STAYS_OFF.items():
        if part in proposal.turned_off:
            say(f"{line} {terminal.with_profile(f'memsync {part} install')}")


# ``memsync sync``.


@click.command()
@terminal.json_option
def sync(as_json: bool) -> None:
    """Run one full round now: record, fetch, merge, write, push.

    With the remote down, it records first and then exits with 1.
    """
    remote, synced, errors, reached = setup.sync(terminal.session())
    if as_json:
        terminal.show_json(
            {"remote": remote, "synced": synced, "errors": [e.message for e in errors]}
        )
    elif reached and not (errors and synced):  # a folder that failed is in step with none
        terminal.say(f"Synced with {' and '.join(reached)}.")
    elif not errors:
        adds = terminal.with_profile("memsync init REMOTE")
        terminal.say(f"Recorded. There is no remote; `{adds}` adds one.")
    for error in errors:
        terminal.show_error(error)
    sys.exit(1 if errors else 0)


# ``memsync hooks`` and ``memsync hook``.


_CLIENT = click.Choice(setup.CLIENTS)
_clients_option = click.option(
    "--client",
    "clients",
    type=_CLIENT,
    multiple=True,
    default=[setup.DEFAULT_CLIENT],
    help="Can be repeated. Default: claude.",
)


@click.group()
def hooks() -> None:
    """Install or remove a client's hooks and MCP entry."""


@hooks.command("install")
@_clients_option
def install_hooks(clients: tuple[str, ...]) -> None:
    """Add the hooks and the MCP server to a client. Safe to repeat.

    It says what you must still approve in the client, and never approves anything for you.
    """
    _for_each(clients, setup.install_hooks)


@hooks.command("uninstall")
@_clients_option
def uninstall_hooks(clients: tuple[str, ...]) -> None:
    """Remove them until `hooks install`. The client's other settings stay."""
    _for_each(clients, setup.uninstall_hooks)


def _for_each(clients: tuple[str, ...], change: Callable[[Session, str], list[str]]) -> None:
    """One client's failure does not stop the others."""
    lines: list[str] = []
    errors = []
    for client in dict.fromkeys(clients):
        try:
            lines += ["", *change(terminal.session(), client)]
        except MemsyncError as error:
            errors.append(error)
    if lines:
        terminal.say(*lines[1:])
    for failure in errors:
        terminal.show_error(failure)
    sys.exit(1 if errors else 0)


@click.command()
@click.option(
    "--client", type=_CLIENT, default=setup.DEFAULT_CLIENT, help="Who asks. Default: claude."
)
def hook(client: str) -> None:
    """Answer one of the client's hooks: its event comes as JSON on standard input.

    On an error it writes to hooks.log in memsync's state directory, and still exits with 0.
    """
    if terminal.is_interactive():
        raise click.UsageError("The client runs this. To set that up: memsync hooks install")
    run(client)


# ``memsync doctor``.


_MARKS = {"ok": "✓", "note": "-", "failed": "✗"}


@click.command()
@terminal.json_option
def doctor(as_json: bool) -> None:
    """Check every assumption, and name the fix for each that fails. It changes nothing.

    The report holds no credentials, no text of notes and no names of projects, so it is safe to
    paste. The exit status is 1 if a check fails.
    """
    versions = checking.versions()
    if not as_json:
        terminal.say(", ".join(f"{name} {version}" for name, version in versions.items()))
    report = []
    for name, (state, message, fix) in checking.doctor(terminal.session()):
        report.append({"check": name, "state": state, "message": message, "fix": fix})
        if not as_json:
            line = f"{_MARKS[state]} {name:9} {message.removesuffix('.')}"
            terminal.say(line, hang=12)
            if fix:
                terminal.say(f"{'':12}{fix}")
    failed = any(item["state"] == "failed" for item in report)
    if as_json:
        terminal.show_json({"ok": not failed, "versions": versions, "checks": report})
    sys.exit(1 if failed else 0)


# ``memsync uninstall``.


@click.command()
@click.option("--purge", is_flag=True, help="Also remove the history, keys, caches and settings.")
@terminal.yes_option
def uninstall(purge: bool, yes: bool) -> None:
    """Remove the service, and every client's hooks and MCP entry. Notes and history stay.

    Nothing is erased, so it asks nothing; `memsync init` and `hooks install` bring it all back.

    --purge is for a machine that is being handed back. It syncs a last time, names what was never
    pushed, and asks. Then it retires the machine, and removes all of memsync's own files.
    """

    def confirm(plan: purging.Purge) -> None:
        terminal.say("This removes memsync's history, keys, caches and settings from this machine.")
        if plan.never_pushed:
            terminal.say("This was never pushed, and goes for good:")
        elif not plan.unchecked:
            terminal.say("Everything has been pushed.")
        for what in plan.never_pushed:
            terminal.say(f"! {what}")
        for why in plan.unchecked:
            terminal.say(f"! The remote could not be checked, so it may lack history. {why}")
        if plan.keys:
            terminal.say(f"! Without a copy of its key, nobody can read: {', '.join(plan.keys)}.")
        terminal.say(
            f"The notes themselves stay in {plan.notes}; delete them afterwards if need be."
        )
        terminal.confirm("Purge this machine?", yes=yes)

    purged = purging.purge(terminal.session(), confirm=confirm) if purge else None
    done, errors, places, profiles = (
        purged.uninstalled if purged else setup.uninstall(terminal.session())
    )
    if purged:
        done += (f"Removed {directory}." for directory in purged.removed)
        for remote in purged.unreached:
            done.append(
                f"! {remote} could not be told. On another machine, run: "
                f"{shlex.join(['memsync', 'machines', '--retire', purged.name])}"
            )
    for line in done:
        terminal.say(line)
    if places:
        terminal.say("", "These are kept:")
    width = max([9, *map(len, places)])
    for what, place in places.items():
        terminal.say(f"  {what:{width}} {place}")
    for profile in profiles:
        option = f" --profile {profile}" if profile else ""
        terminal.say(f"Another profile is left as it is. To remove it: memsync{option} uninstall")
    for failure in errors:
        terminal.show_error(failure)
    sys.exit(1 if errors else 0)
