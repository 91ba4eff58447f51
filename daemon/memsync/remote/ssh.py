"""One ssh connection for each account, since a login can cost a touch of a key.

It is the user's own, if their config shares connections. Otherwise it is one that all of memsync's
processes share, and that outlasts them.
"""

import contextlib
import functools
import hashlib
import os
import re
import select
import shlex
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from memsync.remote.url import SshAddress

_OPTIONS = (
    "BatchMode=yes",
    "RemoteCommand=none",
    "RequestTTY=no",
    "ServerAliveCountMax=2",
    "ServerAliveInterval=10",
    "ClearAllForwardings=yes",
)
_OWN_CONNECTION = ("ControlMaster=auto", "ControlPersist=1h")
_LASTS = 60  # seconds: a connection that idles for less would not reach the service's next poll


def time_asleep() -> float:
    """Grows while the machine sleeps, because the monotonic clock stands still then."""
    return time.time() - time.monotonic()


@functools.lru_cache(maxsize=64)
def host_behind(alias: str, config: str, version: object, search_path: str) -> str:
    """The host that an ssh config has for an alias. ``version`` changes when the file does."""
    if shutil.which("ssh", path=search_path) is None:
        return alias
    command = ["ssh", "-G", "-F", config, "-o", "CanonicalizeHostname=no", "--", alias]
    settings = subprocess.run(
        command,
        env={"PATH": search_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=10,
    )
    return _setting(settings.stdout.decode(errors="replace"), "hostname") or alias


def _setting(settings: str, name: str) -> str | None:
    """From what ``ssh -G`` printed."""
    found = re.search(rf"^{name} (.+)$", settings, re.MULTILINE)
    return found[1] if found else None


class Ssh:
    """``program`` is the user's shell command for ssh. Only OpenSSH is given options."""

    def __init__(
        self,
        address: SshAddress,
        program: str,
        environment: Mapping[str, str],
        asleep: Callable[[], float] = time_asleep,
    ) -> None:
        self.address = address
        self._program = program
        self._environment = environment
        self._asleep = asleep
        self._slept = asleep()
        self._directory: Path | None = None
        self._lock = threading.RLock()

    @property
    def connected(self) -> bool:
        return self._is_openssh() and _answers(self._users_socket() or self._own_socket())

    @property
    def by_hand(self) -> str | None:
        """The command as the user would run it. Another program's may hold a password."""
        return self._program if self._is_openssh() else None

    def command(self) -> str:
        """The shell command that git should use as ssh."""
        if not self._is_openssh():
            return self._program
        with self._lock:
            # After sleep the connection is dead, and ssh would take half a minute to notice.
            if abs(self._asleep() - self._slept) > 5:
                self.disconnect()
            self._slept = self._asleep()
            if self._users_socket():
                return self._with(*_OPTIONS)
            return self._with(*_OPTIONS, *_OWN_CONNECTION, f"ControlPath={self._own_socket()}")

    def start(self, command: str) -> subprocess.Popen[bytes]:
        """Start ``command`` on the remote's machine."""
        return self._start(self.command(), *self.address.arguments, command)

    def host_name(self) -> str:
        """The host behind an alias in the user's ssh config."""
        settings = self._settings if self._is_openssh() else ""
        return _setting(settings, "hostname") or self.address.host

    def disconnect(self) -> None:
        """End memsync's own connection. The user's is theirs to end."""
        if self._is_openssh() and os.path.exists(own := self._own_socket()):
            self._ask(self._program, "-S", own, "-O", "exit")
            Path(own).unlink(missing_ok=True)  # it takes a moment to do that itself

    @functools.cached_property
    def _settings(self) -> str:
        return self._ask(self._program, "-G")

    def _users_socket(self) -> str | None:
        """If it is open, or if ssh would open it and keep it so."""
        path = _setting(self._settings, "controlpath")
        persists = _setting(self._settings, "controlpersist") or "no"
        lasts = persists == "yes" or (persists.isdigit() and int(persists) >= _LASTS)
        opens_it = lasts and _setting(self._settings, "controlmaster") == "auto"
        return path if path and (opens_it or _answers(path)) else None

    def _own_socket(self) -> str:
        """Another ssh command may have another key, and so has another connection."""
        with self._lock:
            if self._directory is None or not _is_private(self._directory):
                self._directory = self._make_directory()
            account = (self._environment.get("HOME"), self._program, self.address.arguments)
            return f"{self._directory}/{hashlib.sha256(ascii(account).encode()).hexdigest()[:16]}"

    def _is_openssh(self) -> bool:
        return re.match(r"""\s*(\S*/)?ssh(\s|$)|(['"])(.*/)?ssh\3""", self._program) is not None

    def _with(self, *options: str) -> str:
        return " ".join([self._program, *(f"-o {option}" for option in options)])

    def _make_directory(self) -> Path:
        # A socket's path may have about 100 bytes, and ssh expands "%" and splits at spaces.
        runtime = self._environment.get("XDG_RUNTIME_DIR", "")
        places = (
            [runtime, "/tmp"] if re.fullmatch(r"/[\w/.-]{1,40}", runtime, re.ASCII) else ["/tmp"]
        )
        for directory in (Path(place, f"memsync-ssh-{os.geteuid()}") for place in places):
            with contextlib.suppress(OSError):
                directory.mkdir(mode=0o700)
            if _is_private(directory):
                return directory
        return Path(tempfile.mkdtemp(prefix="memsync-", dir="/tmp"))  # someone else has that name

    def _ask(self, program: str, *options: str) -> str:
        with self._start(program, *options, *self.address.arguments) as process:
            try:
                return process.communicate(timeout=2)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                process.kill()
                return ""

    def _start(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            ["/bin/sh", "-c", f"{program} {shlex.join(arguments)}"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self._environment,
            cwd="/",
            start_new_session=True,
        )


def _answers(path: str) -> bool:
    """Whether a connection's socket is alive. One that was killed leaves its file."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(path)
        except OSError:
            return False
    return True


def _is_private(directory: Path) -> bool:
    """False once a cleaner of /tmp has removed it, whoever has taken its name since."""
    try:
        status = directory.lstat()
    except OSError:
        return False
    is_closed = stat.S_ISDIR(status.st_mode) and not status.st_mode & 0o077
    return is_closed and status.st_uid == os.geteuid()


# Waiting for a change over ssh, where the account has a shell.
#
# One command runs on the remote's machine for as long as the connection lasts, and prints a line
# for each change. It writes nothing there, and ends when its input does.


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
