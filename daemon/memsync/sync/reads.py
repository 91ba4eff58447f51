"""Which version of a note the model has seen, as the hooks tell it.

A save that lacks what has arrived from another machine is either a correction or an accident. If
the model had read the note since, it is a correction. If it had read it only before, it is not.
"""

import os

from memsync import readmodel
from memsync.notes.blobs import blob_id
from memsync.notes.names import MAX_BYTES
from memsync.paths import Paths
from memsync.units import DAY

_CONVERSATIONS = 8  # that are remembered for one note


def note_read(paths: Paths, file: str, conversation: str) -> None:
    if os.path.getsize(file) <= MAX_BYTES:
        with open(file, "rb") as opened:
            note_known(paths, file, conversation, blob_id(opened.read()))


def note_known(paths: Paths, file: str, conversation: str, blob: str) -> None:
    """Also for a version that it has saved, but only once a pass has judged that save."""
    others = [pair for pair in _versions(paths, file).items() if pair[0] != conversation]
    readmodel.write(paths, readmodel.READ, file, [*others, (conversation, blob)][-_CONVERSATIONS:])


def note_saved(paths: Paths, file: str, conversation: str, blob: str) -> None:
    if read := _versions(paths, file).get(conversation):
        readmodel.write(paths, readmodel.READ, blob, read)


def edited_from(paths: Paths, blob: str) -> str | None:
    """The version that the writer of this one had before them, if that is known."""
    return str(found) if (found := readmodel.read(paths, readmodel.READ, blob)) else None


def last_read(paths: Paths, file: str) -> str | None:
    """The blob that was read last by a conversation that may still save over it."""
    if not (versions := _versions(paths, file)):
        return None
    conversations = readmodel.recent(paths, readmodel.CONVERSATION, DAY)
    for conversation, blob in reversed(versions.items()):
        # A conversation's entry has its last prompt, until it ends.
        entry = conversations.get(conversation)
        if entry and entry.value[1]:
            return blob
    return None


def _versions(paths: Paths, file: str) -> dict[str, str]:
    """By conversation, with the latest reader last."""
    return dict(readmodel.read(paths, readmodel.READ, file) or ())
