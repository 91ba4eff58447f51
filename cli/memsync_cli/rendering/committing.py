"""For the commands that change notes: what will be done or was, and how to reverse it."""

import contextlib
import sys
from collections.abc import Callable, Iterator

import click

from memsync.api import history
from memsync.api.changes import Changed, Confirm
from memsync.api.drafts import Edited
from memsync.api.notes import EVERYWHERE, Homed, Moved, Moving
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync_cli import terminal
from memsync_cli.rendering import log
from memsync_cli.rendering.log import ACTION_STYLES
from memsync_cli.rendering.page import PLAIN, Page

_WITH_WORDS = 6  # with more notes than this, only their names are listed


def asking(question: str, *, as_json: bool) -> Confirm:
    """The question may have ``{project}`` in it."""

    def confirm(plan: Changed) -> None:
        with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
            click.echo("\n".join(["This will be done:", *lines(plan)]))
            terminal.confirm(question.format(project=plan.project_label), yes=False)

    return confirm


def report(
    result: Changed, *, done: str, nothing: str, was_shown: bool = False, as_json: bool = False
) -> None:
    """``done`` and ``nothing`` may have ``{project}`` in them."""
    name, undo = result.project_label, result.undo and terminal.with_profile(result.undo)
    if as_json:
        terminal.show_json(document(result))
    elif not (result.steps or result.held or result.is_done):
        terminal.say(nothing.format(project=name))
    elif undo or result.is_done:
        terminal.say(
            done.format(project=name)
            + ("." if was_shown or not (result.steps or result.held) else ":")
        )
        if not was_shown:
            for line in lines(result):
                click.echo(line)
        if undo:
            terminal.say(f"To reverse this: {undo}")
    else:
        terminal.say(f"This would be done in {name}:")
        click.echo("\n".join([*lines(result), NOTHING_CHANGED]))
    warn(result)


def report_edit(done: Edited) -> None:
    if done.changed:
        report(done.changed, done="Saved in {project}", nothing=NOTHING_CHANGED)
    elif done.is_released:
        terminal.say(f"Saved. {done.note} is as the project has it, and no longer held.")
    elif done.is_held:
        terminal.say(
            f"Saved. {done.note} seems to hold a secret or is suspect, so it stays on this "
            f"machine. `{terminal.with_profile('memsync status')}` says how to allow it."
        )
    elif done.unrecorded:
        folder = terminal.session().own_paths.shorten(done.unrecorded)
        terminal.say(
            f"Saved in {folder}, which is not being recorded. "
            f"`{terminal.with_profile('memsync where')}` says why."
        )
    else:
        terminal.say(NOTHING_CHANGED)


def document(result: Changed) -> dict[str, object]:
    return {
        "project": result.project,
        "commit": result.commit,
        "changes": [
            {"note": step.note, "action": step.action, "renamed_from": step.renamed_from}
            for step in (*result.steps, *result.held)
        ],
        "undo": result.undo and terminal.with_profile(result.undo),
    }


def warn(result: Changed) -> None:
    """Say what a change leaves for the user to see to. Raises if a file was not written."""
    for gone in dict.fromkeys(gone for _, gone in result.dead_links):
        notes = [note for note, other in result.dead_links if other == gone]
        message = f"! Still linking to {gone}: {', '.join(notes[:_WITH_WORDS])}"
        if len(notes) > _WITH_WORDS:
            message += f" and {len(notes) - _WITH_WORDS} more"
        terminal.say(message, err=True)
    for note in result.unguarded:
        terminal.say(f"! That drops the guard of {note} in {result.project_label}.", err=True)
    for note, command in result.disputed:
        message = f"{note} has two texts that disagree. To settle on the quoted one:"
        terminal.say(f"{message} {terminal.with_profile(command)}", err=True)
    if result.unwritten:
        raise MemsyncError(
            f"That is recorded, but {', '.join(result.unwritten[:3])} "
            "could not be written as recorded.",
            safe="What is there was kept; it may be held as a possible secret, or read-only.",
            fix="memsync status",
        )


def lines(plan: Changed) -> Iterator[str]:
    page = Page()
    for note, action, old_name, old, new in plan.steps:
        lead = [(f"  {action:8}  ", ACTION_STYLES.get(action, PLAIN))]
        yield from page.wrapped([(f"{note} from {old_name}" if old_name else note, PLAIN)], lead)
        if action == history.CHANGED and len(plan.steps) <= _WITH_WORDS:
            yield from log.brief_lines(page, old, new, [(" " * 12, PLAIN)], 4, hint="")
    for step in plan.held:
        lead = [(f"  {step.action:8}  ", ACTION_STYLES.get(step.action, PLAIN))]
        yield from page.wrapped([(f"{step.note}, which is held", PLAIN)], lead)


# Asking about a move to another project, and telling of it.


def asking_to_move(*, yes: bool = False, as_json: bool = False) -> Callable[[Moving], None]:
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


def report_move(moved: Moved, *, as_json: bool = False) -> None:
    source, target, undo = moved
    undo = undo and terminal.with_profile(undo)
    if as_json:
        arrival = document(target._replace(undo=None))
        terminal.show_json(document(source) | {"undo": undo, "to": arrival})
    else:
        for end, done in ((source, "Moved out of"), (target, "Moved into")):
            terminal.say(f"{done if undo else 'This would be done in'} {end.project_label}:")
            click.echo("\n".join(lines(end)))
        terminal.say(f"To reverse this: {undo}" if undo else NOTHING_CHANGED)
    warn(source)
    warn(target)
