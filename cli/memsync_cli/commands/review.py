"""``memsync review``."""

import sys

import click

from memsync.api import review as reviewing
from memsync.api.review import KINDS
from memsync_cli import terminal
from memsync_cli.rendering.page import PLAIN, Page
from memsync_cli.reviewing import listing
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
@click.option("--isolated", is_flag=True, help="Leave out what names another project.")
@terminal.project_option
@terminal.json_option
def review(
    everywhere: bool,
    only_list: bool,
    kinds: tuple[str, ...],
    with_kept: bool,
    isolated: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Find what is expired, stale, in disagreement or missing from the index.

    On a terminal it steps through them: keep, edit or delete. "Keep" holds until the note
    changes, and nothing is deleted unless you say so. Outside any project, all are reviewed.
    """
    terminal.one_of_all_or_project(everywhere, project)
    found = reviewing.review(
        terminal.session(),
        project=project,
        everywhere=everywhere,
        kinds=kinds,
        with_kept=with_kept,
        is_isolated=isolated,
    )
    items, put_by, is_one = found.items, found.kept, found.project is not None
    if as_json:
        terminal.show_json(list(map(listing.document, items)))
        return
    shown, page = items if kinds else found.pressing, Page()
    notes = terminal.count(found.notes, "note")
    place = found.project or "all projects"
    summary = [f"{terminal.count(len(shown), 'thing') if shown else 'Nothing'} to look at"]
    summary[0] += f" in {place} ({notes})."
    if more := len(items) - len(shown):
        summary.append(f"{more:,} more untouched for a long time; --kind stale has them all.")
    if put_by:
        summary.append(f"{put_by:,} kept earlier; --kept brings them up again.")
    heading = [row for line in summary for row in page.wrapped([(line, PLAIN)])]
    if only_list or not _can_ask():
        page.show([*heading, *listing.lines(page, shown, is_one)])
    else:
        page.show(heading)
        step_through(shown, is_one)


def _can_ask() -> bool:
    return terminal.is_interactive() and sys.stdout.isatty()
