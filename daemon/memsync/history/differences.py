"""Comparing versions: between two times, and word by word."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from memsync.history import events, log
from memsync.history.events import ADDED, CHANGED, DELETED, MERGED, Event, Note
from memsync.history.project import History
from memsync.history.texts import content_lines, same_but_for_stamp
from memsync.history.when import Revision, When
from memsync.merge.align import equal_pairs, hunks, likeness, words
from memsync.notes.index import is_index, links_from

# Which notes differ between two times.


class Ends(NamedTuple):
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
) -> list[Ends]:
    """Compare the notes at two times. With no start, show the last change made by the end."""
    if start is None:
        found = _last_change(history, notes, end)
    else:
        found = [
            Ends(history, history.version(note, start), history.version(note, end))
            for note in notes
        ]
    return [difference for difference in found if difference.is_edited or difference.old_name]


def _last_change(history: History, notes: Sequence[Note], end: When | None) -> list[Ends]:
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
            found.append(Ends(history, max(sides, key=lambda e: e.time, default=None), event))
    return found


# A stretch of time at a glance: how each note differs between its ends, however often it changed.
#
# What only followed other notes is left out: an index's lines for them, and links to a new name.
# So is archiving, which changes nothing that a note says.


class Row(NamedTuple):
    difference: Ends
    events: list[Event]  # those in between, oldest first

    @property
    def was_moved(self) -> bool:
        alike = [event for event in self.events if event.action == self.difference.action]
        return any(event.move for event in alike[-1:])


def overview(history: History, notes: Sequence[Note], start: When, end: When | None) -> list[Row]:
    """What a commit at the ``start`` did is not part of it."""
    is_before, is_early = log.until(history, start), log.until(history, end) if end else None
    rows, touched = [], set()
    for note in notes:
        events = [e for e in note.events if not is_before(e) and (not is_early or is_early(e))]
        touched |= note.names if events else set()
        found = differences(history, [note], start, end) if events else []
        rows += [Row(difference, events) for difference in found]
    return [row for row in _with_late_renames(rows) if not _only_followed(row, touched)]


def _with_late_renames(rows: list[Row]) -> Iterator[Row]:
    """The client renames by adding a note and then deleting the old one."""
    added = {row.difference.name: row for row in rows if row.difference.action == ADDED}
    for row in rows:
        old = row.difference
        if old.action == DELETED and (heir := added.pop(row.events[-1].successor or "", None)):
            yield Row(old._replace(new=heir.difference.new), heir.events)
        elif old.action != ADDED:
            yield row
    yield from added.values()


def _only_followed(row: Row, touched: Collection[str]) -> bool:
    difference = row.difference
    if is_index(difference.name):
        return difference.action == ADDED or _lists_only(difference, touched)
    own = [event for event in row.events if not event.quiet and event.action != MERGED]
    return (
        difference.action == CHANGED
        and bool(own)
        and all(event.cause in ("mv", "archive") for event in own)
    )


def _lists_only(index: Ends, touched: Collection[str]) -> bool:
    """Whether each line that came or went is a heading, or tells of one of these notes."""
    old, new = (set(content_lines(data) or ()) for data in index.contents())
    directory = index.name.rpartition("/")[0]
    return all(
        any(link.target in touched for link in links_from(directory, line))
        for line in old ^ new
        if line.strip() and not line.startswith("#")
    )


# The difference between two texts, word by word.


SAME, REMOVED, INSERTED = " ", "-", "+"

_ASCII_TOKEN = r"(?s)\w+(?:['.]\w+)*|\s+|."
# A letter or an accent of a script that has spaces. Chinese, Japanese and Thai have none, and
# change character by character.
_LETTER = "[0-9A-Z_a-z\xc0-\u0dff\u10a0-\u11ff\u1e00-\u1fff\uac00-\ud7af]"
_TOKEN = rf"(?s){_LETTER}+(?:['’.]{_LETTER}+)*|\s+|."
_ALL_PAIRS = 2500
_ALIKE = 0.35


class WordRun(NamedTuple):
    kind: str
    text: str


class Line(NamedTuple):
    pieces: list[WordRun]

    @property
    def is_changed(self) -> bool:
        return any(piece.kind != SAME for piece in self.pieces)

    @property
    def old(self) -> str | None:
        return self._without(INSERTED)

    @property
    def new(self) -> str | None:
        return self._without(REMOVED)

    def _without(self, kind: str) -> str | None:
        texts = [piece.text for piece in self.pieces if piece.kind != kind]
        return "".join(texts) if texts else None


def compare(old: Sequence[str], new: Sequence[str]) -> list[Line]:
    """Every line of both texts. One that was edited appears once, with its words marked."""
    lines: list[Line] = []
    done = 0
    for gone, come in hunks(equal_pairs(old, new), range(len(old)), range(len(new))):
        lines += (Line([WordRun(SAME, new[j])]) for j in range(done, come.start))
        done = come.stop
        for i, j in _match_lines(old, gone, new, come):
            was, now = None if i is None else old[i], None if j is None else new[j]
            lines.append(Line(_pieces(was, now)))
    return lines + [Line([WordRun(SAME, new[j])]) for j in range(done, len(new))]


def _match_lines(
    old: Sequence[str], gone: range, new: Sequence[str], come: range
) -> Iterator[tuple[int | None, int | None]]:
    """Which old line became which new one, in order. The most alike are matched first."""
    if len(gone) == len(come) == 1 or (
        len(gone) == len(come) and len(gone) * len(come) > _ALL_PAIRS
    ):
        yield from zip(gone, come, strict=True)
        return
    pairs: list[tuple[int, int]] = []
    if 0 < len(gone) * len(come) <= _ALL_PAIRS:
        was, now = {i: words(old[i]) for i in gone}, {j: words(new[j]) for j in come}
        for score, i, j in sorted((-likeness(was[i], now[j]), i, j) for i in gone for j in come):
            is_quote = old[i].startswith(">") != new[j].startswith(">")  # as a remark is
            if -score >= _ALIKE and not is_quote and all((i - a) * (j - b) > 0 for a, b in pairs):
                pairs.append((i, j))
    next_old, next_new = gone.start, come.start
    for i, j in [*sorted(pairs), (gone.stop, come.stop)]:
        yield from ((at, None) for at in range(next_old, i))
        yield from ((None, at) for at in range(next_new, j))
        if i < gone.stop:
            yield i, j
        next_old, next_new = i + 1, j + 1


def _pieces(old: str | None, new: str | None) -> list[WordRun]:
    if old is None or new is None:
        return [WordRun(INSERTED, new or "") if old is None else WordRun(REMOVED, old)]
    pattern = _ASCII_TOKEN if old.isascii() and new.isascii() else _TOKEN
    a, b = re.findall(pattern, old), re.findall(pattern, new)
    pieces: list[WordRun] = []
    done = 0
    for gone, come in _joined(a, list(hunks(equal_pairs(a, b), range(len(a)), range(len(b))))):
        pieces += [
            WordRun(SAME, "".join(a[done : gone.start])),
            WordRun(REMOVED, "".join(a[gone.start : gone.stop])),
            WordRun(INSERTED, "".join(b[come.start : come.stop])),
        ]
        done = gone.stop
    pieces.append(WordRun(SAME, "".join(a[done:])))
    pieces = [piece for piece in pieces if piece.text]
    if not (old and new):
        pieces.append(WordRun(SAME, ""))
    return pieces


def _joined(tokens: list[str], edits: list[tuple[range, range]]) -> list[tuple[range, range]]:
    """Join edits that have only a space or a chance word between them, as they read better so."""
    joined: list[tuple[range, range]] = []
    for gone, come in edits:
        while joined:
            last_gone, last_come = joined[-1]
            between = tokens[last_gone.stop : gone.start]
            smaller = min(max(len(last_gone), len(last_come)), max(len(gone), len(come)))
            if "".join(between).strip() and len(between) > min(smaller - 1, 5):
                break
            joined.pop()
            gone, come = range(last_gone.start, gone.stop), range(last_come.start, come.stop)
        joined.append((gone, come))
    return joined
