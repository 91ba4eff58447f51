"""Cutting finer where both sides changed one piece: a block into lines, a line into sentences."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

from memsync.merge.changes import Changes, Three
from memsync.merge.pieces import Kind, Piece, by_line, by_sentence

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
        if piece.kind is Kind.ENTRY:
            continue
        if any(piece.key in lines_of(heir) for heir in old + new):
            to_lines.append(piece.key)  # it only became part of a larger piece
        elif not old or not new:
            continue  # an edit against a deletion, or against new words, is taken whole
        elif piece.kind is Kind.BLOCK:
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
