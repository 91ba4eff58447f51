"""Records: facts about a project, each in a file named by its hash, so that none can conflict.

A stored record may have more keys than these. One of another kind is kept, but not read.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

import msgspec

from memsync.clients.events import DEFAULT_CLIENT
from memsync.notes import names
from memsync.system.stored import JsonObject, as_file

_PERSONAL = ("user-memory", "all-projects", "everywhere")  # the names of their checkouts
_LEFT_OUT_IF_EMPTY = ("remote", "is_late", "remotes", "left")


class _Record(msgspec.Struct, frozen=True, tag_field="kind"):
    pass


class ProjectRecord(_Record, frozen=True, tag="project"):
    """The branch with this key is a project."""

    key: str
    scope: str  # whom its notes are for


class CheckoutRecord(_Record, frozen=True, tag="checkout"):
    """A checkout's ``Evidence``. Of one checkout's records, the highest ``sequence`` holds."""

    checkout: str
    sequence: int
    machine: str
    machine_id: str
    name: str
    origin: str | None = None
    root: str | None = None
    place: str | None = None
    remote: str | None = None
    is_late: bool = False
    remotes: tuple[str, ...] = ()


class Joined(_Record, frozen=True, tag="joined"):
    """One project goes on as another."""

    project: str
    into: str


class Applied(_Record, frozen=True, tag="applied"):
    """The branch has had this entry of its log."""

    entry: JsonObject  # `entries.py` reads it


class Apart(_Record, frozen=True, tag="apart"):
    """No rule may join these two projects."""

    project: str
    other: str
    left: dict[str, int] = {}  # the checkouts that an `unlink` took out, each with its new sequence


class Named(_Record, frozen=True, tag="named"):
    """``link`` was given the project by this name. Of several, the highest ``sequence`` holds."""

    name: str
    sequence: int
    origin: str | None = None


class MassDeletion(_Record, frozen=True, tag="mass_deletion"):
    """Many notes went between two commits."""

    first: str
    last: str
    time: int
    notes: tuple[str, ...]
    of: int  # how many there were before


class Returned(_Record, frozen=True, tag="returned"):
    """A note that this machine wrote may be an erased note under another name."""

    note: str
    machine: str
    time: int


Record = ProjectRecord | CheckoutRecord | Joined | Applied | Apart | Named | MassDeletion | Returned
OfKind = TypeVar("OfKind", bound=Record)


class Reason(msgspec.Struct, frozen=True):
    """Why a version of a note was written. It is no record of a branch's: see ``reasons.py``."""

    note: str
    blob: str
    conversation: str  # the client's id for it, which `claude --resume` takes
    excerpt: str  # of the prompt, on one line; "" when that is not known
    client: str = DEFAULT_CLIENT
    sources: tuple[str, ...] | None = None  # what it had read from outside; None if not known
    proposal: str = ""  # the end of the model's answer, if the last prompt only replied to that
    # The time in its commit's `Machine` trailer, which tells it from other changes to that text.
    stamp: float | None = None


def deletion_of(blob: str) -> str:
    """What the reason for a deletion has as its blob."""
    return f"-{blob}"


def parse(stored: JsonObject) -> Record | None:
    """It comes from a remote, so one that has the wrong shape is ignored."""
    try:
        record: Record = msgspec.convert(stored, Record)
    except ValueError:
        return None
    return record


def as_object(record: Record) -> JsonObject:
    fields = msgspec.to_builtins(record).items()
    return {key: value for key, value in fields if value or key not in _LEFT_OUT_IF_EMPTY}


def encode(record: Record) -> bytes:
    return as_file(as_object(record))


def of_kind(known: Iterable[Record], kind: type[OfKind]) -> Iterator[OfKind]:
    return (record for record in known if isinstance(record, kind))


def of_project(key: str, known: Iterable[Record]) -> ProjectRecord:
    """The record that makes a branch a project. ``known`` are those of its first checkouts."""
    places = [record.place for record in of_kind(known, CheckoutRecord)]
    is_everywhere = names.place_of(names.EVERYWHERE) in places
    return ProjectRecord(key, names.EVERYWHERE if is_everywhere else names.PROJECT)


def placeholder(name: str, scope: str) -> CheckoutRecord:
    """For showing notes that have no branch as a project. It is never stored."""
    return CheckoutRecord("", 0, "", "", name, place=names.place_of(scope))


def project_keys(known: Iterable[Record]) -> set[str]:
    """The project that a commit is of, and those that were joined into it.

    A branch by any other name is a copy, such as a backup that someone has made.
    """
    return {record.key for record in of_kind(known, ProjectRecord)}


def departed(known: Collection[Record]) -> set[str]:
    """The checkouts that were unlinked from a project, and have not been linked again."""
    latest: dict[str, int] = {}
    for record in of_kind(known, CheckoutRecord):
        latest[record.checkout] = max(record.sequence, latest.get(record.checkout, 0))
    return {
        checkout
        for apart in of_kind(known, Apart)
        for checkout, sequence in apart.left.items()
        if latest.get(checkout, 0) < sequence
    }


def last_named(known: Iterable[Record]) -> Named | None:
    """The name and origin that the project had before its latest ``link``."""
    return max(of_kind(known, Named), key=lambda one: (one.sequence, encode(one)), default=None)


def is_personal(known: Iterable[Record]) -> bool:
    """Whether they are of a folder that belongs to the user, and to no checkout."""
    return any(
        record.name in _PERSONAL and record.place and not record.place.startswith("~")
        for record in of_kind(known, CheckoutRecord)
    )
