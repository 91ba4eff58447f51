"""Styled lines, wrapped to the terminal's width and sent through a pager when they need one."""

import contextlib
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, AnyStr

from memsync_cli import terminal
from memsync_cli.terminal import cells as cells

Span = tuple[str, str]  # text, and its style

PLAIN, BOLD, DIM, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN = (
    "", "1", "2", "31", "32", "33", "34", "35", "36",
)  # fmt: skip
DOT = (" · ", DIM)  # between the parts of a heading
_NARROWEST = 20
_IN_WORD = "[^ \u1100-\u115f\u2e80-\U0010ffff]"  # neither a space, nor a wide character


def cut(text: str, width: int) -> str:
    """The start of the text, ended at a word where there is one."""
    if cells(text[: width * 4 + 1]) <= width:
        return text
    kept = text[: _fitting(text, width - 1)]
    words, _, rest = kept.rpartition(" ")
    is_whole = text[len(kept)] == " " or len(rest) > 15 or not words.strip()
    return (kept if is_whole else words) + "…"


def cut_start(text: str, width: int) -> str:
    return cut(text[::-1], width)[::-1]


def pad(text: str, width: int) -> str:
    return text + " " * (width - cells(text))


def safe(text: str) -> str:
    """Put a text on one line, and disarm every escape sequence in it."""
    return terminal.on_one_line(text).replace("\t", "    ")


class Page:
    """In a pipe nothing is wrapped or coloured, so that ``grep`` finds whole lines."""

    def __init__(self) -> None:
        self.colour = terminal.has_colour()
        self.width: int | None = None
        self.height = 0
        if sys.stdout.isatty():
            columns, rows = os.get_terminal_size(sys.stdout.fileno())
            self.width, self.height = columns or 80, rows or 24

    def line(self, *spans: Span) -> str:
        return self._paint([(safe(text), style) for text, style in spans])

    def wrapped(self, spans: Sequence[Span], lead: Sequence[Span] = (), hang: int = 0) -> list[str]:
        """Wrap the spans after the lead. Later rows start ``hang`` columns further in."""
        lead = [(safe(text), style) for text, style in lead]
        spans = [(safe(text), style) for text, style in spans]
        indent = sum(cells(text) for text, _ in lead)
        whole = "".join(text for text, _ in spans)
        if self.width is None or indent + cells(whole) <= self.width:
            return [self._paint([*lead, *spans])]
        styles = [style for text, style in spans for _ in text]
        rows = []
        room = max(self.width - indent, _NARROWEST)
        # A row ends at a space, or anywhere in Chinese and Japanese, which have none.
        word = f"{_IN_WORD}{{1,{max(room - hang, 1)}}}|[^ ]"
        for start, end in terminal.rows(whole, room, hang, word):
            edges = [at for at in range(start, end) if at == start or styles[at] != styles[at - 1]]
            row = [(whole[a:b], styles[a]) for a, b in zip(edges, [*edges[1:], end], strict=False)]
            rows.append(self._paint([*lead, *row]))
            lead = [(" " * (indent + hang), PLAIN)]
        return rows

    def show(self, lines: Iterable[str]) -> None:
        """Lines are made only as fast as they are read."""
        rest = iter(lines)
        first = list(islice(rest, self.height))
        is_long = self.width is not None and len(first) == self.height
        with _pager() if is_long else contextlib.nullcontext(sys.stdout) as stream:
            send(stream, (f"{line}\n" for line in chain(first, rest)))

    def _paint(self, spans: Sequence[Span]) -> str:
        painted = (
            f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text.strip() else text
            for text, style in spans
        )
        return "".join(painted).rstrip(" ")


def send(stream: IO[AnyStr], parts: Iterable[AnyStr]) -> None:
    try:
        stream.writelines(parts)
        stream.flush()
    except BrokenPipeError:  # the reader has seen enough
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


@contextlib.contextmanager
def _pager() -> Iterator[IO[str]]:
    import subprocess

    command = os.environ.get("MEMSYNC_PAGER", os.environ.get("PAGER", "less"))
    try:
        program = shlex.split(command)[0]
    except (ValueError, IndexError):
        program = ""
    if not shutil.which(program) or os.environ.get("TERM", "dumb") == "dumb":
        yield sys.stdout
        return
    # Without R, which a user's own LESS may lack, less shows colours as escape codes.
    environment = {**os.environ, "LESS": f"-R {os.environ.get('LESS', '-FX')}"}
    with subprocess.Popen(
        command,
        shell=True,
        stdin=subprocess.PIPE,
        env=environment,
        encoding=sys.stdout.encoding,
        errors="replace",
    ) as pager:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the pager's now
        assert pager.stdin is not None
        yield pager.stdin


def _fitting(text: str, width: int) -> int:
    """How many characters fit."""
    if text[: width + 1].isascii():
        return min(len(text), max(width, 0))
    for at, character in enumerate(text):
        width -= cells(character)
        if width < 0:
            return at
    return len(text)
