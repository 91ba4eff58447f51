"""Reading a checkout with the system's git. Its config is input, and gets to run nothing."""

import contextlib
import glob
import hashlib
import os
import re
import stat
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from memsync.clients.checkout import git_directory, pointed_to
from memsync.errors import MemsyncError
from memsync.notes.secrets import redact
from memsync.projects.evidence import Sighting, Unreadable
from memsync.projects.origin import normalise, rewritten, stand_in
from memsync.projects.versioning import Versioning
from memsync.remote.ssh import host_behind
from memsync.remote.url import ssh_address
from memsync.system.disk import real, signature
from memsync.system.git import INERT, NO_USER_CONFIG, Git, Result
from memsync.system.platform import birthmark

# Where a clone has the main branch of its remote, the surest first.
MAIN_LINES = tuple(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master"))
PATIENCE = 20
_NO_COMMIT = 128  # git's exit status on a branch that has none yet


class Reader:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._first: dict[Path, Sighting] = {}  # `init` meets a checkout in its preview, and again
        home = git.environment.get("HOME", os.devnull)
        self._home = real(home)
        self.versioning = Versioning(self._run, self._home)
        self._aliases = Aliases(home, git.environment.get("PATH", os.defpath))
        self._user_files = (
            git.environment.get("GIT_CONFIG_GLOBAL") or f"{home}/.gitconfig",
            f"{git.environment.get('XDG_CONFIG_HOME') or f'{home}/.config'}/git/config",
        )

    def read(self, path: Path, previous: Sighting | None) -> Sighting | Unreadable | None:
        """None if there is no such directory."""
        try:
            if real(path) != path or not stat.S_ISDIR(path.stat().st_mode):
                return None
            return self._read(path, previous)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return Unreadable(error.strerror or str(error))
        except subprocess.TimeoutExpired:
            return Unreadable("git does not answer")

    def was_swapped(self, seen: Sighting) -> bool:
        """Whether the directory or its repository is another one by now. It needs no git."""
        try:
            path = Path(seen.path)
            repository = self._repository_of(path)
            now = (birthmark(path), repository and birthmark(repository))
        except OSError:
            return False
        before = (seen.directory, seen.repository)
        return any(old and new and old != new for old, new in zip(before, now, strict=True))

    def is_gone(self, seen: Sighting) -> bool:
        """A path that is forbidden, or whose disk is not mounted, is unknown and not gone."""
        try:
            os.stat(seen.path)
        except (FileNotFoundError, NotADirectoryError):
            return os.path.ismount(seen.mount)
        except OSError:
            return False
        return real(seen.path) != Path(seen.path)

    def holds(self, path: Path, commit: str) -> bool:
        return self._answers_yes(path, "cat-file", "-e", f"{commit}^{{commit}}") is True

    def tracks(self, path: Path, folder: Path) -> bool:
        """Whether the checkout's own git tracks anything in the folder. In doubt, it does."""
        own = git_directory(path)
        return own is not None and self.versioning.tracks_in(own, path, [folder]) is not False

    def ask(self, top: Path, *arguments: str, stdin: bytes = b"", as_user: bool = False) -> Result:
        """Run git in a work tree. With ``as_user``, the user's own settings count too."""
        # `check-ignore` refuses literal pathspecs, and is only ever given plain paths.
        environment = {"GIT_LITERAL_PATHSPECS": "0"} if as_user else NO_USER_CONFIG
        inside = ("-C", str(top), "--work-tree=.", *arguments)
        return self._run(git_directory(top) or top, *inside, environment=environment, stdin=stdin)

    def output(self, top: Path, *arguments: str, stdin: bytes = b"") -> bytes:
        """What git prints in a work tree; nothing if it fails, hangs or is missing."""
        try:
            done = self.ask(top, *arguments, stdin=stdin)
        except (subprocess.TimeoutExpired, OSError, MemsyncError):
            return b""
        return b"" if done.returncode else done.stdout

    def ignored(self, path: Path, files: Sequence[str]) -> set[str]:
        """Those of a checkout's files that git ignores, by the user's own rules too."""
        listed = b"".join(os.fsencode(file) + b"\0" for file in files)
        try:
            found = self.ask(path, "check-ignore", "--stdin", "-z", stdin=listed, as_user=True)
        except subprocess.TimeoutExpired:
            return set()
        return set(map(os.fsdecode, found.stdout.split(b"\0"))).intersection(files)

    def _answers_yes(self, path: Path, *arguments: str) -> bool | None:
        try:
            code = self._run(self._repository_of(path) or path / ".git", *arguments).returncode
        except subprocess.TimeoutExpired:
            return None
        return {0: True, 1: False}.get(code)

    def _read(self, path: Path, previous: Sighting | None) -> Sighting:
        repository = self._repository_of(path)
        entries = [] if repository else os.listdir(path)
        if ".git" in entries:
            with contextlib.suppress(FileNotFoundError):  # as in a worktree whose links are broken
                _follow_pointer(path / ".git")
        bare = Sighting(
            str(path),
            directory=birthmark(path),
            repository=birthmark(repository) if repository else None,
            has_git=repository is not None,
            is_blank=not repository and all(name.startswith(".") for name in entries),
            # The place where a drive is mounted is empty, and root's, while the drive is away.
            is_cut_off=".git" in entries
            or DIRECTORY in entries
            or not (repository or entries or _is_ours(path)),
            remotes=(),
        )
        known = previous or self._first.pop(path, None)
        users = (self._aliases.version(), *map(signature, self._user_files))
        state = (bare, repository and _state(repository), users)
        if known is not None and known.stamp == _stamp(state, known.configs):
            return known
        mount = next(str(up) for up in (path, *path.parents) if os.path.ismount(up))
        seen = bare._replace(mount=mount)
        if repository:
            seen = self._with_history(seen, repository, previous)
        seen = seen._replace(stamp=_stamp(state, seen.configs))
        if repository and previous is None:
            self._first[path] = seen
        return seen

    def _with_remotes(self, seen: Sighting, repository: Path, followed: set[Path]) -> Sighting:
        """Only here do the user's own git settings count, for their ``insteadOf`` rules."""
        listing = ("config", "--list", "-z", "--show-scope", "--show-origin")
        config = self._run(repository, *listing, environment={})
        words = config.stdout.decode(errors="replace").split("\0")
        settings = [
            (scope, file, *pair.partition("\n")[::2])
            for scope, file, pair in zip(words[::3], words[1::3], words[2::3], strict=False)
        ]
        own = [(key, value) for scope, _, key, value in settings if scope in ("local", "worktree")]
        if config.returncode or not own:
            raise _failure(config)
        rules = [
            (value, rule[1])
            for _, _, key, value in settings
            if (rule := re.fullmatch(r"url\.(.*)\.(?:push)?insteadof", key))
        ]
        urls = {
            url
            for _, _, key, value in settings
            if re.fullmatch(r"remote\..*\.(?:push)?url", key)
            for url in rewritten(value, rules)
        }
        urls |= set(map(self._aliases.resolved, urls))
        path = Path(seen.path)
        remotes = {  # of a remote's several URLs, git fetches from the first
            name[1]: url
            for key, value in reversed(own)
            if (name := re.fullmatch(r"remote\.(.*)\.url", key)) and (url := normalise(value, path))
        }
        files = {file[5:] for _, file, _, _ in settings if file.startswith("file:")}
        seen = seen._replace(
            origin=remotes.get("origin"),
            remote=None if "origin" in remotes else stand_in(remotes, seen.remote),
            remotes=tuple(sorted(set(remotes.values()))),
            addresses=tuple(sorted(filter(None, {normalise(url, path) for url in urls}))),
            configs=tuple(sorted(files - {f"{repository}/config", *self._user_files})),
        )
        return self._with_sources(seen, urls, followed | {repository})

    def _with_sources(self, seen: Sighting, urls: set[str], followed: set[Path]) -> Sighting:
        """A clone of another checkout on this machine has that one's addresses too."""
        for url in sorted(url for url in urls if ":" not in url or url.startswith("file://")):
            source = real(Path(seen.path, url.removeprefix("file://")))
            repository = self._repository_of(source)
            if repository and repository not in followed:
                other = self._with_remotes(Sighting(str(source)), repository, followed)
                seen = seen._replace(
                    addresses=tuple(sorted({*seen.addresses, *other.addresses})),
                    configs=tuple(sorted({*seen.configs, *other.configs, f"{repository}/config"})),
                )
        return seen

    def _with_history(
        self, seen: Sighting, repository: Path, previous: Sighting | None
    ) -> Sighting:
        earlier = previous if previous and previous.repository == seen.repository else None
        seen = seen._replace(remote=earlier.remote if earlier else None)
        seen = self._with_remotes(seen, repository, set())

        is_jujutsu = repository != git_directory(Path(seen.path))
        at = (is_jujutsu and self._latest_bookmark(repository)) or "HEAD"
        asked = ("--is-shallow-repository", at, "--abbrev-ref", at)
        state = self._run(repository, "rev-parse", *asked)
        if state.returncode not in (0, _NO_COMMIT):
            raise _failure(state)
        if state.returncode:
            return seen._replace(head=earlier.head, root=earlier.root) if earlier else seen
        shallow, head, branch = state.stdout.decode(errors="replace").splitlines()[:3]
        seen = seen._replace(head=head, branch=None if is_jujutsu or branch == "HEAD" else branch)
        if shallow == "true":
            return seen
        # Stopping at the last seen commit spares a walk through the whole history.
        since = [f"^{earlier.head}"] if earlier and earlier.root and earlier.repository else []
        walk = ("rev-list", "--ignore-missing", "--first-parent", "--max-parents=0", head, *since)
        root = self._run(repository, *walk, "--").stdout.decode().strip()
        return seen._replace(root=root or (earlier.root if earlier else None))

    def _latest_bookmark(self, repository: Path) -> str:
        """jj does not keep git's HEAD."""
        newest = ("--count=1", "--sort=-committerdate", "--format=%(refname)")
        listed = self._run(repository, "for-each-ref", *newest, "refs/heads", "refs/remotes")
        return os.fsdecode(listed.stdout).strip()

    def _repository_of(self, path: Path) -> Path | None:
        return git_directory(path) or jj_git_directory(path, self._home)

    def _run(
        self,
        repository: Path,
        *arguments: str,
        environment: Mapping[str, str] = NO_USER_CONFIG,
        stdin: bytes = b"",
    ) -> Result:
        options = (f"--git-dir={repository}", "--no-pager", "-c", "core.fsmonitor=false")
        return self._git.run(
            *options,
            *arguments,
            stdin=stdin,
            timeout=PATIENCE,
            environment={**INERT, **environment},
        )


def _is_ours(path: Path) -> bool:
    return path.stat().st_uid == os.getuid()


def _stamp(state: object, configs: Iterable[str]) -> str:
    return hashlib.sha256(ascii((state, list(map(signature, configs)))).encode()).hexdigest()[:16]


def _failure(result: Result) -> OSError:
    said = " ".join(result.stderr.decode(errors="replace").split())[:200]
    return OSError(f"git says: {redact(said)}" if said else "git finds no repository in it")


def _follow_pointer(dot_git: Path) -> None:
    """Raises the error that kept a ``.git`` file or link from leading to a repository."""
    with dot_git.open("rb") as file:
        target = os.fsdecode(file.readline(4096)).removeprefix("gitdir: ").strip()
    os.stat(dot_git.parent / target.replace("\0", ""))


def _state(repository: Path) -> object:
    """Changes when the origin or the checked-out commit does."""
    names = ["HEAD", "config", "packed-refs", "shallow", "reftable/tables.list"]
    if DIRECTORY in repository.parts:
        names.append("refs/heads")
    if (repository / "HEAD").is_file():
        with (repository / "HEAD").open("rb") as file:
            names.append(os.fsdecode(file.readline(1024)).removeprefix("ref: ").strip())
    return [signature(f"{repository}/{name}") for name in names]


# The names that the user's ssh config gives to hosts.


class Aliases:
    def __init__(self, home: str, search_path: str) -> None:
        self._home, self._search_path = home, search_path
        self._config = f"{home}/.ssh/config"

    def version(self) -> tuple[object, ...]:
        """It changes when the config does, or a file that it includes."""
        files = [self._config]
        for file in files:  # which grows meanwhile
            files += [found for found in self._included_by(file) if found not in files]
        return tuple(map(signature, files))

    def resolved(self, url: str) -> str:
        """The URL with the host that is behind its name for it."""
        address, config = ssh_address(url), self._config
        if not (address and re.fullmatch(r"\w[\w.-]*", address.host) and os.path.isfile(config)):
            return url
        host = host_behind(address.host, config, self.version(), self._search_path)
        return f"{host}:{address.path}"

    def _included_by(self, file: str) -> list[str]:
        if not (os.path.isfile(file) and os.access(file, os.R_OK)):
            return []
        with open(file, errors="replace") as opened:
            lines = re.findall(r"(?im)^[ \t]*include[ \t=]+(.*)", opened.read())
        words = ("".join(word) for word in re.findall(r'"([^"]*)"|(\S+)', " ".join(lines)))
        patterns = (re.sub("^~/", "../", word) for word in words)
        directory = f"{self._home}/.ssh"
        found = (name for pattern in patterns for name in glob.glob(pattern, root_dir=directory))
        return sorted(os.path.realpath(os.path.join(directory, name)) for name in found)


# Finding the git repository behind a jj workspace that has no ``.git``.
#
# ``.jj/repo`` is the repository, or in a second workspace a file with the path to it. Its
# ``store/git_target`` has the path to git's directory, which is usually ``store/git``.


DIRECTORY = ".jj"


def jj_git_directory(directory: Path, home: Path) -> Path | None:
    """Also for a subdirectory, to which the client gives a folder of its own.

    A workspace that is the home directory holds dotfiles, and says nothing of what is below it.
    """
    for up in (directory, *directory.parents):
        repository = up / DIRECTORY / "repo"
        if os.path.exists(repository) and (up == directory or not home.is_relative_to(up)):
            store = (pointed_to(repository) or repository) / "store"
            found = pointed_to(store / "git_target") or store / "git"
            return found if os.path.isdir(found) else None
    return None
