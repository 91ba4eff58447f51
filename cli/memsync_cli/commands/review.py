"""``memsync review``."""

import contextlib
import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from itertools import groupby

import click

from memsync.api import review as review_api
from memsync.api.review import KINDS, PROJECT, Finding, Item
from memsync.errors import MemsyncError
from memsync_cli import terminal
from memsync_cli.commands.notes import run_editor
from memsync_cli.rendering import committing
from memsync_cli.rendering.committing import report, report_edit
from memsync_cli.rendering.page import BOLD, CYAN, DIM, DOT, PLAIN, YELLOW, Page, Span, cut, safe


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
    found = review_api.review(
        terminal.session(),
        project=project,
        everywhere=everywhere,
        kinds=kinds,
        with_kept=with_kept,
        is_isolated=isolated,
    )
    items, put_by, is_one = found.items, found.kept, found.project is not None
    if as_json:
        terminal.show_json(list(map(document, items)))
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
        page.show([*heading, *lines(page, shown, is_one)])
    else:
        page.show(heading)
        step_through(shown, is_one)


def _can_ask() -> bool:
    return terminal.is_interactive() and sys.stdout.isatty()


# Taking an answer at the press of one key.


_END_OF_INPUT = ("", "\x04")


def press(question: str, answers: tuple[str, ...], *, default: str, interrupted: str) -> str:
    """As ``terminal.choose``, with no Enter after the first letter. Other keys do nothing."""
    if not sys.stdin.isatty():
        return terminal.choose(question, answers, default=default, interrupted=interrupted)
    keys = "  ".join(f"[{answer[0]}]{answer[1:]}" for answer in answers)
    answer = interrupted
    with _unbuffered(sys.stdin.fileno()), contextlib.suppress(KeyboardInterrupt):
        if question:
            terminal.say(question)
        click.echo(f"  {keys} ", nl=False)
        while (typed := _read(sys.stdin.fileno())) not in _END_OF_INPUT:
            word = typed.strip().lower() if typed not in "\r\n" else default
            if found := [one for one in answers if word and one.startswith(word)]:
                answer = found[0]
                break
    click.echo(f"› {answer}")
    return answer


