"""What the hooks of one conversation leave for each other."""

from typing import NamedTuple

from memsync import readmodel
from memsync.paths import Paths
from memsync.system.signatures import signature

_KEPT_OF_A_PROMPT = 400


class Conversation(NamedTuple):
    directory: str = ""  # where it started; the client keeps that folder wherever it then goes
    prompt: str = ""  # the start of the last one
    # If it had to start before the remote answered: the index as it knows it, and its signature.
    awaiting: tuple[str, str] | None = None
    # If the client was left to load lines that came with the start: all else that it was told.
    unconfirmed: str | None = None


def load(paths: Paths, conversation: str) -> Conversation:
    if (stored := readmodel.read(paths, readmodel.CONVERSATION, conversation)) is None:
        return Conversation()
    directory, prompt, awaiting, *rest = stored
    return Conversation(directory, prompt, awaiting and tuple(awaiting), *rest)


def save(paths: Paths, conversation: str, state: Conversation) -> None:
    readmodel.write(paths, readmodel.CONVERSATION, conversation, state)


def note_latest(paths: Paths, client: str, folder: str, conversation: str) -> None:
    readmodel.write(paths, readmodel.LATEST, f"{client} {folder}", conversation)


def latest(paths: Paths, client: str, folder: str) -> str:
    """The conversation that last had a prompt there. An MCP server is not told whose it is."""
    return str(readmodel.read(paths, readmodel.LATEST, f"{client} {folder}") or "")


def index_signature(paths: Paths, folder: str) -> str:
    return str([signature(f"{one}/MEMORY.md") for one in (folder, paths.everywhere)])


def start_of(prompt: str) -> str:
    """Enough of a prompt's start for an excerpt, without secrets."""
    from memsync.notes.secrets import redact  # a tool call's hook is spared loading the rules

    # More is redacted than is kept, since half a token no longer looks like one.
    prompt = redact(prompt[: 10 * _KEPT_OF_A_PROMPT])
    return prompt[:_KEPT_OF_A_PROMPT]
