"""What each side did to the base."""

from dataclasses import dataclass, field
from functools import cached_property

from memsync.merge.align import Pairs, equal_pairs, hunks, similar_pairs
from memsync.merge.pieces import Kind, Piece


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
    in_a = [i for i in x if a[i].kind is not Kind.ENTRY]
    in_b = [j for j in y if b[j].kind is not Kind.ENTRY]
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
    if all(piece.kind is Kind.ENTRY for piece in gone):
        return 0
    lines = sum(piece.kind is not Kind.FOLLOWING for piece in gone)
    for count, piece in enumerate(come):
        lines -= piece.kind is not Kind.FOLLOWING
        if lines < 0 or piece.kind is Kind.ENTRY:
            return count
    return len(come)
