"""Which version of a note the model has seen, as the hooks tell it.

A save that lacks what has arrived from another machine is either a correction or an accident. If
the model had read the note since, it is a correction. If it had read it only before, it is not.
"""

import os
from typing import NamedTuple

from memsync import databases
from memsync.clients.transcripts import sources_in
from memsync.config.paths import Paths
from memsync.notes.names import MAX_BYTES
from memsync.notes.text import blob_id
from memsync.units import DAY, WEEK

_LONGEST_CALL = 600  # seconds from a call in a transcript to its write, as while the user is asked
_MOST_READERS = 8  # that are remembered for one note


class Conversation(NamedTuple):
    directory: str = ""  # where it started; the client keeps that folder wherever it then goes
    prompt: str = ""  # the start of the last one that said something
    # If it had to start before the remote answered: the index as it knows it, and its signature.
    awaiting: tuple[str, str] | None = None
    # If the client was left to load lines that came with the start: all else that it was told.
    unconfirmed: str | None = None
    folder: str = ""  # its memory folder
    transcript: str = ""  # if it is Claude Code's
    warned_of: tuple[str, ...] = ()  # the suspect notes that the user has been told of
    shell_since: float | None = None  # when, in this turn, a command first named the folder
    answer: str = ""  # the end of the model's last
    proposal: str = ""  # the answer before the last prompt, if that only replied to it
    awaits_handoff: bool = False  # it had to start before the remote answered


CONVERSATIONS = databases.Kind(databases.ACTIVITY, "conversation", Conversation)
VERSIONS = databases.Kind(databases.ACTIVITY, "read", list[tuple[str, str]])  # by file
EDITED_FROM = databases.Kind(databases.ACTIVITY, "edited from", str)  # by blob


def note_read(paths: Paths, file: str, conversation: str) -> None:
    if os.path.getsize(file) <= MAX_BYTES:
        with open(file, "rb") as opened:
            note_known(paths, file, conversation, blob_id(opened.read()))


def note_known(paths: Paths, file: str, conversation: str, blob: str) -> None:
    """Also for a version that it has saved, but only once a pass has judged that save."""
    others = [pair for pair in _versions(paths, file).items() if pair[0] != conversation]
    VERSIONS.write(paths, file, [*others, (conversation, blob)][-_MOST_READERS:])


def note_saved(paths: Paths, file: str, conversation: str, blob: str) -> None:
    if read := _versions(paths, file).get(conversation):
        EDITED_FROM.write(paths, blob, read)


def edited_from(paths: Paths, blob: str) -> str | None:
    """The version that the writer of this one had before them, if that is known."""
    return EDITED_FROM.read(paths, blob)


def last_read(paths: Paths, file: str) -> str | None:
    """The blob that was read last by a conversation that may still save over it."""
    if not (versions := _versions(paths, file)):
        return None
    conversations = CONVERSATIONS.recent(paths, DAY)
    for conversation, blob in reversed(versions.items()):
        # A conversation's entry has its last prompt, until it ends.
        entry = conversations.get(conversation)
        if entry and entry.value.prompt:
            return blob
    return None


def had_read_outside(paths: Paths, folder: str | None, written: float) -> bool:
    """Whether a conversation that went on there, or anywhere, at that time had read from outside.

    The service can see a note before any hook does, so it is not known which one wrote it.
    """
    for entry in CONVERSATIONS.recent(paths, WEEK).values():
        transcript = entry.value.transcript
        if folder in (None, entry.value.folder) and os.path.isfile(transcript):
            was_going_on = os.path.getmtime(transcript) > written - _LONGEST_CALL
            if was_going_on and sources_in(transcript):
                return True
    return False


def _versions(paths: Paths, file: str) -> dict[str, str]:
    """By conversation, with the latest reader last."""
    return dict(VERSIONS.read(paths, file) or ())
