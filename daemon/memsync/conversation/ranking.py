"""Which notes fit a prompt. Pure.

It is BM25, with a bonus for words that stand in one passage. A score is then set against all that
the prompt asks about, so that one threshold serves short and long prompts, and folders of any size.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from memsync.search.analyser import Asked, terms_of, words

MOST = 3
THRESHOLD = 1.05  # for the best note
COMPANY = 0.6  # the share of the best score that another note needs

_HEADING_WEIGHT = 6  # a word of the name, description, `when:` or index entry counts as this many
_SATURATION = 1
_LENGTH_EFFECT = 0.75
_TOGETHER = 0.35
_UNKNOWN = 0.25  # the weight of a word that no note has
_PROMPT_EFFECT = 0.4
_SHORTLIST = 20

# A note, how often its text has a word, and where: bit 0 is the heading, the others passages.
Posting = tuple[int, int, int]


class Clue(NamedTuple):
    """A word of the prompt."""

    postings: Sequence[Posting]
    share: float = 1  # less for a piece of a word


class Match(NamedTuple):
    note: int
    score: float
    passage: int  # the one that fits best; 0 when only the heading does


def best(clues: Sequence[Clue], lengths: Mapping[int, int], among: Collection[int]) -> list[Match]:
    """``lengths`` has every note of the folder."""
    if not among:
        return []
    average = sum(lengths.values()) / len(lengths) or 1
    sizes = {note: 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths[note] / average for note in among}
    scores: dict[int, float] = {}
    places: dict[int, list[tuple[float, int]]] = {}
    asked = 0.0
    for found, share in clues:
        weight = share * (_rarity(len(found), len(lengths)) if found else _UNKNOWN)
        asked += weight
        for note, count, where in found:
            if size := sizes.get(note):
                mentions = _HEADING_WEIGHT * (where & 1) + count / size
                scores[note] = scores.get(note, 0) + weight * mentions / (mentions + _SATURATION)
                places.setdefault(note, []).append((weight, where))

    matches, said = [], sum(clue.share for clue in clues)
    for note in sorted(scores, key=lambda note: (-scores[note], note))[:_SHORTLIST]:
        heading, *passages = _weight_by_passage(places[note])
        # One shared word is chance, unless it is in the heading and the prompt says little else.
        if len(places[note]) > 1 or (heading and said <= 2):
            score = scores[note] + _TOGETHER * max([heading, *passages])
            passage = passages.index(max(passages)) + 1 if passages else 0
            matches.append(Match(note, score / asked**_PROMPT_EFFECT, passage))
    matches.sort(key=lambda match: -match.score)
    if not matches or matches[0].score < THRESHOLD:
        return []
    return [match for match in matches[:MOST] if match.score >= COMPANY * matches[0].score]


def _rarity(having: int, notes: int) -> float:
    """1 for a word of one note, and near 0 for one that all have."""
    return math.log((notes + 1) / (having + 0.5)) / math.log((notes + 1) / 1.5)


def _weight_by_passage(places: list[tuple[float, int]]) -> list[float]:
    weights = [0.0] * max(bits for _, bits in places).bit_length()
    for weight, bits in places:
        while bits:
            at = bits.bit_length() - 1
            weights[at] += weight
            bits ^= 1 << at
    return weights


# Prompts that are about the conversation, and not about the project: "go with option 2".


_WORDS = {
    "english": """
        above actually agree ahead alright alternative answer apply approach back best better carry
        change choice choose continue correct earlier easier edit explain fine finish first fix good
        great hm hmm hold idea keep last later latter leave longer mean mind never next nice no nope
        number option original part perfect pick plan previous proceed redo repeat rest retry revert
        right second shorter simple simpler skip sorry sound start step stop suggestion summarize
        summary take third two three undo version wait work wrong yeah yep
    """,
    "czech": """
        druhou druhá krok možnost návrh počkej pokračuj poslední předchozí udělej varianta vezmi
        vrať vysvětli znovu zkus změna
    """,
    "french": "annule attends changement continue dernière étape modification précédente prends",
    "german": "änderung bitte letzte mach nimm nochmal rückgängig schritt variante vorschlag warte",
    "russian": "вариант возьми давай изменение отмени подожди последнее продолжай шаг",
    "spanish": "cambio continúa deshaz espera opción paso sigue último",
}
# Chinese, Japanese and Korean: a piece of one of these characters alone only steers.
_CHARACTERS = (
    "继续繼續続用选選择擇第一二三个個方案撤销銷回上次步修改刚才等再试試好吧就这样"
    "最後変更元戻待番目進계속진행두번째첫안옵션마지막변경취소되돌려잠깐다시줘"
)


def only_steers(about: list[Asked], languages: frozenset[str]) -> bool:
    """``languages`` are those of the notes, in which the prompt was stemmed."""
    text = " ".join(_WORDS[one] for one in _WORDS if one == "english" or one in languages)
    terms = {term for word in words(text) for term in terms_of(word, languages)}

    def steers(one: Asked) -> bool:
        if one.word.is_piece:
            return set(one.word.text) <= set(_CHARACTERS)
        return one.word.text.isdigit() or not terms.isdisjoint(one.terms)

    return all(map(steers, about))
