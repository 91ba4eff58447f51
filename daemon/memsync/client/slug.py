"""The client's name for a checkout's directory under ``projects/``. It is lossy."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from memsync.system.spelling import composed, is_same

MAX_LENGTH = 200
MAX_VISITS = 2000
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_REPLACED = re.compile(r"[^A-Za-z0-9]")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


def slug_of(path: Path | str) -> str:
    text = os.fsencode(path).decode(errors="replace")
    dashed = _dashed(text)
    return dashed if len(dashed) <= MAX_LENGTH else f"{dashed[:MAX_LENGTH]}-{_hash(text)}"


def slugs_of(path: Path | str) -> list[str]:
    """The slugs that a path may have, the likeliest first.

    On a Mac, the client is reported to compose a path's letters.
    """
    own, other = str(path), composed(str(path))
    if own == other:
        return [slug_of(own)]
    if is_same(own, other):
        return [slug_of(other), slug_of(own)]
    return [slug_of(own)] if os.path.lexists(other) else [slug_of(own), slug_of(other)]


def fits(path: Path | str, slug: str, *, any_case: bool = False) -> bool:
    """Whether this client gives the path that slug, or an older one did, which kept _ and dots."""
    fold = str.lower if any_case else str
    if fold(slug) in map(fold, slugs_of(path)):
        return True
    text = str(path)
    return len(text) == len(slug) and all(
        fold(kept) == fold(own) or (kept == "-" and _REPLACED.match(own))
        for kept, own in zip(slug, text, strict=True)
    )


def directories_with(slug: str, *, any_case: bool = False) -> list[Path]:
    """Every directory with this slug, found by entering only those that the slug allows.

    ``any_case`` is for a disk on which slugs that differ only in case name one directory.
    """
    fold = str.lower if any_case else str
    wanted = fold(_dashed(slug)[:MAX_LENGTH])
    cut = len(slug) > MAX_LENGTH
    found = [Path("/")] if slug == "-" else []
    pending = [("", "")]
    for _ in range(MAX_VISITS):
        if not pending:
            break
        parent, spelt = pending.pop(0)
        initial = wanted[len(spelt) + 1 : len(spelt) + 2].strip("-")
        for name in _subdirectories(parent or "/", (initial, initial.upper())):
            for form in {name, composed(name)}:
                path, longer = f"{parent}/{name}", f"{spelt}-{fold(_dashed(form))}"
                past_the_cut = cut and longer.startswith(wanted)
                if (longer == wanted or past_the_cut) and fits(path, slug, any_case=any_case):
                    found.append(Path(path))
                elif past_the_cut or wanted.startswith(longer + "-"):
                    pending.append((path, longer))
    return list(dict.fromkeys(found))


def _subdirectories(parent: str, initials: tuple[str, ...]) -> Iterator[str]:
    try:
        with os.scandir(parent) as entries:
            for entry in entries:
                if entry.name.startswith(initials) and entry.is_dir(follow_symlinks=False):
                    yield entry.name
    except OSError:
        return


def _dashed(text: str) -> str:
    return _REPLACED.sub("-", text if text.isascii() else _TWO_UNITS.sub("--", text))


def _hash(text: str) -> str:
    value = 0
    for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le")):
        value = (value * 31 + unit) % 2**32
    value = min(value, 2**32 - value)  # the absolute value of a signed 32-bit number
    digits = ""
    while value or not digits:
        value, digit = divmod(value, 36)
        digits = _DIGITS[digit] + digits
    return digits
