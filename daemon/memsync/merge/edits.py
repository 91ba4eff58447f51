"""What each side did to the base, worked out so finely that the two can be combined."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from memsync.merge.align import Pairs, equal_pairs, hunks, similar_pairs, singles, words
from memsync.merge.sentences import (
    Piece,
    PieceKind,
    by_line,
    by_sentence,
    heading_level,
    is_heading,
)

# What each side did to the base.


@dataclass(frozen=True)
class Rewrite:
    """The side's pieces `new` stand where the base has `old`."""

    old: range
    new: range
    similar: bool = False


@dataclass(frozen=True)
class Changes:
    """Each is keyed by a position in the base. A piece neither kept nor rewritten is deleted."""

    kept: dict[int, int]
    rewrites: dict[int, Rewrite] = field(default_factory=dict)
    insertions: dict[int, range] = field(default_factory=dict)

    def spots(self) -> dict[int, int]:
        """For each of the side's new pieces, the position in the base that it stands before."""
        spots = {j: rewrite.old.stop for rewrite in self.rewrites.values() for j in rewrite.new}
        return spots | {j: spot for spot, new in self.insertions.items() for j in new}


@dataclass(frozen=True)
class Three:
    base: list[Piece]
    older: list[Piece]
    newer: list[Piece]

    @cached_property
    def changes(self) -> tuple[Changes, Changes]:
        """Those of the older side, and of the newer."""
        base = keys(self.base)
        older, newer = equal_pairs(base, keys(self.older)), equal_pairs(base, keys(self.newer))
        return (
            _changes(self.base, self.older, older, self._touched(self.newer, newer)),
            _changes(self.base, self.newer, newer, self._touched(self.older, older)),
        )

    def swapped(self) -> "Three":
        return Three(self.base, self.newer, self.older)

    def _touched(self, side: list[Piece], pairs: Pairs) -> set[int]:
        found = hunks(pairs, range(len(self.base)), range(len(side)))
        base = self.base
        respaced = {i for i, j in pairs if base[i].gap != side[j].gap}
        return respaced.union(*(range(old.start, old.stop + 1) for old, _ in found))


def keys(pieces: list[Piece]) -> list[str]:
    return [piece.key for piece in pieces]


def alike(a: list[Piece], x: range, b: list[Piece], y: range, least: float = 0.5) -> Pairs:
    """Similar pieces in two stretches. Entries for different notes are never alike."""
    in_a = [i for i in x if a[i].kind is not PieceKind.ENTRY]
    in_b = [j for j in y if b[j].kind is not PieceKind.ENTRY]
    found = similar_pairs([a[i].text for i in in_a], [b[j].text for j in in_b], least)
    return [(in_a[i], in_b[j]) for i, j in found]


def _changes(base: list[Piece], side: list[Piece], pairs: Pairs, contested: set[int]) -> Changes:
    changes = Changes(dict(pairs))
    for old, new in hunks(pairs, range(len(base)), range(len(side))):
        # The detail of a change only matters where the other side came near it.
        near = not contested.isdisjoint(range(old.start, old.stop + 1))
        edits = alike(base, old, side, new) if near and old and new else []
        for i, j in edits:
            changes.rewrites[i] = Rewrite(range(i, i + 1), range(j, j + 1), similar=True)
        for gone, come in hunks(edits, old, new):
            end = come.start + _replacing([base[i] for i in gone], [side[j] for j in come])
            if end > come.start:
                changes.rewrites[gone.start] = Rewrite(gone, range(come.start, end))
            if end < come.stop:
                changes.insertions[gone.stop] = range(end, come.stop)
    return changes


def _replacing(gone: list[Piece], come: list[Piece]) -> int:
    """How many new pieces take the place of the old: no more lines than there were."""
    if all(piece.kind is PieceKind.ENTRY for piece in gone):
        return 0
    lines = sum(piece.kind is not PieceKind.FOLLOWING for piece in gone)
    for count, piece in enumerate(come):
        lines -= piece.kind is not PieceKind.FOLLOWING
        if lines < 0 or piece.kind is PieceKind.ENTRY:
            return count
    return len(come)


