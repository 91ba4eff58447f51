"""Waiting for a change over ssh, where the account has a shell.

One command runs on the remote's machine for as long as the connection lasts, and prints a line
for each change. It writes nothing there, and ends when its input does.
"""

import contextlib
import os
import select
import shlex
import signal
import subprocess
import threading
import time
from pathlib import Path

from memsync.remote.ssh import Ssh

_SIGNAL = b"memsync-changed\n"
_SSH_FAILED = 255

# Sent as input to `sh`, since the login shell may speak another language. The braces make sh
# read all of it before it runs any. Without Python it compares the branches once a second.
_SCRIPT = """{{
cd -- {path} 2>/dev/null || cd -- {path}.git || exit 255
if test -d .git; then cd .git; fi
test -f HEAD || exit 255
if python3 -c '' 2>/dev/null; then exec python3 -I -S -c {watcher}; fi
last=none
while :; do
    now=$(git --git-dir="$PWD" for-each-ref refs/heads)
    if test "$now" != "$last"; then last=$now; echo memsync-changed || break; fi
    sleep 1
done &
cat >/dev/null
kill $!
exit
}}
"""


class Waiter:
    def __init__(self, ssh: Ssh, timeout: float) -> None:
        self.works = False
        self._ssh = ssh
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._unread = b""
        self._has_no_shell = False
        self._closed = threading.Event()
        self._waiting = threading.Lock()

    def wait(self, stop: threading.Event) -> bool:
        with self._waiting:
            if self._has_no_shell or stop.is_set() or self._closed.is_set():
                return False
            process = self._process or self._start()
            assert process.stdout is not None
            deadline = time.monotonic() + self._timeout
            while not stop.is_set() and not self._closed.is_set():
                if select.select([process.stdout], [], [], 0.25)[0]:
                    if not (data := process.stdout.read(65536)):
                        self._note_why_it_ended(process)
                        break
                    _, signalled, rest = (self._unread + data).rpartition(_SIGNAL)
                    self._unread = rest[-len(_SIGNAL) :]
                    if signalled:
                        self.works = True
                        return True
                if not self.works and time.monotonic() > deadline:
                    break
            self._end()
            return False

    def close(self) -> None:
        self._closed.set()
        with self._waiting:
            self._end()

    def _start(self) -> subprocess.Popen[bytes]:
        watcher = Path(__file__).with_name("watcher.py").read_text("utf-8")
        script = _SCRIPT.format(path=_quote(self._ssh.address.path), watcher=shlex.quote(watcher))
        self._process = process = self._ssh.start("sh")
        assert process.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(os.fsencode(script))
        return process

    def _note_why_it_ended(self, process: subprocess.Popen[bytes]) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            # A git host answers and refuses. It is not asked again.
            self._has_no_shell = not self.works and 0 <= process.wait(2) < _SSH_FAILED

    def _end(self) -> None:
        process, self._process, self.works = self._process, None, False
        if process is not None:
            with process, contextlib.suppress(ProcessLookupError, PermissionError):
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)


def _quote(path: str) -> str:
    """Quote all but a leading ``~`` or ``~user``, which git expands too."""
    home, _, rest = path.partition("/")
    if home.startswith("~") and (home == "~" or shlex.quote(home[1:]) == home[1:]):
        return f"{home}/{shlex.quote(rest)}"
    return shlex.quote(path if path.startswith("/") else f"./{path}")
