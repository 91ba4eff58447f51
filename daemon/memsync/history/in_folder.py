"""Changing a note in its folder, as an editor would, where a commit cannot do it.

That is so for a note that is held as a possible secret, or is about to be, and in a checkout that
has no project yet. The next pass records the change, or holds it. The caller has the store's lock.
"""

import time
from pathlib import Path

from memsync.folder import writes
from memsync.folder.listing import list_folder
from memsync.folder.scan import read_file
from memsync.history import editing
from memsync.notes.blobs import blob_id
from memsync.notes.index import INDEX, is_index, targets
from memsync.notes.names import is_local
from memsync.system import durable


def read(folder: Path, note: str) -> bytes | None:
    try:
        return read_file(folder / note)[0]
    except FileNotFoundError:
        return None


def write(folder: Path, note: str, old: bytes | None, new: bytes) -> None:
    """A new note gets its line, unless the client has yet to write an index of the others."""
    durable.make_private_directory(folder)
    if old is not None:
        _replace(folder, note, old, new)
        return
    writes.create(folder, note, new, time.time())
    if is_index(note) or is_local(note):
        return
    if (index := read(folder, INDEX)) is None:
        if list(list_folder(folder).notes) == [note]:
            writes.create(folder, INDEX, editing.listed(b"", note, new), time.time())
    elif note not in targets(index):
        _replace(folder, INDEX, index, editing.listed(index, note, new))


def delete(folder: Path, note: str, old: bytes) -> None:
    """Delete a note, and first its index line, which only the held note keeps on this machine."""
    if not is_local(note) and (index := read(folder, INDEX)) is not None:
        _replace(folder, INDEX, index, editing.unlisted(index, note))
    writes.delete(folder, note, base=None, old=blob_id(old), now=time.time())


def _replace(folder: Path, note: str, old: bytes, new: bytes) -> None:
    if new != old:
        writes.replace(
            folder, note, new, base=None, old=blob_id(old), new=blob_id(new), now=time.time()
        )