# Text that both sides added is treated as part of the base, so that the merge has it once.
#
# For example, two machines each add the line "Deploy with make" to a note. As two insertions, it
# would come out twice.


_ALIKE_WITHOUT_BASE = 0.6
_LABEL = 7
_OUTLINE = 16


def adopt_common(three: Three) -> Three:
    """Add to the base what both sides added."""
    known = set(keys(three.base))
    fresh = set(keys(three.older)).intersection(keys(three.newer)) - known
    if not fresh:
        return three
    older = _additions(three.older, three.changes[0], fresh)
    newer = _additions(three.newer, three.changes[1], fresh)
    adopted = defaultdict(list)
    for identity, (spot, piece) in newer.items():
        if identity in older:
            adopted[spot].append(_ancestor(older[identity][1], piece))
    base = []
    for spot in range(len(three.base) + 1):
        base += [*adopted.get(spot, ()), *three.base[spot : spot + 1]]
    return Three(base, three.older, three.newer)


def without_base(older: list[Piece], newer: list[Piece]) -> Three:
    """Make up a base: what both have, and an ancestor for each two pieces that are alike."""
    finer = _worth_cutting(older, newer)
    older, newer = (
        [
            part
            for piece in side
            for part in (by_sentence(piece) if piece.text in finer else [piece])
        ]
        for side in (older, newer)
    )
    once = singles(keys(older))
    partners = {j: once[key] for key, j in singles(keys(newer)).items() if key in once}
    partners |= {j: i for i, j in equal_pairs(keys(older), keys(newer))}
    base = {j: _ancestor(older[i], newer[j]) for j, i in partners.items()}
    for _, j in _alike(older, newer):
        base[j] = newer[j]._replace(key=f"\n{j}")
    return Three([base[j] for j in sorted(base)], older, newer)


def _alike(older: list[Piece], newer: list[Piece]) -> list[tuple[int, int]]:
    common = set(keys(older)).intersection(keys(newer))
    stretches = hunks(equal_pairs(keys(older), keys(newer)), range(len(older)), range(len(newer)))
    return [
        (i, j)
        for x, y in stretches
        for i, j in alike(older, x, newer, y, _ALIKE_WITHOUT_BASE)
        if older[i].key not in common and newer[j].key not in common
    ]


def _worth_cutting(older: list[Piece], newer: list[Piece]) -> set[str]:
    """The pieces that are alike and share a sentence, and the lines that start with the same."""
    pairs = [(older[i], newer[j]) for i, j in _alike(older, newer)]
    common = set(keys(older)).intersection(keys(newer))
    old, new = (
        [p for p in side if p.key not in common and p.kind in (PieceKind.LINE, PieceKind.WRAPPED)]
        for side in (older, newer)
    )
    starts, other_starts = (singles([by_sentence(p)[0].key for p in side]) for side in (old, new))
    pairs += [(old[i], new[other_starts[key]]) for key, i in starts.items() if key in other_starts]
    return {
        piece.text
        for a, b in pairs
        if not set(keys(by_sentence(a))).isdisjoint(keys(by_sentence(b)))
        for piece in (a, b)
    }


def _ancestor(older: Piece, newer: Piece) -> Piece:
    # Two entries for one note share a key, but neither text came first.
    return newer if older.text == newer.text else newer._replace(text="")


def _additions(
    side: list[Piece], changes: Changes, wanted: set[str]
) -> dict[tuple[object, ...], tuple[int, Piece]]:
    """A side's new pieces with their spots in the base, keyed by what makes two of them the same.

    "Status: done" under two new headings is two facts, and "**Why:**" means nothing by itself.
    """
    spots = changes.spots()
    once = singles(keys(side))
    found: dict[tuple[object, ...], tuple[int, Piece]] = {}
    parents: list[tuple[int, str]] = []
    for j in sorted(spots):
        piece = side[j]
        depth = _depth(piece)
        while parents and (j - 1 not in spots or parents[-1][0] >= depth):
            parents.pop()
        if piece.key in wanted and piece.key in once:
            if piece.kind is PieceKind.ENTRY:
                found[piece.key,] = spots[j], piece
            elif words(piece.key):
                local = depth == _LABEL or piece.kind in (PieceKind.ROW, PieceKind.FOLLOWING)
                found[piece.key, tuple(parents[:_OUTLINE]), spots[j] if local else None] = (
                    spots[j],
                    piece,
                )
        parents.append((depth, piece.key))
    return found


