"""A note's remarks: what each is about, carrying them through a merge, and settling them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple
from zlib import crc32

from memsync.merge.align import equal_pairs, hunks, likeness, similar_pairs, singles, words
from memsync.merge.encodings import read_alike, restore_endings
from memsync.merge.prose import Disagreement
from memsync.merge.sentences import PieceKind, extents, marker, sentences
from memsync.notes.front_matter import split
from memsync.notes.markup import Remark, remark_lines, remarks
from memsync.notes.text import with_newlines

# Finding the newer text that a remark is about.


Span = tuple[int, int]

_PIECES_BACK = 3
_ALIKE = 0.4
_SEARCHED = 20_000
_QUICK = 4_000
_REMEMBERED = 8


def fingerprint(text: str) -> str:
    return f"{len(text)}:{crc32(text.encode('utf-8', 'surrogatepass')):08x}"


class Unremarked:
    """A text without its remarks, and the pieces after which one may stand."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.offsets = [0]
        for line in self.lines:
            self.offsets.append(self.offsets[-1] + len(line) + 1)
        self.pieces = list(extents(self.lines))
        self._firsts = [first for first, _, _ in self.pieces]
        self._starts: dict[int, list[int]] = {}
        # One long line can have a remark for each of its sentences, and is read once for them all.
        self._fingerprints: dict[tuple[int, int], dict[str, int]] = {}
        self._choices: dict[tuple[int, int], list[tuple[set[str], Span]]] = {}

    def line_at(self, offset: int) -> int:
        return bisect_right(self.offsets, offset) - 1

    def place_after(self, line: int) -> int:
        """The first line from here on that is not in the middle of a block or a sentence."""
        at = self._piece(line)
        return max(line, self.pieces[at][1] - 1) if at >= 0 else line

    def above(self, line: int) -> str:
        """The piece that a remark after `line` follows."""
        at = self._piece(line)
        return self.text[slice(*self._span(at))] if at >= 0 else ""

    def hint(self, line: int, older: str, span: Span) -> str:
        """What a remark after `line` must add for `subject` to find `span`; mostly nothing."""
        start, end = self._span(self._piece(line))
        if end - start <= _QUICK and self.subject(line, older, "") == span:
            return ""
        return fingerprint(self.text[span[0] : span[1]])

    def subject(self, line: int, older: str, hint: str) -> Span | None:
        """The text that a remark after `line` disagrees with; None if that is gone."""
        at = self._piece(line)
        if at < 0:
            return None
        if hint and (span := self._find(at, hint)):
            return span
        wanted = words(older)
        for piece in range(at, max(at - _PIECES_BACK, -1), -1):
            scored = [(likeness(wanted, its), span) for its, span in self._worded(piece, older)]
            score, span = max(scored, key=lambda choice: choice[0])
            if score >= _ALIKE:
                return span
        return None if hint or self.pieces[at][2] is PieceKind.BLOCK else self._span(at)

    def _piece(self, line: int) -> int:
        return bisect_right(self._firsts, line) - 1

    def _span(self, at: int) -> Span:
        first, stop, _ = self.pieces[at]
        return self.offsets[first], self.offsets[stop] - 1

    def _worded(self, at: int, older: str) -> list[tuple[set[str], Span]]:
        """The whole piece, and its runs of as many lines or sentences as the older text has."""
        is_block = self.pieces[at][2] is PieceKind.BLOCK
        count = older.count("\n") + 1 if is_block else len(sentences(older))
        if (at, count) not in self._choices:
            if len(self._choices) >= _REMEMBERED:
                self._choices.clear()
            spans = self._runs(at, count)
            self._choices[at, count] = [(words(self.text[a:b]), (a, b)) for a, b in spans]
        return self._choices[at, count]

    def _runs(self, at: int, count: int) -> list[Span]:
        first, stop, kind = self.pieces[at]
        start, end = self._span(at)
        if kind is PieceKind.BLOCK:
            parts = [(self.offsets[n], self.offsets[n + 1] - 1) for n in range(first, stop)]
        else:
            parts = [(start + a, start + b) for a, b in sentences(self.text[start:end])]
        if count * (end - start) > _SEARCHED * 100:
            return [(start, end)]
        runs = zip(parts, parts[count - 1 :], strict=False)
        return [(start, end), *((a, b) for (a, _), (_, b) in runs)]

    def _find(self, at: int, hint: str) -> Span | None:
        size = int(hint.partition(":")[0])
        earliest = self._span(at)[0] - size - _SEARCHED
        while at >= 0 and self._span(at)[1] >= earliest:
            if (at, size) not in self._fingerprints:
                self._fingerprints[at, size] = {
                    fingerprint(self.text[one : one + size]): one for one in self._starts_in(at)
                }
            if (start := self._fingerprints[at, size].get(hint)) is not None:
                return start, start + size
            at -= 1
        return None

    def _starts_in(self, at: int) -> list[int]:
        if at not in self._starts:
            first, stop, _ = self.pieces[at]
            start, end = self._span(at)
            inner = {start + a for a, _ in sentences(self.text[start:end])}
            self._starts[at] = sorted(inner.union(self.offsets[first:stop]))
        return self._starts[at]


