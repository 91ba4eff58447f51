"""Whether a remote is fit for notes: meant for memsync, and private."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memsync.remote import failures
from memsync.remote.interface import (
    FORMAT_BRANCH,
    Branches,
    RemoteError,
    SetUp,
    is_own,
    require_known_format,
)
from memsync.remote.repository import Repository, as_options
from memsync.remote.transport import Transport
from memsync.remote.url import SshAddress, without_credentials
from memsync.store import board, layout
from memsync.system.git import NO_USER_CONFIG

# Telling a repository that is meant for memsync from somebody's code.


_OWN_FILES = [
    name.encode() for name in (layout.MEMORY, layout.LOCAL_FILES, layout.RECORDS, board.FILE)
]

# What a git host offers to put in a new repository.
_STARTER = re.compile(
    rb"(readme|licen[cs]e|unlicense|copying)(-\w+)?(\.(md|markdown|txt|rst|adoc|org))?"
    rb"|\.git(ignore|attributes|keep)",
    re.IGNORECASE,
)


@contextmanager
def temporary_repository(transport: Transport, scratch: Path) -> Iterator[Repository]:
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="check-", dir=scratch) as path:
        yield Repository(transport.git, Path(path)).create()


def fetch_tips(transport: Transport, into: Repository, names: list[str]) -> Branches:
    try:
        return transport.fetch(into, names, "--depth=1")
    except RemoteError as error:
        if "shallow" not in error.message:
            raise
        return transport.fetch(into, names)  # a plain web server sends all or nothing


def require_not_foreign(transport: Transport, branches: Branches, scratch: Path) -> None:
    with temporary_repository(transport, scratch) as repository:
        if FORMAT_BRANCH in branches:
            fetch_tips(transport, repository, [FORMAT_BRANCH])
            tip = f"refs/fetched/{FORMAT_BRANCH}"
            (number,) = repository.read(f"{tip}:format")
            if number is not None and number.strip().isdigit():
                require_known_format(number, transport.shown)
                return
        # One branch first, which is enough to know a large code repository by.
        names = sorted(
            (b for b in branches if not b.startswith(("entries/", "retired/"))), key=is_own
        )
        for group in (names[:1], names[1:]):
            for branch, commit in fetch_tips(transport, repository, group).items():
                expected = _OWN_FILES if is_own(branch) else ()
                for name in repository.run("ls-tree", "-z", "--name-only", commit).split(b"\0"):
                    if name and name not in expected and not _STARTER.fullmatch(name):
                        raise RemoteError(
                            "foreign",
                            f"{transport.shown} holds other work "
                            f"({name.decode(errors='replace')!r} on branch {branch!r}). "
                            "memsync needs a repository of its own.",
                            safe="Nothing was pushed.",
                            set_up=SetUp("EMPTY_REMOTE"),
                        )


# Whether a remote can be read without credentials.


# Of the user's git config, only what it takes to reach the host.
_KEPT = ("http.proxy", "http.sslcainfo", "http.sslcapath", "http.sslverify", "http.sslbackend")


def is_public(transport: Transport) -> bool | None:
    """None if that could not be checked, as for an ssh host that has no web server."""
    if transport.local_path:
        return False
    url: str | None = without_credentials(transport.target)
    if transport.ssh:
        url = web_address(transport.ssh.address, transport.ssh.host_name())
    if url is None or not url.startswith(("http://", "https://", "git://")):
        return None
    git, nowhere = transport.git, f"--git-dir={os.devnull}"
    configured = git.run(nowhere, "config", "--get-urlmatch", "http", url).stdout
    pairs = (line.split(" ", 1) for line in os.fsdecode(configured).splitlines())
    settings = ["=".join(pair) for pair in pairs if pair[0] in _KEPT]
    # No home means no .netrc; no config means no credential helper, header or certificate.
    nobody = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "NETRC"), os.devnull)
    nobody |= {**NO_USER_CONFIG, "GIT_ASKPASS": ""}
    try:
        result = git.run(
            *(nowhere, *as_options(settings), "ls-remote", "--heads", "--", url),
            environment=nobody,
            timeout=min(transport.timeout, 5) if transport.ssh else transport.timeout,
        )
    except subprocess.TimeoutExpired:
        return None
    if result.returncode == 0:
        return True
    was_refused = failures.explain(result.stderr, url).kind in ("credentials", "missing")
    return False if was_refused else None


def web_address(address: SshAddress, host: str) -> str | None:
    """Git hosts serve ``user@host:owner/name`` at ``https://host/owner/name`` as well."""
    if host in ("localhost", "::1") or host[:4] == "127.":
        return None
    host = host.removeprefix("ssh.").removeprefix("altssh.")  # their names for ssh on port 443
    return f"https://{f'[{host}]' if ':' in host else host}/{address.path.lstrip('/')}"