def _depth(piece: Piece) -> int:
    """The place in an outline: headings, then labels, then text by its indent."""
    if piece.kind is PieceKind.LINE and heading_level(piece.text):
        return heading_level(piece.text)
    if (
        piece.kind is PieceKind.LINE
        and piece.key.rstrip("*_").endswith(":")
        and piece.key[0] not in " -"
    ):
        return _LABEL
    return _LABEL + 1 + len(piece.text) - len(piece.text.lstrip())


# Repeating one side's moves in the base and the other side, so that edits follow moved text.


def follow_moves(three: Three) -> Three:
    """Afterwards all three agree on the order. Where both moved a piece, the newer decides."""
    if moved := _moved(three.base, three.older, three.changes[0]):
        three = _repeat(three, moved)
    if moved := _moved(three.base, three.newer, three.changes[1]):
        three = _repeat(three.swapped(), moved).swapped()
    return three


def _moved(base: list[Piece], side: list[Piece], changes: Changes) -> dict[int, int]:
    """Where each moved piece of the base now is."""
    kept = set(changes.kept.values())
    left = [i for i in range(len(base)) if i not in changes.kept]
    come = [j for j in range(len(side)) if j not in kept]
    arrived = singles([side[j].key for j in come])
    gone = singles([base[i].key for i in left])
    return {left[at]: come[arrived[key]] for key, at in gone.items() if key in arrived}


def _repeat(three: Three, moved: dict[int, int]) -> Three:
    """The mover is `three.older`, whichever side that is."""
    base, mover, other = three.base, three.older, three.newer
    own, changes = three.changes
    places = own.kept | moved
    order = _order(len(base), own, moved)

    versions = {i: [other[j]] for i, j in changes.kept.items()}
    for start, rewrite in changes.rewrites.items():
        versions[start] = [other[j] for j in rewrite.new]
    carried: dict[int, list[Piece]] = {}
    left_behind: dict[int, list[Piece]] = {}
    sections = _sections(base), _sections(mover)
    for spot, new in changes.insertions.items():
        before = spot - 1
        # An insertion goes along with the text before it, but does not leave its own section.
        goes = before not in moved or places.get(spot) == moved[before] + 1
        goes = goes or sections[0][before] == sections[1][moved[before]] != ""
        (carried if goes else left_behind)[before] = [other[j] for j in new]

    new_base, new_other = [], carried.get(-1, [])
    for i, is_vacated in order:
        if is_vacated:
            new_other += left_behind.get(i, [])
            continue
        piece, version = base[i], versions.get(i, [])
        if i in moved or (i in places and i - 1 in moved):
            gap = mover[places[i]].gap
            if version and version[0].gap == piece.gap:
                version = [version[0]._replace(gap=gap), *version[1:]]
            piece = piece._replace(gap=gap)
        new_base.append(piece)
        new_other += version + carried.get(i, [])
    return Three(new_base, mover, new_other)


def _order(size: int, own: Changes, moved: dict[int, int]) -> list[tuple[int, bool]]:
    """The base's positions in the mover's order, and the places that moved pieces vacated."""
    spots = own.spots()
    arrivals = defaultdict(list)
    for i in sorted(moved, key=moved.__getitem__):
        arrivals[spots[moved[i]]].append((i, False))
    order = []
    for i in range(size):
        order += [*arrivals.get(i, ()), (i, i in moved)]
    return order + arrivals[size]


