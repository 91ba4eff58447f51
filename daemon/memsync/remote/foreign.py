"""Telling a repository that is meant for memsync from somebody's code."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memsync.remote.branches import FORMAT_BRANCH, Branches, is_own, require_known_format
from memsync.remote.interface import RemoteError, SetUp
from memsync.remote.repository import Repository
from memsync.remote.transport import Transport
from memsync.store import board, layout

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
