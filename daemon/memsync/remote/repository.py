"""Running git in a repository on this machine, whatever the user's git config says."""

import contextlib
import functools
import os
import re
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.remote.interface import Branches, differing
from memsync.system.git import FULL_FLUSH, SMALL_CACHE, Git, Result
from memsync.system.refs import read_refs

FSYNC = "core.fsync=objects,pack-metadata,reference"

# What says how to reach a host (ssh, proxies, insteadOf, credential helpers) stays the user's.
_SETTINGS = (
    "color.ui=false",
    "color.remote=false",
    "color.transport=false",
    "core.filesRefLockTimeout=1000",
    "core.fsmonitor=",
    FULL_FLUSH,
    SMALL_CACHE,
    "core.hooksPath=/dev/null",
    "core.logAllRefUpdates=false",  # a reflog would keep erased history alive
    "core.sharedRepository=umask",
    "fetch.bundleURI=",
    "fetch.fsckObjects=false",  # one odd file name must not stop every project
    "fetch.writeCommitGraph=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.file.allow=always",
    "push.negotiate=false",
    "push.pushOption=",
    "push.useForceIfIncludes=false",
)

_LOCAL_TIMEOUT = 600
_RUN_HOOKS = frozenset({"fetch", "gc", "pack-refs", "push", "reflog", "update-ref"})
_FALSE = "MEMSYNC_FALSE"  # a variable, since `-c` cannot set a key that has "=" in it


class RepositoryError(MemsyncError):
    """Git failed on this machine: a full disk, a damaged or missing object."""


@functools.lru_cache(maxsize=8)
def _version(git: Git) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(rb"\d+", git.run("--version").stdout))


def fsync_setting(git: Git) -> str:
    """Git before 2.36 has another name for it. Later ones warn of that, which stops their gc."""
    return FSYNC if _version(git) >= (2, 36) else "core.fsyncObjectFiles=true"


def as_options(settings: Iterable[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def lines(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()


@dataclass(frozen=True)
class Repository:
    git: Git
    path: Path
    objects: Path | None = None
    """Another repository's objects, which this one reads and writes as its own."""

    @property
    def _settings(self) -> tuple[str, ...]:
        """From git 2.46 on, forbidding questions also keeps ``GIT_ASKPASS`` from being run."""
        if self.git.environment["GIT_ASKPASS"]:
            return _SETTINGS
        return (*_SETTINGS, "credential.interactive=false")

    def create(self, known: Iterable[str] = ()) -> "Repository":
        """Lay it out by hand, since ``git init`` follows the user's templates and formats.

        Git will take the history of the ``known`` commits as complete, and not fetch it.
        """
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("refs", "objects"):
            (self.path / name).mkdir(mode=0o700, exist_ok=True)
        files = {
            "config": b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n",
            "packed-refs": lines(f"{commit} refs/known/{commit}" for commit in sorted({*known})),
            "HEAD": b"ref: refs/heads/unused\n",
        }
        for name, content in files.items():
            (self.path / name).touch(0o600)
            (self.path / name).write_bytes(content)
        return self

    def attempt(
        self,
        *arguments: str,
        stdin: bytes = b"",
        timeout: float = _LOCAL_TIMEOUT,
        environment: Mapping[str, str] | None = None,
    ) -> Result:
        objects = {"GIT_OBJECT_DIRECTORY": str(self.objects)} if self.objects else {}
        return self.git.run(
            f"--git-dir={self.path}",
            *as_options([*self._settings, fsync_setting(self.git)]),
            *(self.without_users_hooks() if _RUN_HOOKS.intersection(arguments) else ()),
            *arguments,
            stdin=stdin,
            timeout=timeout,
            environment={_FALSE: "false", **objects, **(environment or {})},
        )

    def started(
        self, *arguments: str, environment: Mapping[str, str]
    ) -> AbstractContextManager[subprocess.Popen[bytes]]:
        options = (f"--git-dir={self.path}", *as_options(self._settings))
        return self.git.started(*options, *arguments, environment=environment)

    def without_users_hooks(self) -> list[str]:
        """Git's options that turn off the hooks of the user's and the system's config.

        They go by name, since turning off an event would stop the repository's own hooks too.
        """
        if _version(self.git) < (2, 54):  # it has no such hooks
            return []
        query = (
            "config",
            "-z",
            "--show-scope",
            "--name-only",
            "--get-regexp",
            r"^hook\..*\.event$",
        )
        found = re.findall(
            r"(?<!\w)(\w+)\0([^\0]+)\.event\0", os.fsdecode(self.attempt(*query).stdout)
        )
        own = {hook for scope, hook in found if scope in ("local", "worktree")}
        others = {hook for _, hook in found} - own
        return [f"--config-env={hook}.enabled={_FALSE}" for hook in sorted(others)]

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        try:
            result = self.attempt(*arguments, stdin=stdin)
        except subprocess.TimeoutExpired:
            raise RepositoryError(f"git did not finish its work in {self.path}.") from None
        if result.returncode != 0:
            said = result.stderr.decode(errors="replace").splitlines()
            cause = next((line for line in said if line.startswith(("error", "fatal"))), "ended")
            raise RepositoryError(f"git failed in {self.path} ({cause}).", fix="memsync doctor")
        return result.stdout

    def read(self, *names: str) -> list[bytes | None]:
        """The content of each named object, or None where there is no such object."""
        output, position = self.run("cat-file", "--batch", stdin=lines(names)), 0
        contents: list[bytes | None] = []
        for _ in names:
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            contents.append(output[start : start + int(size)] if size.isdigit() else None)
            position = start + int(size) + 1 if size.isdigit() else start
        return contents

    def write(self, kind: str, content: bytes) -> str:
        return self.run("hash-object", "-w", "-t", kind, "--stdin", stdin=content).decode().strip()


# A mirror: one remote's branches as last seen, and the only refs in the store that it moves.


class Mirror(NamedTuple):
    store: Repository
    prefix: str

    def read(self) -> Branches:
        return read_refs(self.store.path, self.prefix)

    def replace(self, present: Mapping[str, str], wanted: Mapping[str, str]) -> None:
        self.update(dict.fromkeys(present.keys() - wanted.keys()) | differing(wanted, present))

    def update(self, changes: Mapping[str, str | None]) -> None:
        """The objects must be on disk already. None deletes."""
        if not changes:
            return
        commands = lines(
            f"update {self.prefix}{branch} {commit}" if commit else f"delete {self.prefix}{branch}"
            for branch, commit in changes.items()
        )
        try:
            self.store.run("update-ref", "--no-deref", "--stdin", stdin=commands)
        except RepositoryError:
            self._clear_wreckage()
            self.store.run("update-ref", "--no-deref", "--stdin", stdin=commands)

    def _clear_wreckage(self) -> None:
        """Remove what a killed git left.

        Only packing can hold a lock here, for an instant, and git has just waited a second for it.
        """
        store = self.store.path
        for path in (store / self.prefix).rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.is_file() and (path.suffix == ".lock" or path.stat().st_size < 40):
                    path.unlink()
        # These guard the store's own branches too, so they get far longer.
        for path in (store / "packed-refs.new", store / "packed-refs.lock"):
            with contextlib.suppress(FileNotFoundError):
                if abs(time.time() - path.stat().st_mtime) > 60:
                    path.unlink()
