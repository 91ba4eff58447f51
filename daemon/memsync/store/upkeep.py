"""Packing, checking, erasing from and rebuilding the store, with the system's git."""

import os
import re
import time
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.system.git import FULL_FLUSH, NO_USER_CONFIG, SMALL_CACHE, Git, Result
from memsync.system.refs import loose_refs, read_refs

LOOSE_OBJECTS = 1024
PACKS = 12
LOOSE_REFS = 8
PATIENCE = 3600
_DAMAGE = re.compile(
    r"missing (blob|tree|commit)|corrupt|broken link|mismatch|invalid sha1 pointer|is empty"
    r"|unable to unpack|cannot unpack|not a git repository|bad config|badRefContent|packed-refs"
    r"|is too small|does not match index"
)


def needs_packing(store: Path) -> bool:
    """Ids are spread evenly, so a few of the 256 directories tell how many objects are loose."""
    sample = [store / "objects" / name for name in ("17", "42", "a5", "e3")]
    count = sum(len(os.listdir(directory)) for directory in sample if directory.is_dir())
    return count * 256 // len(sample) > LOOSE_OBJECTS or _has_many_packs(store)


def _has_many_packs(store: Path) -> bool:
    """Each large fetch leaves one."""
    return len(list((store / "objects" / "pack").glob("*.pack"))) >= PACKS


def pack_objects(git: Git, store: Path) -> None:
    """Nothing is dropped, so this is safe beside commits and needs no lock."""
    many = _has_many_packs(store)
    # Git looks for deltas among neighbours. Its own order, by date, would mix the projects.
    loose = run(git, store, "rev-list", "--objects", "--topo-order", "--all", "--unpacked")
    pack = str(store / "objects/pack/pack")
    options = ("-q", "--incremental", "--non-empty", "--delta-base-offset")
    run(git, store, "pack-objects", *options, pack, stdin=loose)
    run(git, store, "repack", "-d", "-q", "-n", *(["-a", "--keep-unreachable"] if many else []))


def add_pack(git: Git, store: Path, pack: bytes) -> None:
    run(git, store, "index-pack", "--stdin", stdin=pack)


def pack_refs(git: Git, store: Path) -> None:
    """Keeps listing the refs quick. The caller holds the store's lock and the network's."""
    if len(loose_refs(store, "refs/")) > LOOSE_REFS:
        _clear_git_locks(store)
        run(git, store, "pack-refs", "--all")


def erase_unreachable(git: Git, store: Path) -> None:
    """The caller holds the store's lock and the network's: this would eat a commit under way."""
    run(git, store, "repack", "-a", "-d", "-q", "-n")
    # All that a ref reaches is in the new pack. `git prune` would walk the history again for this.
    objects = store / "objects"
    for file in {*objects.glob("??/*"), *objects.rglob("tmp_*"), *objects.glob("pack/.tmp-*")}:
        if file.is_file():
            file.unlink()


def find_damage(git: Git, store: Path) -> str | None:
    """git's first complaint about lost or corrupt data. A tree with odd names is not damage."""
    result = _attempt(git, store, "fsck", "--no-dangling", "--no-progress")
    lines = (result.stderr + result.stdout).decode(errors="replace").splitlines()
    return next((line for line in lines if result.returncode and _DAMAGE.search(line)), None)


def set_aside(store: Path, now: float) -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now))
    return store.rename(store.with_name(f"damaged-{stamp}-{os.urandom(2).hex()}.git"))


def kept_aside(store: Path) -> list[Path]:
    """The damaged stores that ``set_aside`` has left."""
    return sorted(store.parent.glob("damaged-*.git"))


def salvage(git: Git, damaged: Path, store: Path) -> None:
    """Copy every branch that is still whole, since some are on no remote."""
    for prefix in ("refs/heads/", "refs/local/"):
        for name, commit in read_refs(damaged, prefix).items():
            request = f"{commit}\n".encode()
            pack = _attempt(git, damaged, "pack-objects", "--revs", "--stdout", "-q", stdin=request)
            if pack.returncode == 0:
                _attempt(git, store, "index-pack", "--stdin", stdin=pack.stdout)
                if _attempt(git, store, "rev-list", "--objects", "--quiet", commit).returncode == 0:
                    _attempt(git, store, "update-ref", prefix + name, commit)


def _clear_git_locks(store: Path) -> None:
    for stale in [*store.glob("packed-refs.*"), *(store / "refs").rglob("*.lock")]:
        stale.unlink(missing_ok=True)


def run(git: Git, store: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    result = _attempt(git, store, *arguments, stdin=stdin)
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip()
        raise MemsyncError(
            f"git {arguments[0]} failed on the history: {reason}", fix="memsync doctor"
        )
    return result.stdout


def _attempt(git: Git, store: Path, *arguments: str, stdin: bytes = b"") -> Result:
    return git.run(
        f"--git-dir={store}",
        *("-c", "core.fsync=all", "-c", FULL_FLUSH),
        *("-c", "repack.writeBitmaps=false", "-c", "pack.threads=1"),
        *("-c", SMALL_CACHE),
        *arguments,
        stdin=stdin,
        timeout=PATIENCE,
        environment=NO_USER_CONFIG,
    )
