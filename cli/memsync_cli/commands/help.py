"""``memsync help``, and ``memsync`` with no command."""

import click

from memsync.errors import MemsyncError
from memsync_cli import terminal

_EVERYDAY = {
    "ls": "what is in your memory",
    "log --summary": "what was learned this week",
    "search WORDS": "find a note",
    "edit NOTE": "correct one, or start one",
    "rm NOTE": "delete one; history stays",
    "review": "what has expired or gone stale",
    "ui": "see it all in a browser",
    "help": "every command",
}


@click.command("help")
@click.argument("words", metavar="[COMMAND]", nargs=-1)
@click.pass_context
def help(ctx: click.Context, words: tuple[str, ...]) -> None:
    """Explain COMMAND, as --help does, or list them all."""
    ctx = ctx.find_root()
    for word in words:
        group = ctx.command
        if not isinstance(group, click.Group) or not (command := group.get_command(ctx, word)):
            ctx.fail(f"No such command {word!r}.")
        ctx = click.Context(command, ctx, word)
    click.echo(ctx.get_help())


def at_a_glance() -> None:
    """The status, and then the everyday commands, which an error in that does not hide."""
    from memsync_cli.commands.status import status

    ctx = click.get_current_context()
    try:
        ctx.invoke(status)
    except MemsyncError as error:
        terminal.show_error(error)
        ctx.exit(1)
    finally:
        commands = {terminal.with_profile(f"memsync {it}"): line for it, line in _EVERYDAY.items()}
        width = max(map(len, commands))
        click.echo()
        for command, line in commands.items():
            click.echo(f"  {command:{width}}  {terminal.style(line, dim=True)}")
