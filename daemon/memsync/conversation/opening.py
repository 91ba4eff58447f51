"""When the model opens a file: whether that is a note, and whether it may do so unasked.

The client asks before it reads outside the checkout and the folder. The notes for every project
are outside both.
"""

import os

from memsync.conversation.scope import Scope, Shelf
from memsync.folder.disposition import Disposition
from memsync.folder.scan import read_file
from memsync.notes.names import is_note_path


def note_at(scope: Scope, file: str) -> tuple[Shelf, str] | None:
    """Which note a file is, if any. Symlinks are followed first, so none leads out of a folder."""
    path = os.path.realpath(file) if os.path.isabs(file) and "\0" not in file else ""
    for shelf in scope.shelves:
        name = path.removeprefix(f"{shelf.folder}/")
        if name != path and is_note_path(name) and os.path.isfile(path):
            return shelf, name
    return None


def is_shared(shelf: Shelf, name: str) -> bool:
    """Whether the note may be shown. A held note may not, nor an index with a held line."""
    from memsync.notes.secrets import secrets_in

    data, file = read_file(f"{shelf.folder}/{name}")
    fingerprints = (secret.fingerprint for secret in secrets_in(name, data))
    return shelf.privacy.disposition(name, file.blob, fingerprints) is Disposition.SHARED
