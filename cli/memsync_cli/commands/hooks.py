"""``memsync hooks`` and ``memsync hook``."""

import click

from memsync_cli import context, integration, terminal


@click.group()
def hooks() -> None:
    """Install or remove the client's hooks and MCP entry."""


@hooks.command()
def install() -> None:
    """Add the hooks and the MCP server to the client. Safe to repeat."""
    paths, _ = context.load()
    for line in integration.install(paths):
        terminal.say(line)
    if paths.store.exists():
        terminal.say("They apply from the next conversation on.")
    else:
        terminal.say(
            f"They have nothing to work on until `{terminal.with_profile('memsync init')}`."
        )


@hooks.command()
def uninstall() -> None:
    """Remove them, and leave the rest of the client's settings as it is."""
    paths, _ = context.load()
    for line in integration.uninstall(paths):
        terminal.say(line)


@click.command()
def hook() -> None:
    """Answer one of the client's hooks: its event comes as JSON on standard input.

    On an error it writes to hooks.log in memsync's state directory, and still exits with 0.
    """
    from memsync_cli.hooks.entry import run

    if terminal.is_interactive():
        raise click.UsageError("The client runs this. To set that up: memsync hooks install")
    run()
