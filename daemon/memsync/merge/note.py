"""Merging two versions of one note."""

import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from memsync.merge.align import pick
from memsync.merge.disagreements import lift_all, put_back
from memsync.merge.encodings import read_alike, restore_endings
from memsync.merge.prose import merge_prose
from memsync.notes.front_matter import (
    NEST,
    STAMP,
    Field,
    indent,
    is_nest,
    parse,
    seconds,
    split,
    value,
)
from memsync.notes.index import is_index
from memsync.notes.text import blob_id, encoding, with_newlines

_LAST_SECOND = 253_402_300_799  # of the year 9999


@dataclass(frozen=True)
class Version:
    """A note's content, with the machine and the author time of its last change."""

    data: bytes
    machine: str
    time: float


def by_age(one: Version, other: Version) -> list[Version]:
    """The older, then the newer."""
    return sorted((one, other), key=lambda version: (version.time, blob_id(version.data)))


def merge_note(name: str, base: bytes | None, one: Version, other: Version) -> bytes | None:
    """The same bytes in either order of the sides. None if both changed and one is not text."""
    if base in (one.data, other.data) or one.data == other.data:
        return one.data if base == other.data else other.data
    older, newer = by_age(one, other)
    if base is not None and encoding(base) is None:
        base = None
    read = read_alike([base or b"", older.data, newer.data])
    if read is None:
        return None
    texts = [text for text, _ in read]
    headers, bodies = zip(*(split(with_newlines(text)) for text in texts), strict=True)
    header = merge_header(*headers)
    body = _merge_body(bodies, older, has_base=base is not None, index=is_index(name))
    if header and body and not header.endswith("\n"):
        header += "\n"
    form = pick(*(form for _, form in read))
    return form.encode(restore_endings(header + body, *texts))


def _merge_body(bodies: tuple[str, ...], older: Version, *, has_base: bool, index: bool) -> str:
    if len(set(bodies)) < len(bodies):
        return pick(*bodies)
    versions = lift_all(*bodies)
    base, old, new = (text for text, _ in versions)
    merged, fresh = merge_prose(base if has_base else None, old, new, index=index)
    date = time.strftime("%Y-%m-%d", time.gmtime(min(max(older.time, 0), _LAST_SECOND)))
    return put_back(merged, versions, fresh, older.machine, date)


# Merging front matter key by key, as text.


Name = tuple[str, int]
Fields = dict[Name, Field]

_NEST: Name = (NEST, 0)
_EMPTY = ("", "~", "null", "[]", "{}")


def merge_header(base: str, older: str, newer: str) -> str:
    """Each is a front matter with its `---` lines, or "" for none."""
    if base in (older, newer) or older == newer:
        return pick(base, older, newer)
    was, old, new = (_named(header) for header in (base, older, newer))
    if not older or not newer:
        return "" if base and _values(old or new) == _values(was) else older or newer
    if any(_is_opaque(header) for header in (older, newer)):
        return newer
    # The side that moved keys under `metadata:`, or out of it, decides the layout.
    reshaped = _is_reshaped(old, was) and not _is_reshaped(new, was)
    lead, other = (old, new) if reshaped else (new, old)
    if _is_stub(old, was) != _is_stub(new, was):
        lead, other = (new, old) if _is_stub(old, was) else (old, new)
        # A stub is an accident, so what it lacks was not deleted.
        other |= {name: field for name, field in was.items() if _is_empty(other.get(name))}
    chosen = {
        name: field
        for name in old | new
        if (field := _choose(name, was.get(name), old.get(name), new.get(name)))
    }
    first, *_, last = newer.removesuffix("\n").split("\n")
    lines = _lay_out(chosen, lead, other)
    merged = "\n".join([first, *lines, last])
    if newer.endswith("\n"):
        merged += "\n"
    return merged if _aliases_hold(merged, older + newer) else newer


