"""``memsync ls``."""

from collections.abc import Iterator
from itertools import groupby

import click

from memsync.api import listing
from memsync.api.listing import Listed
from memsync_cli import terminal
from memsync_cli.rendering import times
from memsync_cli.rendering.log import heading
from memsync_cli.rendering.page import BOLD, CYAN, DIM, PLAIN, YELLOW, Page, cells, cut, pad, safe

_WHOSE = {
    listing.PROJECT: "",
    listing.EVERYWHERE: " for every project",
    listing.TEAM: " of the team",
}
_WIDEST_NAME = 44
_ROOM_FOR_DESCRIPTION = 50  # with less, it goes on a line of its own


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Every project.")
@terminal.project_option
@terminal.json_option
def ls(everywhere: bool, project: str | None, as_json: bool) -> None:
    """List the notes: what each is about, its type and age, and when the model last got it.

    Outside any project, all are listed.
    """
    terminal.one_of_all_or_project(everywhere, project)
    found = listing.ls(terminal.session(), project=project, everywhere=everywhere)
    if as_json:
        terminal.show_json(list(map(_document, found.notes)))
    elif found.notes:
        page = Page()
        page.show(_lines(page, found.notes))
    else:
        place = f"{found.project} has no notes" if found.project else "There are no notes yet"
        start = terminal.with_profile("memsync edit NAME")
        terminal.say(f"{place}. To write one: {start}", err=True)


def _document(note: Listed) -> dict[str, object]:
    return {
        "project": note.project,
        "note": note.name,
        "scope": note.scope,
        "description": note.description,
        "type": note.type,
        "time": terminal.iso_time(note.time),
        "last_recalled": note.last_recalled and terminal.iso_time(note.last_recalled),
        "uses": [
            {"conversation": use.conversation, "how": use.how, "time": terminal.iso_time(use.time)}
            for use in note.uses
        ],
        "held": note.is_held,
    }


def _lines(page: Page, notes: list[Listed]) -> Iterator[str]:
    head = ("note", "type", "written", "recalled")
    widths = [max(map(cells, column)) for column in zip(head, *map(_columns, notes), strict=True)]
    others = sum(widths[1:]) + 2 * len(widths)
    if page.width:
        widths[0] = max(min(widths[0], _WIDEST_NAME, page.width - others + 2), len(head[0]))
    room = page.width and page.width - widths[0] - others
    beside = room is None or room >= _ROOM_FOR_DESCRIPTION
    for at, ((project, scope), grouped) in enumerate(
        groupby(notes, lambda n: (n.project, n.scope))
    ):
        group = list(grouped)
        if at:
            yield ""
        yield from heading(page, project, terminal.count(len(group), "note") + _WHOSE[scope])
        headings = [*map(pad, head, widths), "description" if beside else ""]
        yield page.line(("  ".join(headings), DIM))
        for note in group:
            name, kind, written, recalled = _columns(note)
            if cells(name) > widths[0]:
                yield from page.wrapped([(name, BOLD)])
                name = ""
            columns = [
                (f"{pad(name, widths[0])}  ", BOLD),
                (f"{pad(kind, widths[1])}  ", YELLOW if note.is_held else CYAN),
                (f"{pad(written, widths[2])}  {pad(recalled, widths[3])}  ", PLAIN),
            ]
            about = safe(note.description)
            if beside:
                yield page.line(*columns, (cut(about, room) if room else about, DIM))
            else:
                yield page.line(*columns)
                yield page.line((f"  {cut(about, (page.width or 80) - 2)}", DIM))


def _columns(note: Listed) -> tuple[str, str, str, str]:
    kind = "held" if note.is_held else cut(safe(note.type or "-"), 10)
    recalled = times.short(note.last_recalled) if note.last_recalled else "-"
    if (conversations := len({use.conversation for use in note.uses})) > 1:
        recalled += f", {conversations}×"
    return safe(note.name), kind, times.short(note.time), recalled
