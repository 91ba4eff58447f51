"""Finding code fences, inside which nothing is an entry, a remark or a sentence."""

import re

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