# Carrying a note's remarks through a merge.
#
# A *remark* is the quote, starting ``> [!memsync]``, in which an earlier merge kept the older of
# two texts that disagreed. Remarks are lifted out before a merge and put back after it, so that
# none ends up inside another, or is there twice.


# The blank lines that were taken out above a remark, and below it.
Padding = tuple[list[str], list[str]]


@dataclass(frozen=True)
class Lifted:
    """A remark, its own lines, and the line (from 0) that it followed in the text left behind."""

    remark: Remark
    lines: list[str]
    after: int
    padding: Padding


def lift(text: str) -> tuple[str, list[Lifted]]:
    """The text without its remarks, each taken with the one blank line that came with it."""
    found = remarks(text)
    if not found:
        return text, []
    lines = text.split("\n")
    kept: list[str] = []
    lifted = []
    done = 0
    for remark in found:
        first, stop = remark.line - 1, remark.last_line
        kept += lines[done:first]
        blank_before = first > done and not lines[first - 1].strip()
        blank_after = stop == len(lines) or not lines[stop].strip()
        done = stop
        above = [kept.pop()] if blank_before and blank_after else []
        if not above and blank_after and stop < len(lines) - 1:
            done += 1
        lifted.append(Lifted(remark, lines[first:stop], len(kept) - 1, (above, lines[stop:done])))
    return "\n".join(kept + lines[done:]), lifted


def lift_all(base: str, older: str, newer: str) -> list[tuple[str, list[Lifted]]]:
    """Lift the remarks of all three. A quote that one side deleted leaves the other's text too.

    Another merge may have turned that quote into text. But if it replaced the text that it
    disagreed with, somebody chose it, and it stays.
    """
    text, lifted = lift(base)
    if not lifted:
        return [(text, lifted), lift(older), lift(newer)]
    page, in_base = Unremarked(text), _said(text)
    subjects = {after: _said(page.above(after)) for after in {one.after for one in lifted}}
    versions = [(text, lifted)]
    for side, other in ((older, newer), (newer, older)):
        here, there = _said(side), _said(other)
        chosen = {after for after, subject in subjects.items() if (subject - here) & there}
        deleted = _said("\n".join(one.remark.text for one in lifted if one.after not in chosen))
        deleted = (deleted & here) - there - in_base
        lines = [
            line if not deleted or line.startswith(">") else _less(line, deleted)
            for line in side.split("\n")
        ]
        versions.append(lift("\n".join(line for line in lines if line is not None)))
    return versions


def put_back(
    merged: str,
    versions: list[tuple[str, list[Lifted]]],
    fresh: list[Disagreement],
    machine: str,
    date: str,
) -> str:
    """Add the remarks that nobody settled, and one by `machine` for each fresh disagreement."""
    if not fresh and not versions[1][1] and not versions[2][1]:
        return merged
    page = Unremarked(merged)
    placed: dict[int, list[str]] = defaultdict(list)
    standing: set[str] = set()
    for after, lines in _survivors(page, versions, fresh):
        placed[after] += lines
        standing |= _said("\n".join(lines))
    for start, end, older in fresh:
        if not standing or not _said(older) <= standing:
            after = page.place_after(page.line_at(end))
            lines = remark_lines(machine, date, older, page.hint(after, older, (start, end)))
            placed[after] += _padded(lines, page.lines, after)
    result: list[str] = []
    done = 0
    for after in sorted(placed):
        result += page.lines[done : after + 1] + placed[after]
        done = after + 1
    return "\n".join(result + page.lines[done:])


def _padded(remark: list[str], lines: list[str], after: int) -> list[str]:
    """Markdown needs a blank line after a quote. Adding just one lets `lift` undo it."""
    return ["", *remark] if _next(lines, after) == "" else [*remark, ""]


