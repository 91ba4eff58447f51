"""The standby, which answers hooks with memsync loaded and the store already read.

While the service runs, the first hook starts it, and later ones ask it through ``relay.py``. It
calls ``hooks.answer``, just as a hook does where there is none. It ends with the service, or half
an hour after the last hook.

It is no part of the service, for two reasons. A hook's work has to see the conversation's
environment, and on macOS to have its permissions. And an idle machine should not keep recall's
code in memory.
"""

import gc
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from memsync.api import hooks
from memsync.api.relay import meeting_place
from memsync.client.agents import is_a_clients_variable
from memsync.session import Session
from memsync.system import lock

_CHOOSES_FILES_OR_HOSTS = re.compile(r"HOME|XDG_\w+_(HOME|DIR)|GIT_\w+|(?i:\w+_proxy)")


def start(session: Session) -> None:
    """If the service runs, and there is no standby yet."""
    paths = session.own_paths
    if lock.is_held(paths.service_lock):
        from memsync.system import standby

        code, place = f"from {__name__} import serve; serve()", meeting_place(session.environment)
        standby.start(Path(place), code, [paths.profile or ""], session.environment)


def serve() -> None:
    """The process that ``start`` starts. Its argument is the profile."""
    from memsync.system import standby

    gc.disable()  # a fork would copy each page that the collector looks at
    session = Session(os.environ, sys.argv[1] or None)
    standby.serve(Path(meeting_place(session.environment)), _Hooks(session))


class _Hooks:
    def __init__(self, session: Session) -> None:
        from memsync.conversation.readiness import Readiness

        self._service = session.own_paths.service_lock
        self._readiness = Readiness(session)

    def renew(self) -> bool:
        return self._readiness.renew()

    def warm_up(self) -> None:
        self._readiness.warm_up()

    def is_wanted(self) -> bool:
        return lock.is_held(self._service)

    def is_taken_on(self, variable: str) -> bool:
        """Never one that chooses a program to run, such as PATH: the asker may be in a sandbox."""
        return variable in ("TZ", "SSH_AUTH_SOCK") or is_a_clients_variable(variable)

    def must_be_the_same(self, variable: str) -> bool:
        return _CHOOSES_FILES_OR_HOSTS.fullmatch(variable) is not None

    def answer(
        self, environment: Mapping[str, str], question: tuple[str | None, bytes, str]
    ) -> str:
        profile, data, client = question
        return hooks.answer(self._readiness.session(environment, profile), data, client)
