"""Notes that say nearly the same, found without comparing every pair."""

import math
import re
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

from memsync.notes import front_matter
from memsync.review import findings
from memsync.review.findings import Finding, Reviewed, listed

THRESHOLD = 0.35
_CHANCE = 1.2  # divided by the number of words and added, since short notes are alike by chance
_FEWEST_WORDS = 3
# A note meets only those that share one of its rarest words, and is compared with the likeliest.
_RARE_WORDS, _PER_WORD, _COMPARED = 16, 12, 3

# Chinese, Japanese and Korean count by overlapping pairs of characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+")
_PAIR = re.compile(f"(?=([{_UNSPACED}]{{2}}))")


def duplicates(notes: Sequence[Reviewed]) -> Iterator[Finding]:
    """One finding for each group, on the note that changed longest ago."""
    notes = sorted(notes, key=lambda note: (note.changed, note.name))
    groups = defaultdict(list)
    first: dict[int, int] = {}
    for later, earlier, share in similar([words_of(note.text) for note in notes]):
        first[later] = first.get(earlier, earlier)
        groups[first[later]].append((notes[later].name, share))
    for at, group in groups.items():
        names = [name for name, _ in group]
        share = min(share for _, share in group)
        how = "the same words as" if share > 0.999 else "much the same as"
        advice = "Put what matters in one of them, and delete the rest."
        message = f"It {'has' if share > 0.999 else 'says'} {how} {listed(names)}."
        yield Finding(findings.DUPLICATE, notes[at].name, message, advice, tuple(names))


def similar(texts: Sequence[Sequence[str]]) -> Iterator[tuple[int, int, float]]:
    """Yield each text's position, that of the earlier one most like it, and how alike they are.

    Rare words weigh more, so what every note in a project says makes no two of them alike.
    """
    counts = Counter(word for words in texts for word in words)
    weights = {word: math.log((len(texts) + 10) / max(n, 2)) for word, n in counts.items()}
    totals = [sum(map(weights.__getitem__, words)) for words in texts]
    holders: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_PER_WORD))
    for at, words in enumerate(texts):
        if len(words) < _FEWEST_WORDS:
            continue
        met: Counter[int] = Counter()
        for word in sorted((w for w in words if counts[w] > 1), key=counts.__getitem__)[
            :_RARE_WORDS
        ]:
            met.update(holders[word])
            holders[word].append(at)
        own, shares = set(words), []
        for other, _ in met.most_common(_COMPARED):
            both = sum(map(weights.__getitem__, own.intersection(texts[other])))
            shares.append((both / (totals[at] + totals[other] - both), other))
        if shares and (best := max(shares))[0] >= THRESHOLD + _CHANCE / len(words):
            yield at, best[1], best[0]


def words_of(note: str) -> list[str]:
    """The distinct words of a note's description and text, sorted."""
    text = (
        f"{front_matter.fields(note).get('description', '')} {front_matter.body(note)}".casefold()
    )
    found = {*_WORD.findall(text), *(() if text.isascii() else _PAIR.findall(text))}
    return sorted(map(sys.intern, found))
