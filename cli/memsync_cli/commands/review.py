"""``memsync review``."""

import sys

import click

from memsync.review.findings import KINDS
from memsync_cli import reading, terminal
from memsync_cli.rendering.page import PLAIN, Page
from memsync_cli.reviewing import listing
from memsync_cli.reviewing.items import Wanted, gather, without_most_stale
from memsync_cli.reviewing.stepping import step_through


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Every project.")
@click.option("--list", "only_list", is_flag=True, help="Only list, even on a terminal.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(list(KINDS)),
    metavar="KIND",
    help=f"Only this kind, and all of it: {', '.join(KINDS)}. Can be repeated.",
)
@click.option("--kept", "with_kept", is_flag=True, help='Also what you answered with "keep".')
@terminal.project_option
@terminal.json_option
def review(
    everywhere: bool,
    only_list: bool,
    kinds: tuple[str, ...],
    with_kept: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Find what is expired, stale, in disagreement or missing from the index.

    On a terminal it steps through them: keep, edit or delete. "Keep" holds until the note
    changes, and nothing is deleted unless you say so. Outside any project, all are reviewed.
    """
    wanted, scope = Wanted(kinds, with_kept), reading.open_scope(project, everywhere=everywhere)
    items, put_by = gather(scope, wanted)
    if as_json:
        terminal.show_json(list(map(listing.document, items)))
        return
    shown, page = items if kinds else without_most_stale(items), Page()
    notes = terminal.count(sum(history.project.notes for history in scope.histories), "note")
    place = scope.histories[0].project.name if scope.is_one else "all projects"
    summary = [f"{terminal.count(len(shown), 'thing') if shown else 'Nothing'} to look at"]
    summary[0] += f" in {place} ({notes})."
    if more := len(items) - len(shown):
        summary.append(f"{more:,} more untouched for a long time; --kind stale has them all.")
    if put_by:
        summary.append(f"{put_by:,} kept earlier; --kept brings them up again.")
    heading = [row for line in summary for row in page.wrapped([(line, PLAIN)])]
    if only_list or not _can_ask():
        page.show([*heading, *listing.lines(page, shown)])
    else:
        page.show(heading)
        step_through(shown, wanted)


def _can_ask() -> bool:
    return terminal.is_interactive() and sys.stdout.isatty()
