"""Which notes fit a prompt. Pure.

It is BM25, with a bonus for terms that stand in one passage. A score is then set against all that
the prompt asks about, so that one threshold serves short and long prompts, and folders of any size.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

MOST = 3
THRESHOLD = 0.72  # for the best note
COMPANY = 0.6  # the share of the best score that another note needs

_HEADING_WEIGHT = 4  # a term of the name, description or index entry counts as this many mentions
_SATURATION = 2
_LENGTH_EFFECT = 0.6
_TOGETHER = 0.25
_UNKNOWN = 0.5  # the weight of a term that no note has
_PROMPT_EFFECT = 0.4
_SHORTLIST = 20

# A note, whether its heading has the term, how often its text has, and where: a hexadecimal number
# in which bit 0 is the heading, and each further bit a passage.
Posting = tuple[int, bool, int, str]


class Match(NamedTuple):
    note: int
    score: float
    passage: int  # the one that fits best; 0 when only the heading does


def best(
    postings: Mapping[str, Sequence[Posting]], lengths: Mapping[int, int], among: Collection[int]
) -> list[Match]:
    """``postings`` has every term of the prompt, and ``lengths`` every note of the folder."""
    if not among:
        return []
    average = sum(lengths.values()) / len(lengths) or 1
    sizes = {note: 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths[note] / average for note in among}
    scores: dict[int, float] = {}
    places: dict[int, list[tuple[float, str]]] = {}
    asked = 0.0
    for found in postings.values():
        weight = _rarity(len(found), len(lengths)) if found else _UNKNOWN
        asked += weight
        for note, in_heading, count, where in found:
            if size := sizes.get(note):
                mentions = _HEADING_WEIGHT * in_heading + count / size
                scores[note] = scores.get(note, 0) + weight * mentions / (mentions + _SATURATION)
                places.setdefault(note, []).append((weight, where))

    matches = []
    for note in sorted(scores, key=lambda note: (-scores[note], note))[:_SHORTLIST]:
        heading, *passages = _weight_by_passage(places[note])
        # One shared word is chance, unless it is in the heading and the prompt says little else.
        if len(places[note]) > 1 or (heading and len(postings) <= 2):
            score = scores[note] + _TOGETHER * max([heading, *passages])
            passage = passages.index(max(passages)) + 1 if passages else 0
            matches.append(Match(note, score / asked**_PROMPT_EFFECT, passage))
    matches.sort(key=lambda match: -match.score)
    if not matches or matches[0].score < THRESHOLD:
        return []
    return [match for match in matches[:MOST] if match.score >= COMPANY * matches[0].score]


def _rarity(having: int, notes: int) -> float:
    """1 for a term of one note, and near 0 for one that all have."""
    return math.log((notes + 1) / (having + 0.5)) / math.log((notes + 1) / 1.5)


def _weight_by_passage(places: list[tuple[float, str]]) -> list[float]:
    numbers = [(weight, int(where, 16)) for weight, where in places]
    weights = [0.0] * max(bits for _, bits in numbers).bit_length()
    for weight, bits in numbers:
        while bits:
            at = bits.bit_length() - 1
            weights[at] += weight
            bits ^= 1 << at
    return weights
