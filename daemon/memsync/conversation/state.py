"""What the hooks of one conversation leave for each other."""

from memsync import readmodel
from memsync.paths import Paths
from memsync.sync.reads import CONVERSATIONS
from memsync.sync.reads import Conversation as Conversation
from memsync.system.signatures import signature

_KEPT_OF_A_PROMPT = 400


LATEST = readmodel.Kind(readmodel.ACTIVITY, "latest", str)  # by client and folder


def load(paths: Paths, conversation: str) -> Conversation:
    return CONVERSATIONS.read(paths, conversation) or Conversation()


def save(paths: Paths, conversation: str, state: Conversation) -> None:
    CONVERSATIONS.write(paths, conversation, state)


def note_latest(paths: Paths, client: str, folder: str, conversation: str) -> None:
    LATEST.write(paths, f"{client} {folder}", conversation)


def latest(paths: Paths, client: str, folder: str) -> str:
    """The conversation that last had a prompt there. An MCP server is not told whose it is."""
    return LATEST.read(paths, f"{client} {folder}") or ""


def index_signature(paths: Paths, folder: str) -> str:
    return str([signature(f"{one}/MEMORY.md") for one in (folder, paths.everywhere)])


def start_of(prompt: str) -> str:
    """Enough of a prompt's start for an excerpt, without secrets."""
    from memsync.notes.secrets import redact  # a tool call's hook is spared loading the rules

    # More is redacted than is kept, since half a token no longer looks like one.
    prompt = redact(prompt[: 10 * _KEPT_OF_A_PROMPT])
    return prompt[:_KEPT_OF_A_PROMPT]
