"""The changes that ``log`` and the page list, with their reasons and their held versions."""

import heapq
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from operator import itemgetter
from typing import NamedTuple

from memsync import databases
from memsync.clients.events import DEFAULT_CLIENT
from memsync.config.paths import Paths
from memsync.history import journal, moves, texts
from memsync.history.events import (
    ADDED,
    CHANGED,
    MERGED,
    RESTORED,
    Event,
    Note,
    in_order_of_time,
)
from memsync.history.project import History
from memsync.history.texts import content_lines
from memsync.history.when import Period, Revision, When
from memsync.merge.sentences import sentences
from memsync.notes import front_matter
from memsync.notes.front_matter import split
from memsync.notes.index import is_index, links
from memsync.notes.markup import remarks
from memsync.notes.names import TEAM
from memsync.notes.text import decode
from memsync.store import layout
from memsync.store.catalog import Catalog
from memsync.store.records import Reason, deletion_of
from memsync.system.refs import read_ref

# Versions that were held as possible secrets. They are for the user's eyes alone, redacted.


HOLD = "hold"  # the cause of their events


def held_events(history: History) -> list[Event]:
    """The events of a project's held versions, oldest first, without those allowed since."""
    if history.held is None:
        return []
    events = history.held.events()
    shared = {(e.note, e.blob) for e in history.journal.events({event.note for event in events})}
    return [event for event in events if event.blob and (event.note, event.blob) not in shared]


def with_held(notes: list[Note], held: list[Event]) -> list[Note]:
    """Each held version goes in among its note's others, as a change to the one before it."""
    by_name = {note.name: note for note in notes}
    for event in held:
        note = by_name.get(event.note) or Note(event.note, None, ())
        events = list(note.events)
        at = next((i + 1 for i in range(len(events))[::-1] if events[i].time <= event.time), 0)
        before = events[at - 1].blob if at else None
        sources = {before: event.note} if before else {}
        action, position = (CHANGED, events[at - 1].position + 1) if before else (ADDED, 0)
        events.insert(at, event._replace(sources=sources, action=action, position=position))
        by_name[event.note] = note._replace(events=events)
    return list(by_name.values())


def redacted(data: bytes) -> bytes:
    """Of a file that is not text, only the size is left."""
    from memsync.notes.secrets import redact  # its rules take as long to load as `log` to run

    text = decode(data)
    return bytes(len(data)) if text is None else redact(text).encode(errors="replace")


# Why a version of a note was written: the conversation, and the start of the prompt behind it.
#
# ``store/reasons.py`` keeps them, and the cache has a copy.


class Reasons:
    """Those of one project, given its own key and the keys that were joined into it."""

    def __init__(self, paths: Paths, keys: Iterable[str]) -> None:
        self._paths = paths
        refs = [layout.WHY + key for key in keys]
        self._tips = {ref: tip for ref in refs if (tip := read_ref(paths.store, ref))}

    def of(self, event: Event) -> Reason | None:
        blob = event.blob or deletion_of(event.before or "")

        def look(ref: str, database: sqlite3.Connection) -> list[Reason]:
            query = "SELECT reason FROM reasons WHERE ref = ? AND blob = ? AND note = ?"
            rows = database.execute(query, (ref, blob, event.note))
            return [databases.decode(row, Reason) for (row,) in rows]

        found = {
            reason.stamp: reason
            for ref, tip in self._tips.items()
            for reason in journal.ask(self._paths, ref, tip, partial(look, ref))
        }
        return found.get(event.stamp) or found.get(None)

    def conversations(self) -> set[str]:
        return {reason.conversation for reason in self.all()}

    def notes_of(self, conversation: str) -> set[str]:
        return {reason.note for reason in self.all() if reason.conversation == conversation}

    def all(self) -> Iterator[Reason]:
        def read(ref: str, database: sqlite3.Connection) -> list[Reason]:
            rows = database.execute("SELECT reason FROM reasons WHERE ref = ?", [ref])
            return [databases.decode(row, Reason) for (row,) in rows]

        for ref, tip in self._tips.items():
            yield from journal.ask(self._paths, ref, tip, partial(read, ref))


def reasons_of(history: History, catalog: Catalog) -> Reasons:
    return Reasons(history.paths, [one.key for one in catalog.family(history.project.branch)])


