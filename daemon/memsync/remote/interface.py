"""What every remote offers, plain or encrypted."""

import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from memsync.errors import MemsyncError
from memsync.store.layout import FORMAT as FORMAT
from memsync.store.layout import FORMAT_BRANCH as FORMAT_BRANCH

_UNTOUCHED = "The notes and their history on this machine are untouched."

Kind = Literal[
    "unreachable",
    "timeout",
    "busy",
    "refused",
    "damaged",
    "credentials",
    "host_key",
    "missing",
    "foreign",
    "key",
    "tampered",
    "newer_format",
]


class SetUp(NamedTuple):
    """The cure is to set the remote up again. The command for that depends on its name."""

    address: str | None = None  # None for the one that it has
    options: str = ""


class RemoteError(MemsyncError):
    """The remote cannot be used at all just now. The message holds no credentials."""

    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        safe: str = _UNTOUCHED,
        fix: str | None = None,
        set_up: SetUp | None = None,
        said: str = "",
    ) -> None:
        super().__init__(message, safe=safe, fix=fix)
        self.set_up = set_up
        self.kind = kind
        self.said = said  # by git and the host, in full, where memsync does not know the cause


class NoKey(RemoteError):
    """Another machine has to export the key."""

    def __init__(
        self, cause: str, *, safe: str = _UNTOUCHED, who: str = "a machine that syncs"
    ) -> None:
        super().__init__("key", cause, safe=safe, set_up=SetUp(options="--key-file KEY_FILE"))
        self.who = who  # has it


class AnotherKey(NoKey):
    """The remote is encrypted with another key than the one that was given."""


@dataclass(frozen=True)
class Update:
    """Move ``branch`` from ``old``, as the mirror has it, to ``new``. None means absent."""

    branch: str
    old: str | None
    new: str | None
    is_rewrite: bool = False  # `new` does not descend from `old`

    @property
    def erases(self) -> bool:
        """Whether the history of ``old`` is to leave the remote, as far as no branch needs it."""
        return self.is_rewrite or self.new is None


@dataclass(frozen=True)
class Refusal:
    """Why one branch was not pushed. If it is ``stale``, fetch, merge and push again."""

    stale: bool
    reason: str
    said: str = ""  # by the host, in full


STALE = Refusal(stale=True, reason="another machine pushed first")


class Remote(Protocol):
    """Only one fetch or push may run on a mirror at a time; the caller sees to that."""

    @property
    def local_path(self) -> Path | None:
        """The git directory of a remote that is a path."""

    @property
    def key_id(self) -> str | None:
        """What tells its key from another, if it is encrypted. It is no secret."""

    @property
    def can_wait(self) -> bool:
        """Whether ``wait_for_change`` is known to work."""

    @property
    def handoffs_commit(self) -> str | None:
        """The one that has its handoffs, as last seen."""

    @property
    def is_unpruned(self) -> bool:
        """Whether it is a path that still has the files of erased history. A fetch tries again."""

    def read_handoffs(self) -> tuple[str | None, bytes]:
        """That commit as it is now, and its file. That is empty if it cannot be read."""

    def replace_handoffs(self, old: str | None, data: bytes | None) -> Refusal | None:
        """Compare and swap. None deletes the branch."""

    def fetch(self) -> None:
        """Make the mirror in the store equal the remote's branches."""

    def push(self, updates: Sequence[Update]) -> dict[str, Refusal]:
        """Compare and swap each branch, and return the refused ones.

        All are refused as stale if the format branch has moved, since that may say to push no more.
        """

    def check(self) -> None:
        """Raise unless the remote is fit for use. Needs no store and pushes nothing."""

    def examine(self, scratch: Path) -> None:
        """As ``check``, and raise if it may not be written to, or cannot be fetched in full.

        It writes only in ``scratch``.
        """

    def verify(self) -> None:
        """Raise unless it can give a new machine everything."""

    def verify_if_due(self, now: float) -> None:
        """Likewise, but only once a day, and at a bounded cost."""

    def is_public(self) -> bool | None:
        """Whether the remote can be read without credentials. None if that is not known."""

    def is_empty(self) -> bool:
        """Whether it has no branch of memsync's."""

    def wait_for_change(self, stop: threading.Event) -> bool:
        """Block until a fetch is due. False if waiting is impossible, failed or was stopped.

        The first call on each connection returns True, for whatever happened before it.
        """

    def poll(self) -> bool:
        """Whether to fetch now, for a caller that asks every few seconds.

        It is False where waiting works, and where each request would need a new connection.
        """

    def stop_polling(self) -> None:
        """End what ``poll`` keeps open."""

    def close(self) -> None:
        """End all that this object keeps open. The ssh connection stays, for other processes."""


# Which branches are memsync's, and whether a remote is of the kind expected.


ENCRYPTED_BRANCH = "memsync-encrypted"
HANDOFFS_BRANCH = "memsync-handoffs"  # on both kinds of remote. It is not mirrored in the store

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
