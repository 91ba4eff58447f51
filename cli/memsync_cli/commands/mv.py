"""``memsync mv``."""

import click

from memsync.api import notes
from memsync.api.notes import Homed, Moved, Moving
from memsync_cli import terminal
from memsync_cli.rendering import committing


@click.command()
@click.argument("note")
@click.argument("name", metavar="[NEWNAME]", required=False)
@click.option("--to", "target", metavar="PROJECT", help="Move it to that project.")
@terminal.dry_run_option
@terminal.yes_option
@terminal.project_option
@terminal.json_option
def mv(
    note: str,
    name: str | None,
    target: str | None,
    dry_run: bool,
    yes: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Rename NOTE, or move it to another project, on every machine.

    Its index line goes with it, and links follow a new name. A move to a project with another
    home says who will get the note, and asks. Its past stays behind.
    """
    session = terminal.session()

    def confirm(plan: Moving) -> None:
        terminal.say(_consequences(plan), err=as_json)
        terminal.confirm("Move it?", yes=yes)

    if target is not None:
        moved = notes.move(
            session, note, target, name=name, project=project, dry_run=dry_run, confirm=confirm
        )
        _report(moved, as_json)
    elif name is not None:
        result = notes.rename(session, note, name, project=project, dry_run=dry_run)
        nothing = "It has that name already."
        committing.report(result, done="Renamed in {project}", nothing=nothing, as_json=as_json)
    else:
        raise click.UsageError("Say where it goes: a NEWNAME, or --to PROJECT.")


def _consequences(plan: Moving) -> str:
    note, source, target = plan
    if target.home.remote:
        gets = f"So {target.url} and every machine that syncs with it will get {note}."
    elif target.home.is_kept:
        gets = f"So only this machine will have {note}."
    else:
        gets = f"So the first remote that you add will get {note}."
    return f"{_home(source)}, but {_home(target)}. {gets} Its past stays in {source.project.label}."


def _home(end: Homed) -> str:
    if end.home.remote:
        return f"{end.project.label} syncs through {end.home.remote}"
    where = "stays on this machine" if end.home.is_kept else "has no remote yet"
    return f"{end.project.label} {where}"


def _report(moved: Moved, as_json: bool) -> None:
    source, target, undo = moved
    undo = undo and terminal.with_profile(undo)
    if as_json:
        arrival = committing.document(target._replace(undo=None))
        terminal.show_json(committing.document(source) | {"undo": undo, "to": arrival})
    else:
        for end, done in ((source, "Moved out of"), (target, "Moved into")):
            terminal.say(f"{done if undo else 'This would be done in'} {end.project_label}:")
            click.echo("\n".join(committing.lines(end)))
        terminal.say(f"To reverse this: {undo}" if undo else "Nothing was changed.")
    committing.warn(source)
    committing.warn(target)
