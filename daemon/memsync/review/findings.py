"""What a review reads, and what it finds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from memsync.history.texts import kind, lines_of
from memsync.notes import front_matter
from memsync.notes.index import is_index, visible_lines
from memsync.notes.links import Reference, references
from memsync.notes.markup import fenced

DISAGREEMENT, UNLOADED, EXPIRED, BAD_EXPIRY = "disagreement", "unloaded", "expired", "bad_expiry"
LAPSED, UNINDEXED, DEAD_LINK = "lapsed", "unindexed", "dead_link"
DUPLICATE, STALE, CONFLICT_COPY = "duplicate", "stale", "conflict_copy"
REPEATED, OUTDATED = "repeated", "outdated"
BAD_GUARD, PROMOTED, NO_CUES = "bad_guard", "promoted", "no_cues"
CONTRADICTION, CROWDED = "contradiction", "crowded"
OF_A_PROJECT = (NO_CUES, CROWDED)  # a project has one at most

# Most pressing first, each with its heading.
KINDS = {
    DISAGREEMENT: "Open disagreements",
    CONTRADICTION: "Notes that contradict each other",
    BAD_GUARD: "Guards that stop nothing",
    CONFLICT_COPY: "Conflict copies from other tools",
    CROWDED: "A crowded index",
    UNLOADED: "Index entries that do not load",
    EXPIRED: "Expired",
    BAD_EXPIRY: "Expiry dates that cannot be read",
    LAPSED: "About a time that has passed",
    OUTDATED: "About files that are gone",
    UNINDEXED: "Missing from the index",
    DEAD_LINK: "Dead links",
    DUPLICATE: "Near-duplicates",
    REPEATED: "In more than one place",
    PROMOTED: "Already said by your instructions",
    NO_CUES: "Hard to recall",
    STALE: "Untouched for a long time",
}


class Finding(NamedTuple):
    kind: str
    note: str
    message: str
    advice: str  # what to do
    others: tuple[str, ...] = ()  # further notes that it is about
    line: int | None = None
    command: tuple[str, ...] = ()  # the arguments of a memsync command that helps
    partial: bool = False  # it is about one part of an index, whose other parts change daily
    quote: str = ""  # what the message has of the note's text, after a colon
    sides: tuple[str, ...] = ()  # of a contradiction: this note's sentence, and the other's


@dataclass(frozen=True)
class Reviewed:
    """A note under review. Only files that are text are reviewed."""

    name: str
    text: str
    changed: float  # when last, in more than its stamp or its name
    saying_since: Callable[[str], float]  # when the sentence with these words was written
    checked_out: Callable[[str], str | None] = lambda _: None  # the checkout's commit at that time

    @cached_property
    def fields(self) -> dict[str, str]:
        return front_matter.fields(self.text)

    @cached_property
    def references(self) -> list[Reference]:
        """Without those in comments."""
        found = references(self.name, self.text)
        if "<!--" not in self.text:
            return found
        shown, top = dict(visible_lines(self.text)), len(front_matter.split(self.text)[0])
        return [
            link
            for link in found
            if link.span[0] < top or self.text[slice(*link.span)] in shown.get(link.line, "")
        ]

    @property
    def is_archived(self) -> bool:
        return front_matter.is_archived(self.text)

    @property
    def is_index(self) -> bool:
        return is_index(self.name)

    @property
    def is_about_the_folder(self) -> bool:
        """A README or a template is for people, and is not something that the model learned."""
        stem = self.name.rpartition("/")[2].partition(".")[0].strip("_").lower()
        return stem in ("readme", "template", "license", "licence")

    @property
    def type(self) -> str:
        return (kind(self.name, self.text.encode(errors="replace")) or "").lower()

    def prose(self) -> Iterator[tuple[int, str]]:
        """The lines outside code blocks, numbered from 1."""
        lines = lines_of(self.text)
        code = fenced(lines)
        return ((at + 1, line) for at, line in enumerate(lines) if at not in code)


def listed(names: list[str], most: int = 3) -> str:
    """Join names for a sentence, as in "a, b, c and 4 more"."""
    shown = names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def quoted(text: str, around: int = 0, length: int = 120) -> str:
    """Quote a text on one line. Of a long text, only the part near ``around`` is given."""
    start = max(0, min(around - length // 2, len(text) - length))
    part = " ".join(text[start : start + length].split())
    if start > 0:
        part = f"…{part}"
    if start + length < len(text):
        part += "…"
    return f"“{part}”"