def _next(lines: list[str], after: int) -> str:
    """What follows a line: nothing or a blank line, a quote, or other text."""
    line = lines[after + 1] if after + 1 < len(lines) else ""
    return "" if not line.strip() else "quote" if line.startswith(">") else "text"


def _survivors(
    page: Unremarked, versions: list[tuple[str, list[Lifted]]], fresh: list[Disagreement]
) -> list[tuple[int, list[str]]]:
    """Each quoted sentence is merged like any other: deleted by one side, it is gone."""
    quoted = [_said("\n".join(one.remark.text for one in lifted)) for _, lifted in versions]
    settled = quoted[0] - (quoted[1] & quoted[2])
    new = (quoted[1] | quoted[2]) - quoted[0]
    said = [_said(text) if new else set() for text, _ in versions]
    said_now = _said("\n".join([page.text, *(one.older for one in fresh)])) if new else set()
    found = []
    shown: set[str] = set()
    for side, other in ((2, 1), (1, 2)):
        text, lifted = versions[side]
        own_lines = text.split("\n")
        places = _places(own_lines, page.lines) if lifted else {}
        # The other side has meanwhile changed what this side quoted, or it is said anyway.
        outdated = new & (((said[0] - said[other] - quoted[other]) | said_now) - said[side])
        dropped = settled | shown | outdated
        for one in lifted:
            if lines := _without(one, dropped):
                after, is_there = places.get(one.after, (-1, True))
                if not is_there and not one.remark.replaces:
                    # Its subject is gone, and `resolve` must not take the line before for it.
                    hint = fingerprint(one.remark.text)
                    lines[0] = remark_lines(one.remark.machine, one.remark.date, "", hint)[0]
                after = page.place_after(after)
                if _next(own_lines, one.after) == _next(page.lines, after):
                    found.append((after, one.padding[0] + lines + one.padding[1]))
                else:
                    found.append((after, _padded(lines, page.lines, after)))
        shown |= quoted[side]
    return found


def _without(one: Lifted, dropped: set[str]) -> list[str]:
    """The remark's lines less these sentences, or none if that leaves it nothing to say."""
    if _said(one.remark.text) <= dropped:
        return []
    lines = one.lines[:1]
    for line, text in zip(one.lines[1:], one.remark.text.split("\n"), strict=True):
        if (left := _less(text, dropped)) is not None:
            lines.append(line if left == text else f"> {left}")
    return lines


def _less(line: str, dropped: set[str]) -> str | None:
    """The line without these sentences; None if it has no other."""
    parts = [line[a:b] for a, b in sentences(line)]
    left = [part for part in parts if part.strip() not in dropped or not words(part)]
    if left == parts:
        return line
    return marker(line) + " ".join(left) if left else None


def _said(text: str) -> set[str]:
    """Every sentence, line by line."""
    return {line[a:b].strip() for line in text.split("\n") for a, b in sentences(line)} - {""}


def _places(old: list[str], new: list[str]) -> dict[int, tuple[int, bool]]:
    """Where each old line is now, and whether anything is left of it."""
    pairs = equal_pairs(old, new)
    places = {i: (j, True) for i, j in pairs}
    moved = singles(new)
    for gone, come in hunks(pairs, range(len(old)), range(len(new))):
        worded = [j for j in come if new[j].strip()]
        last = come.start - 1
        while last >= 0 and not worded and not new[last].strip() and last >= come.start - 2:
            last -= 1
        places |= {
            i: (worded[min(n, len(worded) - 1)] if worded else last, False)
            for n, i in enumerate(gone)
        }
        edits = similar_pairs([old[i] for i in gone], [new[j] for j in come])
        places |= {gone[i]: (come[j], True) for i, j in edits}
        places |= {i: (moved[old[i]], True) for i in gone if old[i].strip() and old[i] in moved}
    return places


# Settling a note's disagreements.
#
# When three machines write one sentence in three ways, two remarks stand under the newest text.
# Only one of them can replace it, so keeping the older side needs a choice between these rivals.


Keep = Literal["newer", "older", "both"]


class Rivals(NamedTuple):
    """Remarks that disagree with one text, and with each other."""

    newer: str  # "" if that text is gone
    remarks: dict[int, Remark]  # by their number in the note, from 1


class _Quote(NamedTuple):
    """A remark, and the text that it is about. Where that is gone, the span is empty."""

    start: int
    end: int
    number: int
    lifted: Lifted


