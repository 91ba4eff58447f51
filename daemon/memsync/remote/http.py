"""Asking a host over http, again and again on one connection, whether a branch has moved.

Each ``git ls-remote`` would make a new connection, be refused once, and run the user's credential
helper. So git's own http helper is kept running, and is given the request of git's protocol
version 2 that lists branches. The answer is only a hint: it is compared with the last one, and a
fetch finds out what has changed.
"""

import contextlib
import select
import subprocess
import time
from typing import IO

from memsync.remote.login import Login, hidden
from memsync.remote.repository import Repository, as_options

_CONNECT = b"stateless-connect git-upload-pack\n"
_LIST = b"0014command=ls-refs\n" + b"0001" + b"001bref-prefix refs/heads/\n" + b"0000"
_CONNECTED, _LISTED = b"0000", b"00000002"  # how each answer ends
_TOO_OLD = b"fallback\n"  # the host, or the user's git config, lacks version 2
_PATIENCE = 10  # seconds for an answer
_REST = 60  # seconds after a failure in which the host is not asked
# The running helper keeps the token that it was given first. Once the user has replaced that token,
# the host refuses it, and git would have the credential helpers erase what they hold: the new one.
# So they are reached only through a second git, which passes on `get`, and not `store` or `erase`.
_ONLY_READ_CREDENTIALS = (
    "credential.helper=",
    'credential.helper=!f() { test "$1" = get || return 0; unset GIT_CONFIG_PARAMETERS; '
    "git -c credential.interactive=false credential fill; }; f",
    "credential.useHttpPath=true",  # the second git drops the path, if the user's config says so
)


class HttpPoller:
    def __init__(self, repository: Repository, url: str) -> None:
        self._repository = repository
        self._login = hidden(url) or Login(url, url)
        self._open = contextlib.ExitStack()
        self._helper: subprocess.Popen[bytes] | None = None
        self._listed: bytes | None = None
        self._not_before = float("-inf")

    def poll(self) -> bool:
        """Whether a fetch is due. After a failure one is, since that will name the cause."""
        if time.monotonic() < self._not_before:
            return False
        before = self._listed
        try:
            if self._helper is None:
                _, url, settings, environment = self._login
                options = as_options([*_ONLY_READ_CREDENTIALS, *settings])
                command = (*options, f"remote-{url.partition(':')[0]}", url, url)
                started = self._repository.started(*command, environment=environment)
                self._helper = self._open.enter_context(started)
                _ask(self._helper, _CONNECT, _CONNECTED)
            self._listed = _ask(self._helper, _LIST, _LISTED)
        except OSError:
            self.close()
            self._not_before = time.monotonic() + _REST
            return True
        return self._listed != before

    def close(self) -> None:
        self._helper = self._listed = None
        self._open.close()


def _ask(helper: subprocess.Popen[bytes], request: bytes, ending: bytes) -> bytes:
    assert helper.stdin is not None and helper.stdout is not None
    helper.stdin.write(request)
    answer, deadline = b"", time.monotonic() + _PATIENCE
    while not answer.endswith(ending):
        more = _read(helper.stdout, deadline)
        if not more or more == _TOO_OLD:
            raise ConnectionError
        answer += more
    return answer


def _read(output: IO[bytes], deadline: float) -> bytes:
    is_ready = select.select([output], [], [], max(0, deadline - time.monotonic()))[0]
    return output.read(65536) if is_ready else b""
