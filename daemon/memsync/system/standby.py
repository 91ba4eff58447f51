"""A standby: a process that has loaded its code, and has a fork answer each question.

Starting Python and importing take far longer than a hook's work. So one process does that once,
and ``relay.py`` asks it. Each fork takes on the asker's directory and a few of its variables, and
ends with its answer. The standby itself never reads a question, and so holds nothing of any.
"""

import contextlib
import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from memsync.system import relay
from memsync.system.durable import make_private_directory
from memsync.system.signatures import signature

_CHECK_EVERY = 2  # seconds
_IDLE = 1800  # seconds without a question, after which it ends


def start(
    directory: Path, code: str, arguments: Sequence[str], variables: Mapping[str, str]
) -> None:
    """Run Python code that calls ``serve``, unless a standby listens there already.

    The socket is made here, and becomes the standard input. So no second standby starts while the
    first is loading, and none starts where the disk cannot hold a socket.
    """
    with contextlib.suppress(ConnectionRefusedError, FileNotFoundError):
        relay.connect(str(directory)).close()
        return
    make_private_directory(directory)
    (directory / relay.NAME).unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        relay.use_address(listener, str(directory), to_listen=True)
        listener.listen()
        flags = ["-X", "utf8", "-EP" if sys.flags.ignore_environment else "-P"]
        subprocess.Popen(
            [sys.executable, *flags, "-c", code, *arguments],
            stdin=listener.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=variables,
            start_new_session=True,
        )


class Work(Protocol):
    def renew(self) -> bool:
        """Called at first, and whenever no question has come for a moment. True if it did any."""

    def is_wanted(self) -> bool: ...

    def is_taken_on(self, variable: str) -> bool:
        """Whether a fork uses the asker's value of this variable in the place of its own."""

    def must_be_the_same(self, variable: str) -> bool:
        """Whether an asker that has another value is left to do the work itself."""

    def warm_up(self) -> None:
        """Called in a fork, while it has no question yet."""

    def answer(self, environment: Mapping[str, str], question: Any) -> object:
        """Called in a fork."""


def serve(directory: Path, work: Work) -> None:
    """Keep a fork waiting for the next question, until that is no longer wanted or asked for.

    It also ends when its code has been replaced, and when its socket has been removed or is
    another's. One that is killed leaves its socket, for ``start`` to replace.
    """
    file, listener = directory / relay.NAME, socket.socket(fileno=os.dup(0))
    os.dup2(1, 0)  # a fork that answers must not keep the socket open
    listener.setblocking(False)
    own, greeting = signature(file), relay.surroundings()
    work.renew()
    line, last_asked = _fork(listener, greeting, work), time.monotonic()
    while time.monotonic() - last_asked < _IDLE:
        is_taken = bool(select.select([line], [], [], _CHECK_EVERY)[0])
        if is_taken and not line.recv(1):
            break  # the fork died without a question, and the next might too
        if not work.is_wanted() or (signature(file), relay.surroundings()) != (own, greeting):
            break
        if is_taken or work.renew():
            line.close()
            line = _fork(listener, greeting, work)
        last_asked = time.monotonic() if is_taken else last_asked
        _reap()
    if signature(file) == own:
        file.unlink()


def _fork(listener: socket.socket, greeting: object, work: Work) -> socket.socket:
    """Returns the line to it, on which it says that it has a question. A close ends its wait."""
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        try:
            ours.close()
            work.warm_up()
            with listener, theirs:
                connection = _accept(listener, theirs)
            if connection:
                _answer(connection, greeting, work)
        finally:
            os._exit(0)
    theirs.close()
    return ours


def _accept(listener: socket.socket, line: socket.socket) -> socket.socket | None:
    while line not in select.select([listener, line], [], [])[0]:
        with contextlib.suppress(BlockingIOError):  # the fork before this one has taken it
            connection, _ = listener.accept()
            connection.setblocking(True)
            with contextlib.suppress(OSError):
                line.send(b".")
            return connection
    return None


def _reap() -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _answer(connection: socket.socket, greeting: object, work: Work) -> None:
    # If this fork dies, the asker must see the end, also while work goes on in the background.
    os.register_at_fork(after_in_child=connection.close)
    relay.send(connection, greeting)
    request: Any = relay.receive(connection)
    encoded, directory, question = request
    theirs = {os.fsdecode(name): os.fsdecode(value) for name, value in encoded.items()}
    differing = {name for name, _ in theirs.items() ^ os.environ.items()}
    if any(map(work.must_be_the_same, differing)):
        relay.send(connection, None)
        return
    for name in filter(work.is_taken_on, differing):
        os.environ.pop(name, None)
        os.environ.update({name: theirs[name]} if name in theirs else {})
    time.tzset()
    os.chdir(directory)
    relay.send(connection, work.answer(os.environ, question))
