"""``memsync edit``."""

import click

from memsync.api import notes
from memsync_cli import terminal
from memsync_cli.editor import run_editor
from memsync_cli.rendering.committing import report_edit


@click.command()
@click.argument("note")
@click.option("--everywhere", is_flag=True, help="A note for all of your projects.")
@terminal.project_option
def edit(note: str, everywhere: bool, project: str | None) -> None:
    """Open NOTE in your editor, and record what you save, on every machine.

    A new name starts a new note, with its index line. The editor is VISUAL or EDITOR. One that
    fails, or is closed unchanged, changes nothing.
    """
    if everywhere and project:
        raise click.UsageError("Give either --everywhere or --project.")
    session = terminal.session()
    report_edit(notes.edit(session, note, run_editor, project=project, everywhere=everywhere))
