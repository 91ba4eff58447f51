"""Records: facts about a project, each in a file named by its hash, so that none can conflict."""

import json
from collections.abc import Collection
from typing import Any

import msgspec

from memsync.clients.events import DEFAULT_CLIENT
from memsync.notes import names

Record = dict[str, Any]

PROJECT = "project"  # the branch with this `key` is a project, and its notes have this `scope`
CHECKOUT = "checkout"  # evidence; of one checkout's records, the highest `sequence` holds
JOINED = "joined"  # `project` goes on as `into`
APPLIED = "applied"  # the branch has had this `entry` of the log
APART = "apart"  # `project` and `other` must not be joined by any rule
NAMED = "named"  # `link` was given the project by this `name`; the highest `sequence` holds
MASS_DELETION = "mass_deletion"  # `notes` went between the commits `first` and `last`
RETURNED = "returned"  # `note`, from `machine`, may be an erased note under another name

_PERSONAL = ("user-memory", "all-projects", "everywhere")  # the names of their checkouts

# The keys that a record must have. It may have more, and other kinds are kept but not read.
_SHAPES: dict[str, dict[str, type]] = {
    PROJECT: {"key": str, "scope": str},
    CHECKOUT: {"checkout": str, "sequence": int, "machine": str, "machine_id": str, "name": str},
    JOINED: {"project": str, "into": str},
    APPLIED: {"entry": dict},
    APART: {"project": str, "other": str},
    NAMED: {"name": str, "sequence": int},
    MASS_DELETION: {"first": str, "last": str, "time": int, "notes": list, "of": int},
    RETURNED: {"note": str, "machine": str, "time": int},
}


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


def encode(record: Record) -> bytes:
    return json.dumps(record, sort_keys=True).encode() + b"\n"


def of_project(key: str, known: Collection[Record]) -> Record:
    """The record that makes a branch a project. ``known`` are those of its first checkouts."""
    places = [record.get("place") for record in known if record["kind"] == CHECKOUT]
    is_everywhere = names.place_of(names.EVERYWHERE) in places
    scope = names.EVERYWHERE if is_everywhere else names.PROJECT
    return {"kind": PROJECT, "key": key, "scope": scope}


def project_keys(known: Collection[Record]) -> set[str]:
    """The project that a commit is of, and those that were joined into it.

    A branch by any other name is a copy, such as a backup that someone has made.
    """
    return {record["key"] for record in known if record["kind"] == PROJECT}


def departed(known: Collection[Record]) -> set[str]:
    """The checkouts that were unlinked from a project, and have not been linked again."""
    latest: dict[str, int] = {}
    for record in known:
        if record["kind"] == CHECKOUT:
            latest[record["checkout"]] = max(record["sequence"], latest.get(record["checkout"], 0))
    return {
        checkout
        for record in known
        for checkout, sequence in left_by(record).items()
        if latest.get(checkout, 0) < sequence
    }


def last_named(known: Collection[Record]) -> Record:
    """The name and origin that the project had before its latest ``link``. Empty without one."""
    named = (record for record in known if record["kind"] == NAMED)
    return max(named, key=lambda record: (record["sequence"], encode(record)), default={})


def left_by(record: Record) -> dict[str, int]:
    """The checkouts that an ``unlink`` took out, each with the sequence that it got."""
    left = record.get("left") if record["kind"] == APART else None
    return {k: v for k, v in left.items() if isinstance(v, int)} if isinstance(left, dict) else {}


def is_known(record: Record) -> bool:
    shape = _SHAPES.get(str(record.get("kind")))
    return shape is not None and all(isinstance(record.get(key), shape[key]) for key in shape)


def is_personal(record: Record) -> bool:
    """Whether it is of a folder that belongs to the user, and to no checkout."""
    has_no_path = not str(record.get("place") or "~").startswith("~")
    return record["kind"] == CHECKOUT and record["name"] in _PERSONAL and has_no_path
