"""``memsync log``."""

from collections.abc import Iterator
from itertools import chain

import click

from memsync.errors import MemsyncError
from memsync.history import log as listing
from memsync.history.events import MERGED
from memsync.history.held import held_events, with_held
from memsync.history.lineage import Note
from memsync.history.log import Entry
from memsync.history.project import History
from memsync.history.reasons import Reasons
from memsync_cli import reading, terminal
from memsync_cli.rendering import log as rendering
from memsync_cli.rendering.page import Page


@click.command()
@click.argument("note", required=False)
@click.option("-p", "--patch", is_flag=True, help="Show every change in full.")
@click.option("-n", "most", type=click.IntRange(0), metavar="N", help="Only the newest N.")
@click.option("--since", metavar="WHEN", help="Only what was written from then on.")
@click.option("--until", metavar="WHEN", help="Only what was written by then.")
@click.option("--machine", metavar="NAME", help="Only what was written on that machine.")
@click.option("--all", "everywhere", is_flag=True, help="Cover every project.")
@terminal.project_option
@terminal.json_option
def log(
    note: str | None,
    patch: bool,
    most: int | None,
    since: str | None,
    until: str | None,
    machine: str | None,
    everywhere: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Show what changed, when and where, newest first.

    NOTE is a file name, a path, a front-matter name or a unique part of one; it may have been
    renamed or deleted. WHEN is a commit, a date or time, 3d, '2 weeks ago' or yesterday.
    Outside any project, all are covered.
    """
    start = reading.understand(since, "--since", start=True)
    end = reading.understand(until, "--until")
    scope = reading.open_scope(project, note, everywhere=everywhere).holding(start, end)
    notes = list(_every_note(scope)) if note is None else [scope.find(note, held=True)]
    chosen = whole = listing.entries(notes)
    for when, bound in ((start, listing.since), (end, listing.until)):
        if when is not None:
            tests = {history: bound(history, when) for history in {h for h, _ in notes}}
            chosen = [entry for entry in chosen if tests[entry.history](entry.event)]
    if machine is not None:
        name = _known_machine(scope, whole, machine)
        chosen = [entry for entry in chosen if entry.event.machine.casefold() == name]
    chosen = chosen[:most]
    reasons = _reasons(scope, {entry.history for entry in chosen})
    if as_json:
        terminal.show_json([rendering.document(entry, reasons, patch=patch) for entry in chosen])
        return
    page = Page()
    layout = rendering.Layout(page, note is not None, scope.is_one, patch)
    heading = _heading(page, scope, None if note is None else notes[0], whole, len(chosen))
    page.show(chain(heading, [""] * bool(chosen), rendering.lines(layout, chosen, reasons)))


def _every_note(scope: reading.Scope) -> Iterator[tuple[History, Note]]:
    for history in scope.histories:
        for note in with_held(history.notes(), held_events(history)):
            yield history, note


def _heading(
    page: Page,
    scope: reading.Scope,
    subject: tuple[History, Note] | None,
    whole: list[Entry],
    shown: int,
) -> list[str]:
    total = terminal.count(len(whole), "version" if subject else "change")
    if machines := {entry.event.machine for entry in whole if entry.event.action != MERGED}:
        total += f" on {terminal.count(len(machines), 'machine')}"
    details = [total, *[f"{shown or 'none'} shown"] * (shown < len(whole))]
    if subject is None:
        title = scope.only().project.name if scope.is_one else "All projects"
        return rendering.heading(page, title, *details)
    history, note = subject
    last = note.events[-1]
    name = rendering.shown_name(last._replace(note=note.name))
    if note.blob is not None or last.blob is not None:
        return rendering.heading(page, name, history.project.name, *details)
    command = scope.command(history, "restore", reading.argument(note.name))
    return [
        *rendering.heading(page, name, history.project.name, *details),
        page.line((f"Deleted. To bring it back: {terminal.with_profile(command)}", "")),
    ]


def _known_machine(scope: reading.Scope, whole: list[Entry], wanted: str) -> str:
    known = {entry.event.machine for entry in whole if entry.event.action != MERGED}
    for history in scope.histories:
        known |= {record["machine"] for record in history.project.of_kind("checkout")}
    if wanted.casefold() not in map(str.casefold, known):
        names = ", ".join(sorted(known)) or "none"
        raise MemsyncError(f"No machine here is called {wanted!r}. There are: {names}.")
    return wanted.casefold()


def _reasons(scope: reading.Scope, histories: set[History]) -> dict[History, Reasons]:
    return {
        history: Reasons(
            history.store, [branch.key for branch in scope.catalog.family(history.project.branch)]
        )
        for history in histories
    }
