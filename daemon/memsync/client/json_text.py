"""Changing a JSON document so that all which stays the same keeps its text, comments included."""

import json
import re
from typing import Any, NamedTuple

_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_STRING_OR_COMMENT = re.compile(rf'"[^"\\]*(?:\\.[^"\\]*)*"?|({_COMMENT})')
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    """A member of an object or an array, as it is written."""

    before: str  # white space and comments
    label: str  # the key and its colon; "" in an array
    text: str
    after: str  # what stands between it and its comma
    key: str
    value: Any


class _Style(NamedTuple):
    newline: str
    indent: str | None  # None in a document of one line


def without_comments(text: str) -> str:
    """Replace each comment with spaces, so that all else keeps its position."""
    if "//" not in text and "/*" not in text:
        return text
    return _STRING_OR_COMMENT.sub(lambda it: re.sub(r"[^\r\n]", " ", it[1] or "") or it[0], text)


def rewrite(text: str, new: Any) -> str:
    """The valid document ``text``, changed to say ``new``."""
    bare = without_comments(text)
    start = _skip(bare, 0)
    old, end = _DECODER.raw_decode(bare, start)
    indented = re.search(r"\n([ \t]*)\S", bare[start:end])
    indent = "  " if not old else indented[1] if indented else None
    style = _Style("\r\n" if "\r\n" in text else "\n", indent)
    return text[:start] + _changed(text[start:end], old, new, style, 0) + text[end:]


def _changed(text: str, old: Any, new: Any, style: _Style, depth: int) -> str:
    if old == new:
        return text
    if not (type(old) is type(new) and isinstance(old, dict | list)):
        return _fresh(new, style, depth)
    items, end = _items(text)
    margin = style.newline + (style.indent or "") * depth
    inner_margin = margin + (style.indent or "")
    gap = "" if style.indent is None else inner_margin
    if items:
        gap = _split(items[-1].before)[1]
    kept, added = _pair(items, old, new)

    parts, comments = [], ""  # the comments wait for whatever is written next
    for position, item in enumerate(items):
        if position in kept:
            value = _changed(item.text, item.value, kept[position], style, depth + 1)
            before = _join(comments, item.before, inner_margin)
            parts.append(before + item.label + value + item.after)
            comments = ""
        else:
            if above := _split(item.before)[0]:
                comments = _join(comments, above, inner_margin)
            inside = _comments_in(item.label + item.text + item.after)
            comments += "".join(inner_margin + comment for comment in inside)
    last_comments, space = _split(end)
    if last_comments:
        comments = _join(comments, last_comments, inner_margin)
    for label, value in added:
        parts.append(_join(comments, gap, inner_margin) + label + _fresh(value, style, depth + 1))
        comments = ""
    if not items and not space and style.indent is not None:
        space = margin
    if not parts and not comments:
        space = ""
    closing = _join(comments, space + text[-1], margin)
    return text[0] + ",".join(parts) + closing


def _pair(items: list[_Item], old: Any, new: Any) -> tuple[dict[int, Any], list[tuple[str, Any]]]:
    """The new value of each item that stays, by position, and the labels and values to append."""
    if isinstance(new, dict):
        last = {item.key: item for item in items}  # of a repeated key, the last one counts
        kept = {
            position: new[item.key] if item is last[item.key] else item.value
            for position, item in enumerate(items)
            if item.key in new
        }
        return kept, [(f"{json.dumps(key)}: ", new[key]) for key in new if key not in old]
    kept, waiting = {}, list(new)
    for position, value in enumerate(old):
        has_gone = value not in waiting and (len(old) - position > len(waiting))
        if waiting and not has_gone:
            kept[position] = waiting.pop(0)
    return kept, [("", value) for value in waiting]


def _fresh(value: Any, style: _Style, depth: int) -> str:
    margin = style.newline + (style.indent or "") * depth
    return json.dumps(value, indent=style.indent).replace("\n", margin)


def _items(text: str) -> tuple[list[_Item], str]:
    """The members of an object or an array, and what stands between the last and the bracket."""
    bare = without_comments(text)
    items, at = [], 1
    while (start := _skip(bare, at)) < len(text) - 1:
        key, value_start = "", start
        if text[0] == "{":
            key, colon = _DECODER.raw_decode(bare, start)
            value_start = _skip(bare, _skip(bare, colon) + 1)
        value, end = _DECODER.raw_decode(bare, value_start)
        following = _skip(bare, end)
        has_comma = bare[following] == ","
        label, written = text[start:value_start], text[value_start:end]
        after = text[end:following] if has_comma else ""
        items.append(_Item(text[at:start], label, written, after, key, value))
        at = following + 1 if has_comma else end
    return items, text[at:-1]


def _comments_in(text: str) -> list[str]:
    return [comment for comment in _STRING_OR_COMMENT.findall(text) if comment]


def _split(between: str) -> tuple[str, str]:
    """What stands between two items: up to the end of its last comment, and the space after."""
    end = max((comment.end() for comment in re.finditer(_COMMENT, between)), default=0)
    return between[:end], between[end:]


def _join(comments: str, following: str, margin: str) -> str:
    """A comment that starts with // would swallow what follows it on its line."""
    is_open = any(last.startswith("//") for last in _comments_in(comments)[-1:])
    if is_open and not following.startswith(("\r", "\n")):
        return comments + margin + following.lstrip(" \t")
    return comments + following


def _skip(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at
