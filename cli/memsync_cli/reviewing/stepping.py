"""Asking about one finding after another."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import get_args

import click

from memsync.errors import MemsyncError
from memsync.history import texts
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.restore import NOTHING_CHANGED
from memsync.merge.resolve import Keep
from memsync.notes import front_matter
from memsync.review import findings, kept, remedies
from memsync.review.findings import KINDS, Finding
from memsync.review.survey import fingerprint
from memsync_cli import context, reading, terminal
from memsync_cli.committing import carry_out
from memsync_cli.reading import Scope
from memsync_cli.rendering.page import BOLD, DIM, PLAIN, YELLOW, Page, cut, safe
from memsync_cli.reviewing import listing
from memsync_cli.reviewing.items import Item, Wanted, gather

_PREVIEW = 6  # lines
_REMEDIES: dict[str, Callable[[History, Finding], Plan | None]] = {
    **{side: partial(remedies.settle, keep=side) for side in get_args(Keep)},
    "add": remedies.add,
    "delete": remedies.delete,
}


def step_through(items: list[Item], wanted: Wanted) -> None:
    """Each answer takes effect at once, so quitting or Ctrl-C loses none."""
    pending, asked = list(items), 0
    while pending:
        item, asked = pending.pop(0), asked + 1
        for line in _card(Page(), item, f"{asked}/{asked + len(pending)}"):
            click.echo(line)
        answer = _ask(item)
        if answer == "quit":
            return
        try:
            _act(item, answer)
        except MemsyncError as error:
            terminal.show_error(error)
        if answer not in ("keep", "skip"):
            pending = _still_open(pending, item, wanted)


def _card(page: Page, item: Item, position: str) -> Iterator[str]:
    finding = item.finding
    yield ""
    yield page.line((f"{position}  ", DIM), (KINDS[finding.kind], f"{BOLD};{YELLOW}"))
    yield from page.wrapped(listing.title(item), [("  ", PLAIN)], hang=2)
    yield from listing.details(page, item, "  ", advise=True)
    yield from _preview(page, item, finding.note, finding.line)
    if finding.kind == findings.DUPLICATE:
        yield page.line((f"  {finding.others[0]}", BOLD))
        yield from _preview(page, item, finding.others[0], None)
    if not item.places.folders:
        yield page.line(("  It has no folder on this machine, so it cannot be edited here.", DIM))


def _preview(page: Page, item: Item, note: str, line: int | None) -> Iterator[str]:
    """The lines around that one, or else the start of the note."""
    text = texts.text_of(item.history.read(_blob(item.history, note))) or ""
    start = max(front_matter.split(text)[0].count("\n"), line - 3 if line else 0)
    start = min(start, line - 1) if line else start
    lines = [one for one in texts.lines_of(text)[start:] if one.strip()]
    for one in lines[:_PREVIEW]:
        yield page.line(("  │ ", DIM), (cut(safe(one), (page.width or 80) - 4), PLAIN))
    if len(lines) > _PREVIEW:
        yield page.line((f"  │ … {terminal.count(len(lines) - _PREVIEW, 'more line')}", DIM))


def _ask(item: Item) -> str:
    finding = item.finding
    possible = [name for name, plan in _REMEDIES.items() if plan(item.history, finding)]
    answers = ("keep", *["edit"] * bool(item.places.folders), *possible, "skip", "quit")
    is_entry = finding.kind == findings.DEAD_LINK and finding.partial
    subject = f"The line for {finding.others[0]}" if is_entry else finding.note
    answer = terminal.choose(f"  {subject}", answers, default="skip", interrupted="quit")
    if answer == "delete" and finding.line and not is_entry:  # it might be meant for that line
        question = f"  Delete all of {finding.note}, not just that line?"
        sure = terminal.choose(question, ("yes", "no"), default="no", interrupted="quit")
        return _ask(item) if sure == "no" else answer if sure == "yes" else "quit"
    return answer


def _act(item: Item, answer: str) -> None:
    finding, project = item.finding, item.history.project
    if answer == "keep":
        kept.keep(item.scope.paths, project.branch.id, fingerprint(item.history, finding))
        terminal.say("Kept. `--kept` brings it up again, and so does a change to it.")
    elif answer == "edit":
        _edit(item)
    elif answer in _REMEDIES:

        def make(scope: Scope) -> Plan:
            history = scope.only()
            is_same = _blob(history, finding.note) == _blob(item.history, finding.note)
            if not (plan := is_same and _REMEDIES[answer](history, finding)):
                message = f"{finding.note} changed while you were being asked."
                raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync review")
            return plan

        carry_out(make, project.branch.key, None, done="Done in {project}", nothing="")


def _edit(item: Item) -> None:
    files = (folder / item.finding.note for folder in item.places.folders)
    if (file := next((file for file in files if file.is_file()), None)) is None:
        raise MemsyncError(f"{item.finding.note} is not on disk here.", fix="memsync sync")
    usual = "nano" if shutil.which("nano") else "vi"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or usual
    # As git does it: the setting is a shell command, and the path is only ever an argument.
    status = subprocess.run(["/bin/sh", "-c", f'{editor} "$@"', editor, file]).returncode
    with context.changing(context.machine()) as state:  # it records what was saved, and shares it
        tip = state.store.tip(item.history.project.branch.ref)
        blob = tip and state.store.blob_at(tip, item.finding.note)
    if status:
        message = (
            f"The editor ({editor}) ended with status {status}. VISUAL or EDITOR names another."
        )
        raise MemsyncError(message, safe="Whatever it saved is recorded.")
    is_same = blob == _blob(item.history, item.finding.note)
    terminal.say("No change was recorded." if is_same else "Recorded.")


def _still_open(pending: list[Item], last: Item, wanted: Wanted) -> list[Item]:
    """A change can settle later findings of its project too."""
    branch = last.history.project.branch
    if all(item.history.project.branch != branch for item in pending):
        return pending
    scope = replace(reading.recorded_scope(branch.key), is_one=last.scope.is_one)
    fresh = {item.identity: item for item in gather(scope, wanted)[0]}
    return [
        fresh.get(item.identity, item)
        for item in pending
        if item.identity in fresh or item.history.project.branch != branch
    ]


def _blob(history: History, note: str) -> str | None:
    return history.store.blob_at(history.project.tip, note)
