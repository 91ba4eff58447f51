"""``memsync log``, ``show``, ``diff`` and ``blame``."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain

import click

from memsync.api import history
from memsync.api.history import Difference
from memsync_cli import terminal
from memsync_cli.rendering import log as rendering
from memsync_cli.rendering import times
from memsync_cli.rendering.page import CYAN, DIM, PLAIN, YELLOW, Page, Span, cells, pad, send

# ``memsync log``.


@click.command()
@click.argument("note", required=False)
@click.option("-p", "--patch", is_flag=True, help="Show every change in full.")
@click.option("--summary", "in_short", is_flag=True, help="A line for each note. Default: a week.")
@click.option("-n", "most", type=click.IntRange(0), metavar="N", help="Only the newest N.")
@click.option("--since", metavar="WHEN", help="Only what was written from then on.")
@click.option("--until", metavar="WHEN", help="Only what was written by then.")
@click.option("--machine", metavar="NAME", help="Only what was written on that machine.")
@click.option("--conversation", metavar="ID", help="Only what that conversation changed.")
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
    conversation: str | None,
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
    if in_short and conversation is not None:
        raise click.UsageError("Give either --summary or --conversation.")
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
        rendering.show_summary(notes, is_a_week=not (start or end), patch=patch, as_json=as_json)
        return
    found = history.log(
        terminal.session(),
        note,
        project=project,
        everywhere=everywhere,
        since=start,
        until=end,
        machine=machine,
        conversation=conversation,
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
    if found.elsewhere:
        command = terminal.with_profile(found.elsewhere)
        yield page.line((f"It was moved. For the rest of its history: {command}", ""))
    if found.restore:
        yield page.line((f"Deleted. To bring it back: {terminal.with_profile(found.restore)}", ""))


# ``memsync show``.


@click.command()
@click.argument("note")
@click.option("--at", metavar="WHEN", help="The version of that time or commit.")
@terminal.project_option
@terminal.json_option
def show(note: str, at: str | None, project: str | None, as_json: bool) -> None:
    """Print a note as it is, or as it was: byte for byte when piped.

    A deleted note is shown as it last was. WHEN is a commit, a date or time, 3d, '2 weeks ago'
    or yesterday.
    """
    shown = history.show(terminal.session(), note, at=times.understand(at, "--at"), project=project)
    version, data, text = shown
    if as_json:
        terminal.show_json(rendering.about(version) | {"size": len(data), "text": text})
    elif not sys.stdout.isatty():
        send(sys.stdout.buffer, [data])
    else:
        page = Page()
        instead = [f"Not text ({len(data):,} bytes). Redirect the output to a file to get it."]
        lines = instead if text is None else shown.lines
        rows = (row for line in lines for row in page.wrapped([(line, PLAIN)]))
        page.show([*rendering.version_heading(page, version), "", *rows])


# ``memsync diff``.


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
        rendering.show_summary(notes, is_a_week=not (first or last), as_json=as_json)
        return
    found = history.diff(terminal.session(), note, start=first, end=last, project=project)
    if as_json:
        terminal.show_json([rendering.difference_document(difference) for difference in found])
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
            yield from rendering.patch_lines(page, *difference.contents, [("  ", PLAIN)])


# ``memsync blame``.


_ROOM_FOR_TEXT = 72  # with less than this beside the columns, they go above their lines


@click.command()
@click.argument("note")
@click.option("--at", metavar="WHEN", help="The version of that time or commit.")
@terminal.project_option
@terminal.json_option
def blame(note: str, at: str | None, project: str | None, as_json: bool) -> None:
    """Show when and where each sentence of a note was written, and the prompt behind it.

    One that was moved, merged in or restored belongs to the change that first wrote it.
    A prompt is known only on the machine that got it.
    """
    when = times.understand(at, "--at")
    version, lines, ask_on = history.blame(terminal.session(), note, at=when, project=project)
    if as_json:
        terminal.show_json([_blamed(number, parts) for number, parts in enumerate(lines, 1)])
    else:
        page = Page()
        page.show(
            [
                *rendering.version_heading(page, version),
                "",
                *_rows(page, lines),
                *_elsewhere(page, ask_on),
            ]
        )


def _blamed(number: int, parts: list[tuple[str, history.Change]]) -> dict[str, object]:
    """The line's own fields are those of its latest part."""

    def about(text: str, change: history.Change) -> dict[str, object]:
        return {"text": text, **rendering.about(change), **rendering.why(change)}

    latest = max((change for _, change in parts), key=lambda change: (change.time, change.position))
    line = about("".join(text for text, _ in parts), latest)
    return {"line": number, **line, "sentences": [about(text.strip(), it) for text, it in parts]}


def _rows(page: Page, lines: list[list[tuple[str, history.Change]]]) -> Iterator[str]:
    """A line that several changes wrote takes a row for each."""
    rows = [
        (number, text.lstrip() if at else text, change)
        for number, parts in enumerate(lines, 1)
        for at, (text, change) in enumerate(parts)
    ]
    labels = {
        change.commit: (
            change.commit[: rendering.SHORT_ID],
            times.short(change.time),
            change.machine,
            f"on {change.branch}" if change.branch else "",
        )
        for _, _, change in rows
    }
    widths = [max(map(cells, column)) for column in zip(*labels.values(), strict=True)]
    digits = len(str(len(lines)))
    beside = page.width is None or page.width - sum(widths) - digits - 10 >= _ROOM_FOR_TEXT
    last, explained = None, set()
    for number, text, change in rows:
        cells_of_label = zip(labels[change.commit], widths, (YELLOW, PLAIN, CYAN, DIM), strict=True)
        label: list[Span] = [(pad(part, w) + "  ", style) for part, w, style in cells_of_label if w]
        is_new = change.commit != last and bool(text.strip() or last is None)
        last = change.commit if is_new else last
        if is_new and not beside:
            yield page.line(*label)
        if (
            is_new
            and change.commit not in explained
            and (reason := change.reason)
            and reason.excerpt
        ):
            explained.add(change.commit)
            lead = label if beside else [("  ", PLAIN)]
            yield from page.wrapped([(f"prompt: “{reason.excerpt}”", DIM)], lead, hang=2)
            is_new = False
        if not beside:
            label = [("  ", PLAIN)]
        elif not is_new and page.width is not None:
            label = [(" " * sum(cells(part) for part, _ in label), PLAIN)]
        yield from page.wrapped([(text, PLAIN)], [*label, (f"{number:>{digits}}  ", DIM)])


def _elsewhere(page: Page, machines: Sequence[str]) -> Iterator[str]:
    if machines:
        text = f"Prompts stay on their machine. To see them, run this on {' and '.join(machines)}."
        yield from ["", *page.wrapped([(text, DIM)])]
