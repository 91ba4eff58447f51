"""Joining the woven pieces with the spaces, line breaks and blank lines that their writers gave."""

from collections.abc import Iterable
from typing import NamedTuple

from memsync.merge.align import pick
from memsync.merge.changes import Three
from memsync.merge.pieces import SENTENCES, Kind, Piece
from memsync.merge.sentences import marker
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
            gap = gap if gap == "\n" else _breaks(gap) or "\n"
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
    """The gap before a piece. `seen` is the last place that the result reached in each version."""
    base, older, newer = gaps = [
        None if place is None else _widest(pieces, last, place)
        for pieces, last, place in zip(versions, seen, start, strict=True)
    ]
    own = {side: gap for side in (NEWER, OLDER) if (gap := gaps[side]) is not None}
    neighbours = [side for side in own if previous[side] is not None]
    if not neighbours:
        return _between_strangers(versions, seen, previous, *next(iter(own.items())))
    gap = own[neighbours[0]]
    if base is None or older is None or newer is None:
        return gap
    if len(neighbours) == 2:
        gap = pick(base, older, newer)
    if all("\n" in one for one in (base, older, newer)):
        return _breaks(gap) + pick(_bullet(base), _bullet(older), _bullet(newer))
    return gap


def _between_strangers(
    versions: tuple[list[Piece], ...], seen: list[int], previous: Places, side: int, before: str
) -> str:
    """No side had the two next to each other, so what counts is who departed from the base."""
    other = NEWER if previous[NEWER] is not None else OLDER
    following, usual = (versions[v][seen[v] + 1 : seen[v] + 2] for v in (other, BASE))
    if following:
        after = following[0].gap
        if usual and _width(before) == _width(usual[0].gap) != _width(after):
            lead = _bullet(before if "\n" in before else after)
            return _breaks(after) + lead if "\n" in after else after
    elif seen[side] < 0 and not marker(_bullet(before) + versions[side][0].text).strip("# "):
        return "\n\n" + _bullet(before)  # two whole texts, which are not lists
    return before


def _widest(pieces: list[Piece], last: int, place: int) -> str:
    """The gap before a piece once those since `last` are gone: their breaks and bullet stay."""
    if place <= last + 1:
        return pieces[place].gap
    gaps = [piece.gap for piece in pieces[last + 1 : place + 1] if piece.kind is not Kind.FOLLOWING]
    if not gaps:
        return pieces[place].gap
    # The gap at the top of a file separates nothing, so no later one takes its place.
    return _breaks(gaps[0] if last < 0 else max(gaps, key=_width)) + _bullet(gaps[-1])


def _width(gap: str) -> int:
    return gap.count("\n")


def _breaks(gap: str) -> str:
    return gap[: gap.rfind("\n") + 1]


def _bullet(gap: str) -> str:
    return gap.rpartition("\n")[2]
