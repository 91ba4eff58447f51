"""Reading the index: its entries, and how much of it the client loads."""

import math
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from memsync.notes import front_matter
from memsync.notes.markup import fenced
from memsync.notes.text import decode, encoding, repair, tokens_in

INDEX = "MEMORY.md"
LINE_LIMIT = 200
UNIT_LIMIT = 25_000
CROWDED = 0.9  # of either limit

# Atomic groups, because Python before 3.11.5 gets `(...)*+` wrong.
_LINK = re.compile(
    r"`[^`]*+`|(?<!\\)\[(?P<title>(?>(?:[^\[\]\\]++|\\.|\[[^\[\]]*+\]){0,50}))\]"
    r"\((?P<target><[^<>]{1,1000}+>|(?>(?:[^()]++|\([^()]*+\)){1,50}))\)"
)
_ESCAPES = {ord(character): f"%{ord(character):02X}" for character in ' \n()<>"#%'}
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z\d+.-]*:(?:/|[^/]*@)|/|~/")


class IndexEntry(NamedTuple):
    """A link to a note. `line` counts from 1, and `text` is that whole line."""

    target: str
    title: str
    line: int
    text: str


class Link(NamedTuple):
    """`start` and `end` enclose the path as it is written in the line."""

    target: str
    title: str
    start: int
    end: int
    whole: tuple[int, int]  # where it starts and ends, with its title and its brackets


class Size(NamedTuple):
    """What counts towards the client's limits."""

    lines: int = 0
    characters: int = 0
    tokens: int = 0  # an estimate, for the part that the client loads
    unloaded: int = 0  # the entries past the limit

    @property
    def share(self) -> float:
        """Of the limit that is nearer."""
        return max(self.lines / LINE_LIMIT, self.characters / UNIT_LIMIT)


def is_index(path: str) -> bool:
    return path.rpartition("/")[2] == INDEX


def indexes_over(files: Collection[str], note: str) -> list[tuple[str, str]]:
    """The indexes above a note, nearest first, each with the path by which it would link to it."""
    parts = note.split("/")
    splits = range(len(parts))[::-1]
    found = (("/".join([*parts[:at], INDEX]), "/".join(parts[at:])) for at in splits)
    return [(index, target) for index, target in found if index in files and index != note]


def entries(text: str, directory: str = "") -> list[IndexEntry]:
    """Each link into the folder, outside front matter, comments and code blocks.

    ``directory`` is the index's, within the folder.
    """
    lines = text.split("\n")
    visible = visible_lines(text)
    code = fenced([line for _, line in visible])
    found = []
    for position, (number, line) in enumerate(visible):
        if "](" in line and position not in code:
            whole = lines[number - 1].removesuffix("\r")
            linked = links_from(directory, line)
            found += [IndexEntry(link.target, link.title, number, whole) for link in linked]
    return found


def targets(data: bytes) -> set[str]:
    """The notes that an index lists."""
    return {entry.target for entry in entries(decode(data) or "")}


def links(line: str) -> list[Link]:
    return links_from("", line)


def links_from(directory: str, line: str) -> list[Link]:
    """For a line of a file in that directory of the folder. Targets start at the folder."""
    if "](" not in line:
        return []
    found = []
    for link in _LINK.finditer(line):
        if link["target"] is None:
            continue  # a code span
        written = link["target"].strip()
        if written.startswith("<"):
            written = written[1:].partition(">")[0]
        else:
            written = re.split(r""" "| '(?=[^']*'$)""", written)[0].rstrip()
        if not written.endswith(".md"):
            written = written.partition("#")[0]
        if target := _normalise(written, directory):
            start = line.index(written, link.start("target"))
            found.append(Link(target, link["title"], start, start + len(written), link.span()))
    return found


def as_link(path: str) -> str:
    """How a path is written between a link's brackets, so that `links` reads it back."""
    return path.translate(_ESCAPES)


