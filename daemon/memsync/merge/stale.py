"""Recognising a save whose writer had read an earlier version of the note or the index."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from difflib import get_close_matches

from memsync.merge.encodings import read_alike
from memsync.merge.note import Version, merge_note
from memsync.merge.sentences import heading_level
from memsync.notes.index import INDEX, entries, targets, without_entries
from memsync.notes.text import decode

# Undoing the loss of entries when a conversation rewrites the index from a stale read.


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


# Telling from an edit that its writer had read an earlier version than the one it replaced.


_FEW = 50  # sentences that are compared with each other
_BREAK = re.compile(r"[\r\n]+|(?<=[.!?])\s+|(?<=。)")


def version_read(edited: bytes, replaced: bytes, earlier: Mapping[str, bytes]) -> str | None:
    """Which of the ``earlier`` versions the writer had read, if it was not ``replaced``.

    The sign is that the edit undoes all that changed between the two. None if there is no such
    version. An edit that only goes back to one, or keeps little of any, is taken as it is.
    """
    mine, last = _sentences(edited), _sentences(replaced)
    versions = {key: _sentences(data) for key, data in earlier.items()}
    if not mine or mine in versions.values():
        return None
    distances = {
        key: ((mine - read) + (read - mine)).total()
        for key, read in versions.items()
        if read != last and _keeps_half(mine, read)
        if not (last - read) & (mine - read) and (read - last) <= (mine - last)
    }
    return min(distances, key=distances.__getitem__, default=None)


def lacks_all_news(edited: bytes, replaced: bytes, read: bytes) -> bool:
    """Whether sentences have arrived since that version was read, and the edit has none of them."""
    known = _sentences(read)
    news = _sentences(replaced) - known
    return bool(news) and not news & (_sentences(edited) - known)


def only_adds_to(edited: bytes, later: bytes, read: bytes) -> bool:
    """Whether the edit has all of a version that added to ``read``, and nothing that it removed."""
    mine, theirs, known = map(_sentences, (edited, later, read))
    return bool(theirs - known) and theirs <= mine and not (known - theirs) & (mine - theirs)


def starts_from(edited: bytes, read: bytes) -> bool:
    known = _sentences(read)
    return bool(known) and _keeps_half(_sentences(edited), known)


def rewords(edited: bytes, replaced: bytes, read: bytes) -> bool:
    """Whether a new sentence is so like one that arrived that its writer must have seen that."""
    known = _sentences(read)
    arrived, new = (list(_sentences(data) - known)[:_FEW] for data in (replaced, edited))
    return any(get_close_matches(one, new, 1, 0.8) for one in arrived if 25 <= len(one) <= 1000)


def _keeps_half(mine: Counter[str], read: Counter[str]) -> bool:
    kept, had = (Counter(" ".join(one.elements()).split()) for one in (mine, read))
    return 2 * (kept & had).total() >= had.total()


def _sentences(data: bytes) -> Counter[str]:
    """Without the client's time stamp, which every write changes."""
    parts = map(str.strip, _BREAK.split(decode(data) or ""))
    return Counter(part for part in parts if part and not part.startswith("modified:"))
