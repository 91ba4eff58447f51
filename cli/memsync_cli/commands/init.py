"""``memsync init``."""

import sys

import click

from memsync.api import service, setup
from memsync_cli import terminal
from memsync_cli.rendering import proposals
from memsync_cli.terminal import say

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
    )
    no_service |= throwaway
    proposal = setup.plan_init(session, wishes, always_list=dry_run)
    proposals.show(proposal)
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
    leave_word = proposals.ask(proposal, yes=yes)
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
