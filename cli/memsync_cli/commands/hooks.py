"""``memsync hooks`` and ``memsync hook``."""

import sys
from collections.abc import Callable

import click

from memsync.api import setup
from memsync.errors import MemsyncError
from memsync.session import Session
from memsync_cli import terminal
from memsync_cli.hook import run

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


@hooks.command()
@_clients_option
def install(clients: tuple[str, ...]) -> None:
    """Add the hooks and the MCP server to a client. Safe to repeat.

    It says what you must still approve in the client, and never approves anything for you.
    """
    _for_each(clients, setup.install_hooks)


@hooks.command()
@_clients_option
def uninstall(clients: tuple[str, ...]) -> None:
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
