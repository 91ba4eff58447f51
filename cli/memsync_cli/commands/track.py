"""``memsync track`` and ``memsync untrack``."""

import shlex
from pathlib import Path

import click

from memsync.api import projects
from memsync_cli import terminal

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
    session = terminal.session()
    name = projects.track(session, folder, checkout)
    terminal.say(
        f"{session.own_paths.shorten(folder.absolute())} is recorded in the project {name}."
    )


@click.command()
@_folder
def untrack(folder: Path) -> None:
    """Stop recording and writing FOLDER. Its notes and their history stay."""
    session = terminal.session()
    projects.untrack(session, folder)
    again = terminal.with_profile(shlex.join(["memsync", "track", str(folder.absolute())]))
    where = session.own_paths.shorten(folder.absolute())
    terminal.say(f"{where} is no longer recorded or written. To record it again:", f"  {again}")
