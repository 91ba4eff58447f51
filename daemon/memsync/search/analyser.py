"""Turning text into *terms*, for search and recall alike. Two words match if they share a term.

A word's terms are its stems: in English, and in each other language that is given. Scripts that do
not part their words are cut into overlapping pieces, and each piece is a word and its own term.
"""

import json
import os
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from itertools import accumulate, chain
from typing import NamedTuple

from snowballstemmer import stemmer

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


@lru_cache(maxsize=1 << 12)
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


@lru_cache(maxsize=1 << 12)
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


# Bringing notes and queries to one form, so that SQLite need only split at ASCII punctuation.


# Stands on both sides of a character that is a word by itself. Unlike a space it is not in the
# note, so "部署" can be told from "部 署".
GAP = "\x1f"

# Scripts with no spaces between words, and Korean, which joins particles to them.
_UNSPACED_LETTER = (
    "CJK",
    "HIRAGANA",
    "KATAKANA",
    "HANGUL",
    "BOPOMOFO",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
)
# Marks that people leave out when they type. The vowel signs of Indic scripts are not among them.
_OPTIONAL = ("COMBINING", "HEBREW", "ARABIC", "VARIATION")
_UNDECOMPOSED = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th"}
    | dict(zip("łøđðħı‘’ʼ“”„‐–—−", "loddhi'''\"\"\"----", strict=True))
)


class _Forms(dict[int, str]):
    def __missing__(self, code: int) -> str:
        form = "".join(map(_alone, _simplified(chr(code))))
        self[code] = form
        return form


_FORMS = _Forms({ord("\n"): "\n"})


def compose(text: str) -> str:
    """Give each letter or syllable one character, however it was typed. ``fold`` needs that."""
    if text.isascii():
        return text
    wide = re.sub("[\uff66-\uff9f]+", lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return unicodedata.normalize("NFC", wide)


def fold(text: str) -> str:
    """Take case and diacritics out of a text. Line breaks stay where they are."""
    return text.translate(_FORMS)


def unfold(text: str, spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Where spans of ``fold(text)`` are in the text."""
    ends = list(accumulate(len(_FORMS[ord(character)]) for character in text))
    return [(bisect_right(ends, start), bisect_left(ends, end) + 1) for start, end in spans]


def _simplified(character: str) -> str:
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    kept = "".join(part for part in parts if not _is_optional(part))
    return unicodedata.normalize("NFC", kept).translate(_UNDECOMPOSED)


def _is_optional(character: str) -> bool:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    is_accent = category == "Mn" and name.startswith(_OPTIONAL) and "KATAKANA" not in name
    return is_accent or category == "Cf"


def _alone(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace() or category in ("Cc", "Cs"):
        return " "
    in_word = category[0] in "LMN" and not unicodedata.name(character, "").startswith(
        _UNSPACED_LETTER
    )
    return character if character.isascii() or in_word else f"{GAP}{character}{GAP}"


# The languages of Snowball's stemmers: their stop words, and which of them a text is in.


ENGLISH = "english"
# Snowball's name for each other language, and that of its list in Stopwords ISO.
_LISTED = {
    "arabic": "ar", "armenian": "hy", "basque": "eu", "catalan": "ca", "czech": "cs",
    "danish": "da", "dutch": "nl", "esperanto": "eo", "estonian": "et", "finnish": "fi",
    "french": "fr", "german": "de", "greek": "el", "hindi": "hi", "hungarian": "hu",
    "indonesian": "id", "irish": "ga", "italian": "it", "lithuanian": "lt", "norwegian": "no",
    "persian": "fa", "polish": "pl", "portuguese": "pt", "romanian": "ro", "russian": "ru",
    "serbian": "hr", "sesotho": "st", "spanish": "es", "swedish": "sv", "turkish": "tr",
}  # fmt: skip
# These have no list, and are known by their letters alone.
_SCRIPTS = {"nepali": (0x900, 0x980), "tamil": (0xB80, 0xC00), "yiddish": (0x590, 0x600)}
OTHERS = (*_LISTED, *_SCRIPTS)

_CLOSE = 0.8  # a language with this share of the best one's evidence counts too
_MOST = 3

# The kept list for English has "test", "state", "index" and "run", which a developer means.
_ENGLISH = """
    a about after again all also am an and any anything are aren as at be because been before being
    both but by can could did didn do does doesn doing don done each else even ever for from get
    gets getting give go goes going got had has have having he her here him his how i if in instead
    into is isn it its just let lets like ll look make me might more most much must my need needs no
    nor not now of off ok okay on once one only onto or other our out over please re really s same
    see she should show so some something still such sure t tell than thank thanks that the their
    them then there these they thing things think this those though through to too try up us use
    used uses using ve very want wants was wasn way we were what when where whether which while who
    why will with without won would yes yet you your
"""


def languages_of(words: Sequence[str]) -> frozenset[str]:
    """Besides English, which any text may have in it. ``words`` are in lower case."""
    sample = [word for word in words if len(word) > 1]
    english = sum(map(stop_words(ENGLISH).__contains__, sample))
    needed = max(english + 2, len(sample) / 8)
    telling = [word for word in sample if not word.isascii() or word in _all_listed()]
    if "".join(telling).isascii() and len(telling) < needed:
        return frozenset()
    evidence = {language: _evidence(telling, language) for language in OTHERS}
    best = sorted(evidence, key=lambda language: -evidence[language])[:_MOST]
    return frozenset(it for it in best if evidence[it] >= max(needed, _CLOSE * evidence[best[0]]))


@cache
def stop_words(language: str) -> frozenset[str]:
    """Folded. It also takes "zh", "ja" and "ko"."""
    if language == ENGLISH:
        return frozenset(_ENGLISH.split())
    return frozenset(map(fold, _lists().get(_LISTED.get(language, language), ())))


def _evidence(words: list[str], language: str) -> int:
    """A stop word counts once, and a word with letters that English lacks counts twice."""
    listed = _as_listed(language)
    foreign = (word for word in words if not word.isascii())
    spelled = sum(_letters(language).issuperset(word) for word in foreign)
    return sum(map(listed.__contains__, words)) + 2 * spelled


@cache
def _all_listed() -> frozenset[str]:
    return frozenset[str]().union(*map(_as_listed, _LISTED))


@cache
def _as_listed(language: str) -> frozenset[str]:
    return frozenset(_lists().get(_LISTED.get(language, ""), ()))


@cache
def _letters(language: str) -> frozenset[str]:
    script = map(chr, range(*_SCRIPTS.get(language, (0, 0))))
    return frozenset("".join(_as_listed(language))).union(script, "abcdefghijklmnopqrstuvwxyz")


@cache
def _lists() -> dict[str, list[str]]:
    """Read from the package's file, since importing it would double the time of a hook."""
    package = PathFinder.find_spec("stopwordsiso")
    assert package and package.origin
    with open(os.path.join(os.path.dirname(package.origin), "stopwords-iso.json"), "rb") as file:
        lists: dict[str, list[str]] = json.load(file)
    return {code: lists[code] for code in (*_LISTED.values(), "zh", "ja", "ko")}
