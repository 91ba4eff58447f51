"""Taking an answer at the press of one key."""

import contextlib
import os
import select
import sys
import termios
import tty
from collections.abc import Iterator

import click

from memsync_cli import terminal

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
