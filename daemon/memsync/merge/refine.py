"""Cutting finer where both sides changed one piece: a block into lines, a line into sentences."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from memsync.merge.changes import Changes, Three
from memsync.merge.pieces import Kind, Piece, by_line, by_sentence


def refine(three: Three) -> Three:
    older, newer = three.changes
    changed = [i for i in range(len(three.base)) if i not in older.kept or i not in newer.kept]
    contested = [i for i in changed if i not in older.kept and i not in newer.kept]
    if not contested:
        return three

    in_sentences = cache(by_sentence)

    def parts(piece: Piece) -> set[str]:
        found = {part.key for part in in_sentences(piece) + by_line(piece)}
        return {
            key for key in found if any(map(str.isalnum, key)) and key[:3] not in ("```", "~~~")
        }

    sources: dict[str, int | None] = {}
    for i in changed:
        for key in parts(three.base[i]):
            sources[key] = None if key in sources else i
    heirs = [
        _heirs(
            side,
            changes,
            {j: [sources.get(key) for key in parts(side[j])] for j in changes.spots()},
        )
        for side, changes in ((three.older, older), (three.newer, newer))
    ]
    relatives = defaultdict(list)
    for found in heirs:
        for i, pieces in found.items():
            for piece in pieces:
                relatives[three.base[i].key].append(piece.key)
                relatives[piece.key].append(three.base[i].key)

    to_lines, to_sentences = [], []
    for i in contested:
        piece, sides = three.base[i], [found.get(i, []) for found in heirs]
        lines = [{line.key for heir in side for line in by_line(heir)} for side in sides]
        if piece.kind is Kind.ENTRY:
            continue
        if piece.key in lines[0] | lines[1]:
            to_lines.append(piece.key)  # it only became part of a larger piece
        elif not all(sides):
            continue  # an edit against a deletion, or against new words, is taken whole
        elif all(line.key in lines[0] or line.key in lines[1] for line in by_line(piece)):
            to_lines.append(piece.key)
        elif _has_parts([in_sentences(p) for p in (piece, *sides[0], *sides[1])]):
            to_sentences.append(piece.key)
    if not to_lines and not to_sentences:
        return three
    cutters = dict.fromkeys(_family(to_lines, relatives), by_line)
    cutters |= dict.fromkeys(_family(to_sentences, relatives), in_sentences)
    return Three(
        *(
            [part for p in pieces for part in (cutters[p.key](p) if p.key in cutters else [p])]
            for pieces in (three.base, three.older, three.newer)
        )
    )


def _heirs(
    side: list[Piece], changes: Changes, sources: dict[int, list[int | None]]
) -> dict[int, list[Piece]]:
    """For a piece of the base, the side's new pieces that resemble it or hold a part of it."""
    pairs = {(i, j) for j, found in sources.items() for i in found if i is not None}
    pairs |= {(i, rewrite.new.start) for i, rewrite in changes.rewrites.items() if rewrite.similar}
    heirs = defaultdict(list)
    for i, j in pairs:
        if side[j].kind is not Kind.ENTRY:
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
