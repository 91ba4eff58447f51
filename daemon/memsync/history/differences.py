"""Which notes differ between two times."""

from collections.abc import Sequence
from typing import NamedTuple

from memsync.history import events, log
from memsync.history.events import Event
from memsync.history.lineage import Note
from memsync.history.project import History
from memsync.history.texts import same_but_for_stamp
from memsync.history.when import Revision, When


class Difference(NamedTuple):
    """A note's versions at the two times. None, or a deletion, where it did not exist."""

    history: History
    old: Event | None
    new: Event | None

    @property
    def name(self) -> str:
        return next(event.note for event in (self.new, self.old) if event and event.blob)

    @property
    def blobs(self) -> tuple[str | None, str | None]:
        return self.old.blob if self.old else None, self.new.blob if self.new else None

    @property
    def old_name(self) -> str | None:
        return (
            self.old.note if self.old and all(self.blobs) and self.old.note != self.name else None
        )

    @property
    def action(self) -> str:
        old, new = self.blobs
        if old and new:
            return events.RENAMED if self.old_name else events.CHANGED
        return events.ADDED if new else events.DELETED

    @property
    def is_edited(self) -> bool:
        old, new = self.blobs
        return old != new and not (old and new and same_but_for_stamp(*self.contents()))

    def contents(self) -> tuple[bytes, bytes]:
        old, new = self.blobs
        return self.history.read(old), self.history.read(new)


def differences(
    history: History, notes: Sequence[Note], start: When | None, end: When | None
) -> list[Difference]:
    """Compare the notes at two times. With no start, show the last change made by the end."""
    if start is None:
        found = _last_change(history, notes, end)
    else:
        found = [
            Difference(history, history.version(note, start), history.version(note, end))
            for note in notes
        ]
    return [difference for difference in found if difference.is_edited or difference.old_name]


def _last_change(history: History, notes: Sequence[Note], end: When | None) -> list[Difference]:
    listed = log.entries((history, note) for note in notes)
    if end is not None:
        is_early = log.until(history, end)
        listed = [entry for entry in listed if is_early(entry.event)]
    if not listed:
        return []
    commit = listed[0].event.commit
    if isinstance(end, Revision) and any(e.event.commit == history.commit(end) for e in listed):
        commit = history.commit(end)
    found = []
    for _, note, event in listed:
        if event.commit == commit:
            sides = [
                side for side in note.origins(event) if side.blob != event.blob or event.old_name
            ]
            found.append(Difference(history, max(sides, key=lambda e: e.time, default=None), event))
    return found
