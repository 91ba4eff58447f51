"""Carrying a note's line from one version of the index into another."""

from collections.abc import Collection
from functools import lru_cache

from memsync.merge.encodings import read_alike, restore_endings
from memsync.notes.index import entries, links, relinked
from memsync.notes.names import MAX_NOTES
from memsync.notes.text import repair, with_newlines


def with_lines(index: bytes, donor: bytes, notes: Collection[str]) -> bytes:
    """The index with the donor's lines for these notes, each where it stood among the others."""
    read = read_alike([index or donor, donor])
    if read is None:
        return index
    (original, form), (given, _) = read
    text = with_newlines(original) if index else ""
    lines, theirs = text.split("\n"), with_newlines(given).split("\n")
    own = _by_line(lines)
    places = {target: at for at, found in reversed(own.items()) for target in found}
    missing = []
    for number, wanted in _by_line(theirs).items():
        listed = [places[target] for target in wanted if target in notes and target in places]
        if listed and own[listed[0]] == wanted:  # a line that also lists other notes stays
            lines[listed[0]] = theirs[number]
        elif not listed and not wanted.isdisjoint(notes):
            missing.append(number)
    for number in missing:
        _insert(lines, theirs, number)
    result = "\n".join(lines)
    if result == text:
        return index
    return form.encode(restore_endings(result, original, original, original))


def retargeted(index: bytes, old: str, new: str) -> bytes:
    """The index, with each link to the old name leading to the new one."""
    read = None if old == new else read_alike([index])
    if read is None:
        return index
    text, form = read[0]
    return form.encode("\n".join(relinked(line, {old: new}) for line in text.split("\n")))


def _by_line(lines: list[str]) -> dict[int, set[str]]:
    found: dict[int, set[str]] = {}
    for entry in entries(repair("\n".join(lines))):
        found.setdefault(entry.line - 1, set()).add(entry.target)
    return found


def _insert(lines: list[str], theirs: list[str], number: int) -> None:
    """Put a line, with any heading it had, after the nearest line above that is still there."""
    places = {_identity(line): at for at, line in enumerate(lines) if line.strip()}
    above = next((i for i in range(number)[::-1] if _identity(theirs[i]) in places), None)
    between = range(0 if above is None else above + 1, number)
    heading = next((i for i in between[::-1] if theirs[i].startswith("#")), None)
    gap = [""] if number > 0 and not theirs[number - 1].strip() else []
    if heading is None and above is not None:
        at = places[_identity(theirs[above])] + 1
        if gap and at < len(lines) - 1 and not lines[at].strip():
            at, gap = at + 1, []
        lines[at:at] = [*gap, theirs[number]]
        return
    block = [theirs[number]]
    if heading is not None:
        if not theirs[heading + 1].strip():
            block.insert(0, "")
        block.insert(0, theirs[heading])
    below = next((line for line in theirs[number + 1 :] if _identity(line) in places), None)
    if below is not None and (above is None or below.startswith("#")):
        at = places[_identity(below)]
        if below.startswith("#"):
            block.append("")
        lines[at:at] = block
        return
    if lines[-1]:
        lines.append("")
    if heading is not None and any(lines[-2:]):
        block.insert(0, "")
    lines[-1:-1] = block


@lru_cache(maxsize=MAX_NOTES)
def _identity(line: str) -> str:
    """An entry is the same one however it has been reworded."""
    found = links(line)
    return f"]({found[0].target})" if found else line
