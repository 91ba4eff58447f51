"""Which notes fit a prompt. Pure.

It is BM25 with two fields. A score is set against all that the prompt asks about, so that one
threshold serves short and long prompts. docs/architecture.md says how to judge a change.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from memsync.search.analyser import Asked, terms_of, words

MOST = 3
THRESHOLD = 0.67  # for the best note
COMPANY = 0.5  # the share of the best score that another note needs

_HEADING_WEIGHT = 3  # a word of the name, description, index entry or a cue counts as this many
_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_UNKNOWN = 0.5  # the weight of a word that no note has
_UNSEEN_NOTES = 10  # added to every folder, since among five notes no word is rare
_WHOLE, _TELLING = 0.3, 0.5  # the bonus for having every word, of a prompt that weighs that much


class Posting(NamedTuple):
    """A word in a note."""

    note: int
    in_text: int  # how often
    in_heading: int  # once for that, and once for each cue
    places: int  # bit 0 is the heading, and the others are passages


class Match(NamedTuple):
    note: int
    score: float
    passage: int  # the one that fits best; 0 when only the heading does


def best(
    prompt: Sequence[Sequence[Posting]], lengths: Mapping[int, int], among: Collection[int]
) -> list[Match]:
    """``prompt`` has the postings of each of its words, and ``lengths`` every note."""
    if not among:
        return []
    average = sum(lengths.values()) / len(lengths) or 1
    sizes = {note: 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths[note] / average for note in among}
    scores: dict[int, float] = {}
    places: dict[int, list[tuple[float, int]]] = {}
    asked = 0.0
    for found in prompt:
        weight = _rarity(len(found), len(lengths) + _UNSEEN_NOTES) if found else _UNKNOWN
        asked += weight
        for note, in_text, in_heading, where in found:
            if size := sizes.get(note):
                mentions = _HEADING_WEIGHT * in_heading + in_text / size
                scores[note] = scores.get(note, 0) + weight * mentions / (mentions + _SATURATION)
                places.setdefault(note, []).append((weight, where))
    for note in scores:
        is_whole = len(places[note]) == len(prompt) and asked >= _TELLING
        scores[note] = scores[note] / math.sqrt(asked) + (_WHOLE if is_whole else 0)

    ranked = sorted(scores, key=lambda note: (-scores[note], note))[:MOST]
    if not ranked or scores[ranked[0]] < THRESHOLD:
        return []
    shown = (note for note in ranked if scores[note] >= COMPANY * scores[ranked[0]])
    return [Match(note, scores[note], _best_passage(places[note])) for note in shown]


def _rarity(having: int, notes: int) -> float:
    """1 for a word of one note, and near 0 for one that all have."""
    return math.log((notes + 1) / (having + 0.5)) / math.log((notes + 1) / 1.5)


def _best_passage(places: list[tuple[float, int]]) -> int:
    weights = [0.0] * max(bits for _, bits in places).bit_length()
    for weight, bits in places:
        while bits:
            at = bits.bit_length() - 1
            weights[at] += weight
            bits ^= 1 << at
    return max(range(1, len(weights)), key=weights.__getitem__, default=0)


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
