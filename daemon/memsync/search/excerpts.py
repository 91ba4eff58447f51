"""The part of a note that shows why it was found."""

from typing import NamedTuple

from memsync.search.folding import fold, unfold
from memsync.search.query import Query

LENGTH = 200
_MOST_LINES = 2
_LEAD = 30  # characters before the first match


class Excerpt(NamedTuple):
    text: str  # one line
    marks: list[tuple[int, int]]  # the spans that match, in order and apart


def telling_lines(query: Query, text: str) -> list[str]:
    """Choose the line with the most terms, and a second for any other terms.

    If no line matches, the first line is chosen.
    """
    folded, lines = fold(text), text.split("\n")
    terms_at: dict[int, set[int]] = {}
    for number, term in enumerate(query.terms):
        line = counted = 0
        for found in term.pattern.finditer(folded):
            line, counted = line + folded.count("\n", counted, found.start()), found.start()
            terms_at.setdefault(line, set()).add(number)
    chosen: list[int] = []
    missing = {number for terms in terms_at.values() for number in terms}
    while missing and len(chosen) < _MOST_LINES:
        chosen.append(max(sorted(terms_at), key=lambda at: len(terms_at[at] & missing)))
        missing -= terms_at[chosen[-1]]
    return [lines[at] for at in sorted(chosen)] or lines[:1]


def excerpt(query: Query, lines: list[str]) -> Excerpt:
    text = " … ".join(_window(query, line, LENGTH // len(lines)) for line in lines)
    text = text.replace("… … ", "… ").replace(" … …", " … ")
    marks: list[tuple[int, int]] = []
    for start, end, _ in _matches(query, text):
        if marks and start <= marks[-1][1]:
            start, earlier_end = marks.pop()
            end = max(end, earlier_end)
        marks.append((start, end))
    return Excerpt(text, marks)


def _matches(query: Query, text: str) -> list[tuple[int, int, int]]:
    """The start, the end and the term's number for each match in the text."""
    folded = fold(text)
    found = sorted(
        (*match.span(), number)
        for number, term in enumerate(query.terms)
        for _, match in zip(range(50), term.pattern.finditer(folded), strict=False)
    )
    spans = unfold(text, [(start, end) for start, end, _ in found])
    return [(*span, number) for span, (_, _, number) in zip(spans, found, strict=True)]


def _window(query: Query, line: str, length: int) -> str:
    """The stretch of a long line that has the most terms, cut between words where it can be."""
    if len(line) <= length:
        return line
    matches = _matches(query, line)

    def terms_from(start: int) -> int:
        return len(
            {term for at, end, term in matches if start <= at and end < start + length - _LEAD}
        )

    first = max((start for start, _, _ in matches), key=terms_from, default=0)
    start = max(0, first - _LEAD)
    if start and (space := line.find(" ", start, first)) >= 0:
        start = space + 1
    end = start + length
    if end < len(line) and (space := line.rfind(" ", end - 20, end)) > first:
        end = space
    before = "…" if start > 0 else ""
    after = "…" if end < len(line) else ""
    return before + line[start:end] + after
