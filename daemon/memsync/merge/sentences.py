"""Cutting text into sentences, and into the pieces that a merge keeps whole."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from memsync.notes.index import links
from memsync.notes.markup import fences

# Where sentences end.


_CLOSERS = r"""[)\]"'*_”’»）」』】]*+"""
_MARKER = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})[ \t]++(?:\[[ xX]\][ \t]++)?)?")
_END = (
    r"``(?>(?:[^`]|`(?!`))*)``|`[^`]*+`|\[\[[^\[\]]*+\]\]|\[[^\[\]]*+\]\([^()]*+\)"
    rf"|(?<![.!?।؟])(?P<stop>[.!?।؟]++){_CLOSERS}(?P<space>\s++)"
    rf"|[。！？｡]++{_CLOSERS}(?P<tight>\s*+)"
)
_IN_PROSE = re.compile(_END)
_IN_ENTRY = re.compile(rf"(?<=\S)(?P<part> (?=[—–·|-] )|(?=[,;] \[))|{_END}")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|cf|approx|incl|excl|resp|esp|fig|mrs?|dr|prof|z\.b|bzw|např|tj|tzv)"
    r"|(?-i:\b[A-Z]\.[A-Z]))\Z",
    re.I,
)
_ENDING = re.compile(rf"[.!?:。！？：｡।؟]{_CLOSERS}\s*\Z")


def marker(line: str) -> str:
    """The indent, bullet, number or heading mark in front of a line's words."""
    found = _MARKER.match(line)
    return found[0] if found and found.end() < len(line) else ""


def is_finished(line: str) -> bool:
    return _ENDING.search(line[-12:]) is not None


def sentences(text: str, *, entry: bool = False) -> list[tuple[int, int]]:
    """The span of each sentence. In an index entry, each link and hook is one too."""
    spans = []
    start = len(marker(text))
    for found in (_IN_ENTRY if entry else _IN_PROSE).finditer(text, start):
        if found.lastgroup is None or found.end() == len(text):
            continue
        if found["stop"] and not _ends_here(text, found):
            continue
        end = found.start(found.lastgroup)
        if end > start:
            spans.append((start, end))
            start = found.end()
    return [*spans, (start, len(text))]


def _ends_here(text: str, found: re.Match[str]) -> bool:
    if found["stop"] == "." and _ABBREVIATION.search(
        text, max(0, found.start() - 7), found.start()
    ):
        return False
    trails_off = found["stop"].endswith("..") or text.endswith("etc", 0, found.start())
    return not (trails_off and text[found.end()].islower())


# Cutting text into the pieces that a merge keeps whole.
#
# White space is no piece: it is the gap in front of one. So blank lines never line up by accident,
# and a paragraph keeps its break wherever it lands.


_WRAP_WIDTHS = range(50, 161)
_HEADING = re.compile(r"#{1,6}(?=\s)")
_TABLE_RULE = re.compile(r"[ \t]*+\|?+(?>(?:[ \t]*+:?-++:?[ \t]*+\|)+)[ \t:-]*+")


class PieceKind(Enum):
    LINE = auto()
    ENTRY = auto()
    WRAPPED = auto()  # lines that a sentence runs across
    BLOCK = auto()  # a code block or a table
    ROW = auto()  # one line of a block
    OPENING = auto()  # a line's first sentence; the bullet is in its gap
    FOLLOWING = auto()  # any later sentence


SENTENCES = (PieceKind.OPENING, PieceKind.FOLLOWING)


class Piece(NamedTuple):
    """Pieces with equal keys are the same piece."""

    gap: str
    text: str
    key: str
    kind: PieceKind


def cut(text: str, *, index: bool = False) -> tuple[list[Piece], str]:
    """The pieces and the gap after the last. The first gap has a newline that the text has not."""
    lines = text.split("\n")
    pieces = []
    done = 0
    for first, stop, kind in extents(lines, index=index):
        gap = "\n" if first == done else "\n".join(["", *lines[done:first], ""])
        content = lines[first] if stop == first + 1 else "\n".join(lines[first:stop])
        pieces.append(Piece(gap, content, content.rstrip(), kind))
        done = stop
    return pieces, "\n".join(["", *lines[done:]])


def extents(lines: list[str], *, index: bool = False) -> Iterator[tuple[int, int, PieceKind]]:
    """Each piece's first line, the line after its last, and its kind."""
    code = fences(lines)
    stop = unfinished = 0
    for first, line in enumerate(lines):
        if first < stop or not line or line.isspace():
            continue
        stop, kind = first + 1, PieceKind.LINE
        if first in code:
            stop, kind = code[first] + 1, PieceKind.BLOCK
        elif index and _is_entry(line):
            kind = PieceKind.ENTRY
        elif "|" in line and not index and _starts_table(lines, first):
            kind = PieceKind.BLOCK
            while stop < len(lines) and "|" in lines[stop] and stop not in code:
                stop += 1
        elif first >= unfinished and len(line) in _WRAP_WIDTHS and not heading_level(line):
            while stop < len(lines) and stop not in code and _runs_on(lines[stop - 1], lines[stop]):
                stop += 1
            if not is_finished(lines[stop - 1]):
                unfinished, stop = stop, first + 1
            elif stop > first + 1:
                kind = PieceKind.WRAPPED
        yield first, stop, kind


def by_line(piece: Piece) -> list[Piece]:
    if piece.kind not in (PieceKind.BLOCK, PieceKind.WRAPPED):
        return [piece]
    kind = PieceKind.ROW if piece.kind is PieceKind.BLOCK else PieceKind.LINE
    pieces, gap = [], piece.gap
    for line in piece.text.split("\n"):
        if line.strip():
            pieces.append(Piece(gap, line, line.rstrip(), kind))
            gap = "\n"
        else:
            gap += line + "\n"
    return pieces


def by_sentence(piece: Piece) -> list[Piece]:
    if piece.kind not in (PieceKind.LINE, PieceKind.WRAPPED, PieceKind.ENTRY):
        return by_line(piece)
    pieces: list[Piece] = []
    done = 0
    for start, end in sentences(piece.text, entry=piece.kind is PieceKind.ENTRY):
        gap, text = piece.text[done:start], piece.text[start:end]
        gap, kind = (gap, PieceKind.FOLLOWING) if pieces else (piece.gap + gap, PieceKind.OPENING)
        pieces.append(Piece(gap, text, " ".join(text.split()), kind))
        done = end
    return pieces


def heading_level(text: str) -> int:
    """1 to 6, or 0 for anything but a heading."""
    found = _HEADING.match(text)
    return found.end() if found else 0


def is_heading(piece: Piece) -> bool:
    if piece.kind is PieceKind.OPENING:
        return "#" in piece.gap
    return piece.kind is PieceKind.LINE and heading_level(piece.text) > 0


def _is_entry(line: str) -> bool:
    if "](" not in line:
        return False
    listed = marker(line).strip(" \t>") or line.lstrip(" *_").startswith(("[", "|"))
    return bool(listed and links(line))


def _starts_table(lines: list[str], at: int) -> bool:
    return at + 1 < len(lines) and _TABLE_RULE.fullmatch(lines[at + 1]) is not None


def _runs_on(line: str, following: str) -> bool:
    if len(line) not in _WRAP_WIDTHS or is_finished(line) or not following.strip():
        return False
    start = following.lstrip()
    if start[0].isupper() or start.startswith(("|", "[", "**")):
        return False  # as likely a new statement after one without a full stop
    return not marker(following).strip()
