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

# A note, how often its text has the term, and where: a hexadecimal number in which bit 0 is the
# heading, and each further bit a passage.
Posting = tuple[int, int, str]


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
    scores: dict[int, float] = {}
    places: dict[int, list[tuple[float, int]]] = {}
    asked = 0.0
    for found in postings.values():
        weight = _rarity(len(found), len(lengths)) if found else _UNKNOWN
        asked += weight
        for note, count, where in found:
            if note in among:
                bits = int(where, 16)
                size = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths[note] / average
                mentions = _HEADING_WEIGHT * (bits & 1) + count / size
                scores[note] = scores.get(note, 0) + weight * mentions / (mentions + _SATURATION)
                places.setdefault(note, []).append((weight, bits))

    matches = []
    for note in sorted(scores, key=lambda note: (-scores[note], note))[:_SHORTLIST]:
        # One shared word is chance, unless it is in the heading and the prompt says little else.
        if len(places[note]) > 1 or (places[note][0][1] & 1 and len(postings) <= 2):
            heading, *passages = _weight_by_passage(places[note])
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


def _weight_by_passage(places: list[tuple[float, int]]) -> list[float]:
    count = max(bits.bit_length() for _, bits in places)
    return [sum(weight for weight, bits in places if bits >> at & 1) for at in range(count)]
