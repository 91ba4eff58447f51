"""``memsync link`` and ``memsync unlink``."""

import contextlib
from pathlib import Path

import click

from memsync.api import projects
from memsync.errors import MemsyncError
from memsync_cli import terminal
from memsync_cli.terminal import count, say

_SHOWN = 5  # notes of each side


@click.command()
@click.argument("project", required=False)
@click.argument("path", required=False, type=click.Path(path_type=Path))
@terminal.dry_run_option
@terminal.yes_option
def link(project: str | None, path: Path | None, dry_run: bool, yes: bool) -> None:
    """Join the checkout at PATH to PROJECT: their notes and histories become one.

    PATH is the current directory by default. It may also be a folder whose checkout this machine
    cannot see, such as a dev container's. With no arguments, step through the suggestions.
    """

    def confirm(plan: projects.Linked) -> None:
        _describe_link(plan)
        terminal.confirm("Link them?", yes=yes)

    if project is None:
        _step_through(dry_run=dry_run, yes=yes)
        return
    done = projects.link(
        terminal.session(), project, path or Path(), dry_run=dry_run, confirm=confirm
    )
    if dry_run and not done.is_linked_already:
        _describe_link(done)
    else:
        _say_linked(done)


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@terminal.dry_run_option
@terminal.yes_option
def unlink(path: Path | None, dry_run: bool, yes: bool) -> None:
    """Give the checkout at PATH a project of its own, with the notes that it wrote.

    What a wrong link brought in leaves the folders of both sides, on every machine. Only
    `memsync link` joins them again.
    """

    def confirm(plan: projects.Unlink) -> None:
        _describe_unlink(plan)
        terminal.confirm("Unlink it?", yes=yes)

    done = projects.unlink(terminal.session(), path or Path(), dry_run=dry_run, confirm=confirm)
    if dry_run:
        _describe_unlink(done)
        return
    say(f"{done.checkout} has a project of its own.")
    if done.undo:
        say(f"To join them again: {terminal.with_profile(done.undo)}")


def _step_through(*, dry_run: bool, yes: bool) -> None:
    session = terminal.session()
    found = projects.suggestions(session)
    if not found:
        say("There is nothing to suggest. To link by hand: memsync link PROJECT [PATH]")
    for suggestion in found:
        say(suggestion.message)
        with contextlib.suppress(MemsyncError):  # an earlier answer may have changed things
            _show_notes(
                projects.link(session, suggestion.project, suggestion.checkout, dry_run=True)
            )
        if dry_run:
            say(f"  {terminal.with_profile(suggestion.command)}")
            continue
        if yes or not terminal.is_interactive():
            terminal.confirm("Link them?", yes=yes)
            answer = "yes"
        else:
            answers = ("yes", "no", "later")
            answer = terminal.choose("Link them?", answers, default="later", interrupted="quit")
        if answer == "quit":
            return
        if answer == "yes":
            _say_linked(projects.link(session, suggestion.project, suggestion.checkout))
        elif answer == "no":
            projects.keep_apart(session, suggestion)
            say("They stay apart, and this will not be suggested again.")


def _describe_link(plan: projects.Linked) -> None:
    say(
        f"{plan.checkout} ({count(plan.notes, 'note')}) will join "
        f"{plan.project.label} ({count(plan.project.notes, 'note')}), on every machine."
    )
    _show_notes(plan)


def _show_notes(plan: projects.Linked) -> None:
    for side, notes in ((plan.checkout, plan.own), (plan.project.label, plan.theirs)):
        listed = ", ".join(notes[:_SHOWN]) or "no notes"
        if len(notes) > _SHOWN:
            listed += f" and {len(notes) - _SHOWN:,} more"
        say(f"• {side} has {listed}")
    if plan.differing:
        say(f"Both have these, which will be merged: {', '.join(plan.differing)}")


def _say_linked(done: projects.Linked) -> None:
    if done.is_linked_already:
        say(f"{done.checkout} already belongs to {done.project.label}.")
    elif done.joined:
        say(
            f"Linked. {done.checkout} and {done.project.label} are now one project, called "
            f"{done.joined.label}, with {count(done.joined.notes, 'note')}. "
            f"`memsync unlink` in {done.checkout} takes that back."
        )


def _describe_unlink(plan: projects.Unlink) -> None:
    if plan.project is None:
        say(
            f"{plan.checkout} has had a project of its own since its origin changed, "
            "and will keep it."
        )
        return
    clones = ""
    if plan.clones:
        clones = f", along with {count(plan.clones, 'other checkout')} of its repository,"
    say(
        f"{plan.checkout}{clones} will get a project of its own, "
        f"and take {count(plan.taken, 'note')}."
    )
    say(f"{plan.project} will keep {count(plan.left, 'note')}, and the history up to now.")
