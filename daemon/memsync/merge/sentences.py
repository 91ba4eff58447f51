"""Where sentences end."""

import re

_CLOSERS = r"""[)\]"'*_”’»）」』】]*+"""
_MARKER = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})[ \t]++(?:\[[ xX]\][ \t]++)?)?")
_END = (
    r"``(?>(?:[^`]|`(?!`))*)``|`[^`]*+`|\[\[[^\[\]]*+\]\]|\[[^\[\]]*+\]\([^()]*+\)"
    rf"|(?<![.!?।؟])(?P<stop>[.!?।؟]++){_CLOSERS}(?P<space>\s++)"
    rf"|[。！？｡]++{_CLOSERS}(?P<tight>\s*+)"
)
_IN_PROSE = re.compile(_END)
_IN_ENTRY = re.compile(rf"(?<=\S)(?P<part> (?=[—–·|-] )|(?=[,;] \[))|{_END}")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|cf|approx|incl|excl|resp|esp|fig|mrs?|dr|prof|z\.b|bzw|např|tj|tzv)"
    r"|(?-i:\b[A-Z]\.[A-Z]))\Z",
    re.I,
)
_ENDING = re.compile(rf"[.!?:。！？：｡।؟]{_CLOSERS}\s*\Z")


def marker(line: str) -> str:
    """The indent, bullet, number or heading mark in front of a line's words."""
    found = _MARKER.match(line)
    return found[0] if found and found.end() < len(line) else ""


def is_finished(line: str) -> bool:
    return _ENDING.search(line[-12:]) is not None


def sentences(text: str, *, entry: bool = False) -> list[tuple[int, int]]:
    """The span of each sentence. In an index entry, each link and hook is one too."""
    spans = []
    start = len(marker(text))
    for found in (_IN_ENTRY if entry else _IN_PROSE).finditer(text, start):
        if found.lastgroup is None or found.end() == len(text):
            continue
        if found["stop"] and not _ends_here(text, found):
            continue
        end = found.start(found.lastgroup)
        if end > start:
            spans.append((start, end))
            start = found.end()
    return [*spans, (start, len(text))]


def _ends_here(text: str, found: re.Match[str]) -> bool:
    if found["stop"] == "." and _ABBREVIATION.search(
        text, max(0, found.start() - 7), found.start()
    ):
        return False
    trails_off = found["stop"].endswith("..") or text.endswith("etc", 0, found.start())
    return not (trails_off and text[found.end()].islower())
