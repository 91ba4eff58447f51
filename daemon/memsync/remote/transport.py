"""Listing, fetching and pushing branches with the system's git. Knows nothing of their content."""

import contextlib
import os
import re
import select
import shlex
import subprocess
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO

from memsync.remote import directory, failures
from memsync.remote.interface import (
    ENCRYPTED_BRANCH,
    HANDOFFS_BRANCH,
    STALE,
    Branches,
    Refusal,
    RemoteError,
    SetUp,
    Update,
    is_own,
)
from memsync.remote.login import Login, aliased_login, hidden_login, shows_a_secret
from memsync.remote.repository import FSYNC, Repository, as_options, fsync_setting
from memsync.remote.ssh import Ssh, Waiter
from memsync.remote.url import local_path, ssh_address, without_credentials
from memsync.system.git import Git, Result
from memsync.system.refs import read_refs

_FETCH = ("--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head")
_PUSH = ("--porcelain", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
AS_A_PACK = "--keep"  # for a fetch of a few large objects: only then does git report its progress
_FEW = 20
_FATAL = 128  # git's exit status where it has no verdict on any branch
_BROKEN = "0" * 40  # what git lists for a branch whose file names no commit


def is_for_memsync(branch: str) -> bool:
    return is_own(branch) or branch == ENCRYPTED_BRANCH


class Transport:
    def __init__(self, url: str, git: Git, ssh_command: str | None, timeout: float) -> None:
        if not url or re.search(r"^-|^[^/]*(://|@)-|[\x00-\x1f]", url):
            raise RemoteError("missing", f"{without_credentials(url)!r} is not a git URL or path.")
        self.git = git
        self.timeout = timeout
        self._nowhere = Repository(git, Path(os.devnull))
        path = None if url.startswith("file://") else local_path(url)
        self._url = str(path or url)
        self.shown = without_credentials(self._url)
        self.target = self._rewritten() or self._url
        """The URL after the user's ``insteadOf`` rules."""
        self._login = hidden_login(self.target) or Login(self._url, self.target)
        self._push_login = self._for_pushes() or self._login
        if any(shows_a_secret(one.url) for one in (self._login, self._push_login)):
            raise RemoteError(
                "credentials",
                f"The address of {self.shown} has a token in a place where every user of this "
                "machine could read it from git's command line. Keep it in a git credential "
                "helper, or write the address as https://NAME:TOKEN@HOST/PATH.",
                safe="Nothing was sent.",
                set_up=SetUp(self.shown),
            )
        self._path = local_path(self.target)
        self.handoffs_commit: str | None = None  # as of the last call of `branches`
        self.ssh: Ssh | None = None
        self._waiter: Waiter | None = None
        if address := ssh_address(self.target):
            self.ssh = Ssh(address, ssh_command or self._users_ssh(), git.environment)
            self._waiter = Waiter(self.ssh, timeout)
        is_http = self.target.startswith(("http://", "https://"))
        self._poller = HttpPoller(self._nowhere, self.target) if is_http else None

    @property
    def local_path(self) -> Path | None:
        return self._path and (directory.git_directory(self._path) or self._path)

    @property
    def can_wait(self) -> bool:
        return self._waiter is not None and self._waiter.works

    def wait_for_change(self, stop: threading.Event) -> bool:
        return self._waiter is not None and self._waiter.wait(stop)

    def poll(self) -> bool:
        if self._poller:
            return self._poller.poll()
        # A fetch that finds nothing is one request, on the connection that ssh keeps open.
        return self.ssh is not None and self.ssh.connected and not self.can_wait

    def stop_polling(self) -> None:
        if self._poller:
            self._poller.close()

    def close(self) -> None:
        self.stop_polling()
        if self._waiter:
            self._waiter.close()

    def branches(self) -> Branches:
        """Every branch of the remote, memsync's or not, but for that of the handoffs."""
        found = self._list()
        self.handoffs_commit = found.pop(HANDOFFS_BRANCH, None)
        return found

    def _list(self) -> Branches:
        if (found := self._read_directly()) is not None:
            return found
        result = self._reach(self._nowhere, "ls-remote", "--heads", "--", self._login.name)
        if result.returncode != 0:
            raise self._explain(result)
        listed = re.findall(r"^(\w+)\trefs/heads/(.+)$", os.fsdecode(result.stdout), re.MULTILINE)
        if any(len(commit) != 40 for commit, _ in listed):
            raise failures.wrong_hash(self.shown)
        if any(commit == _BROKEN and is_for_memsync(name) for commit, name in listed):
            raise failures.damaged(self.shown, self.local_path, "a branch's file is unreadable")
        return {name: commit for commit, name in listed if commit != _BROKEN}

    def fetch(self, into: Repository, branches: Collection[str], *options: str) -> Branches:
        """Fetch to ``refs/fetched/``, and return what is there. A branch may have gone since."""
        wanted = set(branches)
        while wanted:
            result = self._reach(
                into,
                *("fetch", "--progress", *_FETCH, *options, "--stdin", "--", self._login.name),
                stdin=b"".join(
                    os.fsencode(f"+refs/heads/{name}:refs/fetched/{name}\n") for name in wanted
                ),
            )
            if result.returncode == 0:
                break
            error = self._explain(result)
            if error.kind != "refused":
                raise error
            if wanted == (remaining := wanted & self._list().keys()):
                raise error
            wanted = remaining
        return {k: v for k, v in read_refs(into.path, "refs/fetched/").items() if k in wanted}

    def push(self, source: Repository, updates: Sequence[Update]) -> dict[str, Refusal]:
        refused = self._push(source, updates)
        if refused and self.local_path and directory.clear_locks(self.local_path, refused):
            refused = self._push(source, [u for u in updates if u.branch in refused])
        if forced := [
            u for u in updates if u.is_rewrite and failures.forbids_force(refused.get(u.branch))
        ]:
            refused = self._delete_and_create(source, forced, refused)
        if self.local_path:
            directory.pack_refs(Repository(self.git, self.local_path))
        if any(not refusal.stale for refusal in refused.values()):
            # Each host has its own words for a race that was lost after git had compared.
            now = self._list()
            moved = (u.branch for u in updates if now.get(u.branch) != u.old)
            refused |= {branch: STALE for branch in moved if branch in refused}
        return refused

    def _delete_and_create(
        self, source: Repository, updates: Sequence[Update], refused: dict[str, Refusal]
    ) -> dict[str, Refusal]:
        """Rewrite branches on a host that forbids a forced push. Returns what is refused then."""
        kept = self._push(source, [Update(u.branch, u.old, None) for u in updates])
        anew = [Update(u.branch, None, u.new) for u in updates if u.branch not in kept]
        deleted = {update.branch for update in anew}
        rest = {branch: why for branch, why in refused.items() if branch not in deleted}
        return rest | self._push(source, anew) if anew else rest

    def _push(self, source: Repository, updates: Sequence[Update]) -> dict[str, Refusal]:
        result = self._reach(
            source,
            *("push", "--progress", *_PUSH, *self._receiver(updates)),
            *(f"--force-with-lease=refs/heads/{u.branch}:{u.old or ''}" for u in updates),
            *("--", self._push_login.name),
            *(f"{u.new or ''}:refs/heads/{u.branch}" for u in updates),
        )
        report = result.stdout.decode(errors="replace")
        verdicts = {
            branch: (flag, summary)
            for flag, branch, summary in re.findall(r"(?m)^(.)\t.*:refs/heads/(.+)\t(.*)$", report)
        }
        if any(u.branch not in verdicts for u in updates) or "[remote failure]" in report:
            raise self._explain(result)
        return {
            branch: failures.refusal(branch, summary, result.stderr, self._url)
            for branch, (flag, summary) in verdicts.items()
            if flag == "!"
        }

    def require_writable(self, source: Repository) -> None:
        """Ask to push, and send nothing. What a host decides for each branch stays unknown."""
        nothing = ":refs/heads/memsync-no-such-branch"
        result = self._reach(
            source, "push", "--dry-run", *_PUSH, "--", self._push_login.name, nothing
        )
        # With a verdict on the branch, the host has let us in.
        if result.returncode != 0 and nothing.encode() not in result.stdout:
            raise self._explain(result)
        if self.local_path and directory.is_read_only(self.local_path):
            raise failures.refused(self.shown, "this user may not write there")

    def _explain(self, result: Result) -> RemoteError:
        said = result.stderr if result.returncode >= 0 else b""  # else memsync ended it
        return failures.explain(said, self._url, self.ssh.by_hand if self.ssh else None)

    def _read_directly(self) -> Branches | None:
        found = self._path and directory.git_directory(self._path)
        if not found:
            return None
        if re.search(r"objectformat\s*=\s*sha256", directory.own_settings(found)):
            raise failures.wrong_hash(self.shown)
        if os.path.exists(found / "reftable") or not os.path.isdir(found / "refs"):
            return None
        try:
            return read_refs(found, "refs/heads/")
        except OSError as error:
            raise failures.unusable(self.shown, error) from error

    def _receiver(self, updates: Sequence[Update]) -> list[str]:
        """Where memsync may choose the receiving command, make that durable and quick."""
        if not self.local_path and not self.can_wait:
            return []
        settings = [FSYNC, "core.filesRefLockTimeout=1000"]
        hooks_off = []
        if self.local_path:
            hooks_off = Repository(self.git, self.local_path).without_users_hooks()
            settings += [fsync_setting(self.git), *directory.receiving_settings(self.local_path)]
        if len(updates) <= _FEW:
            # Both sides would otherwise read the tip of every branch.
            settings += ["core.alternateRefsCommand=true", "receive.hideRefs=refs/heads"]
            settings += [f"receive.hideRefs=!refs/heads/{update.branch}" for update in updates]
        command = shlex.join(["git", *as_options(settings), *hooks_off, "receive-pack"])
        return ["--receive-pack=" + command.replace("!", r"'\!'")]  # csh expands it even in quotes

    def _reach(self, repository: Repository, *arguments: str, stdin: bytes = b"") -> Result:
        """An old connection may have died, or be bound to a key that the host has replaced."""
        reused = self.ssh is not None and self.ssh.connected
        result = self._attempt(repository, arguments, stdin)
        if self.ssh and reused and result.returncode > 0:
            if result.returncode == _FATAL:
                self.ssh.disconnect()
            if not self.ssh.connected:
                return self._attempt(repository, arguments, stdin)
        return result

    def _attempt(self, repository: Repository, arguments: Sequence[str], stdin: bytes) -> Result:
        ssh = {"GIT_SSH_COMMAND": self.ssh.command()} if self.ssh else {}
        used = self._push_login if arguments[0] == "push" else self._login
        try:
            return repository.attempt(
                *as_options(used.settings),
                *arguments,
                stdin=stdin,
                timeout=self.timeout,
                environment={**used.environment, **ssh},
            )
        except subprocess.TimeoutExpired:
            if self.ssh:
                self.ssh.disconnect()
            message = f"{self.shown} did not answer within {self.timeout:g} seconds."
            # Not chained: the command line in that exception may hold credentials.
            raise RemoteError("timeout", message) from None

    def _users_ssh(self) -> str:
        environment = self.git.environment
        return (
            environment.get("GIT_SSH_COMMAND")
            or self._ask("config", "--get", "core.sshCommand")
            or shlex.quote(environment.get("GIT_SSH") or "ssh")
        )

    def _for_pushes(self) -> Login | None:
        """If a ``pushInsteadOf`` rule of the user's sends pushes to another address."""
        if not self._url.startswith(("http://", "https://")):
            return None
        listed = self._ask("config", "--get-regexp", r"^url\..*\.pushinsteadof$")
        rules = re.findall(r"(?m)^url\.(.*)\.pushinsteadof (.*)$", listed)
        fitting = [(start, base) for base, start in rules if self._url.startswith(start)]
        if not fitting:
            return None
        start, base = max(fitting, key=lambda rule: len(rule[0]))
        url = base + self._url.removeprefix(start)
        return hidden_login(url) or aliased_login(url)

    def _rewritten(self) -> str:
        """The URL may hold a token, so git gets it as a setting in the environment."""
        setting = f"remote.memsync.url={self._url}".replace("'", r"'\''")
        given = self.git.environment.get("GIT_CONFIG_PARAMETERS", "")
        environment = {"GIT_CONFIG_PARAMETERS": f"{given} '{setting}'".lstrip()}
        return self._ask("ls-remote", "--get-url", "memsync", environment=environment)

    def _ask(self, *arguments: str, environment: Mapping[str, str] | None = None) -> str:
        answer = self._nowhere.attempt(*arguments, environment=environment).stdout
        return os.fsdecode(answer).removesuffix("\n")


# Asking a host over http, again and again on one connection, whether a branch has moved.
#
# Each ``git ls-remote`` would make a new connection, be refused once, and run the user's credential
# helper. So git's own http helper is kept running, and is given the request of git's protocol
# version 2 that lists branches. The answer is only a hint: it is compared with the last one, and a
# fetch finds out what has changed.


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
        self._login = hidden_login(url) or Login(url, url)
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
