"""The difference between two texts, word by word."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsync.merge.align import equal_pairs, hunks, likeness, words

SAME, REMOVED, INSERTED = " ", "-", "+"

_ASCII_TOKEN = r"(?s)\w+(?:['.]\w+)*|\s+|."
# A letter or an accent of a script that has spaces. Chinese, Japanese and Thai have none, and
# change character by character.
_LETTER = "[0-9A-Z_a-z\xc0-\u0dff\u10a0-\u11ff\u1e00-\u1fff\uac00-\ud7af]"
_TOKEN = rf"(?s){_LETTER}+(?:['’.]{_LETTER}+)*|\s+|."
_ALL_PAIRS = 2500
_ALIKE = 0.35


class Piece(NamedTuple):
    kind: str
    text: str


class Line(NamedTuple):
    pieces: list[Piece]

    @property
    def is_changed(self) -> bool:
        return any(piece.kind != SAME for piece in self.pieces)

    @property
    def old(self) -> str | None:
        return self._without(INSERTED)

    @property
    def new(self) -> str | None:
        return self._without(REMOVED)

    def _without(self, kind: str) -> str | None:
        texts = [piece.text for piece in self.pieces if piece.kind != kind]
        return "".join(texts) if texts else None


def compare(old: Sequence[str], new: Sequence[str]) -> list[Line]:
    """Every line of both texts. One that was edited appears once, with its words marked."""
    lines: list[Line] = []
    done = 0
    for gone, come in hunks(equal_pairs(old, new), range(len(old)), range(len(new))):
        lines += (Line([Piece(SAME, new[j])]) for j in range(done, come.start))
        done = come.stop
        for i, j in _match_lines(old, gone, new, come):
            was, now = None if i is None else old[i], None if j is None else new[j]
            lines.append(Line(_pieces(was, now)))
    return lines + [Line([Piece(SAME, new[j])]) for j in range(done, len(new))]


def _match_lines(
    old: Sequence[str], gone: range, new: Sequence[str], come: range
) -> Iterator[tuple[int | None, int | None]]:
    """Which old line became which new one, in order. The most alike are matched first."""
    if len(gone) == len(come) == 1 or (
        len(gone) == len(come) and len(gone) * len(come) > _ALL_PAIRS
    ):
        yield from zip(gone, come, strict=True)
        return
    pairs: list[tuple[int, int]] = []
    if 0 < len(gone) * len(come) <= _ALL_PAIRS:
        was, now = {i: words(old[i]) for i in gone}, {j: words(new[j]) for j in come}
        for score, i, j in sorted((-likeness(was[i], now[j]), i, j) for i in gone for j in come):
            is_quote = old[i].startswith(">") != new[j].startswith(">")  # as a remark is
            if -score >= _ALIKE and not is_quote and all((i - a) * (j - b) > 0 for a, b in pairs):
                pairs.append((i, j))
    next_old, next_new = gone.start, come.start
    for i, j in [*sorted(pairs), (gone.stop, come.stop)]:
        yield from ((at, None) for at in range(next_old, i))
        yield from ((None, at) for at in range(next_new, j))
        if i < gone.stop:
            yield i, j
        next_old, next_new = i + 1, j + 1


def _pieces(old: str | None, new: str | None) -> list[Piece]:
    if old is None or new is None:
        return [Piece(INSERTED, new or "") if old is None else Piece(REMOVED, old)]
    pattern = _ASCII_TOKEN if old.isascii() and new.isascii() else _TOKEN
    a, b = re.findall(pattern, old), re.findall(pattern, new)
    pieces: list[Piece] = []
    done = 0
    for gone, come in _joined(a, list(hunks(equal_pairs(a, b), range(len(a)), range(len(b))))):
        pieces += [
            Piece(SAME, "".join(a[done : gone.start])),
            Piece(REMOVED, "".join(a[gone.start : gone.stop])),
            Piece(INSERTED, "".join(b[come.start : come.stop])),
        ]
        done = gone.stop
    pieces.append(Piece(SAME, "".join(a[done:])))
    pieces = [piece for piece in pieces if piece.text]
    if not (old and new):
        pieces.append(Piece(SAME, ""))
    return pieces


def _joined(tokens: list[str], edits: list[tuple[range, range]]) -> list[tuple[range, range]]:
    """Join edits that have only a space or a chance word between them, as they read better so."""
    joined: list[tuple[range, range]] = []
    for gone, come in edits:
        while joined:
            last_gone, last_come = joined[-1]
            between = tokens[last_gone.stop : gone.start]
            smaller = min(max(len(last_gone), len(last_come)), max(len(gone), len(come)))
            if "".join(between).strip() and len(between) > min(smaller - 1, 5):
                break
            joined.pop()
            gone, come = range(last_gone.start, gone.stop), range(last_come.start, come.stop)
        joined.append((gone, come))
    return joined
