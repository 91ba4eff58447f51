"""Writing to the terminal. Text from notes, names and remotes is shown as text and nothing more."""

import contextlib
import io
import json
import locale
import os
import re
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, TextIO

import click

from memsync.errors import MemsyncError
from memsync.escaping import on_one_line as on_one_line
from memsync.escaping import plain as plain
from memsync.session import Session
from memsync.units import DAY
from memsync.units import count as count
from memsync_cli import context

# A command counts as one word, so that it can be copied whole.
_WORD = r"`[^`]*`[^ ]*|(?<=: )memsync .*|[^ ]+"
_MARKS = ("✓ ", "• ", "! ")
_UNITS = (("day", DAY), ("hour", 3600), ("min", 60))

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Go ahead without asking.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would be done.")
project_option = click.option(
    "--project", metavar="NAME|PATH", help="Default: the project of the current directory."
)


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
            # UTF-8 mode is for names alone. The C locale says nothing about the terminal.
            is_set = locale.setlocale(locale.LC_CTYPE) not in ("C", "POSIX")
            if sys.flags.utf8_mode and is_set and stream.isatty():
                stream.reconfigure(encoding=locale.getencoding(), errors="replace")


def has_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def style(text: object, **styles: Any) -> str:
    return click.style(on_one_line(text), **styles) if has_colour() else on_one_line(text)


def say(*lines: object, hang: int = 0, err: bool = False) -> None:
    """Each is one line, whatever it holds.

    On a terminal, sentences wrap between words. An indented line, such as a command, stays.
    """
    width = _width(sys.stderr if err else sys.stdout)
    click.echo("\n".join(_wrapped(on_one_line(line), width, hang) for line in lines), err=err)


def _width(stream: TextIO | None) -> int:
    if stream is None or not stream.isatty():
        return sys.maxsize
    return os.get_terminal_size(stream.fileno()).columns or 80


def _wrapped(line: str, width: int, hang: int = 0) -> str:
    if len(line) <= width or line.startswith(" "):
        return line
    if not hang and line.startswith(_MARKS):
        hang = 2
    parts = (line[start:end] for start, end in rows(line, width, hang, _WORD))
    return ("\n" + " " * hang).join(parts)


def rows(text: str, width: int, hang: int, word: str) -> Iterator[tuple[int, int]]:
    """Where each row starts and ends. ``word`` is the pattern of what stays in one piece."""
    start = used = end = 0
    for found in re.finditer(word, text):
        with_gap = found.start() - end + cells(found[0])
        if used >= max(hang, 1) and used + with_gap > width:
            yield start, end
            start, used = found.start(), hang + cells(found[0])
        else:
            used += with_gap
        end = found.end()
    yield start, len(text)


def cells(text: str) -> int:
    """How many columns the text takes."""
    if text.isascii():
        return len(text)
    from wcwidth import wcwidth  # it takes as long to import as click

    return sum(abs(wcwidth(character)) for character in text)  # a control character gives -1


def show_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def show_error(error: MemsyncError) -> None:
    first, *rest = error.lines
    fix = error.fix and f"  {with_profile(error.fix)}"
    say(*filter(None, [f"memsync: {first}", *rest, *error.safe.split("\n"), fix]), err=True)


def with_profile(command: str) -> str:
    """A suggested command, for the profile in use."""
    with contextlib.suppress(MemsyncError):  # the error to be shown may be about the profile's name
        return context.session().own_paths.for_profile(command)
    return command


def session() -> Session:
    """One whose notices go beside the answer, so that a pipe gets only that."""

    def progress(text: str) -> None:
        if sys.stderr.isatty():
            click.echo(f"\r{text:60}\r", nl=False, err=True)

    made = context.session()
    made.on_notice, made.on_progress = lambda text: say(text, err=True), progress
    return made


def one_of_all_or_project(everywhere: bool, project: str | None) -> None:
    if everywhere and project:
        raise click.UsageError("Give either --all or --project.")


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(question: str, *, yes: bool) -> None:
    """Returns only if the answer is yes."""
    if yes:
        return
    if not is_interactive():
        raise MemsyncError(
            f'There is no terminal on which to ask "{question}"',
            safe="That was not done. Add --yes to go ahead.",
        )
    if choose(question, ("yes", "no"), default="no", interrupted="no") == "no":
        raise stopped()


def agrees(question: str, *, yes: bool) -> bool:
    """For an offer that can be declined, as it is with no terminal. Ctrl-C stops the command."""
    if yes or not is_interactive():
        return yes
    answer = choose(question, ("yes", "no"), default="no", interrupted="stop")
    if answer == "stop":
        raise stopped()
    return answer == "yes"


def stopped() -> MemsyncError:
    return MemsyncError("Stopped, as you asked.", safe="That was not done.")


def choose(question: str, answers: tuple[str, ...], *, default: str, interrupted: str) -> str:
    """An answer can be given by its first letter. Ctrl-C and Ctrl-D give ``interrupted``."""
    prompt = f"({', '.join(answers)}) [{default}]"
    if len(f"{question} {prompt}: {default}") < _width(sys.stdout):
        prompt = f"{on_one_line(question)} {prompt}"
    else:
        say(question)
        prompt = f"  {prompt}"
    while True:
        try:
            given = click.prompt(prompt, default="", show_default=False).strip().lower() or default
        except click.Abort:
            click.echo()
            return interrupted
        if found := [answer for answer in answers if answer.startswith(given)]:
            return found[0]
        say(f"Answer {', '.join(answers[:-1])} or {answers[-1]}. The first letter is enough.")


def pick(question: str, choices: list[str]) -> list[int]:
    """The positions of those that the user picks by their numbers."""
    most = len(choices)
    say(*(f"  {number:3}  {choice}" for number, choice in enumerate(choices, 1)))
    while True:
        try:
            words = click.prompt(f"{question} (as in: 1 3-5)", default="", show_default=False)
        except click.Abort:
            click.echo()
            return []
        given = re.sub(r"\b(\d{1,4})-(\d{1,4})\b", _spelt_out, words).replace(",", " ").split()
        if set(given) <= {str(number) for number in range(1, most + 1)}:
            return [int(number) - 1 for number in given]
        say(f"Give numbers from 1 to {most}.")


def _spelt_out(span: re.Match[str]) -> str:
    first, last = sorted(map(int, span.groups()))
    return " ".join(map(str, range(first, last + 1)))


def ago(moment: float) -> str:
    seconds = max(0, time.time() - moment)
    for unit, size in _UNITS:
        if seconds >= size:
            number = int(seconds // size)
            return f"{number} min ago" if unit == "min" else f"{count(number, unit)} ago"
    return f"{int(seconds)} s ago"


def iso_time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).astimezone().isoformat(timespec="seconds")
