"""What is in a folder right now."""

import errno
import os
import stat
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.notes import names
from memsync.notes.blobs import blob_id
from memsync.notes.remarks import remarks
from memsync.notes.text import decode

TOO_LARGE = f"it is larger than {names.MAX_BYTES >> 20} MiB"
NOT_REGULAR = "it is not a regular file"
SYMLINK = "it is a symlink"

_CACHED_FOLDERS = 8
_COARSEST_CLOCK = 2  # within this many seconds, a second write can leave the same times


class File(NamedTuple):
    blob: str
    mtime: float
    ctime: float
    disputed: bool  # it has a remark


@dataclass
class Disk:
    files: dict[str, File] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # a file or directory, and the reason

    def is_skipped(self, path: str) -> bool:
        while path and path not in self.skipped:
            path = path.rpartition("/")[0]
        return bool(path)


_Cache = dict[str, tuple[tuple[int, ...], File]]


class Scanner:
    """Scans folders. For the few scanned last, it reads only the files that changed."""

    def __init__(self) -> None:
        self._caches: OrderedDict[Path, _Cache] = OrderedDict()

    def scan(self, folder: Path, now: float, only: Collection[str] | None = None) -> Disk:
        """Raises ``OSError`` if the folder itself cannot be listed."""
        disk = Disk()
        known = self._caches.pop(folder, {})
        cache = self._caches[folder] = {}
        if len(self._caches) > _CACHED_FOLDERS:
            self._caches.popitem(last=False)
        for path, status in _list(folder, only, disk.skipped).items():
            signature = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            try:
                same = path in known and known[path][0] == signature
                disk.files[path] = known[path][1] if same else read_file(f"{folder}/{path}")[1]
            except OSError as error:
                disk.skipped[path] = _reason(error)
                continue
            if abs(now - status.st_ctime) > _COARSEST_CLOCK:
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


def _list(
    folder: Path, only: Collection[str] | None, skipped: dict[str, str]
) -> dict[str, os.stat_result]:
    found = {}
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(f"{folder}/{prefix}") as listing:
                entries = list(listing)
        except OSError as error:
            if not prefix:
                raise
            skipped[prefix[:-1]] = _reason(error)
            continue
        for entry in entries:
            path = prefix + entry.name
            wanted = prefix or only is None or entry.name in only
            if not wanted or names.is_ignored(entry.name, prefix.count("/")):
                continue
            if not names.is_note_name(entry.name, prefix.count("/")):
                skipped[path] = "git cannot store that name on every machine"
                continue
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError as error:
                skipped[path] = _reason(error)
                continue
            if stat.S_ISDIR(status.st_mode):
                pending.append(f"{path}/")
            elif not stat.S_ISREG(status.st_mode):
                skipped[path] = SYMLINK if stat.S_ISLNK(status.st_mode) else NOT_REGULAR
            elif status.st_size > names.MAX_BYTES:
                skipped[path] = TOO_LARGE
            else:
                found[path] = status
            if len(found) > names.MAX_NOTES:
                raise MemsyncError(
                    f"It has more than {names.MAX_NOTES:,} files. Move out what is not a note.",
                    safe="Nothing in it is recorded or changed until then.",
                )
    return found


def _reason(error: OSError) -> str:
    return f"it cannot be read ({error.strerror})"
