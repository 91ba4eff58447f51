"""Asking about a move to another project, and telling of it."""

from collections.abc import Callable

import click

from memsync.api.notes import EVERYWHERE, Homed, Moved, Moving
from memsync.errors import NOTHING_CHANGED
from memsync_cli import terminal
from memsync_cli.rendering import committing


def asking(*, yes: bool = False, as_json: bool = False) -> Callable[[Moving], None]:
    def confirm(plan: Moving) -> None:
        terminal.say(consequences(plan), err=as_json)
        terminal.confirm("Move it?", yes=yes)

    return confirm


def consequences(plan: Moving) -> str:
    note, source, target = plan
    if target.home.remote:
        gets = f"So {target.url} and every machine that syncs with it will get {note}."
    elif target.home.is_kept:
        gets = f"So only this machine will have {note}."
    else:
        gets = f"So the first remote that you add will get {note}."
    past = f"Its past stays in {source.project.label}."
    if target.project.scope == EVERYWHERE:
        gets += " The model will get it in every project."
    return f"{_home(source)}, but {_home(target)}. {gets} {past}"


def _home(end: Homed) -> str:
    if end.home.remote:
        return f"{end.project.label} syncs through {end.home.remote}"
    where = "stays on this machine" if end.home.is_kept else "has no remote yet"
    return f"{end.project.label} {where}"


def report(moved: Moved, *, as_json: bool = False) -> None:
    source, target, undo = moved
    undo = undo and terminal.with_profile(undo)
    if as_json:
        arrival = committing.document(target._replace(undo=None))
        terminal.show_json(committing.document(source) | {"undo": undo, "to": arrival})
    else:
        for end, done in ((source, "Moved out of"), (target, "Moved into")):
            terminal.say(f"{done if undo else 'This would be done in'} {end.project_label}:")
            click.echo("\n".join(committing.lines(end)))
        terminal.say(f"To reverse this: {undo}" if undo else NOTHING_CHANGED)
    committing.warn(source)
    committing.warn(target)
