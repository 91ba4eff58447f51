"""Where a work tree stands. Its config is input, and gets to run nothing."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from memsync.system.git import INERT, Git

_PATIENCE = 10  # seconds


class State(NamedTuple):
    branch: str | None
    commit: str | None
    has_unpushed: bool | None  # None if that is not known
    has_uncommitted: bool | None = None


def state_of(top: Path, environment: Mapping[str, str]) -> Iterator[State]:
    """First without what takes long in a large repository, and then whole."""
    git = Git(environment)
    head = _ask(git, top, "rev-parse", "HEAD", "--abbrev-ref", "HEAD") or ""
    commit, branch = head.split("\n")[:2] if head else (None, None)
    ahead = _ask(git, top, "rev-list", "-1", "HEAD", "--not", "--remotes", "--")
    state = State(
        None if branch == "HEAD" else branch, commit, None if ahead is None else bool(ahead)
    )
    yield state
    # To compare a file, git would run the filter that the repository's config names for it.
    filters = (_ask(git, top, "config", "--name-only", "--get-regexp", r"^filter\.") or "").split(
        "\n"
    )
    if all(re.fullmatch(r"[\w.-]*", name) for name in filters):
        off = (word for name in filter(None, filters) for word in ("-c", f"{name}="))
        changes = _ask(git, top, *off, "status", "--porcelain", "--ignore-submodules=all")
        yield state._replace(has_uncommitted=None if changes is None else bool(changes))


def has_branch(top: Path, environment: Mapping[str, str], branch: str) -> bool:
    """Its own, or one that it has fetched."""
    listed = _ask(Git(environment), top, "for-each-ref", "--format=%(refname)") or ""
    return bool(re.search(rf"(?m)^refs/(?:heads|remotes/[^/\n]+)/{re.escape(branch)}$", listed))


def has_commit(top: Path, environment: Mapping[str, str], commit: str) -> bool:
    if not re.fullmatch("[0-9a-f]{40,64}", commit):
        return False
    return _ask(Git(environment), top, "cat-file", "-e", commit) is not None


def has_file_named(top: Path, environment: Mapping[str, str], name: str) -> bool:
    """At the top, or tracked in any directory."""
    listed = _ask(Git(environment), top, "ls-files", "-z") or ""
    return os.path.lexists(top / name) or f"/{name}\0" in listed


def _ask(git: Git, top: Path, *arguments: str) -> str | None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        options = ("-C", top, "--no-pager", "-c", "core.fsmonitor=false")
        done = git.run(*options, *arguments, timeout=_PATIENCE, environment=INERT)
        return None if done.returncode else os.fsdecode(done.stdout)
    return None
