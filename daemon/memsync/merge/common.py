"""Text that both sides added is treated as part of the base, so that the merge has it once.

For example, two machines each add the line "Deploy with make" to a note. As two insertions, it
would come out twice.
"""

from collections import defaultdict

from memsync.merge.align import equal_pairs, hunks, singles, words
from memsync.merge.changes import Changes, Three, alike, keys
from memsync.merge.pieces import Kind, Piece, by_sentence, heading_level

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
        [p for p in side if p.key not in common and p.kind in (Kind.LINE, Kind.WRAPPED)]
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
            if piece.kind is Kind.ENTRY:
                found[piece.key,] = spots[j], piece
            elif words(piece.key):
                local = depth == _LABEL or piece.kind in (Kind.ROW, Kind.FOLLOWING)
                found[piece.key, tuple(parents[:_OUTLINE]), spots[j] if local else None] = (
                    spots[j],
                    piece,
                )
        parents.append((depth, piece.key))
    return found


def _depth(piece: Piece) -> int:
    """The place in an outline: headings, then labels, then text by its indent."""
    if piece.kind is Kind.LINE and heading_level(piece.text):
        return heading_level(piece.text)
    if (
        piece.kind is Kind.LINE
        and piece.key.rstrip("*_").endswith(":")
        and piece.key[0] not in " -"
    ):
        return _LABEL
    return _LABEL + 1 + len(piece.text) - len(piece.text.lstrip())