# One change to one note, as ``log``, ``show``, ``diff`` and ``blame`` tell of it.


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
        self.position = event.position  # tells which is the later of two in one second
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
    def word(self) -> str:
        """Its action, as a person would call it."""
        if self._event.move:
            return "moved in" if self.blob else "moved out"
        return self.action

    @cached_property
    def other_end(self) -> "Change | None":
        """Of a move: the change in the other project, if this machine has that."""
        end = moves.other_end(self._history, self._event)
        return Change(*end) if end else None

    @property
    def can_be_undone(self) -> bool:
        """Whether it deleted a note that is still gone, and is in no other project."""
        note = self._note
        is_last = note is not None and not note.blob and note.events[-1] == self._event
        return bool(note and is_last and not (self.blob or moves.whereabouts(self._history, note)))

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
        return self._reasons.of(event) if self._reasons and is_written else None

    @property
    def client(self) -> str | None:
        """Which client wrote it. No commit names Claude Code, but it stamps each of its notes."""
        if self.action == MERGED or self.cause not in (None, HOLD):
            return None
        if self._event.client:
            return self._event.client
        if reason := self._reasons and self.blob and self._reasons.of(self._event):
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


# Choosing and ordering the events that ``log`` lists.


_Row = tuple[tuple[int, int], Note, Event]  # it starts with what it is sorted by
_RANK = itemgetter(0)


class LoggedEvent(NamedTuple):
    history: History
    note: Note
    event: Event


def entries(notes: Iterable[tuple[History, Note]]) -> list[LoggedEvent]:
    """The entries for these notes, newest first, without new stamps and trivial merges."""
    found = [(*row, history) for history, note in notes for row in _rows(note)]
    found.sort(key=_RANK, reverse=True)
    return [LoggedEvent(history, note, event) for _, note, event, history in found]


def newest(histories: Sequence[History], count: int, *, with_indexes: bool) -> list[LoggedEvent]:
    """The first entries for all notes of these projects. Only the notes that have one are read."""
    ranks = [rank for one in histories for rank in one.newest(count, with_indexes=with_indexes)]
    oldest = min(heapq.nlargest(count, ranks), default=(0, 0))
    notes = []
    for history in histories:
        held = held_events(history)
        paths = history.touched_since(*oldest) | {event.note for event in held}
        if paths := {path for path in paths if with_indexes or not is_index(path)}:
            own = with_held(history.notes(paths, inheriting=False), held)
            notes += [(history, note) for note in own]
    return [one for one in entries(notes) if with_indexes or not is_index(one.event.note)][:count]


def _rows(note: Note) -> list[_Row]:
    return [((time, e.position), note, e) for time, e in in_order_of_time(note) if not e.quiet]


def since(history: History, when: When) -> Callable[[Event], bool]:
    """Make a test for whether an event is from that time or later. A commit given is included."""
    if isinstance(when, Period):
        return lambda event: event.time >= int(when.start)
    commit = history.commit(when)
    earlier = history.past(commit) - {commit}
    return lambda event: event.commit not in earlier


def until(history: History, when: When) -> Callable[[Event], bool]:
    if isinstance(when, Revision):
        past = history.past(history.commit(when))
        return lambda event: event.commit in past
    return lambda event: event.time <= when.end


# What gave way in a merge.


def overruled(read: Callable[[str], bytes], merge: Event) -> list[tuple[str, str]]:
    """The lines in which one side said something that the merge left out, with that side's blob.

    Prose never loses a sentence; an index entry and a value in the front matter can.
    """
    kept, *_ = texts = [_lines(read, blob) for blob in (merge.blob, merge.base)]
    known = {line for lines in texts for line in lines}
    said = "\n".join(line for lines in texts for line in lines)
    in_index = is_index(merge.note)
    listed = {link.target for line in kept for link in links(line)} if in_index else set()
    found = []
    for side in merge.sources:
        lines = _lines(read, side)
        header = split("\n".join(lines))[0].split("\n")
        # An entry that went with its note, or followed its rename, was not overruled.
        entries = [line for line in lines if listed & {link.target for link in links(line)}]
        for line in (line for line in header + entries if line not in known):
            parts = (line[start:end].strip() for start, end in sentences(line, entry=in_index))
            if any(part not in said for part in parts):
                found.append((side, line))
    return found


def _lines(read: Callable[[str], bytes], blob: str | None) -> list[str]:
    return (content_lines(read(blob)) if blob else None) or []
