"""Merging the text below the front matter: the steps, in order."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memsync.merge.align import pick
from memsync.merge.edits import Rewrite, Three, adopt_common, follow_moves, refine, without_base
from memsync.merge.sentences import (
    SENTENCES,
    Piece,
    PieceKind,
    by_sentence,
    cut,
    is_heading,
    marker,
)
from memsync.notes.index import links

# Putting the pieces of two sides in one order.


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
            if three.base[inside].kind is PieceKind.ENTRY and (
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
        if base.kind is PieceKind.ENTRY and len({base.text, older.text, newer.text}) == 3:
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


# Index entries are known by the note that they link to.


def targets(line: str) -> list[str]:
    return [link.target for link in links(line)]


def key_by_target(versions: list[list[Piece]]) -> list[list[Piece]]:
    """Key the entries of the base and both sides. A note listed twice is told apart by title."""
    found = [
        {at: links(piece.text) for at, piece in enumerate(pieces) if piece.kind is PieceKind.ENTRY}
        for pieces in versions
    ]
    counts = [Counter(line[0].target for line in lines.values()) for lines in found]
    repeated = {target for count in counts for target in count if count[target] > 1}
    # A line of several links stays the same line when its first link changes.
    known = {link.target: line[0].target for line in found[0].values() for link in line}
    keyed = []
    for pieces, lines, count in zip(versions, found, counts, strict=True):
        pieces = list(pieces)
        used: Counter[str] = Counter()
        for at, line in lines.items():
            name = line[0].target
            if name not in counts[0]:
                former = next((known[link.target] for link in line if link.target in known), name)
                name = name if former in count or former in used else former
            if name in repeated:
                name += "\n" + line[0].title
            used[name] += 1
            pieces[at] = pieces[at]._replace(key=f"\n{name}\n{used[name]}")
        keyed.append(pieces)
    return keyed


def once_each(three: Three, strands: list[Strand]) -> list[Strand]:
    """Drop a line whose one note the merge would list more often than either side does."""
    linked = [targets(s.piece.text) if s.piece.kind is PieceKind.ENTRY else [] for s in strands]
    counts = Counter(target for line in linked for target in line)
    if max(counts.values(), default=0) < 2:
        return strands
    older, newer = (
        Counter(target for piece in side for target in targets(piece.text))
        for side in (three.older, three.newer)
    )
    excess = counts - (older | newer)
    dropped = set()
    for at in sorted(range(len(strands)), key=lambda at: strands[at].start[OLDER] is None):
        if len(linked[at]) == 1 and excess[linked[at][0]] > 0 and None in strands[at].start:
            excess[linked[at][0]] -= 1
            dropped.add(at)
    return [strand for at, strand in enumerate(strands) if at not in dropped]


# Joining the woven pieces with the spaces, line breaks and blank lines that their writers gave.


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
    gaps = [
        piece.gap for piece in pieces[last + 1 : place + 1] if piece.kind is not PieceKind.FOLLOWING
    ]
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


# The steps, in order.


def merge_prose(
    base: str | None, older: str, newer: str, *, index: bool
) -> tuple[str, list[Disagreement]]:
    """The merged text, in which the newer side won each of the disagreements."""
    if base in (older, newer) or older == newer:
        return older if base == newer else newer, []
    cuts = [cut(text, index=index) for text in (base or "", older, newer)]
    versions = [pieces for pieces, _ in cuts]
    if index:
        versions = key_by_target(versions)
    if base is None:
        three = follow_moves(without_base(*versions[1:]))
    else:
        three = follow_moves(adopt_common(Three(*versions)))
        finer = refine(three)
        if finer is not three:
            three = follow_moves(adopt_common(finer))
    strands = weave(three, _merge_entry)
    text, found = join(three, once_each(three, list(strands)) if index else strands)
    text += pick(*(tail for _, tail in cuts))
    extra = text.find("\n") + 1
    return text[extra:], [Disagreement(d.start - extra, d.end - extra, d.older) for d in found]


def _merge_entry(base: Piece, older: Piece, newer: Piece) -> str:
    """By sentence. If those clash the newer line wins, short of unlisting a note."""
    added = set(targets(older.text)) - set(targets(base.text)) - set(targets(newer.text))
    if not base.text and not added:
        return newer.text
    parts = [by_sentence(p._replace(gap="\n")) if p.text else [] for p in (base, older, newer)]
    three = follow_moves(adopt_common(Three(*parts)) if base.text else without_base(*parts[1:]))
    text, found = join(three, weave(three, _merge_entry))
    text = text[1:].replace("\n", " ")
    linked = targets(text)
    sound = linked and len(linked) - len(set(linked)) <= _repeats(newer)
    return text if sound and (added or not found) else newer.text


def _repeats(entry: Piece) -> int:
    linked = targets(entry.text)
    return len(linked) - len(set(linked))
