"""``memsync accept``."""

from pathlib import Path

import click

from memsync.api import projects
from memsync_cli import terminal


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--undo", is_flag=True, help="Have `status` name it again.")
def accept(path: Path, undo: bool) -> None:
    """Accept that PATH is not recorded or not synced, so that `status` stops naming it.

    It holds only for the reasons that `status` gives now. For a directory, it holds for all that
    is below it, now and later. It keeps nothing back: once the reason is gone, the file syncs.
    """
    session = terminal.session()
    place, reverse = projects.accept(session, path, undo=undo)
    where = session.own_paths.shorten(place)
    if undo:
        terminal.say(f"`status` names what is left out at {where} again.")
        return
    terminal.say(f"`status` no longer names what is left out at {where}. To undo that:")
    terminal.say(f"  {terminal.with_profile(reverse)}")
