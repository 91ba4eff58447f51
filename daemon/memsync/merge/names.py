"""Names that cannot stand together on one disk."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator

_LONGEST_NAME = 255


def fold(path: str) -> str:
    """The path as a disk sees it that ignores case and Unicode normalisation."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).casefold())


def twins(paths: Collection[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for path in paths:
        groups[fold(path)].append(path)
    return [sorted(group) for group in groups.values() if len(group) > 1]


def blocking(paths: Collection[str]) -> dict[str, list[str]]:
    """Each file that has the name of a directory, and the paths in that directory."""
    inside = defaultdict(list)
    for path in paths:
        for directory in _directories(path):
            inside[fold(directory)].append(path)
    return {path: inside[fold(path)] for path in paths if fold(path) in inside} if inside else {}


def occupied(paths: Collection[str]) -> set[str]:
    return {fold(name) for path in paths for name in (path, *_directories(path))}


def beside(path: str, blob: str, taken: set[str]) -> str:
    """A free name next to `path`, which is added to `taken`. Every machine picks the same."""
    directory, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name)
    if len(extension) > 16:
        stem, extension = name, ""
    attempt = 1
    while True:
        suffix = f".{blob[:8]}{f'-{attempt}' if attempt > 1 else ''}{extension}"
        while len((stem + suffix).encode("utf-8", "replace")) > _LONGEST_NAME:
            stem = stem[:-1]
        free = posixpath.join(directory, stem + suffix)
        if fold(free) not in taken:
            taken.add(fold(free))
            return free
        attempt += 1


def _directories(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
