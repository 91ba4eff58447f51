"""A repository's refs, read from its files: many times faster than asking git or pygit2."""

import os
import re
from functools import lru_cache
from pathlib import Path

from memsync.system.disk import signature

_ID = re.compile(r"[0-9a-f]{40}")


def read_refs(repository: Path, prefix: str) -> dict[str, str]:
    """The commit of each ref under the prefix, by the rest of its name. Not the broken ones."""
    # Loose refs first: packing moves a ref from there into the packed file, never back.
    loose = loose_refs(repository, prefix)
    return _packed_refs(repository, prefix) | loose


def read_ref(repository: Path, ref: str) -> str | None:
    return _read(f"{repository}/{ref}") or _packed_refs(repository, "refs/").get(
        ref.removeprefix("refs/")
    )


def loose_refs(repository: Path, prefix: str) -> dict[str, str]:
    found: dict[str, str] = {}
    try:
        entries = list(os.scandir(f"{repository}/{prefix}"))
    except (FileNotFoundError, NotADirectoryError):
        return found
    for entry in entries:
        if entry.name.startswith(".") or entry.name.endswith(".lock"):
            continue
        if entry.is_dir():
            inner = loose_refs(repository, f"{prefix}{entry.name}/")
            found |= {f"{entry.name}/{name}": commit for name, commit in inner.items()}
        elif commit := _read(entry.path):
            found[entry.name] = commit
    return found


def _read(path: str) -> str | None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        commit = os.read(descriptor, 40).decode(errors="replace")
    finally:
        os.close(descriptor)
    return commit if _ID.fullmatch(commit) else None


def _packed_refs(repository: Path, prefix: str) -> dict[str, str]:
    file = f"{repository}/packed-refs"
    try:
        # Opening it makes a network file system look again, and raises if it may not be read.
        with open(file, "rb"):
            return _parse(file, signature(file), prefix)
    except (FileNotFoundError, NotADirectoryError):
        return {}


@lru_cache(maxsize=16)
def _parse(file: str, version: object, prefix: str) -> dict[str, str]:
    text = os.fsdecode(Path(file).read_bytes())
    lines = re.findall(rf"(?m)^({_ID.pattern}) {re.escape(prefix)}(.+)$", text)
    return {name: commit for commit, name in lines}
