"""The model's tools: the memory of the session's directory, with no way to name another.

The project is found anew for each call, as it can change while a conversation goes on.
"""

import contextlib
import time
from collections.abc import Iterator

from memsync import health
from memsync.clients import agents, directory
from memsync.clients.agents import named_in as client_named
from memsync.clients.checkout import root_of
from memsync.clients.events import DEFAULT_CLIENT
from memsync.conversation import resuming, state, tools
from memsync.conversation.briefing import CUES
from memsync.conversation.checkout import cycle, identify, is_set_up, say_why
from memsync.conversation.remember import Memory, open_folder
from memsync.conversation.scope import Scope
from memsync.conversation.state import logged
from memsync.errors import MemsyncError
from memsync.history import reached
from memsync.notes.causes import in_words, sure_causes_in
from memsync.notes.front_matter import has_cues
from memsync.notes.text import blob_id
from memsync.session import Session
from memsync.sync.cycle import Step
from memsync.sync.machine import Machine
from memsync.system import lock
from memsync.system.git import Git

__all__ = ["Memory", "client_named", "log", "remember", "resume", "search", "show"]

LOCK_WAIT = NETWORK_WAIT = 10  # seconds


def search(
    session: Session, query: str, *, history: bool = True, client: str = DEFAULT_CLIENT
) -> str:
    """Which notes say this, or used to."""
    return tools.search(session.own_paths, _scope(session, client), query, history=history)


def log(session: Session, note: str, limit: int = 20, *, client: str = DEFAULT_CLIENT) -> str:
    """When and where a note changed, and which lines."""
    scope = _scope(session, client)
    return tools.note_log(session.own_paths, scope, note, max(limit, 1), _git(session))


def show(session: Session, note: str, at: str = "", *, client: str = DEFAULT_CLIENT) -> str:
    """A note at a commit or a time, also a deleted one."""
    paths, scope, now = session.own_paths, _scope(session, client), time.time()

    def on_opening(project: str, name: str) -> None:
        use = reached.Use(state.latest(paths, client, scope.folder), reached.OPENED, now)
        reached.add(paths, [] if at else [(project, name)], use)

    return tools.note_at(paths, scope, note, at, now, _git(session), on_opening)


def resume(session: Session, *, client: str = DEFAULT_CLIENT) -> str:
    """Where work in this project was left off."""
    paths, scope = session.own_paths, _scope(session, client)
    asking = state.latest(paths, client, scope.folder)
    return resuming.latest(
        paths, scope, session.directory, session.environment, asking, time.time()
    )


def remember(session: Session, memory: Memory, *, client: str = DEFAULT_CLIENT) -> str:
    """Add a note with its index line, or add to the note of that name. It is pushed at once."""
    memory.check()
    machine, root = _machine(session, client), root_of(session.directory)
    if not is_set_up(machine):
        raise MemsyncError("memsync is not set up on this machine.", fix="memsync init")
    with _patiently(), open_folder(machine, session.directory, session.environment) as opened:
        name = opened.meant_by(memory.file)
        old = opened.read(name)
        new = memory.as_note() if old is None else memory.added_to(old, machine.clock())
        if new == old:
            return f"{name} says that already."
        written = machine.clock()
        opened.write(name, old, new, client)
    conversation = state.latest(session.own_paths, client, str(opened.folder))
    known = state.load(session.own_paths, conversation)
    with logged(session.own_paths):  # the note is in its folder, and the next sync takes it
        list(cycle(machine, root, Step.PUSHED, timeout=NETWORK_WAIT))
    with logged(session.own_paths):
        reason = state.reason_for(name, blob_id(new), conversation, known, client)
        say_why(machine, opened.folder, reason, written)
    done = f"Saved as {name}." if old is None else f"Added to {name}, which keeps its front matter."
    if causes := sure_causes_in(name, new):
        done += f" It {in_words(causes)}, so it stays on this machine until the user allows it."
    elif any(health.unpushed(session.own_paths, it) for it in machine.settings.all_remotes):
        done += " It could not be pushed yet, so tell the user to see `memsync status`."
    if old is None and not has_cues(new.decode()):
        done += f" To have it recalled, call this again with the same text, and give as {CUES}"
    return done


def _git(session: Session) -> Git:
    return Git(session.environment)


def _machine(session: Session, client: str) -> Machine:
    is_another = client in agents.AGENTS and client != DEFAULT_CLIENT
    in_use = None if is_another else directory.chosen_by(session.environment)
    return session.machine_for_client(in_use).with_patience(LOCK_WAIT)


def _scope(session: Session, client: str) -> Scope:
    with _patiently():
        return identify(_machine(session, client), session.directory, session.environment)


@contextlib.contextmanager
def _patiently() -> Iterator[None]:
    try:
        yield
    except lock.Busy:
        raise MemsyncError("memsync is busy. Try again in a moment.") from None
    except OSError as error:
        raise MemsyncError(f"That failed ({error}).") from None
