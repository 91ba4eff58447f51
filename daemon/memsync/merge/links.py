"""Keeping an index's links true to what a merge did with the notes."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field

from memsync.merge.encodings import read_alike
from memsync.notes.index import entries, relinked, targets, without_entries


@dataclass(frozen=True)
class Fates:
    """New paths by the base's path and by each side's, and the notes that outlived a deletion."""

    moved: dict[str, str] = field(default_factory=dict)
    moved_on: tuple[dict[str, str], dict[str, str]] = field(default_factory=lambda: ({}, {}))
    revived: set[str] = field(default_factory=set)


def retarget(index: str, data: bytes, moved: Mapping[str, str]) -> bytes:
    """Point the links in the index at path `index` to the notes' new paths."""
    read = read_alike([data]) if moved else None
    if read is None:
        return data
    text, form = read[0]
    listed = entries(text)
    present = {entry.target for entry in listed}
    names = {_target(index, old): _target(index, new) for old, new in moved.items()}
    names = {old: new for old, new in names.items() if new not in present}
    lines = text.split("\n")
    for at in {entry.line - 1 for entry in listed if entry.target in names}:
        lines[at] = relinked(lines[at], names)
    return form.encode("\n".join(lines))


def index_base(index: str, base: bytes, sides: list[bytes], fates: Fates) -> bytes:
    """The base to merge on. It lacks a revived note's line, so the side that has it adds it."""
    on_both = targets(sides[0]) & targets(sides[1])
    revived = {_target(index, path) for path in fates.revived}
    return without_entries(retarget(index, base, fates.moved), revived - on_both)


def revived_lines(index: str, data: bytes, fates: Fates) -> bytes | None:
    """What comes back of a deleted index: the lines of the notes that came back."""
    data = retarget(index, data, fates.moved)
    others = targets(data) - {_target(index, path) for path in fates.revived}
    return without_entries(data, others) if others != targets(data) else None


def _target(index: str, path: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{posixpath.dirname(index)}")
