"""Telling from an edit that its writer had read an earlier version than the one it replaced."""

import re
from collections import Counter
from collections.abc import Mapping
from difflib import get_close_matches

from memsync.notes.text import decode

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
