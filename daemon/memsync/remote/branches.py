"""Which branches are memsync's, and reading them without starting git."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from memsync.remote.interface import RemoteError

FORMAT = 1
FORMAT_BRANCH = "memsync"
ENCRYPTED_BRANCH = "memsync-encrypted"

Branches = dict[str, str]
"""Commit ids by branch name."""

_OWN = re.compile(r"memsync|(?:projects|retired)/[a-z0-9_-]+")
_ID = re.compile(rb"[0-9a-f]{40}")


def is_own(branch: str) -> bool:
    return _OWN.fullmatch(branch) is not None


def own(branches: Mapping[str, str]) -> Branches:
    return {name: commit for name, commit in branches.items() if is_own(name)}


def differing(wanted: Mapping[str, str], present: Mapping[str, str]) -> Branches:
    return {name: commit for name, commit in wanted.items() if present.get(name) != commit}


def require_plain(branches: Mapping[str, str], shown: str) -> None:
    if ENCRYPTED_BRANCH in branches:
        raise RemoteError(
            "key",
            f"{shown} is encrypted, and this machine has no key. "
            "`memsync key export` prints it on a machine that has.",
            fix="memsync init --key-file KEY_FILE",
        )


def require_no_plain(branches: Mapping[str, str], shown: str) -> None:
    if own(branches):
        raise RemoteError(
            "key",
            f"{shown} holds history that is not encrypted. Encryption needs a remote without any.",
            fix="memsync init --encrypt EMPTY_REMOTE",
        )


def require_known_format(text: bytes, shown: str) -> None:
    """``text`` is the file ``format``, which plain and encrypted remotes both have."""
    if re.fullmatch(rb"\d{1,9}", text.strip()) and int(text) > FORMAT:
        raise RemoteError(
            "newer_format",
            f"{shown} has format {int(text)}, and this memsync knows format {FORMAT}. "
            "Upgrade memsync on this machine.",
        )


def read_refs(repository: Path, prefix: str) -> Branches:
    """The refs under ``prefix``, which ends in a slash. Broken ones are left out, as by git."""
    # Loose refs first: packing writes packed-refs before it removes them.
    loose = _read_loose(f"{repository}/{prefix}", "")
    try:
        packed = os.fsdecode((repository / "packed-refs").read_bytes())
    except FileNotFoundError:
        return loose
    found = re.findall(rf"^([0-9a-f]{{40}}) {re.escape(prefix)}(.+)$", packed, re.MULTILINE)
    return {name: commit for commit, name in found} | loose


def _read_loose(directory: str, prefix: str) -> Branches:
    refs: Branches = {}
    try:
        entries = list(os.scandir(directory))
    except FileNotFoundError:
        return refs
    for entry in entries:
        if entry.is_dir():
            refs |= _read_loose(entry.path, f"{prefix}{entry.name}/")
        elif not entry.name.startswith(".") and not entry.name.endswith(".lock"):
            try:
                descriptor = os.open(entry.path, os.O_RDONLY)
            except FileNotFoundError:
                continue
            try:
                if found := _ID.match(os.read(descriptor, 64)):
                    refs[prefix + entry.name] = found[0].decode()
            finally:
                os.close(descriptor)
    return refs
