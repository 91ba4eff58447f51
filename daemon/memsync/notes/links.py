"""What a note refers to: other notes, by links that follow a rename, and files of the checkout."""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from memsync.notes import front_matter
from memsync.notes.index import Link, as_link, entries, is_index, links, links_from, whole_link
from memsync.notes.markup import fenced

# The links between notes, and keeping them right when a note is renamed or removed. Pure.
#
# A note leads to another by a Markdown link, ``[Deploys](deploy.md)``, or by its name, as in
# ``[[deploy]]``. What stands in code is no link.


# Not `[[ -f x ]]`, `[[:alpha:]]` or `[[1, 2]]`.
WIKI_LINK = re.compile(
    r"`[^`]*`|\[\[((?=[^\[\]]*[^\W\d])\w[^\[\]|#,=$]{0,200})(?:[|#][^\[\]]*)?\]\]"
)
_TYPE_PREFIX = re.compile(r"^(?:(?:user|feedback|project|reference)-)+")
_SEPARATORS = ",;·|/"
_SEPARATOR = rf"\s*[{_SEPARATORS}]\s*"


class Renaming(NamedTuple):
    old: str
    new: str
    notes: Collection[str]  # all that the folder had before

    def is_meant_by(self, name: str) -> bool:
        """Whether ``[[name]]`` is the old note, and can be no other."""
        others = (note for note in self.notes if note != self.old)
        if name.removesuffix(".md") == self.old.removesuffix(".md"):
            return True
        return loosely(name) == loosely(self.old) and loosely(name) not in map(loosely, others)


def stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".md")


def loosely(name: str) -> str:
    """The model spells a name from memory, so case, `-` or `_` and a type prefix may differ."""
    bare = unicodedata.normalize("NFC", name).casefold().removesuffix(".md")
    bare = bare.rpartition("/")[2] if name.endswith(".md") or " " not in bare else bare
    return _TYPE_PREFIX.sub("", re.sub(r"[\s_-]+", "-", bare))


def spellings(path: str, title: str, kind: str | None) -> set[str]:
    """Each ``loosely(name)`` for which ``[[name]]`` is this note, given its front matter."""
    untyped = loosely(loosely(path).removeprefix(f"{kind}-"))
    return {loosely(path), untyped, loosely(title)} - {""}


def leads_to(note: str, text: str, other: str, title: str = "") -> bool:
    """Whether ``note`` links to ``other``, whose front matter may give it a ``title``."""
    names = {loosely(other), loosely(title)}
    return any(
        any(link.target == other for link in links_from(posixpath.dirname(note), line))
        or any(name and loosely(name.strip()) in names for name in WIKI_LINK.findall(line))
        for line in _prose(text)
    )


def following(note: str, text: str, renaming: Renaming) -> str:
    """The text of a note or an index, as it must read after a renaming, which may be its own."""
    old, new, _ = renaming
    was_in, is_in = posixpath.dirname(note), posixpath.dirname(new if note == old else note)

    def follow_name(found: re.Match[str]) -> str:
        if not (found[1] and renaming.is_meant_by(found[1].strip())):
            return found[0]
        name = stem(new)
        if found[1].strip().endswith(".md"):
            name += ".md"
        return f"[[{name}{found.string[found.end(1) : found.end()]}"

    def follow(line: str) -> str:
        if is_index(note) and old.endswith(".md"):  # there, a bare file name counts as a link
            name = re.escape(_relative(old, was_in))
            bare = rf"\]\([^()]*\)|\[\[.*?\]\]|(?<![\w./%-])({name})(?![\w/-]|\.\w)"
            line = re.sub(bare, lambda it: _relative(new, is_in) if it[1] else it[0], line)
        for link in reversed(links_from(was_in, line)):
            if link.target == old:
                start = whole_link(line, link)[0]
                line = _with_path(line, link, _relative(new, is_in))
                line = line[:start] + _with_title(line[start:], link.title, renaming)
            elif was_in != is_in and link.target in renaming.notes:
                line = _with_path(line, link, _relative(link.target, is_in))
        return WIKI_LINK.sub(follow_name, line)

    text = _in_prose(text, follow)
    return _with_own_name(text, renaming) if note == old else text


def without_links(index: str, gone: Collection[str]) -> str:
    """The index without the entries of these notes. The others on a shared line stay."""
    listed, lines = entries(index), index.split("\n")
    for number in sorted({entry.line for entry in listed if entry.target in gone}, reverse=True):
        first, *others = (entry.target for entry in listed if entry.line == number)
        elsewhere = {entry.target for entry in listed if entry.line != number}
        if first in gone and all(other in gone or other in elsewhere for other in others):
            del lines[number - 1]
            listed = [entry for entry in listed if entry.line != number]
        else:
            lines[number - 1] = _cut(lines[number - 1], gone)
    return "\n".join(lines)


