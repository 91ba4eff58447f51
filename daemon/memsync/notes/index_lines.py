"""Changing a note's line in an index: taking it out, or keeping it true."""

import posixpath
import re
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from memsync.notes import front_matter
from memsync.notes.index import Link, entries, links, links_from, visible_lines
from memsync.notes.links import FILE_NAME, WIKI_LINK, Targets, relative, stem
from memsync.notes.markup import fenced

_SEPARATORS = ",;·|/"
_SEPARATOR = rf"\s*[{_SEPARATORS}]\s*"
_HOOK_LENGTH = 120
_BEFORE_AN_ENTRY = re.compile(r"[ \t]*+(?:[-*+|]|\d{1,9}[.)])?([^.;()\[\]]{1,60}[:—–→|-])?[ *_`]*+")


def as_hook(description: str) -> str:
    """What stands after a note's link."""
    if len(description) <= _HOOK_LENGTH:
        return description
    return description[:_HOOK_LENGTH].rsplit(" ", 1)[0] + "…"


def with_description(index: str, target: str, old_note: str, new_note: str) -> str:
    """The index, in which a line that repeated the note's old description has the new one."""
    fields = (front_matter.fields(text) for text in (old_note, new_note))
    old, new = (" ".join(one.get("description", "").split()) for one in fields)
    if not (old and new) or old == new:
        return index
    lines = index.split("\n")
    for number in {entry.line for entry in entries(index) if entry.target == target}:
        line = lines[number - 1].removesuffix("\r")
        own = [link for link in links(line)[:1] if link.target == target]
        if not own:
            continue
        end = own[0].whole[1]
        hook = line[end:].strip(" \t*_|:—–-")
        whole = new if len(old) > _HOOK_LENGTH else as_hook(new)
        for was, now in ((old, whole), (as_hook(old), as_hook(new))):
            if hook.rstrip(".。").casefold() == was.rstrip(".。").casefold():
                now = now.replace("|", r"\|") if line.lstrip().startswith("|") else now
                lines[number - 1] = line[:end] + lines[number - 1][end:].replace(hook, now, 1)
                break
    return "\n".join(lines)


class OwnEntry(NamedTuple):
    """The part of an index that is about one note, and about nothing else."""

    lines: list[int]  # counted from 0: its line, and those that go on from it
    hook: str  # its words after the link, on one line


def own_entries(index: str, directory: str, targets: Targets) -> dict[str, list[OwnEntry]]:
    """By note. Its line starts with its link or name, or has that right after a short label."""
    lines, found = index.split("\n"), dict[int, tuple[str, OwnEntry]]()
    code, last = fenced(lines), -1
    for at, line in ((n - 1, it.rstrip()) for n, it in visible_lines(index) if n - 1 not in code):
        if (led := _leading(directory, line, targets)) is not None:
            found[last := at] = led[0], OwnEntry([at], led[1])
        elif last in found and (entry := found[last][1]).lines[-1] == at - 1:
            is_indented = front_matter.indent(line) > front_matter.indent(lines[last])
            if is_indented and not links(line):
                found[last] = found[last][0], OwnEntry([*entry.lines, at], f"{entry.hook} {line}")
    by_note: dict[str, list[OwnEntry]] = {}
    leaders = {note for note, _ in found.values()}
    for at, (note, entry) in found.items():
        others = (it for link in links_from(directory, lines[at]) for it in targets.at(link.target))
        if leaders.issuperset(others):  # or it is another note's only way in
            hook = " ".join(entry.hook.split()).strip(" *_`|:—–-")
            by_note.setdefault(note, []).append(entry._replace(hook=hook))
    return by_note


def _leading(directory: str, line: str, targets: Targets) -> tuple[str, str] | None:
    """The note that a line is an entry for, and the rest of its words."""
    named = [(it.span(), targets.named(it[1].strip())) for it in WIKI_LINK.finditer(line) if it[1]]
    named += ((link.whole, targets.at(link.target)) for link in links_from(directory, line))
    if not named:
        bare = FILE_NAME.finditer(line.replace("`", " "))
        named = [(it.span(), targets.at(posixpath.join(directory, it[0]))) for it in bare]
    (start, end), notes = min(named, default=((0, 0), []))
    label = _BEFORE_AN_ENTRY.fullmatch(line[:start]) if len(notes) == 1 else None
    return (notes[0], f"{label[1] or ''} {line[end:]}") if label else None


def without_lines(index: str, numbers: Collection[int]) -> str:
    return "\n".join(line for at, line in enumerate(index.split("\n")) if at not in numbers)


def with_lines_back(index: str, earlier: str, numbers: Collection[int]) -> str:
    """These lines of an earlier version, each after the nearest line above that is still there."""
    lines, anchor, back = index.split("\n"), -1, dict[int, list[str]]()
    places = {line: at for at, line in enumerate(lines) if line.strip()}
    for at, line in enumerate(earlier.split("\n")):
        if at in numbers:
            back.setdefault(anchor, []).append(line)
        elif line in places:
            anchor = places[line]
        elif not line.strip() and anchor + 2 < len(lines) and not lines[anchor + 1].strip():
            anchor += 1
    rest = (it for at, line in enumerate(lines) for it in (line, *back.get(at, ())))
    return "\n".join([*back.get(-1, ()), *rest])


def without_listed_links(index: str, gone: Collection[str]) -> str:
    """Takes these notes out of the lines that list several, as in `[A](a.md), [B](b.md)`."""
    lines = index.split("\n")
    for number in {entry.line for entry in entries(index) if entry.target in gone}:
        line = lines[number - 1]
        between = (line[one.whole[1] : other.whole[0]] for one, other in pairwise(links(line)))
        if len(links(line)) > 1 and all(re.fullmatch(_SEPARATOR, gap) for gap in between):
            lines[number - 1] = _cut(line, gone)
    return "\n".join(lines)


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
    gone = {*gone, *(normalize(form, name) for name in gone for form in ("NFC", "NFD"))}
    files = "|".join(re.escape(relative(name, directory)) for name in gone)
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
    spans = [link.whole for link in found]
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
        start, end = link.whole
        before, after = line[:start], line[end:]
        if following_link := re.match(rf"{_SEPARATOR}(?=\[)", after):
            line = before + after[following_link.end() :]
        elif previous_link := re.search(rf"(?<=\)){_SEPARATOR}$", before):
            line = before[: previous_link.start()] + after
        else:
            line = before + link.title + after
    return line