def rivals_in(data: bytes) -> list[Rivals]:
    """The choices that keeping the older side needs."""
    return [
        dispute
        for dispute in disputes_in(data)
        if len({remark.text for remark in dispute.remarks.values()}) > 1
    ]


def disputes_in(data: bytes) -> list[Rivals]:
    """Each text that is disagreed with, and its one or more remarks."""
    read = read_alike([data])
    if read is None:
        return []
    text, lifted = lift(split(with_newlines(read[0][0]))[1])
    return [
        Rivals(
            text[group[0].start : max(quote.end for quote in group)],
            dict(sorted((quote.number, quote.lifted.remark) for quote in group)),
        )
        for group in _by_subject(_quotes(Unremarked(text), lifted))
    ]


def resolve(
    data: bytes, keep: Keep, chosen: Collection[int] = (), *, only: Collection[int] = ()
) -> bytes:
    """Remove every remark. Its text is dropped, replaces the newer text, or follows it.

    Among rivals, the remark whose number is ``chosen`` replaces it, or else the first.
    With ``only``, the remarks that have other numbers stay.
    """
    read = read_alike([data])
    if read is None:
        return data
    original, form = read[0]
    header, body = split(with_newlines(original))
    text, lifted = lift(body)
    if not lifted:
        return data
    staying = text, [one for number, one in enumerate(lifted, 1) if only and number not in only]
    if keep != "newer":
        page = Unremarked(text)
        quotes = [quote for quote in _quotes(page, lifted) if not only or quote.number in only]
        if keep == "older":
            quotes = [
                next((quote for quote in group if quote.number in chosen), group[0])
                for group in _by_subject(quotes)
            ]
        text = _bring_in(page, quotes, replace=keep == "older")
    text = put_back(text, [staying] * 3, [], machine="", date="")
    return form.encode(restore_endings(header + text, original, original, original))


def _quotes(page: Unremarked, lifted: list[Lifted]) -> list[_Quote]:
    """In the order of their subjects."""
    spans = [page.subject(one.after, one.remark.text, one.remark.replaces) for one in lifted]
    found: dict[int, list[tuple[set[str], Span]]] = defaultdict(list)  # by the line they follow
    for one, span in zip(lifted, spans, strict=True):
        found[one.after] += [(words(one.remark.text), span)] if span else []
    return sorted(
        _Quote(*(span or _lost_subject(page, one, found[one.after])), number, one)
        for number, (one, span) in enumerate(zip(lifted, spans, strict=True), 1)
        if one.remark.text.strip()
    )


def _lost_subject(page: Unremarked, one: Lifted, found: list[tuple[set[str], Span]]) -> Span:
    """A third machine may have rewritten it beyond recognition, which left a remark beside it."""
    wanted = words(one.remark.text)
    beside = [(likeness(wanted, its_words), span) for its_words, span in found]
    end = max(page.offsets[one.after + 1] - 1, 0)
    return max(beside)[1] if beside else (end, end)


def _by_subject(quotes: list[_Quote]) -> list[list[_Quote]]:
    groups: list[list[_Quote]] = []
    for quote in quotes:
        last = groups[-1] if groups else []
        if any(quote.start < other.end or quote.end == other.end for other in last):
            last.append(quote)
        else:
            groups.append([quote])
    return groups


def _bring_in(page: Unremarked, quotes: list[_Quote], *, replace: bool) -> str:
    parts: list[str] = []
    done = 0
    for start, end, _, one in quotes:
        older = one.remark.text
        if replace and start < end:
            parts += page.text[done:start], older
        elif end == 0:
            parts += older, "\n\n"
        elif start == end:
            parts += page.text[done:end], "\n" if marker(older).strip() else "\n\n", older
        else:
            parts += page.text[done:end], _separator(page, start, end), older
        done = max(done, end)
    return "".join(parts) + page.text[done:]


def _separator(page: Unremarked, start: int, end: int) -> str:
    """A space after a sentence, a line break after a line, a blank line after a paragraph."""
    first, last = page.line_at(start), page.line_at(end)
    if start > page.offsets[first] or end < page.offsets[last + 1] - 1:
        return " "
    around = page.lines[max(first - 1, 0) : first] + page.lines[last + 1 : last + 2]
    alone = not any(map(str.strip, around)) and not marker(page.lines[first]).strip()
    return "\n\n" if alone else "\n"
