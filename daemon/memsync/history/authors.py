"""Who wrote each sentence of a note, and when. ``blame``, recall and ``review`` all ask here.

A sentence belongs to the change that first wrote it. That stays so when its lines are wrapped anew,
its neighbour is edited or a rename rewrites its links, and through a move, a merge or a restore.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from memsync.history import texts
from memsync.history.events import CHANGED, Event, Note, Read
from memsync.merge.sentences import Piece, PieceKind, by_sentence, cut, marker, sentences
from memsync.notes import front_matter
from memsync.notes.links import without_targets

_TELLING = 30  # characters, from which a sentence is known again wherever its lines break


class Part(NamedTuple):
    """As much of a line as one change wrote."""

    text: str
    event: Event


def blame(note: Note, read: Read, version: Event) -> list[list[Part]]:
    """The parts of each line. A bullet or a blank line goes with the sentence after it."""
    text = texts.text_of(read(version.blob or "")) or ""
    spans = list(_spans(text))
    wrote = _authors(note, read, note.events.index(version), {key for _, key in spans})
    ends, found, start = [end for end, _ in spans], [], 0
    for line in texts.lines_of(text):
        parts: list[Part] = []
        stop = start + len(line)
        while start < stop or not parts:
            at = bisect_right(ends, start)
            end = min(ends[at], stop) if at < len(ends) else stop
            event = wrote[spans[min(at, len(spans) - 1)][1]] if spans else version
            if parts and (parts[-1].event == event or not text[start:end].strip()):
                parts[-1] = parts[-1]._replace(text=parts[-1].text + text[start:end])
            else:
                parts.append(Part(text[start:end], event))
            start = end
        found.append(parts)
        start = stop + 1
    return found


def first_saying(note: Note, read: Read) -> Callable[[str], Event]:
    """For some words of the note as it is, the event that wrote the sentence that has them."""

    @cache
    def find(words: str) -> Event:
        standing = (at for at, event in enumerate(note.events) if event.blob == note.blob)
        at, now = max(standing, default=len(note.events) - 1), _version(read(note.blob or ""))
        words = " ".join(words.removeprefix(marker(words)).split())
        if words.startswith("description: "):  # which the client may quote anew
            words = words.removeprefix("description: ").strip("\"'")
        if words not in now.sentences:
            words = next((one for one in now.sentences if words in one), words)
        return _authors(note, read, at, [words])[words]

    return find


class _Version:
    def __init__(self, data: bytes) -> None:
        self._data, text = data, texts.text_of(data) or ""
        description = " ".join(front_matter.fields(text).get("description", "").split())
        described = [description[start:end] for start, end in sentences(description)]
        self.sentences = dict.fromkeys([*described, *(key for _, key in _spans(text))])

    def says(self, sentence: str, later: "_Version") -> bool:
        """Also as a piece that new line breaks have made, but not as what a cut has left."""
        if sentence in self.sentences or len(sentence) < _TELLING or sentence not in self._said:
            return sentence in self.sentences
        return all(whole in later._said for whole in self.sentences if sentence in whole)

    def before_relinking(self, sentence: str, later: "_Version") -> str | None:
        """Its sentence that differs only in its links. Several such are paired in their order."""
        rest = without_targets(sentence)
        gone = [one for one in self._alike.get(rest, ()) if one not in later.sentences]
        come = [one for one in later._alike.get(rest, ()) if one not in self.sentences]
        return dict(zip(come, gone, strict=False)).get(sentence)

    @cached_property
    def _said(self) -> str:
        return texts.said(self._data)

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for sentence in self.sentences:
            found.setdefault(without_targets(sentence), []).append(sentence)
        return found


_version = lru_cache(maxsize=16)(_Version)


def _authors(note: Note, read: Read, start: int, wanted: Collection[str]) -> dict[str, Event]:
    """Follows the sentences back from that event, each to the last version that has it."""
    events, made, origins = note.events, dict[str | None, int](), []
    for at, event in enumerate(events[: start + 1]):
        sides = [made[blob] for blob in event.sources if blob in made]
        origins.append(sorted(sides, key=lambda side: events[side].time))
        made[event.blob] = at
    found: dict[str, Event] = {}
    waiting = {start: {sentence: sentence for sentence in wanted}}  # each with its wording there
    while waiting:
        rest = waiting.pop(at := max(waiting))
        event, earlier = events[at], origins[at]
        is_carried = event.cause == "mv"
        if event.action != CHANGED and (event.sources or event.cause not in (None, "edit")):
            is_carried, earlier = True, [*earlier, *range(at)[::-1]]  # it may bring old text back
        for other in earlier:
            if not rest:
                break
            version, later = (_version(read(one.blob or "")) for one in (events[other], event))
            for sentence, wording in list(rest.items()):
                was = wording if version.says(wording, later) else None
                if was is None and is_carried:
                    was = version.before_relinking(wording, later)
                if was is not None:
                    waiting.setdefault(other, {})[sentence] = was
                    del rest[sentence]
        found |= dict.fromkeys(rest, event)
    return found


def _spans(text: str) -> Iterator[tuple[int, str]]:
    """Where each sentence ends in the text, and its words. A repeat of one gets a number."""
    end = -1  # the first gap has a newline that the text has not
    seen: dict[str, int] = {}
    for piece in cut(text)[0]:
        end += len(piece.gap)
        for length, words in _lengths(piece.text, piece.kind):
            end += length
            seen[words] = times = seen.get(words, 0) + 1
            yield end, words if times == 1 else f"{words}\0{times}"


@lru_cache(maxsize=2048)  # a note's versions have most lines in common
def _lengths(text: str, kind: PieceKind) -> list[tuple[int, str]]:
    parts = by_sentence(Piece("", text, text, kind))
    return [(len(part.gap + part.text), " ".join(part.text.split())) for part in parts]
