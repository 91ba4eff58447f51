"""``memsync log``."""

from collections.abc import Iterator
from itertools import chain

import click

from memsync.api import history
from memsync_cli import terminal
from memsync_cli.rendering import log as rendering
from memsync_cli.rendering import summary, times
from memsync_cli.rendering.page import Page


@click.command()
@click.argument("note", required=False)
@click.option("-p", "--patch", is_flag=True, help="Show every change in full.")
@click.option("--summary", "in_short", is_flag=True, help="A line for each note. Default: a week.")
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
    in_short: bool,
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
    terminal.one_of_all_or_project(everywhere, project)
    start, end = times.understand(since, "--since", start=True), times.understand(until, "--until")
    if in_short and most is not None:
        raise click.UsageError("Give either --summary or -n. --since shortens a summary.")
    if in_short:
        notes = history.summary(
            terminal.session(),
            note,
            project=project,
            everywhere=everywhere,
            since=start,
            until=end,
            machine=machine,
        )
        summary.show(notes, is_a_week=not (start or end), patch=patch, as_json=as_json)
        return
    found = history.log(
        terminal.session(),
        note,
        project=project,
        everywhere=everywhere,
        since=start,
        until=end,
        machine=machine,
        limit=most,
    )
    if as_json:
        terminal.show_json([rendering.document(change, patch=patch) for change in found.changes])
        return
    page = Page()
    layout = rendering.Layout(page, note is not None, found.is_one_project, patch)
    gap = [""] if found.changes else []
    page.show(chain(_heading(page, found), gap, rendering.lines(layout, found.changes)))


def _heading(page: Page, found: history.Log) -> Iterator[str]:
    total = terminal.count(found.total, "version" if found.note else "change")
    by, who = ("by", "author") if found.is_teams else ("on", "machine")
    if found.machines:
        total += f" {by} {terminal.count(found.machines, who)}"
    details = [total]
    if len(found.changes) < found.total:
        details.append(f"{len(found.changes) or 'none'} shown")
    titles = filter(None, [found.note, found.project or "All projects"])
    yield from rendering.heading(page, *titles, *details)
    if found.restore:
        yield page.line((f"Deleted. To bring it back: {terminal.with_profile(found.restore)}", ""))
