"""Settling a note's disagreements.

When three machines write one sentence in three ways, two remarks stand under the newest text.
Only one of them can replace it, so keeping the older side needs a choice between these rivals.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal, NamedTuple

from memsync.merge.align import likeness, words
from memsync.merge.disagreements import Lifted, lift, put_back
from memsync.merge.encodings import read_alike, restore_endings
from memsync.merge.sentences import marker
from memsync.merge.subject import Page, Span
from memsync.notes.front_matter import split
from memsync.notes.remarks import Remark
from memsync.notes.text import with_newlines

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
        for group in _by_subject(_quotes(Page(text), lifted))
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
        page = Page(text)
        quotes = [quote for quote in _quotes(page, lifted) if not only or quote.number in only]
        if keep == "older":
            quotes = [
                next((quote for quote in group if quote.number in chosen), group[0])
                for group in _by_subject(quotes)
            ]
        text = _bring_in(page, quotes, replace=keep == "older")
    text = put_back(text, [staying] * 3, [], machine="", date="")
    return form.encode(restore_endings(header + text, original, original, original))


def _quotes(page: Page, lifted: list[Lifted]) -> list[_Quote]:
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


def _lost_subject(page: Page, one: Lifted, found: list[tuple[set[str], Span]]) -> Span:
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


def _bring_in(page: Page, quotes: list[_Quote], *, replace: bool) -> str:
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


def _separator(page: Page, start: int, end: int) -> str:
    """A space after a sentence, a line break after a line, a blank line after a paragraph."""
    first, last = page.line_at(start), page.line_at(end)
    if start > page.offsets[first] or end < page.offsets[last + 1] - 1:
        return " "
    around = page.lines[max(first - 1, 0) : first] + page.lines[last + 1 : last + 2]
    alone = not any(map(str.strip, around)) and not marker(page.lines[first]).strip()
    return "\n\n" if alone else "\n"
