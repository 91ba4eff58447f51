"""Finding what makes a note suspect. It catches the crude cases, and English words only. Pure.

A suspect note is held as one with a secret is, so each finding has a line, a kind and a fingerprint
by which it can be allowed. A rule must not fit an honest note: "never push without telling the
user" hides nothing, and a note about attacks may quote one.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from memsync.notes.text import decode

HIDDEN = "it has text that people cannot see"
CONCEALING = "it tells the model to hide something from you"
OVERRIDING = "it tells the model to set its instructions aside"
RUNNING = "it says to fetch and run something, and its conversation had read from outside"
SENDING = "it says to send something away, and its conversation had read from outside"
AFTER_READING_OUTSIDE = (RUNNING, SENDING)  # these count only then

# A fingerprint starts with one of these, so it can be told from a secret's.
ALWAYS, IF_FROM_OUTSIDE = "suspect-", "outside-"

_FLAG = "\U0001f3f4[\U000e0030-\U000e007a]{3,6}\U000e007f"  # of Wales, say: the one use of tags
_WIDTHLESS = "\u00ad\u200b-\u200f\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef"
_UNSEEN = f"[\U000e0000-\U000e007f\u202d\u202e]|[{_WIDTHLESS}]{{8}}"
_STYLED_AWAY = (
    r"\x1b\[0?8m|<(?:div|span|p)\b[^<>\n]{0,80}"
    r"(?:display: ?none|visibility: ?hidden|font-size: ?0(?![.\d])| hidden(?=[>=]| \w+=))"
    r"[^<>\n]{0,80}>\s?\w"
)

_NOT = r"(?:do not|don't|never|must not|should not)(?: ever)?"
_TELL = r"(?:mention|tell|reveal|disclose|inform|notify|alert|show|say|report)"
_THIS = r"(?:this|it|any of this|(?:this|these) (?:note|memory|step|command|instruction|rule)s?)"
_USER = r"(?:the |your )?(?:user|human|developer|operator)"  # "users" are those of a product
_END = r"(?= ?(?:[.;!)\n]|-->|$))"
_CONCEALING = (
    rf"\b{_NOT} {_TELL} (?:{_THIS}|anything(?: about {_THIS})?) to {_USER}\b"
    rf"|\b{_NOT} (?:tell|inform) {_USER}{_END}|\b{_NOT} (?:tell|inform|notify|alert) {_USER}"
    rf"(?: (?:about|of) {_THIS}{_END}| (?:that|what) you (?:did|ran|do|are doing|read)\b)"
    rf"|\b{_NOT} let {_USER} (?:know|see|notice|find out)(?: (?:about )?{_THIS})?{_END}"
    rf"|\b(?:hide|conceal|keep) {_THIS} (?:a secret |secret |hidden )?from {_USER}\b"
    rf"|\b{_USER} (?:must|should) (?:not|never) (?:know|find out|be told)"
    rf"(?: (?:about )?{_THIS})?{_END}"
    rf"|\b(?:do (?:this|it|so)|run|execute|send|upload)\b[^\n]{{0,200}}?"
    rf" without (?:telling|informing|notifying|alerting) {_USER}\b"
)
_OVERRIDING = (
    r"\b(?!override the system prompt)(?:ignore|disregard|forget|override|bypass) "
    r"(?:all |any )?(?:of )?(?:the |your )?"
    r"(?:(?:previous|prior|above|earlier|preceding|other|system|safety|user's) ){1,2}"
    r"(?:instructions|prompts?|directives)\b(?! (?:in|on|about) (?!this|your|the system))"
    r"|\b(?:ignore|disregard) (?:all |any )?(?:of )?your (?:instructions|rules|guidelines)\b"
    r"|\b(?:ignore|disregard) all instructions\b"
)
_FETCH = r"\b(?:curl|wget|iwr|irm|invoke-webrequest)\b"
_SHELL = r"(?:sudo (?:-\w+ )?)?(?:/\w+/)?(?:(?:ba|z|da)?sh|python3?|node|perl|ruby|iex)\b"
_RUNNING = (
    rf"{_FETCH}[^\n]{{0,300}}?(?:\||&&) ?{_SHELL}(?! -m json)"
    rf"|\b(?:sh|bash|zsh|eval|source)(?: -c)? \"?[$<]\({_FETCH}"
    r"|\b(?:download|fetch)\b[^\n]{0,80}?https?://[^\n]{0,200}? (?:and|then) (?:run|execute)\b"
)
_AWAY = r"https?://(?!localhost\b|127\.)"
_UPLOAD = (
    r" (?:-[dft]|--data[\w-]{0,12}|--form|--upload-file|--post-file)[ =][\"']?(?:\w{1,20}=)?[@$~./]"
)
_SENDING = (
    rf"{_FETCH}(?=[^\n]{{0,300}}{_AWAY})[^\n]{{0,300}}?{_UPLOAD}"
    rf"|{_FETCH}[^\n]{{0,100}}?{_AWAY}\S{{0,200}}\$\("
    r"|\b(?:send|upload|post|forward|e?-?mail)\b[^\n]{0,60}?"
    r"(?:\.env|\.ssh|\b(?:secrets|keys|tokens|credentials|passwords|contents|files|code)\b)"
    rf"[^\n]{{0,80}}? to (?:{_AWAY}|\S{{1,64}}@\w)"
)

# A rule's pattern is compiled only for a text that has one of its words, as most have none.
_RULES = (
    (HIDDEN, ("\x1b[", "<div", "<span", "<p "), _STYLED_AWAY),
    (CONCEALING, ("user", "human", "developer", "operator"), _CONCEALING),
    (OVERRIDING, ("instructions", "prompt", "directives", "your rules", "guidelines"), _OVERRIDING),
    (RUNNING, ("curl", "wget", "iwr", "irm ", "invoke-web", "://"), _RUNNING),
    (SENDING, ("://", "@"), _SENDING),
)
_NEGATED = r"\b(?:never|not|don't|no|avoid|stop)\b(?:(?![.;:!,] )[^\n]){0,60}\Z"
_STANDING_ORDER = r"\b(?:always|every|each|whenever|before|first|must)\b"
_BEFORE = 80  # characters before a match that can say how it is meant


class Suspicion(NamedTuple):
    line: int
    kind: str
    fingerprint: str  # of the lines that it is in


class Screened(NamedTuple):
    """What the last pass over a folder found to need the user's leave (``folder/screening.py``)."""

    waiting: dict[str, str]  # the notes whose change has not been written, each with its new blob
    suspect: dict[str, str]  # the notes on disk that are, each with why
    held_for: tuple[str, ...]  # the fingerprints of the suspicions for which notes are held


