"""What hooks leave behind: for the conversation's later hooks, and in their log."""

import contextlib
import os
import time
from collections.abc import Iterator

from memsync import databases
from memsync.clients.events import Event
from memsync.clients.transcripts import sources_in
from memsync.config.paths import Paths
from memsync.store.records import Reason
from memsync.sync.reads import CONVERSATIONS
from memsync.sync.reads import Conversation as Conversation
from memsync.system.disk import make_private_directory, signature

_KEPT_OF_A_PROMPT, _KEPT_OF_AN_ANSWER = 400, 240
_LONGEST_REPLY = 25  # characters of a prompt that makes sense only after the answer before it
_LONGEST_SECRET = 4000
_GAP = " […] "


LATEST = databases.Kind(databases.ACTIVITY, "latest", str)  # by client and folder


def load(paths: Paths, conversation: str) -> Conversation:
    return CONVERSATIONS.read(paths, conversation) or Conversation()


def save(paths: Paths, conversation: str, state: Conversation) -> None:
    CONVERSATIONS.write(paths, conversation, state)


def keep_place(paths: Paths, event: Event, folder: str) -> Conversation:
    """Note where a conversation is, also one that began before the hooks were installed."""
    known = load(paths, event.conversation)
    transcript = event.transcript if event.uses_folder else ""
    placed = known._replace(folder=folder, transcript=transcript or known.transcript)
    if placed != known:
        save(paths, event.conversation, placed)
    return placed


def note_latest(paths: Paths, client: str, folder: str, conversation: str) -> None:
    LATEST.write(paths, f"{client} {folder}", conversation)


def latest(paths: Paths, client: str, folder: str) -> str:
    """The conversation that last had a prompt there. An MCP server is not told whose it is."""
    return LATEST.read(paths, f"{client} {folder}") or ""


def reason_for(note: str, blob: str, conversation: str, known: Conversation, client: str) -> Reason:
    sources = tuple(sources_in(known.transcript)) if os.path.isfile(known.transcript) else None
    return Reason(note, blob, conversation, known.prompt, client, sources, known.proposal)


def index_signature(paths: Paths, folder: str) -> str:
    return str([signature(f"{one}/MEMORY.md") for one in (folder, paths.everywhere)])


def cut(text: str, size: int) -> str:
    """Without secrets, and with at most so many characters. A long text loses its middle."""
    from memsync.notes.secrets import redact  # most tool calls are spared loading the rules

    # More is redacted than is kept, since half a token no longer looks like one.
    text, margin = text.strip(), size + _LONGEST_SECRET
    if len(text) > 2 * margin:
        text = f"{text[:margin]}\n{text[-margin:]}"
    text = redact(text).encode(errors="replace").decode()
    end = size // 4
    return text if len(text) <= size else text[: size - end - len(_GAP)] + _GAP + text[-end:]


def with_prompt(known: Conversation, prompt: str, *, has_a_subject: bool) -> Conversation:
    """After "yes, do that", the reason is the prompt before, and what the model had proposed."""
    is_a_reply = not has_a_subject or len(prompt) < _LONGEST_REPLY
    kept = known.prompt if known.prompt and not has_a_subject else cut(prompt, _KEPT_OF_A_PROMPT)
    return known._replace(prompt=kept, proposal=known.answer if is_a_reply else "", answer="")


def with_answer(known: Conversation, answer: str) -> Conversation:
    """A proposal comes at its end."""
    return known._replace(answer=cut(answer, 4 * _KEPT_OF_AN_ANSWER)[-_KEPT_OF_AN_ANSWER:])


# The log of what went wrong in a hook, which must never tell the conversation.


_MAX_BYTES = 256 << 10


@contextlib.contextmanager
def logged(paths: Paths) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log_failure(paths, error)


def log_failure(paths: Paths, error: BaseException) -> None:
    """As in the service's log, no text of a note or a prompt gets in, to outlive a ``forget``."""
    from memsync.service.logs import trace_of  # most hooks never need it

    with contextlib.suppress(Exception):
        file = paths.state / "hooks.log"
        make_private_directory(file.parent)
        if file.exists() and file.stat().st_size > _MAX_BYTES:
            file.replace(file.with_name("hooks.log.1"))
        with file.open("a", encoding="utf-8", errors="replace") as opened:
            heading = time.strftime("%Y-%m-%d %H:%M:%S A hook failed")
            print(heading, *trace_of(error), sep="\n", file=opened)
