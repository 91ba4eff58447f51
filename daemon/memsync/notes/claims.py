"""Sentences that contradict each other: they have the same words, but for a value or a negation.

No model is involved, so this would rather miss one than find a false one.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

Place = TypeVar("Place")

_LONGEST, _FEWEST_WORDS = 360, 2
_VALUE = r"v?\d++(?>(?:[.:,]\d+)*)(?:[a-z]{0,3}+|%)(?![\w/-])"
# A link, a path or a name such as x86 is one word, whatever digits it has.
_TOKEN = re.compile(
    rf"\[\[[^\[\]]*+\]\]|\]\([^()]*+\)|[\w.-]{{0,99}}+/[\w./:-]{{0,199}}\w|(?P<value>{_VALUE})"
    r"|\w++(?>(?:-\w++)*)(?:'t)?|[,;:()—–]| - "
)
_CLAUSE_ENDS = frozenset([*",;:()—–", " - ", "but"])
_NEGATIONS = """
    not never no don't doesn't isn't aren't can't cannot won't shouldn't mustn't
    nicht nie niemals nunca jamais nikdy niet nooit inte aldrig не никогда
"""
_FILLERS = "a an the do does always is are can will should must please immer siempre toujours"
_NEGATION_WORDS, _FILLER_WORDS = set(_NEGATIONS.split()), set(_FILLERS.split())
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_VALUE_WORDS = {*_DAYS.split(), *(f"{day}s" for day in _DAYS.split()), "true", "false"}
# A sentence with one of these tells of one occasion or one item, and another can differ from it.
_OF_ONE_OF_MANY = re.compile(
    r"(?i)^\W*\d|\||```|://|#\d|\d{4}-\d\d|\b[0-9a-f]{7,40}\b|\b(?-i:[A-Z]{2,10})-\d|\?\W{0,9}$"
    r"|\b(?:was|were|had|took|ran|got|found|fixed|added|merged|passed|failed|released|shipped"
    r"|verified|measured|done|yesterday|today|see|updated|symptom|source|related|returns)\b"
    r"|\b(?:step|phase|part|stage|item|option|issue|pr|ticket|bug|task|sprint|week|day|round|run"
    r"|session|note|fact|rule|case|line|page|chapter|section|number|no\.)s? \d"
)
_SETTING = re.compile(r"(?<![a-z])(?:staging|prod|production|dev|development|local|ci)(?![a-z])")
_MARKER = re.compile(r"^[ \t>]*(?:[-*+]|\d{1,9}[.)]) +")


class Claim(NamedTuple):
    sentence: str
    subject: str  # a checksum, which is the same for two sentences that could contradict
    words: tuple[str, ...]  # in order, with "" for each value
    values: tuple[str, ...]
    denied: tuple[str, ...] | None  # the words after a negation in its clause; None without one

    def contradicts(self, other: "Claim") -> bool:
        if self.subject != other.subject:
            return False
        if self.values != other.values:
            differing = sum(a != b for a, b in zip(self.values, other.values, strict=False))
            is_affirmed = self.denied is None and other.denied is None
            return is_affirmed and differing == 1 and self.words == other.words
        if self.denied is None or other.denied is None:
            return self.denied != other.denied and self.words == other.words
        return not ({*self.denied} <= {*other.denied} or {*other.denied} <= {*self.denied})


def claims_in(sentences: Iterable[str], title: str = "") -> Iterator[Claim]:
    """A note whose ``title`` names staging does not contradict one about production."""
    setting = sorted({word[:3] for word in _SETTING.findall(title.casefold())})
    for written in sentences:
        sentence = _MARKER.sub("", written)
        if len(sentence) <= _LONGEST and not sentence.startswith("#"):
            claim = _claim(sentence, setting)
            is_enough = sum(map(bool, claim.words)) >= _FEWEST_WORDS
            if is_enough and not _OF_ONE_OF_MANY.search(sentence):
                yield claim


def rivals(claims: Mapping[Place, Iterable[Claim]]) -> Iterator[tuple[Place, Claim, Place, Claim]]:
    """Among claims of one subject, by their notes: the first of each side, if they contradict.

    More than two versions are a series, such as a note for each service. So are two in one note.
    """
    sides: dict[object, tuple[Place, Claim]] = {}
    for place, own in claims.items():
        versions = {(claim.values, claim.denied): claim for claim in own}
        if len(versions) > 1:
            return
        for version, claim in versions.items():
            sides.setdefault(version, (place, claim))
    if len(sides) == 2:
        one, other = sides.values()
        if one[1].contradicts(other[1]):
            yield *one, *other


def _claim(sentence: str, setting: list[str]) -> Claim:
    words: list[str] = []
    values: list[str] = []
    denied: set[str] | None = None
    is_denying = False
    for found in _TOKEN.finditer(sentence.casefold().replace("’", "'")):
        token = found[0]
        if token in _CLAUSE_ENDS:
            is_denying = False
        elif token in _NEGATION_WORDS:
            is_denying, denied = True, denied or set()
        elif found["value"] or token in _VALUE_WORDS:
            words.append("")
            values.append(token.removesuffix("s").replace(",", ""))
        elif token not in _FILLER_WORDS:
            words.append(token)
            if is_denying and denied is not None:
                denied.add(token)
    subject = f"{zlib.crc32(ascii([sorted(words), setting]).encode()):x}"
    return Claim(
        sentence,
        subject,
        tuple(words),
        tuple(values),
        None if denied is None else tuple(sorted(denied)),
    )
