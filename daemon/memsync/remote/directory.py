"""A remote that is a path. No host looks after it, so memsync does."""

import contextlib
import os
import time
from collections.abc import Collection
from pathlib import Path

from memsync.remote.repository import Repository, RepositoryError, as_options, lines
from memsync.system.git import FULL_FLUSH, SMALL_CACHE

# Unreachable objects this young may belong to a push that is under way.
_GRACE = "2.weeks.ago"
_LONG_AGO = 1  # the mtime that marks an object for removal
_IN_FLIGHT = 30  # seconds from when a push has stored its objects until it has moved its branch
_LOOSE_OBJECTS = 2048
_LOOSE_REFS = 32
_IN_A_LONE_COMMIT = 3  # objects: itself, its tree and one file
# Each unreachable object becomes a file, only to be deleted: no use in an fsync for those.
_LOOSENING = ("gc.cruftPacks=false", "core.fsync=pack,pack-metadata,reference")


def git_directory(path: Path) -> Path | None:
    """Where git would look for the repository at ``path``."""
    for candidate in (path / ".git", path, Path(f"{path}.git/.git"), Path(f"{path}.git")):
        if os.path.isfile(candidate / "HEAD") and os.path.isdir(candidate / "objects"):
            return candidate
    return None


def own_settings(directory: Path) -> str:
    """The text of the repository's config file, in lower case."""
    try:
        return (directory / "config").read_text("utf-8", "replace").lower()
    except OSError:
        return ""


def receiving_settings(directory: Path) -> list[str]:
    """The receiving git reads the user's config too. Only the repository's own should count."""
    defaults = {
        "core.hooksPath": "hooks",
        "core.logAllRefUpdates": "false",
        "receive.denyDeletes": "false",
        "receive.denyNonFastForwards": "false",
        "receive.fsckObjects": "false",
    }
    chosen = own_settings(directory)
    return [
        *(f"{k}={v}" for k, v in defaults.items() if k.partition(".")[2].lower() not in chosen),
        FULL_FLUSH,
        SMALL_CACHE,
        # Git packs in the background. Asking it whether to would cost each push two processes.
        f"receive.autogc={_needs_packing(directory)}",
        f"gc.auto={_LOOSE_OBJECTS}",
        f"gc.pruneExpire={_GRACE}",
        "maintenance.auto=true",
        "maintenance.strategy=gc",  # a newer git would otherwise go by other limits than these
    ]


def is_read_only(directory: Path) -> bool:
    needed = (directory / "objects", directory / "refs/heads")
    return any(path.is_dir() and not os.access(path, os.W_OK) for path in needed)


def pack_refs(remote: Repository) -> None:
    """Every fetch reads all branches. Packed, they are one file."""
    if _has_many_loose_refs(remote.path):
        with contextlib.suppress(RepositoryError):
            remote.run("pack-refs", "--all")


def _has_many_loose_refs(directory: Path) -> bool:
    try:
        return len(os.listdir(directory / "refs/heads/projects")) > _LOOSE_REFS
    except OSError:
        return False


