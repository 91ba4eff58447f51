"""What machines are called now. A commit has the name of its day, and a machine can be renamed."""

from collections.abc import Mapping

from memsync.history.events import Event
from memsync.store import records
from memsync.store.catalog import Project


class MachineNames:
    def __init__(self, project: Project, announced: Mapping[str, str]) -> None:
        """``announced`` has, by id, the names that machines give themselves on the boards."""
        known = sorted(project.of_kind(records.CHECKOUT), key=lambda record: record["sequence"])
        self._names = {record["machine_id"]: record["machine"] for record in known} | {**announced}
        self._owners = {record["checkout"]: record["machine_id"] for record in known}
        self._bearers: dict[str, set[str]] = {}
        self._first: dict[str, str] = {}
        for record in known:
            self._first.setdefault(record["machine_id"], record["machine"])
            self._bearers.setdefault(record["machine"], set()).add(record["machine_id"])

    def of(self, event: Event) -> str:
        """The present name of the event's machine, or the recorded one in case of doubt."""
        bearers = self._bearers.get(event.machine, set())
        if (owner := self._owners.get(event.checkout)) in bearers:
            # If that machine has its first name still, this one was a clone's that shared its id.
            is_as_at_first = self._names[owner] == self._first[owner]
            bearers = set() if is_as_at_first and len(bearers) > 1 else {owner}
        return self._names[min(bearers)] if len(bearers) == 1 else event.machine

    def of_record(self, record: records.Record) -> str:
        return str(self._names.get(record["machine_id"], record["machine"]))