def _sections(pieces: list[Piece]) -> list[str]:
    found, heading = [], ""
    for piece in pieces:
        heading = piece.key if is_heading(piece) else heading
        found.append(heading)
    return found


# Cutting finer where both sides changed one piece: a block into lines, a line into sentences.


Cutter = Callable[[Piece], list[Piece]]


def refine(three: Three) -> Three:
    """The same three texts in finer pieces; `three` itself if no piece needs cutting."""
    older, newer = three.changes
    contested = [i for i in range(len(three.base)) if i not in older.kept and i not in newer.kept]
    if not contested:
        return three
    in_sentences = cache(by_sentence)
    sources = _holders(three.base, range(len(three.base)), in_sentences)
    heirs = [
        _heirs(side, changes, sources, in_sentences)
        for side, changes in ((three.older, older), (three.newer, newer))
    ]
    relatives = defaultdict(list)
    for found in heirs:
        for i, pieces in found.items():
            for piece in pieces:
                relatives[three.base[i].key].append(piece.key)
                relatives[piece.key].append(three.base[i].key)

    lines_of = cache(lambda piece: {line.key for line in by_line(piece)})
    to_lines, to_sentences = [], []
    for i in contested:
        piece, (old, new) = three.base[i], (found.get(i, []) for found in heirs)
        if piece.kind is PieceKind.ENTRY:
            continue
        if any(piece.key in lines_of(heir) for heir in old + new):
            to_lines.append(piece.key)  # it only became part of a larger piece
        elif not old or not new:
            continue  # an edit against a deletion, or against new words, is taken whole
        elif piece.kind is PieceKind.BLOCK:
            to_lines.append(piece.key)
        elif _has_parts([in_sentences(version) for version in (piece, *old, *new)]):
            to_sentences.append(piece.key)
    if not to_lines and not to_sentences:
        return three
    cutters: dict[str, Cutter] = dict.fromkeys(_family(to_lines, relatives), by_line)
    cutters |= dict.fromkeys(_family(to_sentences, relatives), in_sentences)
    return Three(
        *(
            [part for p in pieces for part in (cutters[p.key](p) if p.key in cutters else [p])]
            for pieces in (three.base, three.older, three.newer)
        )
    )


def _holders(pieces: list[Piece], positions: Iterable[int], in_sentences: Cutter) -> dict[str, int]:
    """For each sentence and line that only one of these pieces holds, that piece."""
    found: dict[str, int] = {}
    repeated = set()
    for at in positions:
        for part in in_sentences(pieces[at]) + by_line(pieces[at]):
            if found.setdefault(part.key, at) != at:
                repeated.add(part.key)
    return {key: at for key, at in found.items() if key not in repeated}


def _heirs(
    side: list[Piece], changes: Changes, sources: dict[str, int], in_sentences: Cutter
) -> dict[int, list[Piece]]:
    """For a piece of the base, the side's new pieces that resemble it or hold a part of it."""
    pairs = {(i, rewrite.new.start) for i, rewrite in changes.rewrites.items() if rewrite.similar}
    for key, j in _holders(side, changes.spots(), in_sentences).items():
        telling = any(map(str.isalnum, key)) and not key.startswith(("```", "~~~"))
        if telling and key in sources and sources[key] not in changes.kept:
            pairs.add((sources[key], j))
    heirs = defaultdict(list)
    for i, j in sorted(pairs):
        if side[j].kind is not PieceKind.ENTRY:
            heirs[i].append(side[j])
    return heirs


def _has_parts(versions: list[list[Piece]]) -> bool:
    """Whether cutting can help: there are several sentences, or only a bullet differs."""
    several = any(len(parts) > 1 for parts in versions)
    return several or len({parts[0].key for parts in versions}) < len(versions)


def _family(start: Iterable[str], relatives: dict[str, list[str]]) -> set[str]:
    """A piece can only be cut together with all that its parts came from or went to."""
    found = set(start)
    waiting = list(found)
    while waiting:
        fresh = set(relatives.get(waiting.pop(), ())) - found
        found |= fresh
        waiting += fresh
    return found
