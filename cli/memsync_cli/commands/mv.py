"""``memsync mv``."""

import click

from memsync.api import notes
from memsync_cli import terminal
from memsync_cli.rendering import committing, moves


@click.command()
@click.argument("note")
@click.argument("name", metavar="[NEWNAME]", required=False)
@click.option("--to", "target", metavar="PROJECT", help="Move it to that project.")
@click.option("--everywhere", is_flag=True, help="Give it to all of your projects.")
@terminal.dry_run_option
@terminal.yes_option
@terminal.project_option
@terminal.json_option
def mv(
    note: str,
    name: str | None,
    target: str | None,
    everywhere: bool,
    dry_run: bool,
    yes: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Rename NOTE, or move it to another project or to all of them, on every machine.

    Its index line goes with it, and links follow a new name. A move to a project with another
    home says who will get the note, and asks. Its past stays behind.
    """
    session, confirm = terminal.session(), moves.asking(yes=yes, as_json=as_json)

    if everywhere and target is not None:
        raise click.UsageError("Give either --to or --everywhere.")
    if everywhere or target is not None:
        moved = notes.move(
            session, note, target, name=name, project=project, dry_run=dry_run, confirm=confirm
        )
        moves.report(moved, as_json=as_json)
    elif name is not None:
        result = notes.rename(session, note, name, project=project, dry_run=dry_run)
        nothing = "It has that name already."
        committing.report(result, done="Renamed in {project}", nothing=nothing, as_json=as_json)
    else:
        raise click.UsageError("Say where it goes: a NEWNAME, --to PROJECT, or --everywhere.")
