"""A project's log: an entry for each ``forget`` and each move. Pure.

An entry never changes, and has a branch of its own, ``entries/<project id>-<entry id>``. So logs
cannot conflict, and an entry reaches a remote that no longer gets the project, or that refuses its
rewritten branch. A project's branch has a record of each entry that has been applied to it.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from memsync.store import layout, records
from memsync.store.records import Applied, Record
from memsync.system.stored import JsonObject, from_object

FILE = "entry.json"

ERASE = "erase"  # `forget --note`
CUT = "cut"  # `forget --keep-notes`
END = "end"  # `forget`
MOVE = "move"  # `home`. It does not say where to: the new home's branch has its record


class LogEntry(NamedTuple):
    """It is pushed, so it has neither a note's name nor anything that depends on its text."""

    kind: str
    id: str
    sequence: int = 0  # above that of every entry that its machine knew
    time: int = 0
    machine: str = ""
    machine_id: str = ""
    marks: frozenset[str] = frozenset()  # ERASE, END: where each note started (`tracing.py`)
    names: frozenset[str] = frozenset()  # ERASE, END: a digest of each path that it has had
    spared: frozenset[str] = frozenset()  # ERASE: the marks of notes that the user chose to leave
    known: frozenset[str] = frozenset()  # CUT: the commits that are the past
    latest: frozenset[str] = frozenset()  # CUT: "TIME MACHINE" of each machine's last one of those
    family: frozenset[str] = frozenset()  # END: the ids of the joined projects that it ends
    apart: frozenset[str] = frozenset()  # END: the ids of projects that it was kept apart from
    left: frozenset[str] = frozenset()  # END: the checkouts that had been unlinked from it
    erases_copy: bool = False  # MOVE: the remotes that it has left are to lose it
    carried: JsonObject | None = None  # what `migrate/` made it from. Such an END erases no note

    @property
    def order(self) -> tuple[int, int, str]:
        return self.sequence, self.time, self.id

    @property
    def names_its_notes(self) -> bool:
        """Whether it is an END that can be carried out as an erasure. An older release's is not."""
        return self.kind == END and self.sequence > 0

    def digest(self, path: str) -> str:
        return hashlib.sha256(json.dumps([self.id, path]).encode()).hexdigest()[:12]

    def has_name(self, path: str) -> bool:
        return self.digest(path) in self.names

    def encode(self) -> JsonObject:
        stored = {name: value for name, value in self._asdict().items() if value}
        return {
            name: sorted(it) if isinstance(it, frozenset) else it for name, it in stored.items()
        }

    def as_record(self) -> Applied:
        """For a branch that has had it. An erasure can be carried out from that alone."""
        stored = self._replace(known=frozenset(), latest=frozenset(), carried=None).encode()
        return Applied(stored)


def parse(stored: object) -> LogEntry | None:
    """It comes from a remote, so one that has the wrong shape is ignored."""
    try:
        entry = from_object(msgspec.convert(stored, JsonObject), LogEntry)
    except ValueError:
        return None
    return entry if entry.kind in (ERASE, CUT, END, MOVE) and layout.is_id(entry.id) else None


def applied(known: Iterable[Record]) -> dict[str, LogEntry]:
    """By id, the entries that a branch with these records has had."""
    found = (parse(record.entry) for record in records.of_kind(known, Applied))
    return {entry.id: entry for entry in found if entry}


def rewriting(log: Iterable[LogEntry]) -> dict[str, LogEntry]:
    """By id, those that change a history."""
    return {entry.id: entry for entry in log if entry.kind in (ERASE, CUT)}


def last_move(log: Iterable[LogEntry]) -> LogEntry | None:
    return max((one for one in log if one.kind == MOVE), key=lambda one: one.order, default=None)
