"""``memsync edit``."""

from functools import partial

import click

from memsync.api import notes
from memsync_cli import terminal
from memsync_cli.editor import run_editor
from memsync_cli.rendering.committing import report


@click.command()
@click.argument("note")
@click.option("--everywhere", is_flag=True, help="A note for all of your projects.")
@terminal.project_option
def edit(note: str, everywhere: bool, project: str | None) -> None:
    """Open NOTE in your editor, and record what you save, on every machine.

    A new name starts a new note, with its index line. The editor is VISUAL or EDITOR. One that
    fails, or is closed unchanged, changes nothing.
    """
    session, unchanged = terminal.session(), "Nothing was changed."
    if everywhere and project:
        raise click.UsageError("Give either --everywhere or --project.")
    editor = partial(run_editor, if_it_fails=unchanged)
    done = notes.edit(session, note, editor, project=project, everywhere=everywhere)
    if done.changed:
        report(done.changed, done="Saved in {project}", nothing=unchanged)
    elif done.is_held:
        terminal.say(
            f"Saved. {done.note} seems to hold a secret, so it stays on this machine. "
            f"`{terminal.with_profile('memsync status')}` says where, and how to allow it."
        )
    elif done.unrecorded:
        terminal.say(
            f"Saved in {session.own_paths.shorten(done.unrecorded)}, which is not being recorded. "
            f"`{terminal.with_profile('memsync where')}` says why."
        )
    else:
        terminal.say(unchanged)
