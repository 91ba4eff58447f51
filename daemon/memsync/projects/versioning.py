"""Whether some git repository tracks a folder. Then git moves its files, and memsync must not."""

import glob
import os
import re
import subprocess
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from memsync.clients.checkout import git_directory
from memsync.system.disk import signature
from memsync.system.git import Result

# Below the home directory: where dotfiles repositories are that have it as their work tree.
_DETACHED = (".*", "*.git", ".local/share/yadm/repo.git", ".config/vcsh/repo.d/*.git")


class Versioning:
    def __init__(self, run: Callable[..., Result], home: Path) -> None:
        """``run`` takes a git directory, and git's arguments."""
        self._run, self._home = run, home
        self._known: dict[tuple[str, ...], tuple[object, bool]] = {}

    def tracks(self, folder: Path, only: Collection[str] | None = None) -> bool | None:
        """With ``only``, just these names in the folder count. None if git cannot say."""
        targets = [folder / name for name in only] if only else [folder]
        answers = [self.tracks_in(*found, targets) for found in self._around(folder)]
        return any(answers) or (None if None in answers else False)

    def tracks_in(self, repository: Path, tree: Path, targets: list[Path]) -> bool | None:
        inside = [str(target.relative_to(tree)) for target in targets]
        key = (str(repository), *inside)
        version = signature(repository / "index"), signature(repository / "logs/HEAD")
        if key not in self._known or self._known[key][0] != version:
            try:
                self._known[key] = version, self._ask(repository, tree, inside)
            except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
                return None
        return self._known[key][1]

    def in_index(self, checkout: Path, paths: Collection[str]) -> set[str]:
        """Which of these files the checkout's own git tracks just now. All, if it cannot say."""
        listed = self._output(checkout, "ls-files", "-z", "--", *paths)
        if listed is None:
            return set(paths)
        names = set(map(os.fsdecode, listed.split(b"\0")))
        return {path for path in paths if path.removeprefix("./") in names}

    def checked_out(
        self, checkout: Path, paths: Collection[str], since: float
    ) -> set[tuple[str, str]]:
        """The path and blob of these files in each commit that HEAD has been at since then."""
        log = self._output(checkout, "log", "-g", "-1000", "--date=unix", "--format=%H %gd") or b""
        found: set[tuple[str, str]] = set()
        for commit, time in re.findall(r"\b(\w+) HEAD@\{(\d+)", log.decode(errors="replace")):
            tree = self._output(checkout, "ls-tree", "-rz", "--full-tree", commit, "--", *paths)
            for entry in filter(None, os.fsdecode(tree or b"").split("\0")):
                about, _, path = entry.partition("\t")
                found.add((f"./{path}", about.split()[2]))
            if int(time) < int(since):  # that is where it was at the time
                break
        return found

    def _output(self, checkout: Path, *arguments: str) -> bytes | None:
        repository = git_directory(checkout) or checkout
        try:
            done = self._run(repository, f"--work-tree={checkout}", *arguments)
        except subprocess.TimeoutExpired:
            return None
        return None if done.returncode else done.stdout

    def _around(self, folder: Path) -> Iterator[tuple[Path, Path]]:
        for tree in (folder, *folder.parents):
            if os.path.exists(f"{tree}/.git") and (repository := git_directory(tree)):
                yield repository, tree
        if not folder.is_relative_to(self._home):
            return
        for pattern in _DETACHED:
            for head in glob.glob(f"{pattern}/HEAD", root_dir=self._home):
                repository = (self._home / head).parent
                if repository.name != ".git" and (repository / "index").is_file():
                    yield repository, self._home

    def _ask(self, repository: Path, tree: Path, inside: list[str]) -> bool:
        def git(*arguments: str) -> Result:
            return self._run(repository, f"--work-tree={tree}", *arguments)

        listed = git("ls-files", "--", *inside)
        listed.check_returncode()
        if listed.stdout:
            return True
        # A switch to a branch that lacks them has taken them out of the index, and off the disk.
        was, now = (git("ls-tree", "--full-tree", at, "--", *inside) for at in ("HEAD@{1}", "HEAD"))
        if now.stdout or not was.stdout:
            return False
        return not git("reflog", "-1", "--format=%gs").stdout.startswith(b"commit")
