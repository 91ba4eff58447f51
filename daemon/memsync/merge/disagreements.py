"""Carrying a note's remarks through a merge.

A *remark* is the quote, starting ``> [!memsync]``, in which an earlier merge kept the older of two
texts that disagreed. Remarks are lifted out before a merge and put back after it, so that none ends
up inside another, or is there twice.
"""

from collections import defaultdict
from dataclasses import dataclass

from memsync.merge.align import equal_pairs, hunks, similar_pairs, singles, words
from memsync.merge.sentences import marker, sentences
from memsync.merge.spacing import Disagreement
from memsync.merge.subject import Page, fingerprint
from memsync.notes.remarks import Remark, remark_lines, remarks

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
    page, in_base = Page(text), _said(text)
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
    page = Page(merged)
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
    page: Page, versions: list[tuple[str, list[Lifted]]], fresh: list[Disagreement]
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
