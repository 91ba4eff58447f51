"""The files and directories of a checkout that a note's text seems to cite.

"Run `./scripts/deploy.sh`, see src/app.py:42" cites ``scripts/deploy.sh`` and ``src/app.py``.
Only the spelling is judged, so "and/or" passes too, and the caller asks the checkout.
"""

import re

_LONGEST = 300
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # no space parts these from a path
_SIGN_OF_A_PATH = re.compile(r"/|\.[A-Za-z]|file")  # most words have none, and end there
_PIECE = re.compile(r"`([^`\n]+)`|[^`\n]+")
_ADDRESS = re.compile(r"\b[a-z]{2,10}://\S+|\[\[[^\[\]]*\]\]")
_WORD_IN_CODE = re.compile(r"[^\s\"'|;&,=]+")
_WORD_IN_PROSE = re.compile(r"[^\s\"'|;&,=()\[\]!?—–…“”„‘’«»、。，：；！？（）「」]+")
_QUOTED = re.compile(r"[\"']([^\"'/]*/[^\"']*)[\"']")
# :42, :4-9, ::test_x or #L42 after the path
_PLACE_IN_FILE = re.compile(r"([^:]*):[\w\[\]():–-]*|(.*)#[\w-]*")
_GLUED = re.compile(rf"^[{_UNSPACED}]+(?=[A-Za-z]+[/._-])|(?<=[A-Za-z])[{_UNSPACED}]+$")
_NOT_IN_A_PATH = re.compile(r"^[-~$/]|[\x00-\x1f\ud800-\udfff*?<>{}:\\]|\w@")
_FILE_NAME = re.compile(r"(?:.*\w\w|\w?)\.[A-Za-z][\w-]*|[A-Z][a-z]+file")
_ABBREVIATION = re.compile(r"\w\.[^ch]")  # e.g, but not a.c


def cited_paths(text: str) -> list[str]:
    """Relative paths, in order and each once, without a `./`, a last slash or a line number."""
    words: list[str] = []
    for piece in _PIECE.finditer(text):
        words += _in_code(piece[1].strip()) if piece[1] else _cited_in_prose(piece[0])
    return list(dict.fromkeys(filter(None, map(_as_path, words))))


def _in_code(code: str) -> list[str]:
    """With a space it is a name, as `docs/User Guide.md`, or a command, as `sh bin/setup.sh`."""
    words = _WORD_IN_CODE.findall(_ADDRESS.sub(" ", code))
    if len(words) < 2 or " ".join(words) != code or " -" in code.replace(" - ", " "):
        return words + _QUOTED.findall(code)
    if "." in words[0].rpartition("/")[2] or code.startswith("./") or " ./" in code:
        return words
    is_surely_a_name = "/" in words[0] or code[0].isupper()
    return [code] if is_surely_a_name else [code, *words]


def _cited_in_prose(prose: str) -> list[str]:
    words = _WORD_IN_PROSE.findall(_ADDRESS.sub(" ", prose))
    short = (word for word in filter(_SIGN_OF_A_PATH.search, words) if len(word) <= _LONGEST)
    return [_GLUED.sub("", _without_emphasis(word.rstrip(".:"))) for word in short]


def _without_emphasis(word: str) -> str:
    is_italic = word.startswith("_") and word.endswith("_")
    return (
        word.strip("_")
        if is_italic
        else re.sub(r"^\*+(?=\w)|(?<=\w)[.:]?\*+$|(?<=/)\*\*$", "", word)
    )


def _as_path(word: str) -> str | None:
    if len(word) > _LONGEST:
        return None
    placed = _PLACE_IN_FILE.fullmatch(word)
    written = (placed[1] or placed[2] or "") if placed else word
    path = written.removeprefix("./").removesuffix("/")
    if _NOT_IN_A_PATH.search(path) or not {"", ".", ".."}.isdisjoint(path.split("/")):
        return None
    if "/" in written:
        return path if any(map(str.isalpha, path)) else None
    return path if _FILE_NAME.fullmatch(path) and not _ABBREVIATION.fullmatch(path) else None
