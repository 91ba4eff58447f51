"""The model's tools: the history of the session's directory, with no way to name another.

The project is found anew for each call, as it can change while a conversation goes on.
"""

import time

from memsync.client import directory as client
from memsync.conversation import past
from memsync.conversation.identify import identify
from memsync.conversation.scope import Scope
from memsync.errors import MemsyncError
from memsync.session import Session
from memsync.system import lock
from memsync.system.git import Git

LOCK_WAIT = 10


def search(session: Session, query: str, *, history: bool = True) -> str:
    """Which notes say this, or used to."""
    return past.search(session.own_paths, _scope(session), query, history=history)


def log(session: Session, note: str, limit: int = 20) -> str:
    """When and where a note changed, and which lines."""
    return past.note_log(session.own_paths, _scope(session), note, max(limit, 1), _git(session))


def show(session: Session, note: str, at: str = "") -> str:
    """A note at a commit or a time, also a deleted one."""
    return past.note_at(session.own_paths, _scope(session), note, at, time.time(), _git(session))


def _git(session: Session) -> Git:
    return Git(session.environment)


def _scope(session: Session) -> Scope:
    machine = session.machine_for_client(client.chosen_by(session.environment))
    machine.patience = LOCK_WAIT
    try:
        return identify(machine, session.directory)
    except lock.Busy:
        raise MemsyncError("memsync is busy. Try again in a moment.") from None
