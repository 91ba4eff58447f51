"""Editing one of a client's settings files: in one step, through a symlink, keeping all else."""

import contextlib
import difflib
import errno
import json
import os
import re
import stat
import time
from collections.abc import Callable, Iterator, MutableMapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from memsync.clients.settings import MAX_JSON_BYTES
from memsync.errors import MemsyncError
from memsync.notes.text import encoding
from memsync.system import disk, shell
from memsync.system.disk import real

# Changing a JSON document so that all which stays the same keeps its text, comments included.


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


def rewrite_json(text: str, new: Any) -> str:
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


# Changing a TOML document so that all which stays the same keeps its text, comments included.


Table = dict[str, Any]


def parse_toml(text: str) -> Table:
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise ValueError(str(error)) from None


def render_toml(table: Table) -> str:
    return tomlkit.dumps(table)


def rewrite_toml(text: str, new: Table) -> str:
    """The valid document ``text``, changed to say ``new``. Raises ValueError if it cannot be."""
    for attempt in _attempts(text, parse_toml(text), new):
        try:
            if parse_toml(attempt) == new:
                return attempt
        except ValueError:
            continue
    raise ValueError("its tables are written in an unusual way")


def _attempts(text: str, old: Table, new: Table) -> Iterator[str]:
    """A table that is appended as text can be cut out again without leaving a trace."""
    newline = "\r\n" if "\r\n" in text else "\n"
    added = render_toml(_only_in(new, old)).replace("\n", newline)
    removed = render_toml(_only_in(old, new)).replace("\n", newline)
    yield text + newline + added if text else added
    yield text.replace(newline + removed, "", 1)
    yield text.removeprefix(removed)
    # The table was changed by hand, or belongs in one that is written inline.
    document = tomlkit.parse(text)
    _change(document, old, new)
    yield _with_comments_of(text, document.as_string())
    yield document.as_string()


def _only_in(table: Table, other: Table) -> Table:
    only = {key: value for key, value in table.items() if key not in other}
    for key, value in table.items():
        is_in_both = isinstance(value, dict) and isinstance(other.get(key), dict)
        if is_in_both and (inner := _only_in(value, other[key])):
            only[key] = inner
    return only


def _change(written: MutableMapping[str, Any], old: Table, new: Table) -> None:
    for key in old.keys() - new.keys():
        del written[key]
    for key, value in new.items():
        if value == old.get(key):
            continue
        if value and isinstance(value, dict) and isinstance(old.get(key), dict):
            _change(written[key], old[key], value)
        else:
            written[key] = value


def _with_comments_of(old: str, new: str) -> str:
    """tomlkit removes, with a table, the comments that stand above the next one."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    lines: list[str] = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, before, after, autojunk=False
    ).get_opcodes():
        lines += after[new_start:new_end]
        if kind == "delete":
            lines += (line for line in before[start:end] if line.lstrip().startswith("#"))
    return "".join(lines)


# Reading and replacing the file.


Document = dict[str, Any]

_STALE_LOCK = 10  # seconds after which the client, too, takes a lock for abandoned


class Syntax(NamedTuple):
    name: str
    empty: str  # the text of a file that says nothing
    parse: Callable[[str], Any]
    rewrite: Callable[[str, Document], str]
    render: Callable[[Document], str]


def _parse_json(text: str) -> Any:
    return json.loads(text, parse_constant=_refuse)


JSON = Syntax("JSON", "{}\n", _parse_json, rewrite_json, partial(json.dumps, indent=2))
JSON_WITH_COMMENTS = JSON._replace(parse=lambda text: _parse_json(without_comments(text)))
TOML = Syntax("TOML", "", parse_toml, rewrite_toml, render_toml)


class _File(NamedTuple):
    document: Document
    text: str
    mark: bytes = b""
    codec: str = "utf-8"
    mode: int = 0o600


def read_document(path: Path, syntax: Syntax = JSON) -> Document:
    """A missing or empty file says nothing. One that cannot be understood is an error."""
    return _read(path, syntax).document


class ReadOnly(MemsyncError):
    """The file is managed elsewhere, as by Nix, so the user has to make the change there."""


def edit(path: Path, change: Callable[[Document], Document], syntax: Syntax = JSON) -> bool:
    """Apply ``change``, and return whether the file changed. It must not alter its argument."""
    document = read_document(path, syntax)
    if change(document) == document:
        return False
    if not _read(path, syntax).mode & stat.S_IWUSR:
        raise _read_only(path, document, change(document), syntax)
    try:
        disk.make_private_directory(real(path).parent)
        with _turn(path):
            file = _read(path, syntax)
            text = syntax.rewrite(file.text, change(file.document))
            data = file.mark + text.encode(file.codec, "surrogateescape")
            disk.replace_file(real(path), data, mode=file.mode)
    except OSError as error:
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise _read_only(path, document, change(document), syntax) from None
        raise left_alone(path, f"cannot be written ({error.strerror})") from None
    except ValueError as error:
        raise left_alone(path, f"cannot be changed safely ({error})") from None
    return True


def left_alone(path: Path, fault: str) -> MemsyncError:
    fix = shell.to_edit(path)
    return MemsyncError(f"{path} {fault}.", safe="It was left as it is.", fix=fix)


def _read_only(path: Path, old: Document, new: Document, syntax: Syntax) -> ReadOnly:
    lines = ["It was left as it is."]
    for verb, part in (("remove", _beyond(old, new)), ("add", _beyond(new, old))):
        if part:
            lines += [f"Where it is made, {verb} these lines:"]
            lines += ("  " + line for line in syntax.render(part).splitlines())
    return ReadOnly(f"{path} is read-only.", safe=lines)


def _beyond(value: Any, other: Any) -> Any:
    """What one JSON value has, and the other lacks."""
    if isinstance(value, dict) and isinstance(other, dict):
        parts = {key: _beyond(one, other.get(key)) for key, one in value.items()}
        return {key: part for key, part in parts.items() if part}
    if isinstance(value, list) and isinstance(other, list):
        return [item for item in value if item not in other]
    return None if value == other else value


def _read(path: Path, syntax: Syntax) -> _File:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_JSON_BYTES:
            raise left_alone(path, f"is not a file of at most {MAX_JSON_BYTES >> 20} MiB")
        data = path.read_bytes()
        mark, codec = encoding(data) or (b"", "utf-8")
        text = data[len(mark) :].decode(codec, "surrogateescape")
        text = text if text.strip() else syntax.empty or text
        document = syntax.parse(text)
    except FileNotFoundError:
        return _File({}, syntax.empty)
    except OSError as error:
        raise left_alone(path, f"cannot be read ({error.strerror})") from None
    except (ValueError, RecursionError) as error:
        raise left_alone(path, f"is not valid {syntax.name} ({error})") from None
    if not isinstance(document, dict):
        raise left_alone(path, "does not hold a JSON object")
    return _File(document, text, mark, codec, stat.S_IMODE(status.st_mode))


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is no JSON value")


@contextlib.contextmanager
def _turn(path: Path) -> Iterator[None]:
    """Hold the client's own lock, a directory that it makes while it rewrites ``.claude.json``."""
    lock = Path(f"{path}.lock")
    deadline = time.monotonic() + _STALE_LOCK
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            with contextlib.suppress(FileNotFoundError):
                if time.time() - lock.stat().st_mtime > _STALE_LOCK:
                    lock.rmdir()
            if time.monotonic() > deadline + 1:
                message = f"The client keeps {path} locked. Try again in a moment."
                raise MemsyncError(message, safe="It was left as it is.") from None
            time.sleep(0.05)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.rmdir(lock)
