"""What is in a folder right now, and what may be done with each file."""

import errno
import os
import stat
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.notes import names
from memsync.notes.index import INDEX
from memsync.notes.markup import remarks
from memsync.notes.names import is_litter
from memsync.notes.suspicion import IF_FROM_OUTSIDE, Screened
from memsync.notes.text import blob_id, decode
from memsync.system.disk import Signature, signature_of

# The one walk through a folder: which files are notes, and whether any has changed.
#
# No file is opened here, so a prompt can afford it. A ``Scanner`` adds what the files hold.


TOO_LARGE = f"it is larger than {names.MAX_BYTES >> 20} MiB"
NOT_REGULAR = "it is not a regular file"
SYMLINK = "it is a symlink"
TRACKED = "git tracks it"
TEAM = "that directory is for the client's own team memory"


class FolderListing(NamedTuple):
    notes: dict[str, Signature]
    skipped: dict[str, str]  # a file or directory that cannot be a note, and the reason


def list_folder(folder: Path | str, only: Collection[str] | None = None) -> FolderListing:
    """Raises ``OSError`` if the folder itself cannot be listed.

    ``only`` has top-level names. For a checkout, it has the paths that its local files are under.
    """
    found: dict[str, Signature] = {}
    skipped: dict[str, str] = {}
    start = names.LOCAL if only and all(map(names.is_local, only)) else ""
    ways = {start, *(path.rpartition("/")[0] + "/" for path in only or () if start)}
    pending = [start]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(f"{folder}/{prefix}") as listing:
                entries = list(listing)
        except OSError as error:
            if prefix == start:
                raise
            skipped[prefix[:-1]] = why_unreadable(error)
            continue
        depth = prefix.count("/")
        for entry in entries:
            path = prefix + entry.name
            if start and f"{path}/" in ways:  # it leads to what is wanted, and is itself no note
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{path}/")
                elif entry.is_symlink():
                    skipped[path] = SYMLINK
                continue
            wanted = only is None or prefix not in ways or path in only
            if not wanted or is_litter(entry.name):
                continue
            if not names.is_note_name(entry.name, depth):
                if not names.is_ignored(entry.name, depth):
                    skipped[path] = "git cannot store that name on every machine"
                elif path == names.TEAM and _has_notes(entry.path):
                    skipped[path] = TEAM
                continue
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError as error:
                skipped[path] = why_unreadable(error)
                continue
            if stat.S_ISDIR(status.st_mode):
                pending.append(f"{path}/")
            elif not stat.S_ISREG(status.st_mode):
                skipped[path] = SYMLINK if stat.S_ISLNK(status.st_mode) else NOT_REGULAR
            elif status.st_size > names.MAX_BYTES:
                skipped[path] = TOO_LARGE
            else:
                found[path] = signature_of(status)
            if len(found) > names.MAX_NOTES:
                raise MemsyncError(
                    f"It has more than {names.MAX_NOTES:,} files. Move out what is not a note.",
                    safe="Nothing in it is recorded or changed until then.",
                )
    return FolderListing(found, skipped)


def _has_notes(directory: str) -> bool:
    walk = os.walk(directory)
    return any(names.is_note_name(name, 1) for _, _, files in walk for name in files)


def why_unreadable(error: OSError) -> str:
    return f"it cannot be read ({error.strerror})"


# What is in a folder right now.


_CACHED_FOLDERS = 8
_COARSEST_CLOCK = 2  # within this many seconds, a second write can leave the same times


class File(NamedTuple):
    blob: str
    mtime: float
    ctime: float
    disputed: bool  # it has a remark


@dataclass
class Disk:
    listing: FolderListing
    files: dict[str, File] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # a file or directory, and the reason

    def is_skipped(self, path: str) -> bool:
        while path and path not in self.skipped:
            path = path.rpartition("/")[0]
        return bool(path)

    def without(self, paths: tuple[str, ...], reason: str) -> "Disk":
        """With these files skipped."""
        rest = {path: file for path, file in self.files.items() if path not in paths}
        return Disk(self.listing, rest, self.skipped | dict.fromkeys(paths, reason))


_Cache = dict[str, tuple[Signature, File]]


