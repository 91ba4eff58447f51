"""Where a checkout has its team notes. They are a repository's content, and so they are input."""

import os
from pathlib import Path

from memsync.system.spelling import real

DIRECTORY = ".claude/team-memory"


def work_tree_of(directory: Path) -> Path | None:
    """The top of the work tree that a directory is in. A linked worktree counts as its own."""
    start = real(directory)
    return next((up for up in (start, *start.parents) if os.path.exists(up / ".git")), None)


def is_in_place(directory: Path | str) -> bool:
    """Whether no symlink leads from it to some other part of the disk."""
    return not (os.path.islink(directory) or os.path.islink(os.path.dirname(directory)))
