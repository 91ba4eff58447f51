"""Changing a file that someone else may be writing at the same moment.

A file is never overwritten or unlinked. It is displaced to a dot name that tells its base and what
it should hold, and stays there until it is known to be unchanged. Its path is in a second file
beside it, since a name is too short for one. For a local file, both are in the git directory, so
that nothing of memsync's ever shows in a checkout.
"""

import contextlib
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from memsync.clients.checkout import git_directory, may_be_written
from memsync.notes.names import is_local, is_note_path
from memsync.system import disk, platform
from memsync.system.disk import as_stored

LINGER = 0.5  # seconds for a writer that had found the old file, but not yet opened it
LINGER_UNSURE = 60  # where the system cannot tell whether a writer has it open
_ID = "[0-9a-f]{40}"
_DISPLACED = re.compile(rf"\.memsync-old-(\d+)-({_ID}|none)-({_ID})-({_ID}|none)-[0-9a-f]+")
_DRAFT = ".memsync.draft-"
_PATH = ".path"


class Displaced(NamedTuple):
    file: Path
    path: str | None  # None if that was lost
    base: str | None
    harmless: tuple[str, str]  # what it held when it was scanned, and what was to replace it
    time: float


def aside_of(checkout: Path) -> Path:
    """Where a checkout's marker, drafts and displaced files are."""
    return (git_directory(checkout) or checkout / ".git") / "memsync"


def create(folder: Path, path: str, data: bytes, mtime: float) -> None:
    """Raises ``FileExistsError`` if someone else was first."""
    mode = stat.S_IMODE(folder.stat().st_mode)
    for parent in reversed(Path(path).parents[:-1]):
        try:
            (folder / parent).mkdir(mode)
        except FileExistsError:
            if not stat.S_ISDIR((folder / parent).lstat().st_mode):  # never through a symlink
                raise
            # Finder's own file can keep a directory alive whose name has changed only in case.
            if (stored := as_stored(folder / parent)) != str(folder / parent):
                os.rename(stored, folder / parent)
    draft = _draft(_aside(folder, path), data, mode & 0o644 | 0o600, mtime)
    try:
        platform.create_from(draft, folder / path)
    finally:
        draft.unlink(missing_ok=True)


def replace(
    folder: Path, path: str, data: bytes, *, base: str | None, old: str, new: str, now: float
) -> None:
    draft = _draft(
        _aside(folder, path), data, stat.S_IMODE((folder / path).lstat().st_mode) & 0o777
    )
    platform.swap_in(draft, folder / path, _place_aside(folder, path, base, old, new, now))


def delete(folder: Path, path: str, *, base: str | None, old: str, now: float) -> None:
    os.rename(folder / path, _place_aside(folder, path, base, old, None, now))
    with contextlib.suppress(OSError):
        for parent in Path(path).parents[:-1]:
            (folder / parent).rmdir()


def displaced_files(folder: Path, *, tidy: bool = True) -> list[Displaced]:
    """Oldest first. ``tidy`` clears what an interrupted write left that holds nobody's text."""
    found = []
    names = {name for name in os.listdir(folder) if name.startswith(".memsync")}
    for name in sorted(names):
        stem = name.removesuffix(_PATH)
        if tag := _DISPLACED.fullmatch(name):
            base, path = None if tag[2] == "none" else tag[2], _read_path(folder / (name + _PATH))
            found.append(Displaced(folder / name, path, base, (tag[3], tag[4]), int(tag[1]) / 1000))
        elif tidy and (
            name.startswith(_DRAFT) or (_DISPLACED.fullmatch(stem) and stem not in names)
        ):
            with contextlib.suppress(OSError):
                (folder / name).unlink()
    return found


def is_at_rest(displaced: Displaced, now: float, unsure: float = LINGER_UNSURE) -> bool:
    """Whether nobody can write to it any more. Ask this first, and read the file after."""
    writer = platform.has_writer(displaced.file)
    return not writer and abs(now - displaced.time) >= (unsure if writer is None else LINGER)


def discard(displaced: Displaced) -> None:
    with contextlib.suppress(OSError):
        displaced.file.unlink()
        os.unlink(f"{displaced.file}{_PATH}")


def _aside(folder: Path, path: str) -> Path:
    if not is_local(path):
        return folder
    aside_of(folder).mkdir(0o700, exist_ok=True)
    return aside_of(folder)


def _draft(folder: Path, data: bytes, mode: int, mtime: float | None = None) -> Path:
    draft = folder / f"{_DRAFT}{os.urandom(6).hex()}"
    disk.write_new(draft, data, mode=mode, mtime=mtime)
    return draft


def _place_aside(
    folder: Path, path: str, base: str | None, old: str, new: str | None, now: float
) -> Path:
    tag = f"{int(now * 1000)}-{base or 'none'}-{old}-{new or 'none'}-{os.urandom(3).hex()}"
    aside = _aside(folder, path) / f".memsync-old-{tag}"
    disk.write_new(Path(f"{aside}{_PATH}"), os.fsencode(path))
    return aside


def _read_path(file: Path) -> str | None:
    try:
        path = os.fsdecode(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return None
    return path if (is_note_path(path) or may_be_written(path)) and "\0" not in path else None
