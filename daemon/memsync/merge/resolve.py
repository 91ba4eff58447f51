"""Settling a note's disagreements."""

from typing import Literal

from memsync.merge.disagreements import Lifted, lift
from memsync.merge.encodings import read_alike, restore_endings
from memsync.merge.sentences import marker
from memsync.merge.subject import Page
from memsync.notes.front_matter import split
from memsync.notes.text import with_newlines

Keep = Literal["newer", "older", "both"]


def resolve(data: bytes, keep: Keep) -> bytes:
    """Remove every remark. Its text is dropped, replaces the newer text, or follows it."""
    read = read_alike([data])
    if read is None:
        return data
    original, form = read[0]
    header, body = split(with_newlines(original))
    text, lifted = lift(body)
    if not lifted:
        return data
    if keep != "newer":
        text = _bring_in(Page(text), lifted, replace=keep == "older")
    return form.encode(restore_endings(header + text, original, original, original))


def _bring_in(page: Page, lifted: list[Lifted], *, replace: bool) -> str:
    edits = []
    for one in lifted:
        older = one.remark.text
        if not older.strip():
            continue
        if span := page.subject(one.after, older, one.remark.replaces):
            edits.append((*span, _separator(page, *span), older))
        else:
            end = max(page.offsets[one.after + 1] - 1, 0)
            edits.append((end, end, "\n" if marker(older).strip() else "\n\n", older))
    parts: list[str] = []
    done = 0
    for start, end, separator, older in sorted(edits, key=lambda edit: edit[:2]):
        # When two remarks are about one text, the first replaces it and the second follows.
        if replace and done <= start < end:
            parts += page.text[done:start], older
        elif end == 0:
            parts += older, "\n\n"
        else:
            parts += page.text[done:end], separator, older
        done = max(done, end)
    return "".join(parts) + page.text[done:]


def _separator(page: Page, start: int, end: int) -> str:
    """A space after a sentence, a line break after a line, a blank line after a paragraph."""
    first, last = page.line_at(start), page.line_at(end)
    if start > page.offsets[first] or end < page.offsets[last + 1] - 1:
        return " "
    around = page.lines[max(first - 1, 0) : first] + page.lines[last + 1 : last + 2]
    alone = not any(map(str.strip, around)) and not marker(page.lines[first]).strip()
    return "\n\n" if alone else "\n"