class Scanner:
    """Scans folders. For the few scanned last, it reads only the files that changed."""

    def __init__(self) -> None:
        self._caches: OrderedDict[Path, _Cache] = OrderedDict()

    def scan(self, folder: Path, now: float, only: Collection[str] | None = None) -> Disk:
        """Raises ``OSError`` if the folder itself cannot be listed."""
        listing = list_folder(folder, only)
        disk = Disk(listing, skipped=dict(listing.skipped))
        known = self._caches.pop(folder, {})
        cache = self._caches[folder] = {}
        if len(self._caches) > _CACHED_FOLDERS:
            self._caches.popitem(last=False)
        for path, signature in listing.notes.items():
            try:
                same = path in known and known[path][0] == signature
                disk.files[path] = known[path][1] if same else read_file(f"{folder}/{path}")[1]
            except OSError as error:
                disk.skipped[path] = why_unreadable(error)
                continue
            if abs(now - signature[-1] / 1e9) > _COARSEST_CLOCK:
                cache[path] = (signature, disk.files[path])
        return disk


def read_file(path: Path | str) -> tuple[bytes, File]:
    """Never follows a symlink, waits on a FIFO or reads more than a note may hold."""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, NOT_REGULAR)
        data = file.read(min(status.st_size, names.MAX_BYTES) + 1)
        if len(data) > status.st_size:
            data += file.read(names.MAX_BYTES + 1 - len(data))
    if len(data) > names.MAX_BYTES:
        raise OSError(errno.EFBIG, TOO_LARGE)
    disputed = b"[!memsync]" in data.replace(b"\0", b"") and bool(remarks(decode(data) or ""))
    return data, File(blob_id(data), status.st_mtime, status.st_ctime, disputed)


def differing_on_disk(folder: Path, recorded: Mapping[str, str], notes: Iterable[str]) -> list[str]:
    """Which of these notes are not in the folder as they were recorded."""

    def on_disk(note: str) -> str | None:
        try:
            return read_file(folder / note)[1].blob
        except OSError:
            return None

    return [note for note in notes if on_disk(note) != recorded.get(note)]


# What may be done with a file in a folder. The pass, ``allow`` and recall all go by this. Pure.


ANY_NOTE = ""  # release 0.1.0 allowed a token and not a note, and that holds in its project


class Disposition(Enum):
    SHARED = auto()  # it is the project's, and goes wherever the project does
    HELD = auto()  # private, because it seems to hold a secret, or is suspect
    STRAY = auto()  # private, because it is another project's
    UNTOUCHABLE = auto()  # neither recorded, nor taken for deleted, nor overwritten


class Privacy(NamedTuple):
    """What is known of one folder's files beyond their content."""

    strays: Mapping[str, str] = {}  # another project's notes, with their blobs
    allowed: Mapping[str, Collection[str]] = {}  # by note, fingerprints that are no secrets
    # The strays that no edit releases. The index is released but for the lines with these hashes.
    confined: Mapping[str, Collection[str]] = {}
    screened: Screened | None = None  # None before the folder's first pass

    def disposition(self, path: str, blob: str, fingerprints: Iterable[str]) -> Disposition:
        """Of a file that could be read. ``fingerprints`` are those of its causes to be held."""
        if self.strays.get(path) == blob or (path in self.confined and path != INDEX):
            return Disposition.STRAY
        if not any(self.counts(path, fingerprint) for fingerprint in fingerprints):
            return Disposition.SHARED
        return Disposition.HELD

    def counts(self, path: str, fingerprint: str) -> bool:
        """Whether a note with this cause is held. Some count only once a pass has said so."""
        is_held_for = self.screened is not None and fingerprint in self.screened.held_for
        may_count = is_held_for or not fingerprint.startswith(IF_FROM_OUTSIDE)
        return may_count and not self.allows(path, fingerprint)

    def withholds(self, path: str) -> bool:
        """Whether a change to a note waits, or its file is suspect."""
        found = self.screened
        return found is not None and (path in found.waiting or path in found.suspect)

    def allows(self, path: str, fingerprint: str) -> bool:
        return any(fingerprint in self.allowed.get(note, ()) for note in (path, ANY_NOTE))
