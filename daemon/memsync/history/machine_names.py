"""What machines are called now. A commit has the name of its day, and a machine can be renamed."""

from collections.abc import Mapping, Sequence

from memsync.history.events import Event
from memsync.store import records
from memsync.store.catalog import Project


class MachineNames:
    def __init__(self, project: Project, announced: Mapping[str, Sequence[str]]) -> None:
        """``announced`` has, by id, all that a machine has called itself on the boards."""
        known = sorted(project.of_kind(records.CHECKOUT), key=lambda record: record["sequence"])
        self._names = {record["machine_id"]: record["machine"] for record in known}
        self._names |= {machine: names[-1] for machine, names in announced.items()}
        self._announced = announced
        self._owners = {record["checkout"]: record["machine_id"] for record in known}
        self._bearers: dict[str, set[str]] = {}
        for record in known:
            self._bearers.setdefault(record["machine"], set()).add(record["machine_id"])

    def of(self, event: Event) -> str:
        """The present name of the event's machine, or the recorded one in case of doubt."""
        bearers = self._bearers.get(event.machine, set())
        if (owner := self._owners.get(event.checkout)) in bearers:
            # If that machine never had the name, a clone had it while the two shared an id.
            was_its_name = event.machine in self._announced.get(owner, [event.machine])
            bearers = {owner} if was_its_name else bearers
        return self._names[min(bearers)] if len(bearers) == 1 else event.machine

    def of_record(self, record: records.Record) -> str:
        return str(self._names.get(record["machine_id"], record["machine"]))
