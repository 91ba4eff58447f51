"""``memsync track`` and ``memsync untrack``."""

import shlex
from pathlib import Path

import click

from memsync.sync import linking
from memsync_cli import context, terminal

_folder = click.argument("folder", type=click.Path(path_type=Path))


@click.command()
@_folder
@click.option(
    "--checkout",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Whose notes they are. Default: the checkout that FOLDER is in, if any.",
)
def track(folder: Path, checkout: Path | None) -> None:
    """Record and sync a memory folder that is kept anywhere, such as a project's .memory/."""
    machine = context.machine()
    with context.changing(machine) as state:
        owner = linking.track(state, folder.absolute(), checkout and checkout.absolute())
    terminal.say(
        f"{machine.paths.shorten(folder.absolute())} is recorded in the project {owner.name}."
    )


@click.command()
@_folder
def untrack(folder: Path) -> None:
    """Stop recording and writing FOLDER. Its notes and their history stay."""
    machine = context.machine()
    with context.changing(machine) as state:
        linking.untrack(state, folder.absolute())
    again = terminal.with_profile(shlex.join(["memsync", "track", str(folder.absolute())]))
    where = machine.paths.shorten(folder.absolute())
    terminal.say(f"{where} is no longer recorded or written. To record it again:\n  {again}")
