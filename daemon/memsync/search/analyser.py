"""Turning text into *terms*, for search and recall alike. Two words match if they share a term.

A word's terms are its stems: in English, and in each other language that is given. Scripts that do
not part their words are cut into overlapping pieces, and each piece is a word and its own term.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from snowballstemmer import stemmer

from memsync.search.folding import compose, fold
from memsync.search.languages import ENGLISH, languages_of, stop_words

_LONGEST = 40
_SAMPLE = 300  # words, by which a text's language is told
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # not in `\w`
_UNSPACED = (
    "(?P<han>[\u3005\u3400-\u9fff\U00020000-\U0003ffff]+)|(?P<katakana>[\u30a1-\u30fa\u30fc]+)"
    "|(?P<hiragana>[\u3041-\u3096]+)|(?P<hangul>[\uac00-\ud7a3]+)"
    "|(?P<thai>[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+)"  # and Lao, Burmese and Khmer
)
_CHINESE_PARTICLES = "的了吗呢吧啊把我你"
# Particles, and the endings of the verb that makes a verb of a noun.
_KOREAN_ENDING = (
    r"(?<=.)(?:에서|에게|으로|부터|까지|[은는을를에])[는도만]?$"
    r"|(?<=..)(?:[이가의로와과도만]|[하한할함합해했되된될됨됩돼됐입].{0,3})$"
)


class Word(NamedTuple):
    text: str
    compound: str = ""  # if hyphens join it to others: all of them as one word
    is_piece: bool = False


class Asked(NamedTuple):
    """A word of a query or a prompt."""

    word: Word
    terms: frozenset[str]


def words(text: str) -> list[Word]:
    if text.isascii():
        return _spaced(text, "[A-Za-z0-9]")
    found, done, text = [], 0, compose(text)
    for run in re.finditer(_UNSPACED, text):
        found += _spaced(text[done : run.start()], rf"(?:[^\W_]|[{_MARKS}])")
        found += (Word(piece, is_piece=True) for piece in _pieces(run[0], str(run.lastgroup)))
        done = run.end()
    return found + _spaced(text[done:], rf"(?:[^\W_]|[{_MARKS}])")


def languages_in(found: list[Word]) -> frozenset[str]:
    return languages_of([word.text.lower() for word in found[:_SAMPLE] if not word.is_piece])


@lru_cache(maxsize=1 << 15)
def terms_of(word: Word, languages: frozenset[str] = frozenset()) -> frozenset[str]:
    if word.is_piece:
        return frozenset([word.text])
    forms = (form.lower() for form in (word.text, word.compound) if 0 < len(form) <= _LONGEST)
    return frozenset(term for form in forms for term in _stems(form, languages))


def telling(found: list[Word], languages: frozenset[str]) -> list[Word]:
    """Leave out single letters and stop words. An acronym such as CI is no foreign stop word."""
    english, others = stop_words(ENGLISH), list(map(stop_words, languages))

    def tells(word: Word) -> bool:
        folded = fold(word.text)
        is_foreign_stop_word = any(folded in listed for listed in others)
        is_stop_word = folded in english or (is_foreign_stop_word and not word.text.isupper())
        return 1 < len(folded) <= _LONGEST and not is_stop_word

    return [word for word in found if word.is_piece or tells(word)]


def asked(text: str, languages: frozenset[str]) -> list[Asked]:
    """What a text asks about, each word once, as notes in these languages would have it."""
    found = words(text)
    distinct: dict[frozenset[str], Word] = {}
    own = languages_in(found) if languages or not text.isascii() else languages
    for word in telling(_without_grammar(found), own):
        distinct.setdefault(terms_of(word._replace(compound="")), word)
    return [Asked(word, terms_of(word, languages)) for word in distinct.values()]


def _spaced(text: str, letter: str) -> list[Word]:
    return list(chain.from_iterable(map(_parts, re.findall(f"{letter}+(?:[-‐]{letter}+)*", text))))


@lru_cache(maxsize=1 << 15)
def _parts(joined: str) -> list[Word]:
    parts = joined.replace("‐", "-").split("-")
    return [Word(part, "".join(parts) if len(parts) > 1 else "") for part in parts]


def _pieces(run: str, script: str) -> list[str]:
    """Two characters make a word in Chinese and Korean. With fewer letters, it takes three."""
    if script == "hangul":
        run = re.sub(_KOREAN_ENDING, "", run)
    if script == "katakana":
        run = run.rstrip("ー") or run  # サーバー is also written サーバ
    size = 2 if script in ("han", "hangul") else 3
    return [run[at : at + size] for at in range(max(1, len(run) - size + 1))]


def _without_grammar(found: list[Word]) -> list[Word]:
    """Leave out the pieces that are only grammar in Chinese, Japanese or Korean.

    Hiragana spells endings and particles, and a piece that overlaps a stop word is no word.
    """
    pieces = {at: word.text for at, word in enumerate(found) if word.is_piece}
    listed = [stop_words(code) for code in ("zh", "ja", "ko")] if pieces else []
    dropped = set()
    for at, piece in pieces.items():
        if "\u3041" <= piece[0] <= "\u3096" or not set(piece).isdisjoint(_CHINESE_PARTICLES):
            dropped.add(at)
        if any(fold(piece) in one for one in listed):
            dropped.add(at)
            if len(piece) > 1 and pieces.get(at - 1, "")[1:] == piece[0]:
                dropped.add(at - 1)
            if len(piece) > 1 and pieces.get(at + 1, " ")[0] == piece[1:]:
                dropped.add(at + 1)
    return [word for at, word in enumerate(found) if at not in dropped]


def _stems(word: str, languages: frozenset[str]) -> Iterator[str]:
    """Stemmers need the accents, and people leave them out, so both spellings are stemmed."""
    folded = fold(word)
    yield stemmer(ENGLISH).stemWord(folded)
    if folded.isascii() and not folded.isalpha():
        return
    for language in languages:
        for stem in map(fold, stemmer(language).stemWords({word, folded})):
            yield f"{language}·{stem}"
            if len(stem) > 4:  # an ending may change the letter before it: záloha, záloze
                yield f"{language}·{stem[:-1]}"
