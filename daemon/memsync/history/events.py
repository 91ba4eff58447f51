"""What each commit did to a note, and which of those events are one note's life."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from memsync.history import texts
from memsync.notes.front_matter import is_archived
from memsync.notes.guards import guard_of
from memsync.notes.index import is_index
from memsync.notes.names import is_local

# What a commit did to a note.


ADDED, CHANGED, RENAMED, DELETED = "added", "changed", "renamed", "deleted"
MERGED, RESTORED = "merged", "restored"
_LAST_DAY = 253_402_128_000  # of the year 9999, in every zone


class Event(NamedTuple):
    """What one commit did to one note."""

    note: str  # its path from then on
    blob: str | None  # None once it is deleted
    sources: dict[str, str]  # the blobs that it was made from, each with its path
    commit: str
    time: int  # when it was written
    machine: str
    action: str
    branch: str | None = None  # what the checkout had checked out
    cause: str | None = None  # the command behind it, such as "restore" or "empty"
    quiet: bool = False  # a new stamp, or a merge that had nothing to decide
    base: str | None = None  # of a merge: the blob that both sides started from
    successor: str | None = None  # of a deletion: a note, added just before, that reads like it
    position: int = 0  # among the events of its branch
    checkout: str | None = None  # the id of the one that it was written in
    client: str | None = None  # that wrote it, if the commit says so
    checked_out: str | None = None  # the commit that the checkout was at
    stamp: float | None = None  # when its machine recorded it
    move: str | None = None  # if the note came from another project or went to one: their mark

    @property
    def before(self) -> str | None:
        return next(iter(self.sources), None)

    @property
    def old_name(self) -> str | None:
        others = (path for path in self.sources.values() if path != self.note)
        return None if self.action == MERGED else next(others, None)


def within_calendar(time: int) -> int:
    """A commit from the remote may claim any time."""
    return min(max(time, 0), _LAST_DAY)


# Telling which events belong to one note, through renames, deletions, joins and merges.


Read = Callable[[str], bytes]  # a blob


class Note(NamedTuple):
    name: str  # its path now, or the last that it had
    blob: str | None  # None if it is deleted
    events: Sequence[Event]  # oldest first, each after those that it builds on

    @property
    def names(self) -> set[str]:
        return {self.name, *(event.note for event in self.events)}

    def origins(self, event: Event) -> list[Event]:
        """The events that made the versions which this one was made from."""
        earlier = self.events[: self.events.index(event)]
        made = {other.blob: other for other in earlier if other.blob in event.sources}
        return [made[blob] for blob in event.sources if blob in made]


class Present(NamedTuple):
    """A note that a project has now."""

    name: str
    description: str
    type: str | None
    time: float  # when it last said something new
    added: float
    names: list[str]  # all that it has had
    has_guard: bool = False
    is_archived: bool = False  # its header says so
    was_moved: bool = False  # here from another project, which knows when it was written
    is_held: bool = False  # as a possible secret. Then all this is redacted


def renames_among(events: Iterable[Event]) -> set[tuple[str, str]]:
    return {
        (other, event.note)
        for event in events
        for other in {*event.sources.values(), event.successor or event.note} - {event.note}
    }


def related(renames: Collection[tuple[str, str]], paths: Collection[str]) -> set[str]:
    """These paths, and all that renames connect them with."""
    found = set(paths)
    while more := {path for two in renames if not found.isdisjoint(two) for path in two} - found:
        found |= more
    return found


def notes_in(events: Sequence[Event], blob_now: Callable[[str], str | None]) -> list[Note]:
    """Group events into notes.

    A name that a rename freed starts a new note. A name that a deletion freed continues the old
    one.
    """
    leader = list(range(len(events)))

    def root(at: int) -> int:
        while leader[at] != at:
            leader[at] = leader[leader[at]]
            at = leader[at]
        return at

    made: dict[tuple[str, str | None], int] = {}
    last: dict[str, int] = {}
    for at, event in enumerate(events):
        earlier = [made.get((path, blob), last.get(path)) for blob, path in event.sources.items()]
        for other in earlier or [last.get(event.note)]:
            if other is not None:
                leader[root(other)] = at
        for path in event.sources.values():
            last.pop(path, None)
        made[event.note, event.blob] = last[event.note] = at

    blobs = {path: blob for path in {event.note for event in events} if (blob := blob_now(path))}
    # Two notes that are there now can share a past, when both sides of a rename were kept.
    names = defaultdict(list)
    for path, blob in blobs.items():
        if (at_now := made.get((path, blob), last.get(path))) is not None:
            names[root(at_now)].append(path)
    grouped = defaultdict(list)
    for at, event in enumerate(events):
        for name in names.get(root(at)) or [events[root(at)].note]:
            grouped[name].append(event)
    return [Note(name, blobs.get(name), own) for name, own in sorted(grouped.items())]


def in_order_of_time(note: Note) -> list[tuple[int, Event]]:
    """Each event with a time to sort by, which no wrong clock puts before that of its sources."""
    times: dict[str | None, int] = {}
    found = []
    for event in note.events:
        time = max(event.time, *(times.get(blob, 0) for blob in event.sources or [None]))
        times[event.blob] = time
        found.append((time, event))
    return sorted(found, key=lambda pair: pair[0])


def present_among(notes: Iterable[Note], read: Read) -> Iterator[Present]:
    """Those that are there now, without the indexes and the local files."""
    for note in notes:
        if note.blob and is_listed(note.name):
            data = read(note.blob)
            about = texts.gist(data), texts.kind(note.name, data)
            times = last_written(note, read), note.events[0].time
            text, was_moved = texts.text_of(data) or "", any(event.move for event in note.events)
            flags = guard_of(text) is not None, is_archived(text), was_moved
            yield Present(note.name, *about, *times, sorted(note.names), *flags)


def is_listed(name: str) -> bool:
    return not (is_index(name) or is_local(name))


def last_written(note: Note, read: Read) -> int:
    own = [event.time for event in note.events if _says_something_new(event, read)]
    return max(own or [note.events[-1].time])


def _says_something_new(event: Event, read: Read) -> bool:
    """Whether an event changed what a note says, and not only its name, its links or its cues."""
    if event.quiet or event.action == MERGED:  # a merge's sides have their own dates
        return False
    if not (event.before and event.blob):
        return True
    return event.cause != "mv" and not texts.says_the_same(read(event.before), read(event.blob))


# Renames that took two commits: the client writes the new note, and only then deletes the old.
#
# That is a guess. So the old note stays a deleted one, which can be restored, and the new one only
# inherits its past.


def with_inherited_pasts(notes: Sequence[Note]) -> list[Note]:
    """Each successor gets the old note's events, and the deletion as its rename."""
    pasts = {note.name: list(note.events) for note in notes}
    ends = [(e.position, note.name, e) for note in notes for e in note.events if e.successor]
    for position, name, deletion in sorted(ends, key=lambda end: end[0]):
        versions = [
            (event.position, heir.name, event.blob)
            for heir in notes
            for event in heir.events
            if event.note == deletion.successor and event.blob and event.position < position
        ]
        if not versions:
            continue
        _, heir_name, blob = max(versions)
        rename = deletion._replace(
            note=deletion.successor or "", blob=blob, action=RENAMED, successor=None
        )
        inherited = [event for event in pasts[name] if event.position < position]
        merged = {event.position: event for event in (*inherited, *pasts[heir_name], rename)}
        pasts[heir_name] = [merged[at] for at in sorted(merged)]
    return [note._replace(events=pasts[note.name]) for note in notes]
