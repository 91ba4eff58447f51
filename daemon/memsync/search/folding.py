"""Bringing notes and queries to one form, so that SQLite need only split at ASCII punctuation."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

# Stands on both sides of a character that is a word by itself. Unlike a space it is not in the
# note, so "部署" can be told from "部 署".
GAP = "\x1f"

# Scripts with no spaces between words, and Korean, which joins particles to them.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO", "THAI", "LAO", "KHMER", "MYANMAR")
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
    in_word = category[0] in "LMN" and not unicodedata.name(character, "").startswith(_UNSPACED)
    return character if character.isascii() or in_word else f"{GAP}{character}{GAP}"
