"""What a checkout's git knows of files that are no longer in it.

Only git's plumbing is asked, and every path is literal. Where git fails or takes too long, it
knows nothing.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from memsync.identity.reader import MAIN_LINES, Reader
from memsync.system.git import raw_changes

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Change(NamedTuple):
    """A commit added a file, or took it away."""

    commit: str
    time: int  # the author's, which a rebase keeps
    path: str
    is_removal: bool

    def is_within(self, path: str) -> bool:
        return f"{self.path}/".startswith(f"{path}/")


class Repository:
    def __init__(self, reader: Reader, top: Path, exists: Callable[[str], bool]) -> None:
        self._reader, self.top, self._exists = reader, top, exists

    def has(self, path: str) -> bool:
        """On disk."""
        return self._exists(f"{self.top}/{path}")

    def times(self, commits: Collection[str]) -> dict[str, int]:
        """The time of each of these commits that this clone has."""
        asked = "".join(f"{commit}\n" for commit in commits if _COMMIT.fullmatch(commit))
        options = ("--no-walk", "--timestamp", "--ignore-missing", "--stdin")
        rows = self._git("rev-list", *options, stdin=asked).splitlines() if asked else []
        return {commit: int(time) for time, commit in map(str.split, rows)}

    def present(self, asked: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
        """Those pairs of a commit and a path in which the commit has the path."""
        lines = "".join(f"{commit}:{path}\n" for commit, path in asked)
        rows = self._git("cat-file", "--batch-check=found", stdin=lines).split("\n")
        return {pair for pair, row in zip(asked, rows, strict=False) if row == "found"}

    def changes_after(self, commit: str, paths: Collection[str]) -> list[Change]:
        """The changes to these paths that HEAD has and this commit lacks, oldest first."""
        return list(self._changes(f"^{commit}", paths))

    def changes_since(self, time: float, paths: Collection[str]) -> list[Change]:
        return list(self._changes(f"--max-age={max(int(time), 0)}", paths))

    def renames(self, commit: str) -> dict[str, str]:
        options = ("-r", "-z", "-M", "--diff-filter=R", "--raw")
        listed = raw_changes(self._reader.output(self.top, "diff-tree", *options, commit, "--"))
        return {change.paths[0]: change.paths[1] for _, change in listed}

    def ignores(self, paths: Collection[str]) -> set[str]:
        return self._reader.ignored(self.top, list(paths)) if paths else set()

    def upstream(self) -> str | None:
        return self._git("rev-parse", "--verify", "--quiet", "@{upstream}").strip() or None

    def branch(self) -> str:
        """The full name of the branch that is checked out, or "" if there is none."""
        return self._git("symbolic-ref", "--quiet", "HEAD").strip()

    def contains(self, commit: str) -> bool:
        return self._git("merge-base", "HEAD", commit).strip() == commit

    def is_on_main_line(self, commit: str) -> bool:
        names = (*MAIN_LINES, "refs/heads/main", "refs/heads/master")
        return bool(self._git("for-each-ref", f"--contains={commit}", *names))

    def _changes(self, limit: str, paths: Collection[str]) -> Iterator[Change]:
        # Without --full-history, a file that came and went on a merged branch leaves no trace.
        order = ("--full-history", "--topo-order", "--reverse")
        commits = self._git("rev-list", *order, limit, "HEAD", "--", *paths) if paths else ""
        if not commits:
            return
        options = ("--stdin", "-r", "-z", "-c", "--raw", "--no-renames", "--format=%H %at")
        command = ("diff-tree", *options, "--", *paths)
        for heading, change in raw_changes(
            self._reader.output(self.top, *command, stdin=commits.encode())
        ):
            commit, time = heading.split()
            if (statuses := set(change.status)) in ({"A"}, {"D"}):
                yield Change(commit, int(time), change.paths[0], statuses == {"D"})

    def _git(self, *arguments: str, stdin: str = "") -> str:
        return os.fsdecode(self._reader.output(self.top, *arguments, stdin=os.fsencode(stdin)))
