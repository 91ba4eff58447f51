"""``key rotate``: encrypting a remote again, under a key that a lost machine does not have.

The new key is on disk before anything is pushed, as ``key.next``, and takes the old one's place
afterwards. If that is interrupted, nothing syncs with the remote until it is run again, since it is
not known which of the two keys the remote has.
"""

import contextlib
from itertools import chain
from pathlib import Path

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.remote import keys
from memsync.remote.encrypted import EncryptedRemote
from memsync.remote.interface import AnotherKey, Refusal
from memsync.setup import keyfile
from memsync.sync.machine import Machine
from memsync.sync.remotes import open_with_key
from memsync.system import durable, lock


def rotate(machine: Machine, name: str) -> Path | None:
    """Returns where the old key is kept, which a backup of the remote still needs."""
    paths = machine.paths
    file, pending = paths.key_of(name), paths.next_key_of(name)
    with lock.hold(paths.network_lock_of(name)):
        new = keyfile.read_key(pending) if pending.exists() else keys.generate()
        is_pushed = pending.exists() and _opens(machine, name, new)
        if not is_pushed and (refusal := _encrypt_again(machine, name, new)):
            pending.unlink()
            raise MemsyncError(
                f"The remote refused the push: {refusal.reason}. Allow forced pushes or "
                "deletions there for a moment, and try again.",
                safe=f"{NOTHING_CHANGED} The old key is still in use.",
            )
        kept = keyfile.save_key(file, new, machine.clock())
        pending.unlink()
        return kept


def _encrypt_again(machine: Machine, name: str, new: str) -> Refusal | None:
    """A remote that was restored from a backup may be under one of the former keys."""
    current = keyfile.read_key(machine.paths.key_of(name))
    known = chain([current], map(keyfile.read_key, machine.paths.former_keys_of(name)))
    old = next((key for key in known if _opens(machine, name, key)), current)
    with contextlib.closing(open_with_key(machine, name, old)) as remote:
        assert isinstance(remote, EncryptedRemote)
        remote.fetch()
        durable.replace(machine.paths.next_key_of(name), f"{new}\n".encode())
        return remote.change_key(new)


def _opens(machine: Machine, name: str, key: str) -> bool:
    """Whether the remote is under this key, or has nothing that is under another."""
    with contextlib.closing(open_with_key(machine, name, key)) as remote:
        try:
            remote.fetch()
        except AnotherKey:
            return False
    return True
