"""Joining the woven pieces with the spaces, line breaks and blank lines that their writers gave."""

from collections.abc import Iterable
from typing import NamedTuple

from memsync.merge.align import pick
from memsync.merge.changes import Three
from memsync.merge.pieces import SENTENCES, Kind, Piece
from memsync.merge.weave import BASE, NEWER, OLDER, Places, Strand


class Disagreement(NamedTuple):
    """The span of the newer text in the result, and what the older side wrote instead."""

    start: int
    end: int
    older: str


def join(three: Three, strands: Iterable[Strand]) -> tuple[str, list[Disagreement]]:
    """The text, which like a first gap starts with an extra newline."""
    versions = three.base, three.older, three.newer
    parts: list[str] = []
    starts: list[int] = []
    found: list[Disagreement] = []
    size = 0
    previous: Places = (-1, -1, -1)
    seen = [-1, -1, -1]
    after_line = True
    for piece, start, end, older_text, disputed in strands:
        b, o, n = start
        if b is not None and o is not None and n is not None and previous == (b - 1, o - 1, n - 1):
            gap = pick(three.base[b].gap, three.older[o].gap, three.newer[n].gap)
        else:
            gap = _gap(versions, seen, previous, start)
        if piece.kind not in SENTENCES:
            gap = gap[: gap.rfind("\n") + 1] or "\n"
        elif after_line and "\n" not in gap:
            gap = "\n"
        parts += gap, piece.text
        starts.append(size + len(gap))
        size = starts[-1] + len(piece.text)
        if disputed:
            found.append(Disagreement(starts[-disputed], size, older_text))
        previous, after_line = end, piece.kind not in SENTENCES
        for version, place in enumerate(end):
            if place is not None:
                seen[version] = place
    return "".join(parts), found


def _gap(
    versions: tuple[list[Piece], ...], seen: list[int], previous: Places, start: Places
) -> str:
    gaps = [
        None if place is None else _widest(pieces, last, place)
        for pieces, last, place in zip(versions, seen, start, strict=True)
    ]
    own = [(v, gap) for v in (NEWER, OLDER) if (gap := gaps[v]) is not None]
    neighbours = [(v, gap) for v, gap in own if previous[v] is not None]
    if neighbours:
        side, gap = neighbours[0]
        other = gaps[OLDER + NEWER - side]
        return other if gap == gaps[BASE] and other is not None and len(neighbours) == 2 else gap
    # No side had the two next to each other. What counts is who departed from the base's spacing.
    before = own[0][1]
    side = NEWER if previous[NEWER] is not None else OLDER
    following = versions[side][seen[side] + 1 : seen[side] + 2]
    usual = versions[BASE][seen[BASE] + 1 : seen[BASE] + 2]
    if not following:
        return before if seen[own[0][0]] >= 0 else _at_start(versions[own[0][0]], start[own[0][0]])
    after = following[0].gap
    if usual and _breaks(before) == _breaks(usual[0].gap) != _breaks(after):
        lead = before.rpartition("\n")[2] if "\n" in before else after.rpartition("\n")[2]
        return after[: after.rfind("\n") + 1] + lead if "\n" in after else after
    return before


def _at_start(pieces: list[Piece], place: int | None) -> str:
    """Two texts with nothing in common are separate paragraphs, unless they are lists."""
    first = pieces[place or 0]
    lead = first.gap.rpartition("\n")[2]
    return ("\n" if (lead + first.text).startswith(("- ", "* ", "+ ")) else "\n\n") + lead


def _widest(pieces: list[Piece], last: int, place: int) -> str:
    """The gap before a piece once those since `last` are gone: their breaks and bullet stay."""
    if place <= last + 1:
        return pieces[place].gap
    gaps = [piece.gap for piece in pieces[last + 1 : place + 1] if piece.kind is not Kind.FOLLOWING]
    if not gaps:
        return pieces[place].gap
    # The gap at the top of a file separates nothing, so no later one takes its place.
    widest = gaps[0] if last < 0 else max(gaps, key=_breaks)
    return widest[: widest.rfind("\n") + 1] + gaps[-1].rpartition("\n")[2]


def _breaks(gap: str) -> int:
    return gap.count("\n")
