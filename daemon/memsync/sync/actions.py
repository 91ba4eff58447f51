"""What ``grouping.py`` and ``placing.py`` can decide. ``applying.py`` carries each out."""

from dataclasses import dataclass
from pathlib import Path

from memsync.identity.registry import Folder, StoredHome
from memsync.store.layout import Branch


@dataclass(frozen=True)
class Assign:
    """Put a checkout in a project. Of a checkout's records, the highest ``sequence`` holds."""

    checkout: str
    branch: Branch
    sequence: int


@dataclass(frozen=True)
class Announce:
    """Commit a checkout's present evidence to its project, for the other machines to match by."""

    checkout: str


@dataclass(frozen=True)
class Join:
    one: Branch
    other: Branch


@dataclass(frozen=True)
class SplitOff:
    """Give a checkout whose origin changed a project of its own."""

    checkout: str


@dataclass(frozen=True)
class Inherit:
    """A project gets the home that some of its notes had. It and the next three are by id."""

    project: str
    home: StoredHome


@dataclass(frozen=True)
class FixHome:
    project: str
    remote: str


@dataclass(frozen=True)
class DropReason:
    project: str


@dataclass(frozen=True)
class TakeBack:
    project: str
    doubt: str


@dataclass(frozen=True)
class Bring:
    """Set what a checkout brings to its next project, or clear that once it is stored there."""

    checkout: str
    home: StoredHome | None


@dataclass(frozen=True)
class Register:
    folder: Path
    entry: Folder


@dataclass(frozen=True)
class ChangeHands:
    """The folder leaves its project. The notes that it has had so far become strays."""

    folder: Path
    owner: str
    alone: str | None


@dataclass(frozen=True)
class SetAsideForgotten:
    """Its marker names a forgotten project, so it is a backup or was missed. Likewise strays."""

    folder: Path


@dataclass(frozen=True)
class Create:
    """Start a project for the folder. Without a branch, it gets a new key."""

    folder: Path
    branch: Branch | None


@dataclass(frozen=True)
class Keep:
    """The folder is that project's."""

    folder: Path
    branch: Branch


@dataclass(frozen=True)
class WaitForFetch:
    """The folder needs a new project, unless the remote already has one for it."""

    folder: Path


Action = (
    Assign | Announce | Join | SplitOff | Inherit | FixHome | DropReason | TakeBack | Bring
    | Register | ChangeHands | SetAsideForgotten | Create | Keep | WaitForFetch
)  # fmt: skip
