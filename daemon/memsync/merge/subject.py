"""Finding the newer text that a remark is about."""

from bisect import bisect_right
from zlib import crc32

from memsync.merge.align import likeness, words
from memsync.merge.pieces import Kind, extents
from memsync.merge.sentences import sentences

Span = tuple[int, int]

_PIECES_BACK = 3
_ALIKE = 0.4
_SEARCHED = 20_000
_QUICK = 4_000
_REMEMBERED = 8


def fingerprint(text: str) -> str:
    return f"{len(text)}:{crc32(text.encode('utf-8', 'surrogatepass')):08x}"


class Page:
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
        return None if hint or self.pieces[at][2] is Kind.BLOCK else self._span(at)

    def _piece(self, line: int) -> int:
        return bisect_right(self._firsts, line) - 1

    def _span(self, at: int) -> Span:
        first, stop, _ = self.pieces[at]
        return self.offsets[first], self.offsets[stop] - 1

    def _worded(self, at: int, older: str) -> list[tuple[set[str], Span]]:
        """The whole piece, and its runs of as many lines or sentences as the older text has."""
        is_block = self.pieces[at][2] is Kind.BLOCK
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
        if kind is Kind.BLOCK:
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
