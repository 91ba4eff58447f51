"""A checkout as Claude Code sees it: its root, its team notes and its local files."""

import os
from pathlib import Path

from memsync.notes.names import LOCAL, is_note_path
from memsync.system.disk import real

# Which directory the client takes for the checkout, wherever inside it one starts.


def root_of(directory: Path) -> Path:
    start = candidate = str(real(directory))
    while not os.path.exists(f"{candidate}/.git"):
        if candidate == "/":
            return Path(start)
        candidate = os.path.dirname(candidate)
    is_worktree = os.path.isfile(f"{candidate}/.git")
    return _main_checkout(Path(candidate)) if is_worktree else Path(candidate)


def git_directory(checkout: Path) -> Path | None:
    """The checkout's own git directory; a bare repository is its own."""
    dot_git = checkout / ".git"
    if os.path.isdir(dot_git):
        return dot_git
    if os.path.isfile(checkout / "HEAD") and os.path.isdir(checkout / "objects"):
        return checkout
    return pointed_to(dot_git, "gitdir: ")


def _main_checkout(checkout: Path) -> Path:
    """A linked worktree gives way to its main checkout, while the links both ways are whole."""
    own = pointed_to(checkout / ".git", "gitdir: ")
    common = own and pointed_to(own / "commondir")
    if own is None or common is None or pointed_to(own / "gitdir") != checkout / ".git":
        return checkout
    return common.parent if common.name == ".git" else common


def worktrees_of(checkout: Path) -> list[Path]:
    """The checkout's linked worktrees that are still on disk."""
    linked = filter(None, map(pointed_to, sorted(checkout.glob(".git/worktrees/*/gitdir"))))
    return [dot_git.parent for dot_git in linked if root_of(dot_git.parent) == checkout]


def pointed_to(file: Path, prefix: str = "") -> Path | None:
    """The path on a file's first line, if there is such a file and such a path."""
    try:
        if not file.is_file():
            return None
        with file.open("rb") as opened:
            line = os.fsdecode(opened.readline(4096)).rstrip("\r\n")
        if not line.startswith(prefix):
            return None
        return real((file.parent / line.removeprefix(prefix)).resolve(strict=True))
    except (OSError, ValueError, RuntimeError):
        return None


def checkout_of_worktree(path: Path) -> Path | None:
    """For a worktree that the client made and has removed again: the checkout that it was in."""
    main, is_worktree, _ = str(path).partition("/.claude/worktrees/")
    return root_of(Path(main)) if is_worktree and os.path.isdir(main) else None


# Where a checkout has its team notes. They are a repository's content, and so they are input.


DIRECTORY = ".claude/team-memory"
RULES = ".claude/rules"  # which the client always loads


def work_tree_of(directory: Path) -> Path | None:
    """The top of the work tree that a directory is in. A linked worktree counts as its own."""
    start = real(directory)
    return next((up for up in (start, *start.parents) if os.path.exists(up / ".git")), None)


def is_in_place(directory: Path | str) -> bool:
    """Whether no symlink leads from it to some other part of the disk."""
    return not (os.path.islink(directory) or os.path.islink(os.path.dirname(directory)))


# Local files: the client's memory that lies in a checkout, and that git is told to ignore.
#
# A project has them among its notes, each under its path from the checkout, as in
# ``./CLAUDE.local.md``. No note of a folder can have a name that starts like that.


_AGENTS = f"{LOCAL}.claude/agent-memory-local"
ROOTS = (f"{LOCAL}CLAUDE.local.md", _AGENTS)

_STORED_AGENTS = "agent-memory-local"  # no note's name starts with a dot


def stored_as(path: str) -> str:
    is_an_agents = path.startswith(f"{_AGENTS}/")
    return _STORED_AGENTS + path.removeprefix(_AGENTS) if is_an_agents else path.removeprefix(LOCAL)


def from_stored(name: str) -> str:
    is_an_agents = name.startswith(f"{_STORED_AGENTS}/")
    return _AGENTS + name.removeprefix(_STORED_AGENTS) if is_an_agents else LOCAL + name


def may_be_written(path: str) -> bool:
    """Whether this is a local file. A remote can have no other file of a checkout written."""
    is_an_agents = path.startswith(f"{_AGENTS}/") and is_note_path(stored_as(path))
    return is_an_agents or path == ROOTS[0]
