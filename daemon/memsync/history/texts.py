"""A version's text, as it is compared and shown."""

import re

from memsync.merge.sentences import by_sentence, cut
from memsync.notes import front_matter
from memsync.notes.text import decode, with_newlines

_STAMP_LINE = re.compile(rb"modified[^\r\n]*")


def text_of(data: bytes) -> str | None:
    """The text with every line ending as a newline, or None for a file that is not text."""
    text = decode(data)
    return None if text is None else with_newlines(text)


def lines_of(text: str) -> list[str]:
    """Unlike ``splitlines``, it counts lines as an editor does."""
    return text.removesuffix("\n").split("\n") if text else []


def content_lines(data: bytes) -> list[str] | None:
    """The lines without the ``modified`` stamp, or None for a file that is not text."""
    text = text_of(data)
    return None if text is None else lines_of(_unstamped(text))


def same_but_for_stamp(one: bytes, other: bytes) -> bool:
    if one == other:
        return True
    if b"\0" not in one and _roughly(one) != _roughly(other):
        return False  # most changes end here, without being parsed
    first, second = text_of(one), text_of(other)
    if first is None or second is None or first == second:
        return False
    return _unstamped(first) == _unstamped(second)


def says_the_same(one: bytes, other: bytes) -> bool:
    """Apart from the header's keys that only say how the note is used, such as its cues."""
    first, second = text_of(one), text_of(other)
    if first is None or second is None:
        return one == other
    if front_matter.body(first).strip() != front_matter.body(second).strip():
        return False
    old, new = front_matter.fields(first), front_matter.fields(second)
    return all(old.get(key) == new.get(key) for key in ("description", front_matter.EXPIRES))


def title(data: bytes) -> str:
    """The ``name`` in the front matter."""
    return front_matter.fields(text_of(data) or "").get("name", "")[:200]


def kind(name: str, data: bytes) -> str | None:
    """The ``type`` in the front matter, or the one that the client put at the start of its name."""
    by_name = re.match(r"(user|feedback|project|reference)[_-]", name.rpartition("/")[2])
    given = front_matter.fields(text_of(data) or "").get("type", "").split()
    return given[0][:40] if given else by_name[1] if by_name else None


def gist(data: bytes) -> str:
    """One line on what a note is about."""
    text = text_of(data)
    if text is None:
        return f"not text, {len(data):,} bytes"
    first = next((line for line in lines_of(front_matter.body(text)) if line.strip()), "")
    fields = front_matter.fields(text)
    said = fields.get("description") or first.lstrip("# ") or fields.get("name") or "empty"
    return " ".join(said[:1000].split())


def sentences_of(text: str) -> list[str]:
    """Each on one line, without its bullet, however it was wrapped."""
    return [part.key for piece in cut(text)[0] for part in by_sentence(piece)]


def said(data: bytes) -> str:
    """All its words on one line, in which a sentence can be found however it was wrapped."""
    text = text_of(data) or ""
    description = front_matter.fields(text).get("description", "")  # without its quoting
    return " ".join(f"{text} {description}".split())


def _roughly(data: bytes) -> bytes:
    return _STAMP_LINE.sub(b"", data).replace(b"metadata:", b"").translate(None, b" \t\r\n")


def _unstamped(text: str) -> str:
    """The first stamp may bring a ``metadata:`` line along, which is no change either."""
    header, body = front_matter.split(front_matter.without_stamp(text))
    return re.sub(r"(?m)^metadata:[ \t]*\n(?![ \t])", "", header) + body
