"""This machine's copy of an encryption key, and changing that key."""

import contextlib
import os
import time
from itertools import chain
from pathlib import Path

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.remote import keys
from memsync.remote.encrypted import EncryptedRemote
from memsync.remote.interface import AnotherKey, Refusal
from memsync.sync.machine import Machine
from memsync.sync.remotes import open_with_key
from memsync.system import disk, lock

# This machine's copy of an encryption key.


MAX_BYTES = 1 << 16


def read_key_file(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            return keys.parse(opened.read(MAX_BYTES))
    except OSError as error:
        # Someone who pastes the key in place of a file's name must not see it in a log.
        shown = "that path" if "AGE-SECRET-KEY" in str(file).upper() else file
        raise MemsyncError(
            f"The key cannot be read from {shown}: {error.strerror}.",
            safe="Nothing was changed. `memsync key export` prints it on a machine that has it.",
            fix="memsync init --key-file KEY_FILE",
        ) from None


def save_key(file: Path, key: str, now: float) -> Path | None:
    """Returns where a different key that was there is kept: some remote may still need it."""
    content, kept = f"{key}\n".encode(), None
    old = file.read_bytes() if file.exists() else None
    if old is not None and key.encode() not in old:
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now))
        kept = file.with_name(f"{file.name}.before-{stamp}-{os.urandom(2).hex()}")
        disk.write_new(kept, old)
    if old is None or kept:
        disk.make_private_directory(file.parent)
        disk.replace_file(file, content)
    return kept


# ``key rotate``: encrypting a remote again, under a key that a lost machine does not have.
#
# The new key is on disk before anything is pushed, as ``key.next``, and takes the old one's place
# afterwards. If that is interrupted, nothing syncs with the remote until it is run again, since it
# is not known which of the two keys the remote has.


def rotate(machine: Machine, name: str) -> Path | None:
    """Returns where the old key is kept, which a backup of the remote still needs."""
    paths = machine.paths
    file, pending = paths.key_of(name), paths.next_key_of(name)
    with lock.hold(paths.network_lock_of(name)):
        new = read_key_file(pending) if pending.exists() else keys.generate()
        is_pushed = pending.exists() and _opens(machine, name, new)
        if not is_pushed and (refusal := _encrypt_again(machine, name, new)):
            pending.unlink()
            raise MemsyncError(
                f"The remote refused the push: {refusal.reason}. Allow forced pushes or "
                "deletions there for a moment, and try again.",
                safe=f"{NOTHING_CHANGED} The old key is still in use.",
            )
        kept = save_key(file, new, machine.clock())
        pending.unlink()
        return kept


def _encrypt_again(machine: Machine, name: str, new: str) -> Refusal | None:
    """A remote that was restored from a backup may be under one of the former keys."""
    current = read_key_file(machine.paths.key_of(name))
    known = chain([current], map(read_key_file, machine.paths.former_keys_of(name)))
    old = next((key for key in known if _opens(machine, name, key)), current)
    with contextlib.closing(open_with_key(machine, name, old)) as remote:
        assert isinstance(remote, EncryptedRemote)
        remote.fetch()
        disk.replace_file(machine.paths.next_key_of(name), f"{new}\n".encode())
        return remote.change_key(new)


def _opens(machine: Machine, name: str, key: str) -> bool:
    """Whether the remote is under this key, or has nothing that is under another."""
    with contextlib.closing(open_with_key(machine, name, key)) as remote:
        try:
            remote.fetch()
        except AnotherKey:
            return False
    return True
