"""Changing a TOML document so that all which stays the same keeps its text, comments included."""

import difflib
from collections.abc import Iterator, MutableMapping
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

Table = dict[str, Any]


def parse(text: str) -> Table:
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise ValueError(str(error)) from None


def render(table: Table) -> str:
    return tomlkit.dumps(table)


def rewrite(text: str, new: Table) -> str:
    """The valid document ``text``, changed to say ``new``. Raises ValueError if it cannot be."""
    for attempt in _attempts(text, parse(text), new):
        try:
            if parse(attempt) == new:
                return attempt
        except ValueError:
            continue
    raise ValueError("its tables are written in an unusual way")


def _attempts(text: str, old: Table, new: Table) -> Iterator[str]:
    """A table that is appended as text can be cut out again without leaving a trace."""
    newline = "\r\n" if "\r\n" in text else "\n"
    added = render(_only_in(new, old)).replace("\n", newline)
    removed = render(_only_in(old, new)).replace("\n", newline)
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
