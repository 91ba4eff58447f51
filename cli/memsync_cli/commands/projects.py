"""``memsync projects``."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from memsync.api import projects as listing
from memsync.api.projects import HERE, WEEKS, Summary
from memsync_cli import terminal
from memsync_cli.rendering import times
from memsync_cli.rendering.page import (
    BOLD,
    CYAN,
    DIM,
    GREEN,
    PLAIN,
    Page,
    cells,
    cut_start,
    pad,
    safe,
)

_BARS = "▁▂▃▄▅▆▇█"
_HEADINGS = ["project", "notes", "home", "last change", f"{WEEKS} weeks", "where", "machines"]
_STYLES = [BOLD, PLAIN, PLAIN, PLAIN, GREEN, DIM, CYAN]
_NARROWEST = 12  # columns for a name or a path


@click.command()
@terminal.json_option
def projects(as_json: bool) -> None:
    """List every project: its notes, home, last change, recent activity, places and machines."""
    session = terminal.session()
    summaries = listing.projects(session)
    if as_json:
        terminal.show_json([_document(summary) for summary in summaries])
    elif not summaries:
        terminal.say("No projects yet. One starts when the client writes its first note.")
    else:
        page = Page()
        page.show(_lines(page, session.own_paths.shorten, summaries))


def _document(summary: Summary) -> dict[str, object]:
    project = summary.project
    return {
        "id": project.branch.id,
        "name": project.name,
        "label": project.label,
        "notes": project.notes,
        "folders": [str(path) for path in summary.folders],
        "checkouts": [str(path) for path in summary.checkouts],
        "machines": summary.machines,
        "local_only": summary.home.is_kept,
        "origin": summary.origin,
        "home": summary.home.remote,
        "home_reason": summary.home.reason,
        "last_change": summary.last_change and terminal.iso_time(summary.last_change),
        "activity": summary.activity,
    }


def _lines(page: Page, shorten: Callable[[Path], str], summaries: list[Summary]) -> Iterator[str]:
    """A row for each, newest first. What has no room is left out, from the right."""
    ordered = sorted(summaries, key=lambda summary: -(summary.last_change or 0))
    rows = [_HEADINGS, *([safe(cell) for cell in _row(one, shorten)] for one in ordered)]
    widths = _fitted([max(map(cells, column)) for column in zip(*rows, strict=True)], page.width)
    for row in rows:
        shown = list(map(cut_start, row, widths))  # the end of a name or a path says the most
        shown[1] = shown[1].rjust(widths[1])
        styles = [DIM] * len(row) if row is _HEADINGS else _STYLES
        columns = zip(shown, widths, styles, strict=False)
        yield page.line(*((f"{pad(text, width)}  ", style) for text, width, style in columns))
    by_reason = defaultdict(list)
    for summary in ordered:
        if summary.home.remote is None:
            by_reason[summary.home.reason].append(summary.project.label)
    if by_reason:
        yield ""
    for reason, names in by_reason.items():
        who = ", ".join(names)
        if len(names) > 1:  # a reason speaks of one project
            who = "Each" if len(names) == len(ordered) else f"Each of {who}"
        yield from page.wrapped([(f"{who} stays on this machine, because {reason}.", DIM)], hang=2)


def _row(summary: Summary, shorten: Callable[[Path], str]) -> list[str]:
    return [
        summary.project.label,
        f"{summary.project.notes:,}",
        summary.home.remote or HERE,
        times.short(summary.last_change) if summary.last_change else "never",
        _sparkline(summary.activity),
        ", ".join(map(shorten, summary.checkouts or summary.folders)),
        ", ".join(summary.machines),
    ]


def _fitted(widths: list[int], room: int | None) -> list[int]:
    """The columns that fit. The last two share what the others leave, if that is enough."""
    if room is None:
        return widths
    name, *fixed, where, machines = widths
    rest = room - sum(fixed) - 2 * len(fixed)
    name = min(name, max(rest, _NARROWEST))
    rest -= name + 2
    if rest >= min(where, 2 * _NARROWEST) + 2 + machines:
        return [name, *fixed, min(where, rest - 2 - machines), machines]
    if rest >= _NARROWEST:
        return [name, *fixed, min(where, rest)]
    return [name, *fixed]


def _sparkline(counts: list[int]) -> str:
    most = max(counts)
    return "".join(_BARS[(count * len(_BARS) - 1) // most] if count else "·" for count in counts)
