"""Telling, much faster than a pass could, whether a folder may hold something to record."""

import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple, cast

from memsync import databases
from memsync.clients.folders import usual_folders
from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.folder.scan import Disk, FolderListing, Scanner, list_folder
from memsync.notes.names import is_local
from memsync.system.disk import real, signature


class Seen(NamedTuple):
    """A folder as a pass took it in."""

    only: Collection[str] | None
    files: str  # a digest of their signatures
    blobs: str  # and one of their contents


Row = databases.Entry[Seen | None]  # None if the look gave the folder no pass
_FOLDERS = databases.Kind(
    databases.CACHE, "folder", cast(type[Seen | None], Seen | None), outlives_forget=True
)


def note(paths: Paths, rows: Mapping[Path, Row]) -> bool:
    """Whether they were stored."""
    return _FOLDERS.write_all(paths, {str(folder): row for folder, row in rows.items()})


def changed(
    paths: Paths, folders: Mapping[Path, Collection[str] | None]
) -> dict[Path, FolderListing]:
    """The folders that differ from when they were last looked at, each with its listing.

    ``folders`` maps each to the ``only`` that ``list_folder`` takes for it.
    """
    known, found = _FOLDERS.all(paths), {}
    for folder, only in folders.items():
        entry, listing = known.get(str(folder)), _list(folder, only)
        if listing and not (entry and entry.stamp == _stamp(paths, listing)):
            found[folder] = listing
    return found


def checkouts(paths: Paths) -> dict[Path, Collection[str] | None]:
    """Those whose local files were recorded at their last look, each with its ``only``."""
    known = _FOLDERS.all(paths).items()
    only = {name: entry.value.only for name, entry in known if entry.value}
    return {Path(name): only[name] for name in only if any(map(is_local, only[name] or ()))}


def unrecorded_since(paths: Paths) -> float | None:
    """Of the folders that changed after their last look, the time of the earliest such change."""
    known = {Path(name): e.value for name, e in _FOLDERS.all(paths).items()}
    never_seen = Seen(None, _digest([]), _digest([]))
    times = []
    for folder, seen in (
        dict.fromkeys(map(real, usual_folders(paths)), never_seen) | known
    ).items():
        listing = _list(folder, seen.only) if seen else None
        if seen and listing and _files(listing) != seen.files and _reads_differently(folder, seen):
            signatures = (*listing.notes.values(), signature(folder) or (0,))
            times.append(max(found[-1] for found in signatures) / 1e9)
    return min(times, default=None)


def recorded(paths: Paths, disk: Disk, only: Collection[str] | None) -> Row:
    """That a pass has taken in a folder, as it was scanned."""
    seen = Seen(only, _files(disk.listing), _blobs(disk))
    return databases.Entry(_stamp(paths, disk.listing), seen)


def left_alone(paths: Paths, listing: FolderListing | None = None) -> Row:
    """That a look gave a folder no pass, as when it is excluded."""
    return databases.Entry(listing and _stamp(paths, listing), None)


def _list(folder: Path, only: Collection[str] | None) -> FolderListing | None:
    try:
        return list_folder(folder, only)
    except (OSError, MemsyncError):
        return None  # a folder that is missing or unreadable changes nothing


def _stamp(paths: Paths, listing: FolderListing) -> str:
    """A digest of the files' signatures, the settings file's and the store's.

    The last two count because a look with other settings or a new store could record more.
    """
    notes = sorted(listing.notes.items())
    return _digest((notes, signature(paths.settings), signature(paths.store / "HEAD")))


def _reads_differently(folder: Path, seen: Seen) -> bool:
    """Whether the content of any file differs from what the last look saw.

    A ``touch`` or ``chmod`` may change a file's times without an event. The service then does not
    look, and ``status`` must not report that it has missed a change.
    """
    try:
        return _blobs(Scanner().scan(folder, 0, seen.only)) != seen.blobs
    except (OSError, MemsyncError):
        return False


def _files(listing: FolderListing) -> str:
    return _digest(sorted(listing.notes.items()))


def _blobs(disk: Disk) -> str:
    return _digest(sorted((path, file.blob) for path, file in disk.files.items()))


def _digest(state: object) -> str:
    data = ascii(state).encode()
    return f"{zlib.crc32(data):x}-{zlib.adler32(data):x}"
