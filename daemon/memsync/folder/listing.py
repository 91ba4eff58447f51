"""The one walk through a folder: which files are notes, and whether any has changed.

No file is opened here, so a prompt can afford it. ``scan.py`` adds what the files hold.
"""

import os
import stat
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.notes import names
from memsync.notes.leftovers import is_litter
from memsync.system.signatures import Signature, signature_of

TOO_LARGE = f"it is larger than {names.MAX_BYTES >> 20} MiB"
NOT_REGULAR = "it is not a regular file"
SYMLINK = "it is a symlink"
TRACKED = "git tracks it"
TEAM = "that directory is for the client's own team memory"


class Listing(NamedTuple):
    notes: dict[str, Signature]
    skipped: dict[str, str]  # a file or directory that cannot be a note, and the reason


def list_folder(folder: Path | str, only: Collection[str] | None = None) -> Listing:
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
    return Listing(found, skipped)


def _has_notes(directory: str) -> bool:
    walk = os.walk(directory)
    return any(names.is_note_name(name, 1) for _, _, files in walk for name in files)


def why_unreadable(error: OSError) -> str:
    return f"it cannot be read ({error.strerror})"
