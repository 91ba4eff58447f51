"""Lining up two sequences, in about linear time whatever they hold."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
Pairs = list[tuple[int, int]]

_DEPTH = 6
_LOOKAHEAD = 16
_ALL_PAIRS = 400
_RARE = 4
# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


def pick(base: T, older: T, newer: T) -> T:
    """The side that changed; the newer one if both did."""
    return older if newer == base else newer


def equal_pairs(a: Sequence[str], b: Sequence[str], depth: int = _DEPTH) -> Pairs:
    """Rising positions of equal items: a patience diff, anchored on what occurs once in each."""
    size = min(len(a), len(b))
    head = next((i for i in range(size) if a[i] != b[i]), size)
    tail = next((i for i in range(size - head) if a[~i] != b[~i]), size - head)
    end_a, end_b = len(a) - tail, len(b) - tail
    pairs = list(zip(range(head), range(head), strict=True))
    if head < end_a and head < end_b:
        middle = _middle(a[head:end_a], b[head:end_b], depth)
        pairs += [(i + head, j + head) for i, j in middle]
    pairs += zip(range(end_a, len(a)), range(end_b, len(b)), strict=True)
    return pairs


def hunks(pairs: Pairs, a: range, b: range) -> Iterator[tuple[range, range]]:
    """The stretches of `a` and `b` that lie between the pairs."""
    next_a, next_b = a.start, b.start
    for i, j in [*pairs, (a.stop, b.stop)]:
        if i > next_a or j > next_b:
            yield range(next_a, i), range(next_b, j)
        next_a, next_b = i + 1, j + 1


def singles(items: Sequence[str]) -> dict[str, int]:
    """The position of each item that occurs once."""
    counts = Counter(items)
    return {item: at for at, item in enumerate(items) if counts[item] == 1}


def words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def likeness(a: set[str], b: set[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0.0


def similar_pairs(a: Sequence[str], b: Sequence[str], least: float = 0.5) -> Pairs:
    """Rising positions of texts that read like two versions of one text."""
    if not a or not b:
        return []
    words_a, words_b = [words(text) for text in a], [words(text) for text in b]
    scored = sorted(
        (-score, abs(i - j), i, j)
        for i, j in _candidates(words_a, words_b)
        if (score := likeness(words_a[i], words_b[j])) >= least
    )
    chosen: dict[int, int] = {}
    taken = set()
    for _, _, i, j in scored:
        if i not in chosen and j not in taken:
            chosen[i] = j
            taken.add(j)
    return _rising(sorted(chosen.items()))


def _candidates(a: list[set[str]], b: list[set[str]]) -> set[tuple[int, int]]:
    if len(a) * len(b) <= _ALL_PAIRS:
        return {(i, j) for i in range(len(a)) for j in range(len(b))}
    places = defaultdict(list)
    for j, found in enumerate(b):
        for word in found:
            places[word].append(j)
    rare = {word for word, where in places.items() if len(where) <= _RARE}
    pairs = {(i, i * len(b) // len(a)) for i in range(len(a))}
    for i, found in enumerate(a):
        rarest = sorted((len(places[word]), word) for word in found & rare)[:_RARE]
        pairs.update((i, j) for _, word in rarest for j in places[word])
    return pairs


def _middle(a: Sequence[str], b: Sequence[str], depth: int) -> Pairs:
    common = set(a).intersection(b)
    if not common:
        return []
    once_b = singles(b) if depth else {}
    anchors = [(i, once_b[item]) for item, i in singles(a).items() if item in once_b]
    if not anchors:
        in_a = [i for i, item in enumerate(a) if item in common]
        in_b = [j for j, item in enumerate(b) if item in common]
        found = _greedy([a[i] for i in in_a], [b[j] for j in in_b])
        return [(in_a[i], in_b[j]) for i, j in found]
    pairs = _rising(anchors)
    for x, y in list(hunks(pairs, range(len(a)), range(len(b)))):
        if x and y:
            found = equal_pairs(a[x.start : x.stop], b[y.start : y.stop], depth - 1)
            pairs += [(i + x.start, j + y.start) for i, j in found]
    return sorted(pairs)


def _rising(pairs: Pairs) -> Pairs:
    """The longest choice of pairs that rises in the second position too."""
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        at = bisect_left(ends, j)
        ends[at : at + 1] = [j]
        lengths.append(at)
    chosen, wanted = [], len(ends) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            chosen.append(pair)
            wanted -= 1
    return chosen[::-1]


def _greedy(a: list[str], b: list[str]) -> Pairs:
    """Myers' diff for repetitive text, settling on its best path after every few edits."""
    pairs: Pairs = []
    x = y = 0
    while x < len(a) and y < len(b):
        x, y, runs = _advance(a, b, x, y)
        for start, stop, shift in runs:
            pairs += zip(range(start, stop), range(start - shift, stop - shift), strict=True)
    return pairs


_Runs = tuple[tuple[int, int, int], ...]


def _advance(a: list[str], b: list[str], x: int, y: int) -> tuple[int, int, _Runs]:
    size_a, size_b = len(a), len(b)
    nowhere: tuple[int, _Runs] = (-2, ())
    origin = x - y
    paths: dict[int, tuple[int, _Runs]] = {origin + 1: (x, ())}
    for edits in range(_LOOKAHEAD):
        reached = {}
        for shift in range(origin - edits, origin + edits + 1, 2):
            left, right = paths.get(shift - 1, nowhere), paths.get(shift + 1, nowhere)
            start, runs = (left[0] + 1, left[1]) if left[0] >= right[0] else right
            x, stop = start, min(size_a, size_b + shift)
            while x < stop and a[x] == b[x - shift]:
                x += 1
            reached[shift] = (x, (*runs, (start, x, shift)) if x > start else runs)
        paths = reached
        if any(x >= size_a or x - shift >= size_b for shift, (x, _) in paths.items()):
            break
    goal = size_a - size_b
    best = max(paths, key=lambda shift: (2 * paths[shift][0] - shift, -abs(shift - goal)))
    return paths[best][0], paths[best][0] - best, paths[best][1]
