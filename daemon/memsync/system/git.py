"""The system's git, run so that it never prompts and never outlives its time limit."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError

# Any other GIT_ variable could point a command at the wrong repository.
_KEPT_PREFIXES = (
    *("GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_CURL_FTP", "GIT_EXEC_PATH"),
    *("GIT_CONFIG_", "GIT_ALLOW_PROTOCOL"),
)
_NEVER_PROMPT = {
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}
# For a command that none of the user's settings may change, from a file or from the environment.
NO_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}
# For reading a repository that is not memsync's, and changing nothing in it.
INERT = {
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone would fetch what it lacks
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
}
# On a Mac, git's default leaves the order of writes to the drive. This asks for F_FULLFSYNC there.
FULL_FLUSH = "core.fsyncMethod=fsync"
# Notes are small. With the default of 96 MB for each thread, git takes more memory than memsync.
SMALL_CACHE = "core.deltaBaseCacheLimit=8m"
_TRANSFERS = (b"Writing objects:", b"Receiving objects:", b"Unpacking objects:")

Result = subprocess.CompletedProcess[bytes]


class Git:
    """Runs git in the environment that was handed in."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = {
            name: value
            for name, value in environment.items()
            if not name.startswith("GIT_") or name.startswith(_KEPT_PREFIXES)
        } | _NEVER_PROMPT
        # CI hands git its token this way. Left unset, git would turn to programs that ask a person.
        self.environment["GIT_ASKPASS"] = environment.get("GIT_ASKPASS", "")
        self._running: set[int] = set()

    @property
    def executable(self) -> str:
        found = shutil.which("git", path=self.environment.get("PATH", os.defpath))
        if found is None:
            raise MemsyncError("git is not on PATH. Install git, then try again.")
        return found

    def run(
        self,
        *arguments: str | Path,
        stdin: bytes = b"",
        timeout: float = 60,
        environment: Mapping[str, str] | None = None,
    ) -> Result:
        """Run one command. Raises ``subprocess.TimeoutExpired`` once it has been ended.

        One that reports its progress gets that time again, for as long as objects keep moving.
        """
        source = subprocess.PIPE if stdin else subprocess.DEVNULL
        with self._process(arguments, source, subprocess.PIPE, environment) as process:
            given, reported = stdin or None, b""
            while True:
                try:
                    out, err = process.communicate(given, timeout=timeout)
                    break
                except subprocess.TimeoutExpired as error:
                    latest = (error.stderr or b"").rpartition(b"\n")[2]
                    if latest == reported or not latest.startswith(_TRANSFERS):
                        raise
                    given, reported = None, latest
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    @contextlib.contextmanager
    def started(
        self, *arguments: str, environment: Mapping[str, str]
    ) -> Iterator[subprocess.Popen[bytes]]:
        """A command to talk to through its input and output. It is ended afterwards."""
        with self._process(arguments, subprocess.PIPE, subprocess.DEVNULL, environment) as process:
            yield process
            _end(process.pid)

    @contextlib.contextmanager
    def _process(
        self,
        arguments: tuple[str | Path, ...],
        stdin: int,
        stderr: int,
        environment: Mapping[str, str] | None,
    ) -> Iterator[subprocess.Popen[bytes]]:
        with subprocess.Popen(
            [self.executable, *arguments],
            bufsize=0,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env={**self.environment, **(environment or {})},
            cwd="/",
            start_new_session=True,  # without a terminal, ssh cannot ask anything
            umask=0o077,
        ) as process:
            self._running.add(process.pid)
            try:
                yield process
            except BaseException:
                _end(process.pid)
                raise
            finally:
                self._running.discard(process.pid)

    def interrupt(self) -> None:
        """End the commands that other threads are waiting for."""
        for pid in list(self._running):
            _end(pid)


class RawChange(NamedTuple):
    """A file in ``diff-tree --raw``. Each parent's mode and blob come before its own."""

    modes: list[str]
    blobs: list[str]
    status: str  # a letter for each parent
    paths: list[str]  # of a rename, the old one first


def raw_changes(output: bytes) -> Iterator[tuple[str, RawChange]]:
    """Read ``diff-tree --raw -z``. Each change comes with the heading of its commit."""
    fields, heading = iter(os.fsdecode(output).split("\0")), ""
    for field in fields:
        if field.lstrip("\n").startswith(":"):
            *words, status = field.lstrip("\n:").split()
            sides = len(words) // 2
            is_rename = sides == 2 and status.startswith("R")
            paths = [next(fields), next(fields)] if is_rename else [next(fields)]
            yield heading, RawChange(words[:sides], words[sides:], status, paths)
        elif field:
            heading = field.lstrip("\n")


def _end(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
