"""One note as a reader sees it: its text, its versions, and where its links lead.

note = reading.open_note(session, "deploy")
print(reading.parts(note.latest.new).body, len(note.versions))
"""

import posixpath
from functools import cached_property
from typing import NamedTuple

from memsync.client.fields import BOOKKEEPING
from memsync.errors import MemsyncError
from memsync.history import link_targets, log, texts
from memsync.history.blame import blame
from memsync.history.change import Change
from memsync.history.events import Event
from memsync.history.held import HOLD
from memsync.history.lineage import Note
from memsync.history.naming import UnknownNote
from memsync.history.places import held_notes
from memsync.history.project import History
from memsync.history.reasons import reasons_of
from memsync.history.selection import Selection, select
from memsync.merge.resolve import Rivals, disputes_in, resolve
from memsync.notes import front_matter
from memsync.notes.index import is_index, links_from
from memsync.notes.links import WIKI_LINK
from memsync.notes.names import is_local
from memsync.notes.scopes import TEAM
from memsync.session import Session

__all__ = ["WIKI_LINK", "OpenNote", "Parts", "Target", "UnknownNote", "open_note", "parts"]


class Parts(NamedTuple):
    fields: dict[str, str]  # of the front matter, without the client's bookkeeping
    body: str | None  # None if it is not text


class Target(NamedTuple):
    """A note that a link leads to."""

    key: str | None  # what to give as `project` to ask about it
    name: str
    scope: str
    is_there: bool  # under that name


class OpenNote:
    """Whatever it gives of a version that was held as a possible secret is redacted."""

    def __init__(self, chosen: Selection, history: History, note: Note) -> None:
        self._chosen, self._history, self._note = chosen, history, note
        self._reasons = reasons_of(history, chosen.catalog)
        self.key = chosen.key_of(history.project)  # what to give as `project` to ask about it
        self.project = history.project.label
        self.scope = history.project.scope
        self.is_held = note.name in held_notes(history, chosen.places(history))
        self.is_deleted = note.blob is None and not self.is_held
        self.versions = [self._change(one.event) for one in log.entries([(history, note)])]
        self.latest = self._change(self._latest())  # what it says, or said last
        self.name = self.latest.present_name

    @property
    def can_be_changed(self) -> bool:
        """The team's notes are changed in their checkout."""
        return self.scope != TEAM

    @property
    def can_be_edited(self) -> bool:
        is_text = texts.text_of(self.latest.new) is not None
        return self.can_be_changed and is_text and not self.is_deleted

    @property
    def can_be_deleted(self) -> bool:
        return self.can_be_changed and not (self.is_deleted or is_index(self.name))

    @property
    def can_be_moved(self) -> bool:
        return self.can_be_deleted and not (self.is_held or is_local(self.name))

    @cached_property
    def disputes(self) -> list[Rivals]:
        """The open disagreements that ``changes.settle`` can settle."""
        is_open = self.can_be_changed and not (self.is_held or self.is_deleted)
        return disputes_in(self.latest.new) if is_open else []

    @property
    def undisputed(self) -> bytes:
        """The latest version, without the remarks that ``disputes`` has."""
        return resolve(self.latest.new, "newer") if self.disputes else self.latest.new

    def version(self, commit: str) -> Change:
        return self._change(self._event(commit))

    def is_current(self, version: Change) -> bool:
        """Whether the note says just that now."""
        if self.is_deleted or version.blob is None:
            return False
        return texts.same_but_for_stamp(version.new, self.latest.new)

    def authors(self, version: Change) -> list[tuple[str, Change]]:
        """Each line of a version that is not held, with the change that first wrote it."""
        if version.is_held:
            raise MemsyncError("That version is held as a possible secret, and has no authors.")
        shared = self._note._replace(events=[e for e in self._note.events if e.cause != HOLD])
        lines = blame(self._history, shared, self._event(version.commit))
        changes = {line.event.commit: self._change(line.event) for line in lines}
        return [(line.text, changes[line.event.commit]) for line in lines]

    def named(self, name: str) -> Target | None:
        """What ``[[name]]`` leads to, in any scope. A note that is there comes first."""
        own = self._target(self._history, link_targets.named(self._history, name))
        if own and own.is_there:
            return own
        others = (*self._chosen.histories, *self._chosen.wider)
        found = (self._target(one, link_targets.named(one, name)) for one in others)
        return next((one for one in found if one and one.is_there), own)

    def linked(self, path: str) -> Target | None:
        """What ``[words](path)`` leads to."""
        found = links_from(posixpath.dirname(self._note.name), f"[](<{path}>)")
        is_known = found and found[0].target in self._history.journal.titles
        return self._target(self._history, found[0].target) if is_known else None

    def _target(self, history: History, name: str | None) -> Target | None:
        key, scope = self._chosen.key_of(history.project), history.project.scope
        return Target(key, name, scope, name in history.files) if name else None

    def _latest(self) -> Event:
        written = [event for event in self._note.events if event.blob]
        held = [event for event in written if event.cause == HOLD]
        shared = [event for event in written if event.cause != HOLD]
        standing = [event for event in shared if event.blob == self._note.blob]
        return (held if self.is_held and held else standing or shared or held)[-1]

    def _event(self, commit: str) -> Event:
        for event in reversed(self._note.events):
            if event.commit == commit:
                return event
        raise UnknownNote(f"{self.name} has no version {commit[:7]}.")

    def _change(self, event: Event) -> Change:
        return Change(self._history, self._note, event, self._reasons)


def open_note(session: Session, note: str, *, project: str | None = None) -> OpenNote:
    """In any scope, by any name that it has had."""
    chosen = select(session, project, note)
    return OpenNote(chosen, *chosen.find_in_any_scope(note, held=True))


def parts(data: bytes) -> Parts:
    if (text := texts.text_of(data)) is None:
        return Parts({}, None)
    fields = front_matter.fields(text).items()
    return Parts({key: it for key, it in fields if key not in BOOKKEEPING}, front_matter.body(text))
