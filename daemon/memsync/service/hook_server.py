"""Answering the hooks that ask through ``relay.py``, each in a thread of its own.

The asker may be a command in the client's sandbox. So it chooses nothing but the client's own
variables: git, ssh and every other program are run as the service would run them anyway.
"""

import contextlib
import logging
import os
import socket
import threading
from pathlib import Path
from typing import Protocol

from memsync import relay
from memsync.clients.agents import is_a_clients_variable
from memsync.config.paths import find_paths
from memsync.errors import MemsyncError
from memsync.service.loop import Service
from memsync.session import Session
from memsync.sync.machine import Machine
from memsync.system.disk import make_private_directory

log = logging.getLogger(__name__)

_ASKER_WAIT = 10  # seconds for a question to arrive, and for its answer to be taken


class Answer(Protocol):
    def __call__(
        self, session: Session, data: bytes, client: str, *, may_sync: bool
    ) -> str | None: ...


class HookServer:
    def __init__(self, session: Session, answer: Answer) -> None:
        self.service: Service | None = None  # there is none while the settings are wrong
        self._session = session
        self._answer = answer
        self._file = session.own_paths.state / relay.NAME
        self._greeting = relay.surroundings()  # of the code that runs, even after an upgrade
        self._listener = socket.socket(socket.AF_UNIX)

    def __enter__(self) -> "HookServer":
        try:
            make_private_directory(self._file.parent)
            self._file.unlink(missing_ok=True)  # a service that was killed has left it
            relay.use_address(self._listener, str(self._file.parent), to_listen=True)
            self._listener.listen()
        except OSError as error:
            log.warning("Hooks will do without the service, which cannot listen: %s", error)
        else:
            threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.service = None
        self._listener.close()
        with contextlib.suppress(OSError):
            self._file.unlink()

    def _accept(self) -> None:
        with self._listener, contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        """Closing the connection without an answer leaves the work to the hook."""
        with connection, contextlib.suppress(OSError, EOFError, ValueError, MemsyncError):
            connection.settimeout(_ASKER_WAIT)
            relay.send(connection, self._greeting)
            client, directory, variables = (
                os.fsdecode(relay.receive(connection)) for _ in range(3)
            )
            event, service = relay.receive(connection), self.service
            theirs = dict(pair.split("=", 1) for pair in variables.split("\0"))
            if service is None or not self._is_for(theirs, service.machine):
                return
            os.scandir(directory).close()  # macOS may let the terminal in there, and not us
            session = Session(self._mixed(theirs), self._session.own_paths.profile, Path(directory))
            session.running, session.on_handoff = service.machine, service.offer_handoffs
            # The conversation may have what the service lacks to get through, such as an ssh agent.
            is_failing = any(network.pace.failures for network in service.networks)
            if (text := self._answer(session, event, client, may_sync=not is_failing)) is not None:
                relay.send(connection, text.encode())

    def _is_for(self, theirs: dict[str, str], machine: Machine) -> bool:
        """Whether the hook would come to the same files and settings by itself."""
        ours = self._session.own_paths
        paths = find_paths(theirs, ours.profile)._replace(runtime=ours.runtime)
        return machine.is_current_for(paths)

    def _mixed(self, theirs: dict[str, str]) -> dict[str, str]:
        """The service's variables, but the conversation's for all that concerns the client."""
        ours = self._session.environment
        mixed = {name: value for name, value in ours.items() if not is_a_clients_variable(name)}
        return mixed | {
            name: value for name, value in theirs.items() if is_a_clients_variable(name)
        }
