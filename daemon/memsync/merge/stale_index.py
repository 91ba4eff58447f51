"""Undoing the loss of entries when a conversation rewrites the index from a stale read."""

from collections.abc import Collection

from memsync.merge.encodings import read_alike
from memsync.merge.note import Version, merge_note
from memsync.merge.pieces import heading_level
from memsync.notes.index import INDEX, entries, targets, without_entries
from memsync.notes.text import decode


def restore_dropped(
    base: bytes, edited: bytes, arrived: Collection[str], notes: Collection[str]
) -> bytes | None:
    """`edited` with the dropped entries back, or None if they may have been dropped on purpose.

    `arrived` are the link targets that had just come from elsewhere; `notes` are those that exist.
    """
    before, after = decode(base), decode(edited)
    if before is None or after is None:
        return None
    dropped = targets(base) - targets(edited)
    if not dropped or not all(target in arrived and target in notes for target in dropped):
        return None
    seen = _without_their_headings(without_entries(base, dropped), before, after, dropped)
    if (decode(seen) or "").split() == after.split():
        return None
    restored = merge_note(INDEX, seen, Version(base, "", 0), Version(edited, "", 1))
    return None if restored == edited else restored


def _without_their_headings(data: bytes, before: str, after: str, dropped: set[str]) -> bytes:
    """A heading that went with all its entries had arrived with them."""
    lines = before.split("\n")
    sections, heading = [], ""
    for line in lines:
        heading = line.strip() if heading_level(line) else heading
        sections.append(heading)
    listed = entries(before)
    gone = {sections[entry.line - 1] for entry in listed if entry.target in dropped}
    gone -= {sections[entry.line - 1] for entry in listed if entry.target not in dropped}
    gone -= {"", *map(str.strip, after.split("\n"))}
    read = read_alike([data])
    if not gone or read is None:
        return data
    text, form = read[0]
    return form.encode("\n".join(line for line in text.split("\n") if line.strip() not in gone))
