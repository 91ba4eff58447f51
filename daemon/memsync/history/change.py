"""One change to one note, as ``log``, ``show``, ``diff`` and ``blame`` tell of it."""

from functools import cached_property

from memsync.client.events import DEFAULT_CLIENT
from memsync.history import texts
from memsync.history.events import MERGED, RESTORED, Event
from memsync.history.held import HOLD, redacted
from memsync.history.lineage import Note
from memsync.history.merges import overruled
from memsync.history.project import History
from memsync.history.reasons import Reasons
from memsync.notes import front_matter
from memsync.notes.remarks import remarks
from memsync.notes.scopes import TEAM
from memsync.notes.text import decode
from memsync.store.records import Reason


class Change:
    """Texts are read only when they are asked for. Those of a held version are redacted."""

    def __init__(
        self, history: History, note: Note | None, event: Event, reasons: Reasons | None = None
    ) -> None:
        self._history, self._note, self._event, self._reasons = history, note, event, reasons
        self.project = history.project.name
        self.project_label = history.project.label
        self.project_key = history.project.branch.key
        self.scope = history.project.scope
        self.commit = event.commit
        self.blob = event.blob  # the id of what it left; None for a deletion
        self.time = event.time
        self.machine = history.machines.of(event)  # as it is called now
        self.branch = event.branch  # what the checkout had checked out
        self.action = event.action
        self.cause = event.cause  # the command behind it, such as "restore"
        self.is_held = event.cause == HOLD  # it stays on this machine as a possible secret
        self.note = self.shown(event.note)
        self.renamed_from = event.old_name
        self.goes_on_as = event.successor  # of a deletion: a new note that reads like it
        self.has_two_sides = bool(event.blob and event.sources)  # it neither adds nor deletes

    def shown(self, name: str) -> str:
        return (decode(redacted(name.encode())) or "") if self.is_held else name

    @property
    def present_name(self) -> str:
        """The note's name now, or the last that it had."""
        return self.shown(self._note.name) if self._note else self.note

    @property
    def old(self) -> bytes:
        """The text before the change. For a merge, it is what both sides started from."""
        return self._read(self._event.base or self._event.before)

    @property
    def new(self) -> bytes:
        return self._read(self._event.blob)

    @property
    def gist(self) -> str:
        """One line on what the note is, or was, about."""
        return texts.gist(self.new if self._event.blob else self.old)

    @property
    def is_only_renamed(self) -> bool:
        return bool(self.renamed_from) and texts.same_but_for_stamp(self.old, self.new)

    @property
    def reason(self) -> Reason | None:
        """The conversation and the prompt behind it, if this machine has them."""
        event = self._event
        is_written = event.action not in (RESTORED, MERGED)  # not the same text for another reason
        return (
            self._reasons.find(event.note, event.blob)
            if self._reasons and event.blob and is_written
            else None
        )

    @property
    def client(self) -> str | None:
        """Which client wrote it. No commit names Claude Code, but it stamps each of its notes."""
        if self.action == MERGED or self.cause not in (None, HOLD):
            return None
        reasons, note, blob = self._reasons, self._event.note, self._event.blob
        if self._event.client:
            return self._event.client
        if reason := reasons and blob and reasons.find(note, blob):
            return reason.client
        old, new = (front_matter.modified(decode(data) or "") for data in (self.old, self.new))
        return DEFAULT_CLIENT if new and new != old else None

    @property
    def beat_a_deletion(self) -> bool:
        """Whether this is a merge in which one side deleted the note and the other edited it."""
        return self.action == MERGED and [*self._event.sources] == [self._event.blob]

    @property
    def merged_machines(self) -> list[str]:
        return sorted(set(self._machines.values()) - {self.machine})

    @property
    def disagreements(self) -> list[tuple[str, str]]:
        """The machine and the text of each remark that a merge made. Other changes have none."""

        def quoted(blob: str | None) -> list[tuple[str, str]]:
            return [(one.machine, one.text) for one in remarks(decode(self._read(blob)) or "")]

        if self.action != MERGED:
            return []
        known = {remark for blob in self._event.sources for remark in quoted(blob)}
        return [remark for remark in quoted(self._event.blob) if remark not in known]

    @property
    def overruled(self) -> list[tuple[str, str]]:
        """The machine and the text of each line that gave way, if this is a merge."""
        if self.action != MERGED or self.scope == TEAM:
            return []
        lost = overruled(self._history.read, self._event)
        return [(self._machines.get(blob, "the other side"), line) for blob, line in lost]

    @cached_property
    def _machines(self) -> dict[str | None, str]:
        sides = self._note.origins(self._event) if self._note and self.action == MERGED else []
        return {side.blob: self._history.machines.of(side) for side in sides}

    def _read(self, blob: str | None) -> bytes:
        data = self._history.read(blob)
        return redacted(data) if self.is_held else data
