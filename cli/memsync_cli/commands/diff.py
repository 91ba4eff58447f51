"""``memsync diff``."""

from collections.abc import Iterator

import click

from memsync.api import history
from memsync.api.history import Difference
from memsync_cli import terminal
from memsync_cli.rendering import changes, summary, times
from memsync_cli.rendering import log as rendering
from memsync_cli.rendering.page import PLAIN, Page


@click.command()
@click.argument("note", required=False)
@click.option(
    "--from", "--since", "start", metavar="WHEN", help="Default: just before the last change."
)
@click.option("--to", "end", metavar="WHEN", help="Default: now.")
@click.option("--all", "everywhere", is_flag=True, help="Every project, a line for each note.")
@terminal.project_option
@terminal.json_option
def diff(
    note: str | None,
    start: str | None,
    end: str | None,
    everywhere: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Show word-level changes between two times, in one note or in all of a project's.

    WHEN is a commit, a date or time, 3d, '2 weeks ago' or yesterday. With --all, it starts a
    week ago by default.
    """
    terminal.one_of_all_or_project(everywhere, project)
    first, last = times.understand(start, "--from", start=True), times.understand(end, "--to")
    if everywhere:
        notes = history.summary(terminal.session(), note, everywhere=True, since=first, until=last)
        summary.show(notes, is_a_week=not (first or last), as_json=as_json)
        return
    found = history.diff(terminal.session(), note, start=first, end=last, project=project)
    if as_json:
        terminal.show_json([summary.document(difference) for difference in found])
    elif not found:
        terminal.say("No changes.", err=True)
    else:
        page = Page()
        page.show(_lines(page, found))


def _lines(page: Page, found: list[Difference]) -> Iterator[str]:
    for at, difference in enumerate(found):
        ends = [
            f"{event.commit[: rendering.SHORT_ID]} ({times.short(event.time)})"
            for event in (difference.old, difference.new)
            if event
        ]
        action = (
            f"renamed from {difference.renamed_from}"
            if difference.renamed_from
            else difference.action
        )
        if at:
            yield ""
        yield from rendering.heading(page, difference.note, action, " → ".join(ends))
        if difference.is_edited:
            yield from changes.patch(page, *difference.contents, [("  ", PLAIN)])