def relinked(line: str, moved: Mapping[str, str]) -> str:
    """The line with its links leading to these notes' new paths."""
    for link in reversed(links(line)):
        if link.target in moved:
            line = line[: link.start] + as_link(moved[link.target]) + line[link.end :]
    return line


def unloaded_entries(text: str) -> list[IndexEntry]:
    """The entries past the point where the client stops reading."""
    visible = visible_lines(text)
    first = next((at for at, (_, line) in enumerate(visible) if line.strip()), 0)
    last_loaded, units = 0, -1
    for number, line in visible[first : first + LINE_LIMIT]:
        units += 1 + _units(line)
        if units > UNIT_LIMIT:
            break
        last_loaded = number
    return [entry for entry in entries(text) if entry.line > last_loaded]


def loaded_part(text: str) -> str:
    end = min((entry.line for entry in unloaded_entries(text)), default=math.inf)
    return "\n".join(line for number, line in visible_lines(text) if number < end)


def size(text: str) -> Size:
    counted = "\n".join(line for _, line in visible_lines(text)).strip()
    lines, unloaded = counted.count("\n") + bool(counted), len(unloaded_entries(text))
    return Size(lines, _units(counted), tokens_in(loaded_part(text).strip()), unloaded)


def without_entries(data: bytes, targets: Collection[str], directory: str = "") -> bytes:
    """Drop the lines that link to these notes and to no other. All other bytes stay."""
    found = encoding(data)
    if found is None:
        return data
    if b"\r" in data and b"\n" not in data and found[1] == "utf-8":  # lines end in CR alone
        return without_entries(data.replace(b"\r", b"\n"), targets, directory).replace(b"\n", b"\r")
    listed = entries(decode(data) or "", directory)
    dropped = {entry.line for entry in listed} - {e.line for e in listed if e.target not in targets}
    if not dropped:
        return data
    mark, codec = found
    errors = "surrogateescape" if codec == "utf-8" else "replace"
    lines = re.split(r"(?<=\n)", data[len(mark) :].decode(codec, errors))
    kept = "".join(line for number, line in enumerate(lines, 1) if number not in dropped)
    return mark + kept.encode(codec, errors)


def _units(text: str) -> int:
    """Its length as JavaScript counts it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _normalise(written: str, directory: str) -> str | None:
    if _ELSEWHERE.match(written):
        return None
    if "%" in written:
        written = re.sub(r"(?:%[\da-fA-F]{2})+", _unquote, written)
    parts = directory.split("/") if directory else []
    for part in repair(written).split("/"):
        if part == "..":
            if not parts:
                return None
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts) or None


def _unquote(found: re.Match[str]) -> str:
    return bytes.fromhex(found[0].replace("%", "")).decode("utf-8", "replace")


def visible_lines(text: str) -> list[tuple[int, str]]:
    """The numbered lines that are left without front matter and HTML comments."""
    header, rest = front_matter.split(text)
    lines = rest.split("\n")
    numbered = list(enumerate(lines, header.count("\n") + 1))
    if "<!--" not in rest:
        return numbered
    code = fenced(lines)
    last_close = max((at for at, line in enumerate(lines) if "-->" in line), default=-1)
    visible = []
    inside = False
    for at, (number, line) in enumerate(numbered):
        if inside or ("<!--" in line and at not in code):
            line, inside = _uncomment(line, inside, closes_later=at < last_close)
            if not line.strip():
                continue
        visible.append((number, line))
    return visible


def _uncomment(line: str, inside: bool, closes_later: bool) -> tuple[str, bool]:
    """What is left of a line, and whether a comment is open at its end."""
    if inside:
        _, closed, line = line.partition("-->")
        if not closed:
            return "", True
    kept, at = [], 0
    while (start := line.find("<!--", at)) >= 0 and (end := line.find("-->", start)) >= 0:
        kept.append(line[at:start])
        at = end + 3
    # Only a comment that starts its line can run on; elsewhere `<!--` is somebody's words.
    if closes_later and line[at:].lstrip().startswith("<!--"):
        return "".join(kept), True
    return "".join(kept) + line[at:], False
