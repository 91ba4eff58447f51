"""Finding a remote's damage, and mending what a power cut leaves in a remote that is a path.

A power cut leaves files that have their name and no content. Git takes an empty object for one
that it has, so no push replaces it, and the machine that pushed it would never notice.
"""

import contextlib
import hashlib
import os
import re
import stat
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

from memsync.remote import directory, failures
from memsync.remote.checks import temporary_repository
from memsync.remote.interface import (
    FORMAT_BRANCH,
    RemoteError,
)
from memsync.remote.repository import Mirror, Repository, lines
from memsync.remote.transport import AS_A_PACK, Transport, is_for_memsync
from memsync.system import disk
from memsync.system.refs import read_refs

_OBJECT_FILE = re.compile(r"[0-9a-f]{38}|pack-\w+\.(pack|idx)")
_SIGNS = re.compile(
    r"is corrupt|repository corruption|corrupt (loose|packed)|is empty|bad (\w+ )?object|inflate"
    r"|not our ref|necessary objects|unable to (read|unpack)|did not receive expected object"
    r"|too small|does not match index|hash mismatch|unresolved delta|missing (blob|tree|commit)"
    r"|reference broken",
    re.I,
)


def confirm_damage(transport: Transport, scratch: Path, said: str) -> None:
    """If git's words suggest damage, check whether it is the remote's, and raise if so.

    Git uses the same words for damage in this machine's store, so a whole fetch has to tell.
    """
    if _SIGNS.search(said):
        require_whole(transport, scratch)


def require_whole(transport: Transport, scratch: Path) -> None:
    """Raise if the remote is damaged. To find out, fetch all that a new machine would."""
    _require_readable_refs(transport)
    with temporary_repository(transport, scratch) as empty:
        require_fetched(transport, empty, list(filter(is_for_memsync, transport.branches())))


def require_fetched(transport: Transport, into: Repository, branches: Collection[str]) -> None:
    """Fetch into a repository that has only what this remote gave it, so any damage is there."""
    try:
        transport.fetch(into, branches, AS_A_PACK)
    except RemoteError as error:
        if _SIGNS.search(error.said):
            raise failures.damaged(transport.shown, transport.local_path, error.said) from None
        raise


def object_files(repository: Path) -> list[Path]:
    files = [*repository.glob("objects/??/*"), *repository.glob("objects/pack/*")]
    return [file for file in files if _OBJECT_FILE.fullmatch(file.name)]


def mend(transport: Transport, copy: Mirror, scratch: Path) -> None:
    """Leave no empty file in a path remote, or raise. ``copy`` is this machine's copy of it."""
    if (remote := _git_directory(transport)) is None:
        return
    try:
        for file in _empty_refs(remote):
            file.unlink(missing_ok=True)  # the branch is pushed again, as after a rewind
        _require_readable_refs(transport)
        if _is_empty(remote / "HEAD"):
            _fill(remote / "HEAD", f"ref: refs/heads/{FORMAT_BRANCH}\n".encode())
        empty = _empty_objects(remote)
        for file, content in _replacements(remote, empty, copy):
            _fill(file, content)
        if any(map(_is_empty, empty)):
            # While a branch needs them they stay, for a machine that has them to find.
            require_whole(transport, scratch)
            for file in filter(_is_empty, empty):
                file.unlink(missing_ok=True)
    except OSError as error:
        raise failures.unusable(transport.shown, error) from error


def require_nothing_to_mend(transport: Transport, copy: Mirror) -> None:
    """Raise if ``mend`` has work to do that it can finish. This changes nothing."""
    if (remote := _git_directory(transport)) is None:
        return
    empty = _empty_objects(remote)
    has_them_all = bool(empty) and len(list(_replacements(remote, empty, copy))) == len(empty)
    if has_them_all or _empty_refs(remote) or _is_empty(remote / "HEAD"):
        message = f"{transport.shown} has empty files, as after a power cut. This mends it:"
        raise RemoteError("damaged", message, fix="memsync sync")


def _require_readable_refs(transport: Transport) -> None:
    """Reading a path's branches skips these, so they would pass for absent or for older."""
    if (remote := _git_directory(transport)) is None:
        return
    for file in (heads := remote / "refs/heads").rglob("*"):
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            is_ours = is_for_memsync(str(file.relative_to(heads)))
            if is_ours and not re.match(rb"[0-9a-f]{40}|ref:|\Z", file.read_bytes()):
                raise failures.damaged(transport.shown, remote, "a branch's file is unreadable")


def _git_directory(transport: Transport) -> Path | None:
    return transport.local_path and directory.git_directory(transport.local_path)


def _empty_refs(remote: Path) -> list[Path]:
    files = (remote / "refs/heads").rglob("*")
    return [file for file in files if file.suffix != ".lock" and _is_empty(file)]


def _empty_objects(remote: Path) -> list[Path]:
    return list(filter(_is_empty, object_files(remote)))


def _is_empty(file: Path) -> bool:
    try:
        status = os.lstat(file)
    except FileNotFoundError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size == 0


def _replacements(
    remote: Path, empty: Collection[Path], copy: Mirror
) -> Iterator[tuple[Path, bytes]]:
    """The content of each of these files that ``copy`` has.

    Only what the remote's branches lead to, now or when last seen. Anything else may be part of a
    push that never arrived, from a project that has since been told to stay on this machine.
    """
    if not empty:
        return
    walk = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--stdin")
    tips = lines(read_refs(remote, "refs/heads/").values())
    shared = copy.store.attempt(*walk, f"--glob={copy.prefix}*", stdin=tips).stdout
    files = {file.parent.name + file.name: file for file in empty}
    names = sorted(files.keys() & shared.decode().split())
    for name, content in zip(names, copy.store.read(*names) if names else (), strict=True):
        for kind in (b"blob", b"tree", b"commit"):
            whole = b"%s %d\0%s" % (kind, len(content or b""), content or b"")
            if hashlib.sha1(whole).hexdigest() == name:
                yield files[name], zlib.compress(whole)


def _fill(file: Path, content: bytes) -> None:
    disk.replace_file(file, content, mode=stat.S_IMODE(file.stat().st_mode))
