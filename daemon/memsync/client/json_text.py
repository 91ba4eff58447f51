"""Changing a JSON document so that all which stays the same keeps its text."""

import json
import re
from typing import Any, NamedTuple

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    """A member of an object or an array, as it is written."""

    before: str  # white space
    label: str  # the key and its colon; "" in an array
    text: str
    key: str
    value: Any


class _Style(NamedTuple):
    newline: str
    indent: str | None  # None in a document of one line


def rewrite(text: str, new: Any) -> str:
    """The valid document ``text``, changed to say ``new``."""
    start = _skip(text, 0)
    old, end = _DECODER.raw_decode(text, start)
    indented = re.search(r"\n([ \t]*)\S", text[start:end])
    indent = "  " if not old else indented[1] if indented else None
    style = _Style("\r\n" if "\r\n" in text else "\n", indent)
    return text[:start] + _changed(text[start:end], old, new, style, 0) + text[end:]


def _changed(text: str, old: Any, new: Any, style: _Style, depth: int) -> str:
    if old == new:
        return text
    if not (old and new and type(old) is type(new) and isinstance(old, dict | list)):
        return _fresh(new, style, depth)
    items = _items(text)
    inner = text[:-1]
    after = inner[len(inner.rstrip()) :]
    gap = items[-1].before
    parts = []
    if isinstance(new, dict):
        last = {item.key: item for item in items}  # of a repeated key, the last one counts
        for item in (item for item in items if item.key in new):
            wanted = new[item.key] if item is last[item.key] else item.value
            value = _changed(item.text, item.value, wanted, style, depth + 1)
            parts.append(item.before + item.label + value)
        for key in (key for key in new if key not in old):
            parts.append(f"{gap}{json.dumps(key)}: {_fresh(new[key], style, depth + 1)}")
    else:
        for value in new:
            if same := next((item for item in items if item.value == value), None):
                items.remove(same)
            parts.append(same.before + same.text if same else gap + _fresh(value, style, depth + 1))
    return text[0] + ",".join(parts) + after + text[-1]


def _fresh(value: Any, style: _Style, depth: int) -> str:
    margin = style.newline + (style.indent or "") * depth
    return json.dumps(value, indent=style.indent).replace("\n", margin)


def _items(text: str) -> list[_Item]:
    """Of an object or an array that is not empty."""
    items, at = [], 1
    while at < len(text):
        start = value_start = _skip(text, at)
        key = ""
        if text[0] == "{":
            key, colon = _DECODER.raw_decode(text, start)
            value_start = _skip(text, _skip(text, colon) + 1)
        value, end = _DECODER.raw_decode(text, value_start)
        label, written = text[start:value_start], text[value_start:end]
        items.append(_Item(text[at:start], label, written, key, value))
        at = _skip(text, end) + 1
    return items


def _skip(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at
