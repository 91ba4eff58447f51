"""Checking each day that a remote could still give a new machine everything.

A fetch reads only what is new, so it never meets the damage in an old object. Only fetching into
an empty repository does. To keep that cheap, the branches of a long history take turns. In a
remote that is a path, each file that is new or has changed since the day before is read as well.
"""

import contextlib
import hashlib
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from memsync.remote.checks import temporary_repository
from memsync.remote.damage import object_files, require_fetched, require_whole
from memsync.remote.interface import (
    RemoteError,
)
from memsync.remote.transport import Transport, is_for_memsync
from memsync.system import disk, stored
from memsync.units import DAY

BYTES_A_DAY = 8 << 20
BRANCHES_AT_ONCE = 32
_FILE = "verified.json"


class _Verified(NamedTuple):
    time: float
    days: float = 1  # until the next turn: more, after one that fetched more than a day's share
    last_branch: str = ""
    files: Mapping[str, str] = {}  # of a path: the size and times of each file that was read


def verify_if_due(transport: Transport, scratch: Path, now: float) -> None:
    """Raise if the remote is damaged. It then stays due."""
    last = stored.read(scratch / _FILE, _Verified)
    if last is None:
        _save(scratch, _Verified(now))  # the first turn is tomorrow's
    elif abs(now - last.time) >= DAY:
        files = _check_files(transport, scratch, last.files)
        if last.days > 1:
            _save(scratch, _Verified(now, last.days - 1, last.last_branch, files))
            return
        branch, size = _fetch_a_share(transport, scratch, last.last_branch)
        _save(scratch, _Verified(now, size // BYTES_A_DAY, branch, files))


def _fetch_a_share(transport: Transport, scratch: Path, after: str) -> tuple[str, int]:
    """Fetch the branches whose turn it is. Returns the last of them, and how many bytes came."""
    names = sorted(filter(is_for_memsync, transport.branches()), key=lambda b: (b <= after, b))
    size = 0
    with temporary_repository(transport, scratch) as empty:
        while names and size < BYTES_A_DAY:
            some, names = names[:BRANCHES_AT_ONCE], names[BRANCHES_AT_ONCE:]
            try:
                require_fetched(transport, empty, some)
            except RemoteError as error:
                if error.kind != "timeout":  # a host that is slow to start is not damaged
                    raise
                return some[-1], size
            after = some[-1]
            size = sum(file.stat().st_size for file in object_files(empty.path))
    return after, size


def _check_files(transport: Transport, scratch: Path, known: Mapping[str, str]) -> dict[str, str]:
    """Files go when git packs them, and one that is broken may be needed by no branch.

    So neither proves damage, but each is a reason to fetch everything.
    """
    found, is_suspect = {}, False
    if transport.local_path:
        for file in object_files(transport.local_path):
            with contextlib.suppress(FileNotFoundError):
                name, status = f"{file.parent.name}/{file.name}", file.stat()
                found[name] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                if known.get(name) != found[name] and not _is_intact(file):
                    is_suspect = True
    if is_suspect or known.keys() - found.keys():
        require_whole(transport, scratch)
    return found


def _is_intact(file: Path) -> bool:
    """A pack and its index end in their own checksum, and a loose object is named by it."""
    try:
        data = file.read_bytes()
        if file.suffix:
            return hashlib.sha1(data[:-20]).digest() == data[-20:]
        return hashlib.sha1(zlib.decompress(data)).hexdigest() == file.parent.name + file.name
    except (OSError, zlib.error):
        return False


def _save(scratch: Path, verified: _Verified) -> None:
    disk.make_private_directory(scratch)
    disk.replace_file(scratch / _FILE, json.dumps(verified).encode())
