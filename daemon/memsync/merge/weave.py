"""Putting the pieces of two sides in one order."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from memsync.merge.changes import Rewrite, Three
from memsync.merge.pieces import Kind, Piece, is_heading

BASE, OLDER, NEWER = range(3)

Places = tuple[int | None, int | None, int | None]
MergeEntry = Callable[[Piece, Piece, Piece], str]


class Strand(NamedTuple):
    """A piece of the result, with where it starts and ends in the base and in each side.

    The last strand of a disagreement has the older text, and the number of strands it is about.
    """

    piece: Piece
    start: Places
    end: Places
    older_text: str = ""
    disputed: int = 0


def weave(three: Three, merge_entry: MergeEntry) -> Iterator[Strand]:
    older, newer = three.changes
    at = 0
    while True:
        if at in older.insertions or at in newer.insertions:
            yield from _insertions(three, at)
        if at == len(three.base):
            return
        if at not in older.rewrites and at not in newer.rewrites:
            if strand := _kept(three, at, merge_entry):
                yield strand
            at += 1
            continue
        stop, olders, newers = _overlapping(three, at)
        yield from _rewritten(three, range(at, stop), olders, newers)
        for inside in range(at + 1, stop):
            yield from _insertions(three, inside)
        for inside in range(at, stop):
            if three.base[inside].kind is Kind.ENTRY and (
                strand := _kept(three, inside, merge_entry)
            ):
                yield strand
        at = stop


def _kept(three: Three, at: int, merge_entry: MergeEntry) -> Strand | None:
    i, j = three.changes[0].kept.get(at), three.changes[1].kept.get(at)
    base, places = three.base[at], (at, i, j)
    if i is not None and j is not None:
        older, newer = three.older[i], three.newer[j]
        piece = older if newer.text == base.text else newer
        if base.kind is Kind.ENTRY and len({base.text, older.text, newer.text}) == 3:
            piece = piece._replace(text=merge_entry(base, older, newer))
        return Strand(piece, places, places)
    # An entry keeps its key when it is edited, and an edit beats a deletion.
    left = three.older[i] if i is not None else three.newer[j] if j is not None else base
    return Strand(left, places, places) if left.text.split() != base.text.split() else None


def _overlapping(three: Three, start: int) -> tuple[int, list[Rewrite], list[Rewrite]]:
    found: tuple[list[Rewrite], list[Rewrite]] = [], []
    at, stop = start, start + 1
    while at < stop:
        for changes, rewrites in zip(three.changes, found, strict=True):
            if rewrite := changes.rewrites.get(at):
                rewrites.append(rewrite)
                stop = max(stop, rewrite.old.stop)
        at += 1
    return stop, *found


def _rewritten(
    three: Three, old: range, olders: list[Rewrite], newers: list[Rewrite]
) -> list[Strand]:
    older = [j for rewrite in olders for j in rewrite.new]
    newer = [j for rewrite in newers for j in rewrite.new]
    strands = _strands(three, NEWER, newer) if newer else _strands(three, OLDER, older)

    def places(at: int, end: int) -> Places:
        i, j = (changes.kept.get(at) for changes in three.changes)
        return at, older[end] if older else i, newer[end] if newer else j

    strands[0] = strands[0]._replace(start=places(old[0], 0))
    strands[-1] = strands[-1]._replace(end=places(old[-1], -1))
    staying = {strand.piece.key for strand in strands}
    losers = [three.older[j] for j in older if three.older[j].key not in staying]
    if losers:
        text = losers[0].text + "".join(piece.gap + piece.text for piece in losers[1:])
        strands[-1] = strands[-1]._replace(older_text=text, disputed=len(strands))
    return strands


def _insertions(three: Three, at: int) -> list[Strand]:
    """Older first, unless that would tear a side's text from what it belongs to."""
    x, y = (changes.insertions.get(at, range(0)) for changes in three.changes)
    older, newer = _strands(three, OLDER, x), _strands(three, NEWER, y)
    if not older or not newer:
        return older + newer
    shorter, longer = sorted((older, newer), key=len)
    for part in (longer[: len(shorter)], longer[-len(shorter) :]):
        if [strand.piece.key for strand in part] == [strand.piece.key for strand in shorter]:
            return longer
    (older, older_sections), (newer, newer_sections) = _at_heading(older), _at_heading(newer)
    if _looseness(three.newer, y) < _looseness(three.older, x):
        older, newer = newer, older
    return older + newer + older_sections + newer_sections


def _at_heading(strands: list[Strand]) -> tuple[list[Strand], list[Strand]]:
    at = next((at for at, strand in enumerate(strands) if is_heading(strand.piece)), len(strands))
    return strands[:at], strands[at:]


def _looseness(side: list[Piece], new: range) -> tuple[int, int]:
    """Less for text that clings to what is before it, and more if it clings to what is after."""
    after = side[new.stop].gap if new.stop < len(side) else "\n\n"
    before = side[new.start].gap if new.start else "\n"
    return min(before.count("\n"), 2), -min(after.count("\n"), 2)


def _strands(three: Three, side: int, positions: list[int] | range) -> list[Strand]:
    if side == OLDER:
        return [Strand(three.older[j], (None, j, None), (None, j, None)) for j in positions]
    return [Strand(three.newer[j], (None, None, j), (None, None, j)) for j in positions]
