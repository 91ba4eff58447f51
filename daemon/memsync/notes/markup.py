"""The parts of a note's text that are not its prose: code fences, and a merge's remarks."""

import re
from typing import NamedTuple

# Finding code fences, inside which nothing is an entry, a remark or a sentence.


_FENCE = re.compile(r"[ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +)?(`{3,}+(?!.*`)|~{3,})(.*)")


def fences(lines: list[str]) -> dict[int, int]:
    """The first line of each code block, and its last. A fence that never closes opens nothing."""
    marks = [
        (number, found[1], not found[2].strip())
        for number, line in enumerate(lines)
        if ("```" in line or "~~~" in line) and (found := _FENCE.match(line))
    ]
    # Knowing the longest closing fence ahead avoids a search to the end for each open one.
    longest = {"`": 0, "~": 0}
    closes = []
    for _, mark, bare in reversed(marks):
        closes.append(longest[mark[0]] >= len(mark))
        if bare:
            longest[mark[0]] = max(longest[mark[0]], len(mark))
    blocks = {}
    start, opening = 0, ""
    for (number, mark, bare), will_close in zip(marks, reversed(closes), strict=True):
        if not opening and will_close:
            start, opening = number, mark
        elif opening and bare and mark.startswith(opening):
            blocks[start], opening = number, ""
    return blocks


def fenced(lines: list[str]) -> set[int]:
    """The numbers, from 0, of all lines in code blocks."""
    return {number for first, last in fences(lines).items() for number in range(first, last + 1)}


# The quoted remarks in which a merge keeps the older side of a disagreement.


MARK = "> [!memsync]"

_HEADING = re.compile(
    r"> \[!memsync\] (.*) wrote this differently on (\d{4}-\d\d-\d\d):"
    r"(?: <!-- replaces (\d{1,9}:[\da-f]{8}) -->)?\s*"
)


class Remark(NamedTuple):
    """`line` and `last_line` count from 1. `replaces` identifies the newer text, or is ""."""

    machine: str
    date: str
    line: int
    text: str
    last_line: int
    replaces: str


def remarks(text: str) -> list[Remark]:
    if MARK not in text:
        return []
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    code = fenced(lines)
    found = []
    for start, line in enumerate(lines):
        heading = _HEADING.fullmatch(line)
        if not heading or start in code:
            continue
        end = start + 1
        while end < len(lines) and lines[end][:1] == ">" and not _HEADING.fullmatch(lines[end]):
            end += 1
        quoted = "\n".join(line[1:].removeprefix(" ") for line in lines[start + 1 : end])
        found.append(Remark(heading[1], heading[2], start + 1, quoted, end, heading[3] or ""))
    return found


def remark_lines(machine: str, date: str, text: str, replaces: str = "") -> list[str]:
    """A remark as it stands in a note."""
    name = " ".join(machine.split()) or "another machine"
    heading = f"{MARK} {name} wrote this differently on {date}:"
    if replaces:
        heading += f" <!-- replaces {replaces} -->"
    return [heading, *(f"> {line}" if line else ">" for line in text.split("\n"))]