def _needs_packing(directory: Path) -> bool:
    """Git's own estimate: one of the 256 directories of loose objects stands for all."""
    for name, limit in (("17", _LOOSE_OBJECTS // 256), ("pack", 150)):
        with contextlib.suppress(OSError):
            if len(os.listdir(directory / "objects" / name)) > limit:
                return True
    return False


def clear_locks(directory: Path, branches: Collection[str]) -> bool:
    """Remove locks that a killed push left. A live git holds one for an instant."""
    cleared = False
    for name in ("HEAD", "packed-refs", *(f"refs/heads/{branch}" for branch in branches)):
        lock = directory / f"{name}.lock"
        with contextlib.suppress(OSError):
            if time.time() - lock.stat().st_mtime > 30:
                lock.unlink()
                cleared = True
    return cleared


def drop(remote: Repository, commit: str) -> bool:
    """Remove a commit that shares no object with any other. False if that takes ``prune``."""
    listed = remote.attempt("rev-list", "--objects", "--no-object-names", commit, "--not", "--all")
    names = listed.stdout.decode().split()
    files = [remote.path / "objects" / name[:2] / name[2:] for name in names]
    if len(files) > _IN_A_LONE_COMMIT or not all(map(os.path.isfile, files)):
        return False
    try:
        _expire_reflogs(remote)
        for file in files:
            file.unlink(missing_ok=True)
    except (RepositoryError, OSError):
        return False
    return True


def _expire_reflogs(remote: Repository) -> None:
    """A repository with a work tree keeps them, and with them each branch's former commits."""
    if (remote.path / "logs").is_dir():
        remote.run("reflog", "expire", "--expire-unreachable=now", "--all")


def prune(remote: Repository, erased: Collection[str], noted: float, *, is_one_chain: bool) -> bool:
    """Remove the history of the ``erased`` commits, as far as no branch needs it.

    Pruning everything unreachable would corrupt a push that is under way. So only these objects and
    the finished packs are made to look old, and git keeps any that another push has touched or
    refers to since. Returns False if the repository stays busy.

    A push that lost a race leaves a commit that keeps its parents alive. That goes too: at once if
    the remote ``is_one_chain``, where no push can succeed on top of erased history, and otherwise
    when it is too old to be of a push that is under way. Until then, this returns False too.
    So does any other that was left before the erasure was ``noted``: it may have the erased text
    though no branch ever had.
    """
    for _ in range(5):
        with contextlib.suppress(RepositoryError, OSError):
            abandoned = list((remote.path / "objects").glob("*incoming-*"))
            if not _is_receiving(remote.path):
                clear_locks(remote.path, ())
                _expire_reflogs(remote)
                objects = remote.path / "objects"
                doomed, is_all = _objects_of(remote, erased, noted, is_one_chain)
                loose = (file for name, file in _loose_objects(remote).items() if name in doomed)
                for file in [*loose, *objects.glob("pack/*.pack"), *abandoned]:
                    with contextlib.suppress(FileNotFoundError):
                        os.utime(file, (_LONG_AGO, _LONG_AGO))
                if not _is_receiving(remote.path):
                    remote.run(*as_options(_LOOSENING), "gc", "--quiet", f"--prune={_GRACE}")
                    return is_all
        time.sleep(0.5)
    return False


def _objects_of(
    remote: Repository, erased: Collection[str], noted: float, is_one_chain: bool
) -> tuple[set[str], bool]:
    """Those to remove, and whether no commit was spared for being too young."""

    def walk(tips: Collection[str], *options: str) -> list[list[str]]:
        command = ("rev-list", "--ignore-missing", *options, "--stdin", "--not", "--all")
        output = remote.run(*command, stdin=lines(tips)) if tips else b""
        return [line.decode(errors="replace").split(" ") for line in output.splitlines()]

    doomed = {commit for (commit,) in walk(erased)}
    loose = _loose_objects(remote)
    is_all = True
    # Of those, git lists the commits that no branch has.
    for commit, *parents in walk(loose, "--parents", "--topo-order", "--reverse"):
        stored = loose[commit].stat().st_mtime if commit in loose else None
        is_on_top = not doomed.isdisjoint(parents)
        # `_LONG_AGO` is before any erasure: an earlier call marked it, and a spared commit kept it.
        if commit not in doomed and (is_on_top or (stored is not None and stored <= noted)):
            is_young = stored is not None and 0 <= time.time() - stored < _IN_FLIGHT
            if is_young and not (is_on_top and is_one_chain):
                is_all = False
            else:
                doomed.add(commit)
    return {name for name, *_ in walk(doomed, "--objects")}, is_all


def _loose_objects(remote: Repository) -> dict[str, Path]:
    files = remote.path.glob("objects/??/[0-9a-f]*")
    return {file.parent.name + file.name: file for file in files}


def _is_receiving(directory: Path) -> bool:
    incoming = (directory / "objects").glob("*incoming-*")
    return any(time.time() - path.stat().st_mtime < 600 for path in incoming)