def without_mention(index: str, gone: Collection[str], directory: str = "") -> str:
    """The index in that directory, without a word about these notes. It is for erasing them.

    The words after a link are about its note, up to the next link of a list, and so are the
    indented lines below it. A line with no link is about the note that it names.
    """
    if not gone:
        return index
    files = "|".join(re.escape(_relative(name, directory)) for name in gone)
    naming = re.compile(rf"(?<![\w./-])(?:\./)?(?:{files})(?![\w/-]|\.\w)")
    stems, kept = {_spelling(stem(name)) for name in gone}, []
    dropped_at: int | None = None  # how far the last line was indented, if it was dropped
    for line in re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", index):
        text, indent = line.rstrip("\r\n"), len(line) - len(line.lstrip(" \t"))
        found, names = _leads(directory, text)
        is_gone = [
            not {it.target, f"{it.target}.md", it.target.removeprefix("memory/")}.isdisjoint(gone)
            for it in found
        ]
        is_named = not found and (naming.search(text) or not stems.isdisjoint(names))
        if not found and text.strip() and dropped_at is not None and indent > dropped_at:
            continue
        if is_named or (found and all(is_gone)):
            dropped_at = indent
        else:
            kept.append(_without_parts(text, found, is_gone) + line[len(text) :])
            dropped_at = None
    return "".join(kept)


@lru_cache(maxsize=4096)
def _leads(directory: str, line: str) -> tuple[list[Link], set[str]]:
    """Its links and its ``[[names]]``. The versions of an index have most lines in common."""
    return links_from(directory, line), set(map(_spelling, WIKI_LINK.findall(line)))


def _spelling(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().casefold().removesuffix(".md"))


def _without_parts(line: str, found: list[Link], is_gone: list[bool]) -> str:
    """Of another note's link in the middle of the words that go, only the link stays."""
    if not any(is_gone):
        return line
    spans = [whole_link(line, link) for link in found]
    rest, is_dropping = line[: spans[0][0]], False
    for at, (start, end) in enumerate(spans):
        starts_an_item = line[:start].rstrip().endswith(tuple(_SEPARATORS))
        is_dropping = is_gone[at] or (is_dropping and not starts_an_item)
        if not is_dropping:
            rest += line[start : spans[at + 1][0] if at + 1 < len(spans) else None]
        elif not is_gone[at]:
            rest += f"{line[start:end]}, "
    return rest.rstrip(" ,;·|/") if is_dropping else rest


def _cut(line: str, gone: Collection[str]) -> str:
    """A link in a list of links goes with its separator. In a sentence, its words stay."""
    while link := next((link for link in links(line) if link.target in gone), None):
        start, end = whole_link(line, link)
        before, after = line[:start], line[end:]
        if following_link := re.match(rf"{_SEPARATOR}(?=\[)", after):
            line = before + after[following_link.end() :]
        elif previous_link := re.search(rf"(?<=\)){_SEPARATOR}$", before):
            line = before[: previous_link.start()] + after
        else:
            line = before + link.title + after
    return line


def _with_path(line: str, link: Link, path: str) -> str:
    return line[: link.start] + as_link(path) + line[link.end :]


def _with_title(link: str, title: str, renaming: Renaming) -> str:
    """A title that only repeats the file's name follows it."""
    old, new, _ = renaming
    fitting = {stem(old): stem(new), old: new}.get(title)
    if fitting is None or re.search(r"[\[\]`\\]", fitting):
        return link
    return link.replace(title, fitting, 1)


def _with_own_name(text: str, renaming: Renaming) -> str:
    """So does the ``name`` in the front matter."""
    header, body = front_matter.split(text)
    name = front_matter.fields(text).get("name", "")
    if not name or " " in name or loosely(name) != loosely(renaming.old):
        return text
    value = front_matter.as_value(stem(renaming.new))
    line = rf"(?m)^([ \t]*name:[ \t]*)[\"']?{re.escape(name)}[\"']?(?=[ \t]*\r?$)"
    return re.sub(line, lambda found: found[1] + value, header, count=1) + body


def _relative(path: str, directory: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{directory}")


def _prose(text: str) -> Iterator[str]:
    lines = text.split("\n")
    code = fenced(lines)
    return (line for at, line in enumerate(lines) if at not in code)


def _in_prose(text: str, change: Callable[[str], str]) -> str:
    lines = text.split("\n")
    code = fenced(lines)
    return "\n".join(line if at in code else change(line) for at, line in enumerate(lines))


# The files and directories of a checkout that a note's text seems to cite.
#
# "Run `./scripts/deploy.sh`, see src/app.py:42" cites ``scripts/deploy.sh`` and ``src/app.py``.
# Only the spelling is judged, so "and/or" passes too, and the caller asks the checkout.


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
