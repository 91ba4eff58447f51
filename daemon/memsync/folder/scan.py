"""What is in a folder right now."""

import errno
import os
import stat
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memsync.folder.listing import NOT_REGULAR, TOO_LARGE, Listing, list_folder, why_unreadable
from memsync.notes import names
from memsync.notes.blobs import blob_id
from memsync.notes.remarks import remarks
from memsync.notes.text import decode
from memsync.system.signatures import Signature

_CACHED_FOLDERS = 8
_COARSEST_CLOCK = 2  # within this many seconds, a second write can leave the same times


class File(NamedTuple):
    blob: str
    mtime: float
    ctime: float
    disputed: bool  # it has a remark


@dataclass
class Disk:
    listing: Listing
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
