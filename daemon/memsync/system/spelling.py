"""One name for each directory, on a disk that takes several spellings of it.

A Mac's disk ignores case and Unicode normalisation, and ``realpath`` corrects neither. So
``real("/Users/me/CODE")`` asks the disk which entry that is, and gives ``/Users/me/code``.
"""

import contextlib
import os
import unicodedata
from functools import lru_cache
from pathlib import Path


def real(path: Path | str) -> Path:
    """Without symlinks, and spelt as on disk as far as it exists."""
    return Path(as_stored(os.path.realpath(path)))


def as_stored(path: Path | str) -> str:
    """An absolute path, spelt as on disk. A part that cannot be listed stays as it is given."""
    stored = ""
    for name in filter(None, str(path).split("/")):
        stored += f"/{_stored_name(stored, name)}"
    return stored or "/"


def is_same(one: Path | str, other: Path | str) -> bool:
    """Whether both are there, and are one inode."""
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other))
    except (OSError, ValueError):
        return False


def ignores_case(directory: Path) -> bool:
    """Whether the disk does on which this directory is, or would be made."""
    for up in (directory, *directory.parents):
        if up.name.isascii() and up.name.swapcase() != up.name and os.path.isdir(up):
            return is_same(up, up.with_name(up.name.swapcase()))
    return False


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _stored_name(parent: str, name: str) -> str:
    # Listing is dear, and needless unless the disk also finds the entry under another spelling.
    if any(os.access(f"{parent}/{variant}", os.F_OK) for variant in _variants(name)):
        with contextlib.suppress(OSError):
            entries = os.listdir(f"{parent}/")
            if name not in entries:
                alike = (e for e in entries if composed(e.casefold()) == composed(name.casefold()))
                same = (e for e in alike if is_same(f"{parent}/{e}", f"{parent}/{name}"))
                return next(same, name)
    return name


@lru_cache(maxsize=4096)
def _variants(name: str) -> set[str]:
    other = unicodedata.normalize("NFD", name) if name == composed(name) else composed(name)
    return {name.swapcase(), other} - {name}
