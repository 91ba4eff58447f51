"""The notes that a project has now, each with when it last said something new."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from memsync.history import in_folder, texts
from memsync.history.events import CHANGED, MERGED, RENAMED, Event
from memsync.history.held import redacted
from memsync.history.lineage import Note
from memsync.history.places import Places, held_notes
from memsync.history.project import History
from memsync.notes.index import is_index
from memsync.notes.names import is_local
from memsync.notes.secrets import redact


class Present(NamedTuple):
    name: str
    description: str
    type: str | None
    time: float
    added: float
    names: Collection[str]  # all that it has had
    is_held: bool = False  # as a possible secret. Then all this is redacted


def present_notes(history: History, places: Places) -> Iterator[Present]:
    """Yield the project's notes, held ones included, but not the indexes or the local files."""
    held = held_notes(history, places)
    yield from (note for note in recorded_notes(history) if note.name not in held)
    for name, (folder, *_) in held.items():
        if _is_listed(name) and (data := in_folder.read(folder, name)) is not None:
            time, shown = (folder / name).stat().st_mtime, redact(name)
            yield Present(shown, *_about(shown, redacted(data)), time, time, {name}, is_held=True)


def recorded_notes(history: History) -> list[Present]:
    """The notes as the project's branch has them, whatever is held on this machine."""

    def described(note: Note) -> Present:
        about = history.remember(
            ("about", note.name), lambda: _about(note.name, history.read(note.blob)), note.blob
        )
        times = last_written(history, note), note.events[0].time
        return Present(note.name, *about, *times, note.names)

    return history.remember(
        "present", lambda: [described(n) for n in history.notes() if n.blob and _is_listed(n.name)]
    )


def _about(name: str, data: bytes) -> tuple[str, str | None]:
    return texts.gist(data), texts.kind(name, data)


def last_written(history: History, note: Note) -> int:
    own = [event.time for event in note.events if says_something_new(history, event)]
    return max(own or [note.events[-1].time])


def says_something_new(history: History, event: Event) -> bool:
    """Whether an event changed more than a stamp, a name, or a link that followed a new name."""
    if event.cause == "mv" and event.action in (CHANGED, RENAMED):
        return False
    if event.action == RENAMED:
        return not texts.same_but_for_stamp(history.read(event.before), history.read(event.blob))
    return not event.quiet and event.action != MERGED  # a merge's sides have their own dates


def _is_listed(name: str) -> bool:
    return not (is_index(name) or is_local(name))
