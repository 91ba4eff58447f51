"""Writing notes for a client that does not use the folder itself.

They are put in the folder as Claude Code would put them, so the usual pass records or holds them.
"""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from memsync.client.roots import root_of
from memsync.conversation.identify import may_write
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.folder.listing import list_folder
from memsync.history import editing, in_folder
from memsync.merge.names import fold
from memsync.notes.blobs import blob_id
from memsync.notes.index import INDEX
from memsync.notes.names import MAX_BYTES, MAX_NOTES
from memsync.paths import Paths
from memsync.sync.attribution import attribute
from memsync.sync.machine import Machine


class NoMemory(MemsyncError):
    """The checkout is excluded or untracked, or its folder is not its own."""


@contextlib.contextmanager
def desk_at(machine: Machine, directory: Path, environment: Mapping[str, str]) -> Iterator["Desk"]:
    """Open a checkout's folder for writing. The store stays locked until the block ends."""
    root = root_of(directory)
    with machine.locked() as tx:
        create = not machine.settings.all_remotes
        machine.look_locked(tx, [], checkouts=[root], create=create, hurry=True)
        tx.registry.save()
        folder = tx.finder.folder_of(root)
        if not may_write(tx, directory, folder, environment):
            message = "memsync keeps no memory for this directory."
            raise NoMemory(message, safe=NOTHING_CHANGED, fix="memsync where")
        entry = tx.registry.folders.get(folder)
        yield Desk(
            machine.paths, folder, {stray.path for stray in entry.strays} if entry else set()
        )


@dataclass(frozen=True)
class Desk:
    paths: Paths
    folder: Path
    strays: set[str]  # notes that another project left in the folder

    @property
    def names(self) -> list[str]:
        return sorted(list_folder(self.folder).notes) if self.folder.is_dir() else []

    def spelled(self, name: str) -> str:
        """The name as a note has it already, if one differs only in case or Unicode spelling."""
        names = self.names
        return name if name in names else next((it for it in names if fold(it) == fold(name)), name)

    def read(self, name: str) -> bytes | None:
        editing.require_name(name)
        file = self.folder / name
        if name in self.strays or os.path.realpath(file) != str(self.folder.resolve() / name):
            raise MemsyncError(f"{name} is taken. Choose another name.", safe=NOTHING_CHANGED)
        return in_folder.read(self.folder, name)

    def write(self, name: str, old: bytes | None, new: bytes, client: str) -> None:
        if len(new) > MAX_BYTES or (old is None and len(self.names) >= MAX_NOTES):
            limits = f"{MAX_NOTES:,} notes of {MAX_BYTES >> 20} MiB each"
            raise MemsyncError(f"A project can have {limits}.", safe=NOTHING_CHANGED)
        attribute(self.paths, [blob_id(new)], client)
        index = in_folder.read(self.folder, INDEX)
        in_folder.write(self.folder, name, old, new)
        if in_folder.read(self.folder, INDEX) is None:
            self._write_index()
        if (listed := in_folder.read(self.folder, INDEX)) and listed != index:
            attribute(self.paths, [blob_id(listed)], client)

    def _write_index(self) -> None:
        """Write a first index. Claude Code would do that, but this machine may not have it."""
        index = b""
        for name in self.names:
            if name.endswith(".md") and name not in self.strays:
                index = editing.listed(index, name, in_folder.read(self.folder, name) or b"")
        in_folder.write(self.folder, INDEX, None, index)
