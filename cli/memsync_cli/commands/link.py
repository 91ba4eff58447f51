"""``memsync link`` and ``memsync unlink``."""

from pathlib import Path

import click

from memsync.errors import MemsyncError
from memsync.identity.registry import Checkout
from memsync.notes.index import INDEX
from memsync.store.catalog import Project
from memsync.sync import linking, suggesting
from memsync.sync.attention import command
from memsync.sync.lookup import find_project, handle
from memsync.sync.machine import Machine
from memsync.sync.state import State
from memsync_cli import context, terminal
from memsync_cli.terminal import count, say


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
    machine = context.looked()
    if project is None:
        _step_through(machine, dry_run=dry_run, yes=yes)
        return
    path = context.current_directory() / (path or "")
    with machine.locked() as state:
        found = find_project(state.catalog, state.registry, project, context.current_directory())
        checkout = linking.checkout_at(state, path)
        if checkout.branch == found.branch:
            say(f"{_where(state, checkout)} already belongs to {found.name}.")
            return
        linking.check_link(state, found, checkout)
        say(_describe(state, found, checkout))
    if not dry_run:
        terminal.confirm("Link them?", yes=yes)
        _link(machine, found.branch.key, path)


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@terminal.dry_run_option
@terminal.yes_option
def unlink(path: Path | None, dry_run: bool, yes: bool) -> None:
    """Give the checkout at PATH a project of its own, with the notes that it wrote.

    What a wrong link brought in leaves the folders of both sides, on every machine. Only
    `memsync link` joins them again.
    """
    machine, path = context.looked(), context.current_directory() / (path or "")
    with machine.locked() as state:
        checkout = linking.checkout_at(state, path)
        parting, where = linking.plan_unlink(state, checkout), _where(state, checkout)
    if parting:
        others = len(parting.leaving) - 1
        clones = f", along with {count(others, 'other checkout')} of its repository," * bool(others)
        taken, left = (len(side.keys() - {INDEX}) for side in (parting.taken, parting.left))
        name = parting.project.name
        say(f"{where}{clones} will get a project of its own, and take {count(taken, 'note')}.")
        say(f"{name} will keep {count(left, 'note')}, and the history up to now.")
    elif checkout.parted_from:
        say(f"{where} has had a project of its own since its origin changed, and will keep it.")
    else:
        raise MemsyncError(f"{where} shares its project with no other checkout.")
    if dry_run:
        return
    terminal.confirm("Unlink it?", yes=yes)
    with context.changing(machine) as state:
        checkout = linking.checkout_at(state, path)
        if parting := linking.plan_unlink(state, checkout):
            linking.unlink(state, parting)
        elif checkout.parted_from:
            linking.keep_apart(state, checkout.parted_from, checkout)
    say(f"{where} has a project of its own.")
    if parting:
        with machine.locked() as state:
            old = find_project(state.catalog, state.registry, parting.project.branch.key, path)
            again = command("link", handle(state.catalog, old), str(path))
        say(f"To join them again: {terminal.with_profile(again)}")


def _step_through(machine: Machine, *, dry_run: bool, yes: bool) -> None:
    with machine.locked() as state:
        found = [
            (one, suggesting.as_attention(state, one).fix) for one in suggesting.suggestions(state)
        ]
    if not found:
        say("There is nothing to suggest. To link by hand: memsync link PROJECT [PATH]")
    for suggestion, fix in found:
        say(suggestion.message)
        key = suggestion.project.branch.key
        if dry_run:
            say(f"  {terminal.with_profile(fix or '')}")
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
            _link(machine, key, suggestion.checkout)
        elif answer == "no":
            with context.changing(machine) as state:
                linking.keep_apart(state, key, linking.checkout_at(state, suggestion.checkout))
            say("They stay apart, and this will not be suggested again.")


def _link(machine: Machine, key: str, path: Path) -> None:
    with context.changing(machine) as state:
        project = find_project(state.catalog, state.registry, key, path)
        checkout = linking.checkout_at(state, path)
        linking.link(state, project, checkout)
        where = _where(state, checkout)
    say(f"Linked {where} to {project.name}. `memsync unlink` there takes that back.")


def _describe(state: State, project: Project, checkout: Checkout) -> str:
    theirs, own = state.notes(project.branch), state.notes(checkout.branch)
    differing = [name for name in own.keys() & theirs.keys() - {INDEX} if own[name] != theirs[name]]
    lines = [
        f"{_where(state, checkout)} ({count(len(own.keys() - {INDEX}), 'note')}) will join "
        f"{project.name} ({count(project.notes, 'note')}), on every machine."
    ]
    if differing:
        lines.append(f"Both have these, which will be merged: {', '.join(sorted(differing))}")
    return "\n".join(lines)


def _where(state: State, checkout: Checkout) -> str:
    return state.paths.shorten(checkout.path) if checkout.path else checkout.name
