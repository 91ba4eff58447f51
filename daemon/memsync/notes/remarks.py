"""The quoted remarks in which a merge keeps the older side of a disagreement."""

import re
from typing import NamedTuple

from memsync.notes.fences import fenced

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
