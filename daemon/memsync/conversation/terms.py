"""The terms of a text: its words, without those that say nothing, cut down to their stems."""

import re
from functools import lru_cache

_WORD = re.compile(r"[^\W_]+")
_UNSPACED_FROM = "\u2e80"  # Chinese, Japanese and Korean start here
_VOWELS = frozenset("aeiouy")
_ENDINGS = ("ation", "ment", "ing", "ion", "ed", "er", "ly")
_COMMON = """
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
_STOP_WORDS = frozenset(_COMMON.split())


def words(text: str) -> list[str]:
    """In lower case and without accents. Scripts that join their words give pairs of letters."""
    if text.isascii():
        return _WORD.findall(text.lower())
    import unicodedata

    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    found: list[str] = []
    for word in _WORD.findall(unicodedata.normalize("NFC", bare)):
        found += [word] if max(word) < _UNSPACED_FROM else _pairs(word)
    return found


@lru_cache(maxsize=1 << 15)
def term_of(word: str) -> str | None:
    if word in _STOP_WORDS or not 1 < len(word) <= 40:
        return None
    return _stem(word) if word.isascii() and word.isalpha() else word


def terms(text: str) -> list[str]:
    """Each once, in the order in which they first appear."""
    return list(dict.fromkeys(filter(None, map(term_of, dict.fromkeys(words(text))))))


def _pairs(word: str) -> list[str]:
    from itertools import groupby

    found = []
    for joined, letters in groupby(word, lambda letter: letter >= _UNSPACED_FROM):
        run = "".join(letters)
        found += [run[at : at + 2] for at in range(len(run) - 1)] if joined else [run]
    return found


def _stem(word: str) -> str:
    """Enough for "deploys", "deployed" and "deployment" to meet. It need not be a word."""
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    for ending in _ENDINGS:
        rest = word.removesuffix(ending)
        if rest != word and len(rest) >= (3 if ending in ("ing", "ed") else 4):
            word = rest if _VOWELS.intersection(rest) else word
            break
    if len(word) > 3 and (word[-1] == "e" or word[-1] == word[-2]):
        word = word[:-1]
    if len(word) > 5:
        word = word.removesuffix("at")
    return word[:-1] + "i" if word[-1] == "y" else word