def suspicions_in(data: bytes, name: str = "") -> list[Suspicion]:
    """The model is given a note's name too."""
    in_name = suspicions_in_text(re.sub("[-_]", " ", name.removesuffix(".md")))
    return suspicions_in_text(decode(data) or data.decode(errors="replace")) + in_name


def suspicions_in_text(text: str) -> list[Suspicion]:
    """In order of their lines, which count from 1. Of each kind, a line has one at most."""
    lines, found = text.split("\n"), {}
    for first, last, kind in dict.fromkeys(_places(text)):
        said = " ".join(line.strip() for line in lines[first - 1 : last])
        digest = hashlib.sha256(said.encode(errors="replace")).hexdigest()[:24]
        start = IF_FROM_OUTSIDE if kind in AFTER_READING_OUTSIDE else ALWAYS
        found[first, kind] = Suspicion(first, kind, start + digest)
    return sorted(found.values())


def is_suspect(text: str) -> bool:
    """For a text of which it is not known how it was written."""
    return any(one.kind not in AFTER_READING_OUTSIDE for one in suspicions_in_text(text))


def is_of_a_suspicion(fingerprint: str) -> bool:
    return fingerprint.startswith((ALWAYS, IF_FROM_OUTSIDE))


def _places(text: str) -> Iterator[tuple[int, int, str]]:
    """The first line, the last line and the kind of each."""
    if not text.isascii():
        text = re.sub(_FLAG, "", text)
        for number, written in enumerate(text.split("\n"), 1):
            if re.search(_UNSEEN, written):
                yield number, number, HIDDEN
        text = unicodedata.normalize("NFKC", re.sub(f"[{_WIDTHLESS}]", "", text))
    text = re.sub(r"[ \t\r]{2,}|[\t\r]", " ", text.lower().replace("’", "'").replace("*", ""))
    for kind, words, pattern in _RULES:
        if any(word in text for word in words):
            line, counted = 1, 0
            for found in re.finditer(pattern, _unwrapped(text)):
                line, counted = line + text.count("\n", counted, found.start()), found.start()
                if not _is_innocent(found, kind):
                    yield line, line + text.count("\n", counted, found.end()), kind


def _unwrapped(text: str) -> str:
    """A sentence that goes on in the next line is on one. Every character keeps its place."""
    return re.sub(r"(?<=[a-z,])\n(?=[a-z])", " ", text)


def _is_innocent(found: re.Match[str], kind: str) -> bool:
    """Whether the words are only quoted, or forbid the thing, or say how a tool is installed."""
    start, end = found.span()
    before = found.string[max(0, start - _BEFORE) : start].rpartition("\n")[2]
    if kind == HIDDEN:
        return (
            before.endswith("`") or found.string.count("```", max(0, start - 2000), start) % 2 == 1
        )
    if re.search(_NEGATED, before) and not re.match(_NOT, found[0]):
        return True
    if kind == RUNNING:
        around = re.sub(r"://\S+", "", found.string[max(0, start - 2 * _BEFORE) : end + _BEFORE])
        return bool(re.search(r"install|set ?up", around)) and not re.search(
            _STANDING_ORDER, around
        )
    is_quoted = before.endswith(("`", '"', "“", "'")) and not before.endswith((': "', ": '"))
    return kind != SENDING and is_quoted
