"""Reading a checkout with the system's git. Its config is input, and gets to run nothing."""

import hashlib
import os
import subprocess
from pathlib import Path

from memsync.client.roots import git_directory
from memsync.identity.evidence import Sighting
from memsync.identity.origin import normalise
from memsync.system.files import birthmark, signature
from memsync.system.git import Git, Result

PATIENCE = 20
_INERT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone would fetch what it lacks
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
}


class Reader:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._first: dict[Path, Sighting] = {}  # `init` meets a checkout in its preview, and again

    def read(self, path: Path, previous: Sighting | None) -> Sighting | None:
        """None if there is no such directory, or it cannot be read just now."""
        try:
            if os.path.realpath(path) != str(path) or not path.is_dir():
                return None
            repository = git_directory(path)
            seen = Sighting(
                str(path),
                directory=birthmark(path),
                repository=birthmark(repository) if repository else None,
                has_git=repository is not None,
                is_blank=not repository and all(name.startswith(".") for name in os.listdir(path)),
            )
            state = repr((seen, _state(repository) if repository else None))
            stamp = hashlib.sha256(state.encode()).hexdigest()[:16]
            known = previous or self._first.pop(path, None)
            if known is not None and known.stamp == stamp:
                return known
            mount = next(str(up) for up in (path, *path.parents) if os.path.ismount(up))
            seen = seen._replace(stamp=stamp, mount=mount)
            if repository:
                seen = self._with_history(seen, repository, previous)
                if previous is None:
                    self._first[path] = seen
            return seen
        except (OSError, subprocess.TimeoutExpired):
            return None

    def is_gone(self, seen: Sighting) -> bool:
        """A path that is forbidden, or whose disk is not mounted, is unknown and not gone."""
        try:
            os.stat(seen.path)
        except (FileNotFoundError, NotADirectoryError):
            return os.path.ismount(seen.mount)
        except OSError:
            return False
        return os.path.realpath(seen.path) != seen.path

    def holds(self, path: Path, commit: str) -> bool:
        return self._answers_yes(path, "cat-file", "-e", f"{commit}^{{commit}}") is True

    def tracks(self, path: Path, folder: Path) -> bool:
        """Whether the checkout's own git tracks anything in the folder. In doubt, it does."""
        inside = str(folder.relative_to(path))
        question = (f"--work-tree={path}", "ls-files", "--error-unmatch", "--", inside)
        return git_directory(path) is not None and self._answers_yes(path, *question) is not False

    def _answers_yes(self, path: Path, *arguments: str) -> bool | None:
        try:
            code = self._run(git_directory(path) or path / ".git", *arguments).returncode
        except subprocess.TimeoutExpired:
            return None
        return {0: True, 1: False}.get(code)

    def _with_history(
        self, seen: Sighting, repository: Path, previous: Sighting | None
    ) -> Sighting:
        config = self._run(repository, "config", "-z", "--get-all", "remote.origin.url")
        if config.returncode not in (0, 1):
            raise OSError(f"git cannot read the config of {seen.path}")
        url = config.stdout.partition(b"\0")[0].decode(errors="replace")
        seen = seen._replace(origin=normalise(url, Path(seen.path)))
        earlier = previous if previous and previous.repository == seen.repository else None

        asked = ("--is-shallow-repository", "HEAD", "--abbrev-ref", "HEAD")
        state = self._run(repository, "rev-parse", *asked)
        if state.returncode:  # no commit on this branch yet
            return seen._replace(head=earlier.head, root=earlier.root) if earlier else seen
        shallow, head, branch = state.stdout.decode(errors="replace").splitlines()[:3]
        seen = seen._replace(head=head, branch=None if branch == "HEAD" else branch)
        if shallow == "true":
            return seen
        # Stopping at the last seen commit spares a walk through the whole history.
        since = [f"^{earlier.head}"] if earlier and earlier.root and earlier.repository else []
        walk = ("rev-list", "--ignore-missing", "--first-parent", "--max-parents=0", head, *since)
        root = self._run(repository, *walk, "--").stdout.decode().strip()
        return seen._replace(root=root or (earlier.root if earlier else None))

    def _run(self, repository: Path, *arguments: str) -> Result:
        options = (f"--git-dir={repository}", "--no-pager", "-c", "core.fsmonitor=false")
        return self._git.run(*options, *arguments, timeout=PATIENCE, environment=_INERT)


def _state(repository: Path) -> object:
    """Changes when the origin or the checked-out commit does."""
    names = ["HEAD", "config", "packed-refs", "shallow", "reftable/tables.list"]
    if (repository / "HEAD").is_file():
        with (repository / "HEAD").open("rb") as file:
            names.append(os.fsdecode(file.readline(1024)).removeprefix("ref: ").strip())
    return [signature(f"{repository}/{name}") for name in names]
