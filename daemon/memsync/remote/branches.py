"""Which branches are memsync's, and whether a remote is of the kind expected."""

import re
from collections.abc import Mapping

from memsync.remote.interface import NoKey, RemoteError, SetUp
from memsync.store.layout import FORMAT as FORMAT
from memsync.store.layout import FORMAT_BRANCH as FORMAT_BRANCH

ENCRYPTED_BRANCH = "memsync-encrypted"

Branches = dict[str, str]
"""Commit ids by branch name."""

# `retired/` is read by `migrate/`.
_OWN = re.compile(r"memsync|memsync-machines|(?:projects|entries|retired)/[a-z0-9_-]+")


def is_own(branch: str) -> bool:
    return _OWN.fullmatch(branch) is not None


def own(branches: Mapping[str, str]) -> Branches:
    return {name: commit for name, commit in branches.items() if is_own(name)}


def differing(wanted: Mapping[str, str], present: Mapping[str, str]) -> Branches:
    return {name: commit for name, commit in wanted.items() if present.get(name) != commit}


def require_plain(branches: Mapping[str, str], shown: str) -> None:
    if ENCRYPTED_BRANCH in branches:
        raise NoKey(f"{shown} is encrypted, and this machine has no key.", who="a machine that has")


def require_no_plain(branches: Mapping[str, str], shown: str) -> None:
    if own(branches):
        raise RemoteError(
            "key",
            f"{shown} holds history that is not encrypted. Encryption needs a remote without any.",
            set_up=SetUp("EMPTY_REMOTE", "--encrypt"),
        )


def require_known_format(text: bytes, shown: str) -> None:
    """``text`` is the file ``format``, which plain and encrypted remotes both have."""
    if re.fullmatch(rb"\d{1,9}", text.strip()) and int(text) > FORMAT:
        raise RemoteError(
            "newer_format",
            f"{shown} has format {int(text)}, and this memsync knows format {FORMAT}. "
            "Upgrade memsync on this machine.",
        )
