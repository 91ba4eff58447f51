"""The store's refs, read from its files: many times faster than listing them through pygit2."""

import os
import re
from functools import lru_cache
from pathlib import Path

from memsync.system.files import signature

_ID = re.compile(r"[0-9a-f]{40}")


def read_refs(store: Path, prefix: str) -> dict[str, str]:
    """The commit of each ref under the prefix, by the rest of its name."""
    # Loose refs first: packing moves a ref from there into the packed file, never back.
    loose = loose_refs(store, prefix)
    packed = f"{store}/packed-refs"
    return _packed(packed, signature(packed), prefix) | loose


def loose_refs(store: Path, prefix: str) -> dict[str, str]:
    found: dict[str, str] = {}
    try:
        entries = list(os.scandir(f"{store}/{prefix}"))
    except (FileNotFoundError, NotADirectoryError):
        return found
    for entry in entries:
        if entry.is_dir():
            inner = loose_refs(store, f"{prefix}{entry.name}/")
            found |= {f"{entry.name}/{name}": commit for name, commit in inner.items()}
        elif not entry.name.endswith(".lock") and (commit := _read(entry.path)):
            found[entry.name] = commit
    return found


def _read(path: str) -> str | None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return None
    try:
        commit = os.read(descriptor, 40).decode(errors="replace")
    finally:
        os.close(descriptor)
    return commit if _ID.fullmatch(commit) else None


@lru_cache(maxsize=8)
def _packed(file: str, version: object, prefix: str) -> dict[str, str]:
    text = Path(file).read_text(errors="replace") if version else ""
    lines = re.findall(rf"(?m)^({_ID.pattern}) {re.escape(prefix)}(.+)$", text)
    return {name: commit for commit, name in lines}