@contextlib.contextmanager
def _unbuffered(descriptor: int) -> Iterator[None]:
    before = termios.tcgetattr(descriptor)
    tty.setcbreak(descriptor, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(descriptor, termios.TCSANOW, before)


def _read(descriptor: int) -> str:
    """All that came at once, up to a line's end. So an arrow key is not taken for its letter."""
    data = os.read(descriptor, 1)
    while data and data[-1:] not in b"\r\n" and select.select([descriptor], [], [], 0.01)[0]:
        if not (more := os.read(descriptor, 1)):
            break
        data += more
    return data.decode(errors="replace")


# The lines and the JSON of a review.


def document(item: Item) -> dict[str, object]:
    finding = item.finding
    return {
        "kind": finding.kind,
        "project": item.project,
        "note": finding.note,
        "scope": item.scope,
        "message": finding.message,
        "advice": finding.advice,
        "fix": item.fix and terminal.with_profile(item.fix),
        "line": finding.line,
        "others": finding.others,
    }


def lines(page: Page, items: list[Item], is_one_project: bool) -> Iterator[str]:
    """Advice that holds for a whole kind stands once, under its heading."""
    for kind, grouped in groupby(items, lambda item: item.finding.kind):
        group = list(grouped)
        is_shared = len({item.finding.advice for item in group}) == 1
        yield ""
        yield page.line((KINDS[kind], f"{BOLD};{YELLOW}"), (f" ({len(group):,})", DIM))
        if is_shared:
            yield from page.wrapped([(group[0].finding.advice, DIM)])
        for item in group:
            yield from page.wrapped(title(item, is_one_project), [("  ", PLAIN)], hang=2)
            yield from _details(page, item, "    ", advise=not is_shared)


def title(item: Item, is_one_project: bool) -> list[Span]:
    spans = [(item.finding.note, BOLD), (f":{item.finding.line}" if item.finding.line else "", DIM)]
    return (
        spans
        if is_one_project and item.scope == PROJECT
        else [*spans, DOT, (item.project_label, CYAN)]
    )


def _details(page: Page, item: Item, indent: str, *, advise: bool) -> Iterator[str]:
    advice = [(f" {item.finding.advice}", DIM)] if advise else []
    yield from page.wrapped([(item.finding.message, PLAIN), *advice], [(indent, PLAIN)])
    if fix := item.fix:
        yield page.line((indent + terminal.with_profile(fix), CYAN))


# Asking about one finding after another.


_PREVIEW = 6  # lines
_DONE_BY_A_KEY = ("resolve", "rm", "archive")  # so their commands need not be shown


def step_through(items: list[Item], is_one_project: bool) -> None:
    """Each answer takes effect at once, so quitting or Ctrl-C loses none."""
    pending, asked = list(items), 0
    while pending:
        item, asked = pending.pop(0), asked + 1
        for line in _card(Page(), item, f"{asked}/{asked + len(pending)}", is_one_project):
            click.echo(line)
        answer = _ask(item)
        if answer == "quit":
            return
        try:
            _act(item, answer)
        except MemsyncError as error:
            terminal.show_error(error)
        if answer not in ("keep", "skip"):
            pending = review_api.still_open(terminal.session(), pending, item)


def _card(page: Page, item: Item, position: str, is_one_project: bool) -> Iterator[str]:
    finding = item.finding
    yield ""
    yield page.line((f"{position}  ", DIM), (KINDS[finding.kind], f"{BOLD};{YELLOW}"))
    yield from page.wrapped(title(item, is_one_project), [("  ", PLAIN)], hang=2)
    preview = _preview(page, item, finding.note, finding.line)
    if finding.sides or finding.kind == review_api.CROWDED:
        preview = []  # its message has what matters
    yield from page.wrapped(
        [(_unless_shown(finding, preview), PLAIN), (f" {finding.advice}", DIM)], [("  ", PLAIN)]
    )
    if item.fix and finding.command[0] not in _DONE_BY_A_KEY:
        yield page.line((f"  {terminal.with_profile(item.fix)}", CYAN))
    yield from _quoting(page, preview)
    if finding.kind == review_api.DUPLICATE:
        yield page.line((f"  {finding.others[0]}", BOLD))
        yield from _quoting(page, _preview(page, item, finding.others[0], None))
    if command := item.command_to_choose:
        yield page.line(("  Several quoted texts contradict each other. This asks which:", DIM))
        yield page.line((f"  {terminal.with_profile(command)}", CYAN))


def _preview(page: Page, item: Item, note: str, line: int | None) -> list[str]:
    """The lines around that one, or else the start of the note. Each takes two rows at most."""
    lines = item.excerpt(note, line)
    shown = [cut(safe(one), 2 * (page.width or 80) - 24) for one in lines[:_PREVIEW]]
    if len(lines) > _PREVIEW:
        shown.append(f"… {terminal.count(len(lines) - _PREVIEW, 'more line')}")
    return shown


def _quoting(page: Page, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield from page.wrapped([(line, PLAIN)], [("  │ ", DIM)])


def _unless_shown(finding: Finding, preview: list[str]) -> str:
    """Its message, without a quotation that the preview has too."""
    shown = " ".join(" ".join(line.removeprefix(">") for line in preview).split())
    is_shown = finding.quote and finding.quote.strip("“”…") in shown
    return finding.message.replace(f": {finding.quote}", ".") if is_shown else finding.message


def _ask(item: Item) -> str:
    finding = item.finding
    offers = ["edit", *item.offers]
    answers = ("keep", *offers, "skip", "quit")
    is_entry = finding.kind == review_api.DEAD_LINK and finding.partial
    question = f"  What about the line for {finding.others[0]}?" if is_entry else ""
    answer = press(question, answers, default="skip", interrupted="quit")
    if answer == "delete" and finding.line and not is_entry:  # it might be meant for that line
        question = f"  Delete all of {finding.note}, not just that line?"
        sure = press(question, ("yes", "no"), default="no", interrupted="quit")
        return _ask(item) if sure == "no" else answer if sure == "yes" else "quit"
    return answer


def _act(item: Item, answer: str) -> None:
    session = terminal.session()
    if answer == "keep":
        review_api.keep(session, item)
        terminal.say("Kept. `--kept` brings it up again, and so does a change to it.")
    elif answer == "edit":
        edited = review_api.edit(session, item, run_editor)
        if item.scope == review_api.TEAM and edited.unrecorded:
            terminal.say("Saved. Commit it for the team.")
        else:
            report_edit(edited)
    elif answer == "move":
        committing.report_move(review_api.widen(session, item, committing.asking_to_move()))
    elif answer == "archive":
        done = f"Archived {terminal.count(len(item.finding.others), 'note')} in {{project}}"
        report(review_api.remedy(session, item, answer), done=done, nothing="", was_shown=True)
        terminal.say(f"To put one back: {terminal.with_profile('memsync archive NOTE --undo')}")
    elif answer != "skip":
        report(review_api.remedy(session, item, answer), done="Done in {project}", nothing="")
