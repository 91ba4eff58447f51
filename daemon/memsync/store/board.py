"""The board: what the machines that use one remote say of themselves there. Pure.

It is one file, ``machines.json``, on a branch of its own::

    {"id": "5c1e…",
     "machines": {"9f3a…": {"name": "laptop", "version": "0.2.0", "last_sync": 1767225600,
                            "sequence": 12, "elsewhere": {"<hash>": ["<remote's id>", "acme"]}}},
     "retirements": {"77b0…": [1, 1750000000.25]}}

A remote can lose the branch, as when it is restored from a backup. So each machine keeps all that
it has heard, and publishes it again, and nothing is ever deleted from a board.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

import msgspec

from memsync.migrate.files import with_retirements
from memsync.store import layout
from memsync.system.stored import JsonObject, has_shape

FILE = "machines.json"


class _Entry(msgspec.Struct):
    """What a machine's entry must have. It stays a dict, so that a later release's fields stay."""

    name: str
    version: str
    last_sync: Annotated[int, msgspec.Meta(ge=0, lt=250_000_000_000)]
    sequence: int
    elsewhere: dict[str, Any]


class Retirement(NamedTuple):
    sequence: int  # of two for one machine, the higher holds
    # Its last deed before, by its own clock, so that no other clock matters. None once it is over.
    since: float | None


class Board(NamedTuple):
    id: str | None  # of the remote, since machines may call it by different names
    machines: Mapping[str, JsonObject]  # by id. Only a machine itself writes its entry
    retirements: Mapping[str, Retirement]  # by id

    def encode(self) -> bytes:
        return json.dumps(self._asdict(), sort_keys=True, indent=1).encode() + b"\n"


EMPTY = Board(None, {}, {})


def parse(stored: JsonObject) -> Board:
    """It comes from a remote, so whatever has the wrong shape is left out."""
    remote_id, machines, retirements = map(with_retirements(stored).get, Board._fields)
    return Board(
        remote_id if isinstance(remote_id, str) and layout.is_id(remote_id) else None,
        {key: entry for key, entry in _items(machines) if has_shape(entry, _Entry)},
        {key: Retirement(*it) for key, it in _items(retirements) if has_shape(it, Retirement)},
    )


def merged(ours: Board, theirs: Board) -> Board:
    entries = sorted([*ours.machines.items(), *theirs.machines.items()], key=_age)
    retirements = sorted(
        [*ours.retirements.items(), *theirs.retirements.items()],
        key=lambda item: (item[1].sequence, item[1].since is not None, item[1].since or 0),
    )
    return Board(theirs.id or ours.id, dict(entries), dict(retirements))


def names_of(entry: JsonObject) -> list[str]:
    """All that a machine has been called, with its present name last."""
    former = entry.get("former_names")
    return [*map(str, former if isinstance(former, list) else ()), str(entry["name"])]


def claims(machines: Mapping[str, JsonObject]) -> Iterator[tuple[str, str, str]]:
    """What lives on other remotes: a ``fingerprint``, that remote's id, and its name.

    The last two are empty for what once did.
    """
    for entry in machines.values():
        for key, where in entry["elsewhere"].items():
            if isinstance(where, list) and len(where) == 2:
                yield key, str(where[0]), str(where[1])


def fingerprint(*facts: str) -> str:
    """Names a checkout or a project to a machine that knows it, and to no one else."""
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]


def _items(value: object) -> list[tuple[str, Any]]:
    return (
        [pair for pair in value.items() if layout.is_id(pair[0])] if isinstance(value, dict) else []
    )


def _age(item: tuple[str, JsonObject]) -> tuple[int, str]:
    """The sort key by which the later of two entries for one machine wins.

    It is the entry's ``sequence``, since clocks can be wrong. The text breaks a tie, so that every
    machine picks the same.
    """
    return item[1]["sequence"], json.dumps(item[1], sort_keys=True)
