"""Writing to the terminal. Text from notes, names and remotes is shown as text and nothing more."""

import io
import os
import re
import sys
import time
from typing import Any

import click

from memsync.errors import MemsyncError

# Control characters but tab and newline, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNITS = (("day", 86_400), ("hour", 3600), ("min", 60))

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Go ahead without asking.")
project_option = click.option(
    "--project", metavar="NAME|PATH", help="Default: the project of the current directory."
)


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def plain(text: object) -> str:
    """With every escape sequence disarmed. All text from outside goes through this or ``style``."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def has_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def style(text: object, **styles: Any) -> str:
    return click.style(plain(text), **styles) if has_colour() else plain(text)


def say(text: object = "") -> None:
    click.echo(plain(text))


def show_json(document: object) -> None:
    import json

    click.echo(json.dumps(document, indent=2))


def show_error(error: MemsyncError) -> None:
    lines = [f"memsync: {error.message}", error.safe, error.fix and f"  {with_profile(error.fix)}"]
    click.echo(plain("\n".join(filter(None, lines))), err=True)


def with_profile(command: str) -> str:
    """A suggested command, for the profile in use."""
    from memsync_cli import context

    name = context.profile()
    return (
        command.replace("memsync ", f"memsync --profile {name} ", 1)
        if name and command.startswith("memsync ")
        else command
    )


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(question: str, *, yes: bool) -> None:
    """Returns only if the answer is yes."""
    if yes:
        return
    if not is_interactive():
        raise MemsyncError(
            f'There is no terminal on which to ask "{question}" Add --yes to go ahead.',
            safe="That was not done.",
        )
    if not click.confirm(plain(question)):
        raise MemsyncError("Stopped, as you asked.")


def choose(question: str, answers: tuple[str, ...], *, default: str) -> str:
    """An answer can be given by its first letter."""
    while True:
        given = click.prompt(f"{plain(question)} ({', '.join(answers)})", default=default).lower()
        if found := [answer for answer in answers if answer.startswith(given.strip())]:
            return found[0]


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def ago(moment: float) -> str:
    seconds = max(0, time.time() - moment)
    for unit, size in _UNITS:
        if seconds >= size:
            number = int(seconds // size)
            return f"{number} min ago" if unit == "min" else f"{count(number, unit)} ago"
    return f"{int(seconds)} s ago"


def iso_time(moment: float) -> str:
    from datetime import UTC, datetime

    return datetime.fromtimestamp(moment, UTC).astimezone().isoformat(timespec="seconds")
