"""What gave way in a merge."""

from collections.abc import Callable

from memsync.history.events import Event
from memsync.history.texts import content_lines
from memsync.merge.sentences import sentences
from memsync.notes.front_matter import split
from memsync.notes.index import is_index, links


def overruled(read: Callable[[str], bytes], merge: Event) -> list[tuple[str, str]]:
    """The lines in which one side said something that the merge left out, with that side's blob.

    Prose never loses a sentence; an index entry and a value in the front matter can.
    """
    kept, *_ = texts = [_lines(read, blob) for blob in (merge.blob, merge.base)]
    known = {line for lines in texts for line in lines}
    said = "\n".join(line for lines in texts for line in lines)
    in_index = is_index(merge.note)
    listed = {link.target for line in kept for link in links(line)} if in_index else set()
    found = []
    for side in merge.sources:
        lines = _lines(read, side)
        header = split("\n".join(lines))[0].split("\n")
        # An entry that went with its note, or followed its rename, was not overruled.
        entries = [line for line in lines if listed & {link.target for link in links(line)}]
        for line in (line for line in header + entries if line not in known):
            parts = (line[start:end].strip() for start, end in sentences(line, entry=in_index))
            if any(part not in said for part in parts):
                found.append((side, line))
    return found


def _lines(read: Callable[[str], bytes], blob: str | None) -> list[str]:
    return (content_lines(read(blob)) if blob else None) or []
