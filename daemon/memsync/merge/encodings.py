"""Reading versions of a note so that they compare, and writing the result as they were saved."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from memsync.merge.align import equal_pairs, pick
from memsync.notes.index_lines import with_description
from memsync.notes.text import decode, encoding, repair


@dataclass(frozen=True)
class Form:
    mark: bytes
    codec: str

    def encode(self, text: str) -> bytes:
        if self.codec == "utf-8":
            return self.mark + text.encode("utf-8", "surrogateescape")
        return self.mark + repair(text).encode(self.codec, "replace")


def read_alike(versions: list[bytes]) -> list[tuple[str, Form]] | None:
    """Each version's text and form; None if one is not text. The first is the earliest.

    Bytes that are not UTF-8 pass through untouched, so the code page need not be known, unless a
    version in a code page meets one in Unicode. Then it is taken for Windows-1252. If the same
    note in Unicode shows that to be wrong, they cannot be read alike, and both are kept.
    """
    read = []
    for data in versions:
        found = encoding(data)
        if found is None:
            return None
        form = Form(*found)
        errors = "surrogateescape" if form.codec == "utf-8" else "replace"
        read.append((data[len(form.mark) :].decode(form.codec, errors), form))
    if any(form.codec != "utf-8" or _is_unicode(text) for text, form in read):
        if _is_misread(read[0][0], [text for text, _ in read[1:] if _is_unicode(text)]):
            return None
        return [(repair(text) if _is_code_page(text) else text, form) for text, form in read]
    return read


def edited(data: bytes, change: Callable[[str], str]) -> bytes:
    """In the encoding that it has. What is not text, or is not changed, stays byte for byte."""
    if (read := read_alike([data])) is None:
        return data
    text, form = read[0]
    changed = change(text)
    return data if changed == text else form.encode(changed)


def described(index: bytes, target: str, old_note: bytes, new_note: bytes) -> bytes:
    """The index, in which a line that repeated the note's description follows it."""
    old, new = decode(old_note) or "", decode(new_note) or ""
    return edited(index, lambda text: with_description(text, target, old, new))


def retyped(data: bytes, text: str) -> bytes:
    """A new text for a file, whose lines end in newlines, saved as that file was.

    A file in a code page becomes UTF-8, since the new text may have letters that it lacks.
    """
    if (read := read_alike([data])) is None:
        return text.encode()
    original, form = read[0]
    return form.encode(restore_endings(text, original, original, original))


def restore_endings(merged: str, base: str, older: str, newer: str) -> str:
    """Give each line the ending that it had, or that a side changed it to."""
    styles = [_style(text) for text in (base, older, newer)]
    usual = pick(styles[0], styles[1] or styles[0], styles[2] or styles[0]) or "\n"
    if "mixed" not in styles:
        return merged.replace("\n", usual)
    *lines, last = merged.split("\n")
    known = [_endings(text, lines) for text in (base, older, newer)]
    converted = usual if usual not in ("mixed", styles[0]) else None
    ending = "\n"
    for at in range(len(lines)):
        was, old, new = (endings.get(at) for endings in known)
        ending = converted or pick(was, old or was, new or was) or ending
        lines[at] += ending
    return "".join(lines) + last


def _style(text: str) -> str | None:
    if "\n" not in text:
        return "\r" if "\r" in text else None
    returns = text.count("\r\n")
    return "\n" if not returns else "\r\n" if returns == text.count("\n") else "mixed"


def _endings(text: str, merged: list[str]) -> dict[int, str]:
    lines = text.split("\n")[:-1]
    pairs = equal_pairs([line.removesuffix("\r") for line in lines], merged)
    return {j: "\r\n" if lines[i].endswith("\r") else "\n" for i, j in pairs}


def _is_unicode(text: str) -> bool:
    return not text.isascii() and not re.search("[\udc80-\udcff]", text)


def _is_code_page(text: str) -> bool:
    return not re.search("[^\0-\x7f\udc80-\udcff]", text)


def _is_misread(earliest: str, converted: list[str]) -> bool:
    """Whether letters of the reading are gone in Unicode, and others of another code page came."""
    letters = {c for c in repair(earliest) if not c.isascii()} if _is_code_page(earliest) else set()
    return any(
        not letters <= set(text) and len(text.encode("cp1252", "ignore")) < len(text)
        for text in converted
    )


def with_lines_added(note: bytes, lines: list[str]) -> bytes:
    """Add lines at the end of a note, in its encoding and with its line endings."""

    def add(text: str) -> str:
        added = lines if text.endswith("\n") or not text else ["", *lines]
        return text + "".join(line + ("\r\n" if "\r\n" in text else "\n") for line in added)

    return edited(note, add) if lines else note
