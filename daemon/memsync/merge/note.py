"""Merging two versions of one note."""

import time
from dataclasses import dataclass

from memsync.merge.align import pick
from memsync.merge.disagreements import lift_all, put_back
from memsync.merge.encodings import read_alike, restore_endings
from memsync.merge.header import merge_header
from memsync.merge.prose import merge_prose
from memsync.notes.blobs import blob_id
from memsync.notes.front_matter import split
from memsync.notes.index import is_index
from memsync.notes.text import encoding, with_newlines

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
