"""``memsync show``."""

import sys

import click

from memsync.history.events import Event
from memsync.history.held import HOLD, redacted
from memsync.history.project import History
from memsync.history.texts import lines_of, text_of
from memsync.history.when import Revision, When
from memsync.notes.text import decode
from memsync_cli import reading, terminal
from memsync_cli.rendering import log as rendering
from memsync_cli.rendering.page import PLAIN, Page, send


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
    when = reading.understand(at, "--at")
    scope = reading.open_scope(project, note)
    history, version = _version(scope, note, when)
    data = history.read(version.blob)
    if version.cause == HOLD:
        data = redacted(data)
        reading.notice("This version is held as a possible secret, and is shown redacted.")
    text = decode(data)
    if as_json:
        terminal.show_json(rendering.about(history, version) | {"size": len(data), "text": text})
    elif not sys.stdout.isatty():
        send(sys.stdout.buffer, [data])
    else:
        page = Page()
        shown = [f"Not text ({len(data):,} bytes). Redirect the output to a file to get it."]
        rows = (
            row
            for line in (shown if text is None else lines_of(text_of(data) or ""))
            for row in page.wrapped([(line, PLAIN)])
        )
        page.show([*rendering.version_heading(page, history, version), "", *rows])


def _version(scope: reading.Scope, wanted: str, when: When | None) -> tuple[History, Event]:
    """A held version is shown when it is asked for by its commit, or is all that there is."""
    history, note = scope.holding(when).find(wanted, held=True)
    held = [event for event in note.events if event.cause == HOLD]
    for event in held:
        if isinstance(when, Revision) and not when.back and event.commit.startswith(when.prefix):
            return history, event
    if held and when is None:
        if len(held) == len(note.events):
            return history, held[-1]
        if held[-1] == note.events[-1]:
            reading.notice("A later version is held as a possible secret; `log` shows it redacted.")
    history, _, version = scope.version(wanted, when)
    return history, version
