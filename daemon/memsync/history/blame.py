"""Finding the event that wrote each line of a version."""

from typing import NamedTuple

from memsync.history.events import CHANGED, RESTORED, Event
from memsync.history.lineage import Note
from memsync.history.project import History
from memsync.history.texts import lines_of, text_of
from memsync.merge.align import equal_pairs, singles


class Blamed(NamedTuple):
    number: int
    text: str
    event: Event


def blame(history: History, note: Note, version: Event) -> list[Blamed]:
    """A line that was moved, merged in or restored belongs to whoever first wrote it."""
    events = note.events[: note.events.index(version) + 1]
    last_use = {blob: at for at, event in enumerate(events) for blob in event.sources}
    known: dict[str | None, tuple[list[str], list[Event]]] = {}  # a blob's lines, and their authors
    whole: dict[str | None, list[Event]] = {}
    ever: dict[str, Event] = {}
    for at, event in enumerate(events):
        lines = lines_of(text_of(history.read(event.blob)) or "")
        authors: dict[int, Event] = {}
        sources = [known[blob] for blob in event.sources if blob in known]
        for old, wrote in sources:
            for i, j in equal_pairs(old, lines):
                if j not in authors or wrote[i].time < authors[j].time:
                    authors[j] = wrote[i]
        if len(authors) < len(lines):
            for old, wrote in sources:
                was = singles(old)
                for line, j in singles(lines).items():
                    if line in was:
                        authors.setdefault(j, wrote[was[line]])
        fallback = ever if event.action != CHANGED and (event.sources or event.cause) else {}
        by_line = [
            # A remark quotes the side that gave way.
            authors.get(j) or fallback.get(line) or fallback.get(line.removeprefix("> "), event)
            for j, line in enumerate(lines)
        ]
        if event.action == RESTORED:
            by_line = whole.get(event.blob, by_line)
        whole[event.blob] = by_line
        ever.update(zip(lines, by_line, strict=True))
        known = {blob: kept for blob, kept in known.items() if last_use.get(blob or "", 0) > at}
        known[event.blob] = lines, by_line
    lines, by_line = known[version.blob]
    return [Blamed(at + 1, line, by_line[at]) for at, line in enumerate(lines)]