def _named(header: str) -> Fields:
    if not header.strip("-\n"):
        return {}
    found = {}
    seen: Counter[str] = Counter()
    for field in parse(header):
        name = field.key or "\n" + field.lines[0].strip()
        seen[name] += 1
        found[_NEST if is_nest(field) and _NEST not in found else (name, seen[name])] = field
    return found


def _values(fields: Fields) -> dict[Name, str]:
    return {name: value(field) for name, field in fields.items() if field.key != STAMP}


def _is_empty(field: Field | None) -> bool:
    return field is None or value(field) in _EMPTY


def _is_stub(fields: Fields, base: Fields) -> bool:
    names = ("name", 1), ("description", 1)
    return all(_is_empty(fields.get(n)) for n in names) and not all(
        _is_empty(base.get(n)) for n in names
    )


def _is_reshaped(side: Fields, base: Fields) -> bool:
    moved = any(field.nested != base[name].nested for name, field in side.items() if name in base)
    return moved or (_NEST in side) != (_NEST in base)


def _is_opaque(header: str) -> bool:
    """Whether it is something other than keys on lines of their own, such as one `{...}`."""
    return any(
        not field.key and field.lines[0].lstrip()[:1] in ("{", "[", "-", "?")
        for field in parse(header)
    )


def _choose(
    name: Name, base: Field | None, older: Field | None, newer: Field | None
) -> Field | None:
    was, old, new = (field and value(field) for field in (base, older, newer))
    if older is None or newer is None:
        left = older or newer
        return left if base is None or (left and value(left) != was) else None
    if old == new:
        return older if base and newer.lines == base.lines else newer
    if was in (old, new):
        return older if new == was else newer
    if name[0] == STAMP:
        return older if (seconds(old or "") or 0) > (seconds(new or "") or 0) else newer
    return older if _is_empty(newer) and not _is_empty(older) else newer


def _lay_out(chosen: Fields, lead: Fields, other: Fields) -> list[str]:
    """In the order and indents of `lead`. A key of `other` alone follows the key it followed."""
    homes = other | lead
    can_nest = _NEST in lead or (_NEST in other and (NEST, 1) not in chosen)
    if (
        (NEST, 1) in chosen
        and not chosen[NEST, 1].nested
        and _NEST in lead
        and (NEST, 1) not in lead
    ):
        del chosen[NEST, 1]
    nested = {name for name in homes if homes[name].nested and can_nest}
    followers = defaultdict(list)
    last: dict[bool, Name | None] = {False: None, True: None}
    for name in other:
        if name in lead:
            last[name in nested] = name
        else:
            followers[name in nested, last[name in nested]].append(name)

    def level(inner: bool) -> list[Name]:
        names = list(followers[inner, None])
        for name in lead:
            if (name in nested) == inner:
                names += [name, *followers[inner, name]]
        return [name for name in names if name in chosen or name == _NEST]

    def depth(inner: bool) -> int:
        fields = [*lead.values(), *other.values()]
        return next((indent(f.lines[0]) for f in fields if f.key and f.nested == inner), 0)

    outer = depth(False)
    inner = max(depth(True), outer + 1)
    inside = [line for name in level(True) for line in _indented(chosen[name], inner)]
    lines = []
    for name in level(False):
        if name != _NEST:
            lines += _indented(chosen[name], outer)
        elif inside or (name in lead and not any(field.nested for field in lead.values())):
            lines += _indented(homes[name], outer) + inside
    return lines


def _indented(field: Field, depth: int) -> list[str]:
    now = indent(field.lines[0])
    if now == depth or not field.key:
        return field.lines
    return [line and " " * depth + line[min(now, indent(line)) :] for line in field.lines]


def _aliases_hold(merged: str, sides: str) -> bool:
    """Whether each YAML alias still comes after its anchor."""
    anchors = set(re.findall(r"[\s\[,]&([\w-]+)", sides))
    defined = set()
    for sign, name in re.findall(r"[\s\[,]([&*])([\w-]+)", merged):
        if sign == "&":
            defined.add(name)
        elif name in anchors and name not in defined:
            return False
    return True
