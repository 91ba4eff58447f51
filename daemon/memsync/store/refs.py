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
    packed = store / "packed-refs"
    return _packed(packed, signature(packed), prefix) | loose


def loose_refs(store: Path, prefix: str) -> dict[str, str]:
    found = {}
    top = f"{store}/{prefix}"
    for directory, _, names in os.walk(top):
        for name in names:
            path = os.path.join(directory, name)
            try:
                with open(path, "rb", buffering=0) as file:
                    commit = file.read(40).decode(errors="replace")
            except FileNotFoundError:
                continue
            if _ID.fullmatch(commit) and not name.endswith(".lock"):
                found[path.removeprefix(top)] = commit
    return found


@lru_cache(maxsize=8)
def _packed(file: Path, version: object, prefix: str) -> dict[str, str]:
    text = file.read_text(errors="replace") if version else ""
    lines = re.findall(rf"(?m)^({_ID.pattern}) {re.escape(prefix)}(.+)$", text)
    return {name: commit for commit, name in lines}
