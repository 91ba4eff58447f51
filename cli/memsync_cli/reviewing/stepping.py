"""Asking about one finding after another."""

from collections.abc import Iterator

import click

from memsync.api import review
from memsync.api.review import KINDS, Finding, Item
from memsync.errors import MemsyncError
from memsync_cli import keys, terminal
from memsync_cli.editor import run_editor
from memsync_cli.rendering import moves
from memsync_cli.rendering.committing import report, report_edit
from memsync_cli.rendering.page import BOLD, CYAN, DIM, PLAIN, YELLOW, Page, cut, safe
from memsync_cli.reviewing import listing

_PREVIEW = 6  # lines
_DONE_BY_A_KEY = ("resolve", "rm")  # so their commands need not be shown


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
            pending = review.still_open(terminal.session(), pending, item)


def _card(page: Page, item: Item, position: str, is_one_project: bool) -> Iterator[str]:
    finding = item.finding
    yield ""
    yield page.line((f"{position}  ", DIM), (KINDS[finding.kind], f"{BOLD};{YELLOW}"))
    yield from page.wrapped(listing.title(item, is_one_project), [("  ", PLAIN)], hang=2)
    preview = _preview(page, item, finding.note, finding.line)
    yield from page.wrapped(
        [(_unless_shown(finding, preview), PLAIN), (f" {finding.advice}", DIM)], [("  ", PLAIN)]
    )
    if item.fix and finding.command[0] not in _DONE_BY_A_KEY:
        yield page.line((f"  {terminal.with_profile(item.fix)}", CYAN))
    yield from _quoting(page, preview)
    if finding.kind == review.DUPLICATE:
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
    is_entry = finding.kind == review.DEAD_LINK and finding.partial
    question = f"  What about the line for {finding.others[0]}?" if is_entry else ""
    answer = keys.press(question, answers, default="skip", interrupted="quit")
    if answer == "delete" and finding.line and not is_entry:  # it might be meant for that line
        question = f"  Delete all of {finding.note}, not just that line?"
        sure = keys.press(question, ("yes", "no"), default="no", interrupted="quit")
        return _ask(item) if sure == "no" else answer if sure == "yes" else "quit"
    return answer


def _act(item: Item, answer: str) -> None:
    session = terminal.session()
    if answer == "keep":
        review.keep(session, item)
        terminal.say("Kept. `--kept` brings it up again, and so does a change to it.")
    elif answer == "edit":
        edited = review.edit(session, item, run_editor)
        if item.scope == review.TEAM and edited.unrecorded:
            terminal.say("Saved. Commit it for the team.")
        else:
            report_edit(edited)
    elif answer == "move":
        moves.report(review.widen(session, item, moves.asking()))
    elif answer != "skip":
        report(review.remedy(session, item, answer), done="Done in {project}", nothing="")
