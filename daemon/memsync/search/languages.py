"""The languages of Snowball's stemmers: their stop words, and which of them a text is in."""

import json
import os
from collections.abc import Sequence
from functools import cache
from importlib.machinery import PathFinder

from memsync.search.folding import fold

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
    return lists
