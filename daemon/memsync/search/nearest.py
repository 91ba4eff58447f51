"""Ranking the notes that have only some words of a question. Pure."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

_TITLE_WEIGHT = 2.5


def nearest_first(
    notes: Sequence[int], words: Iterable[tuple[Collection[int], Collection[int]]], total: int
) -> list[int]:
    """Each word comes with the notes that have it, and those that have it in their title.

    SQLite's own ranking only settles ties, since it counts a word once for each of its stems.
    """
    scores: Counter[int] = Counter()
    for having, titled in words:
        rarity = math.log((total + 1) / (len(having) + 0.5))
        for note in having:
            scores[note] += round(100 * rarity * (_TITLE_WEIGHT if note in titled else 1))
    return sorted(notes, key=lambda note: -scores[note])
