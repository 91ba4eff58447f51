"""An index that is near its limit, and the notes that it could best do without."""

from collections.abc import Collection, Iterator, Mapping

from memsync.history.events import Present
from memsync.history.project import History
from memsync.notes import index
from memsync.notes.index import CROWDED, INDEX, LINE_LIMIT, UNIT_LIMIT
from memsync.review import findings
from memsync.review.ageing import LASTING_TYPES
from memsync.review.findings import Finding, listed
from memsync.units import count

_ROOMY = 0.7  # of the limits, which leaves room for some months


def can_be_archived(history: History, held: Collection[str]) -> list[Present]:
    """The notes that memsync may offer for that. It never offers one with a guard."""
    return [
        note
        for note in history.present()
        if note.name in history.index.listed and note.name.lower().endswith(".md")
        if not (note.has_guard or note.name in held)
    ]


def crowded(
    history: History, held: Collection[str], uses: Mapping[str, int], used: Mapping[str, float]
) -> Iterator[Finding]:
    """``uses`` has how often each name reached the model, and ``used`` when it last did."""
    size = history.index.size
    if size.share < CROWDED:
        return

    def worth(note: Present) -> tuple[int, bool, float, str]:
        """A preference does its work from the index, without being opened."""
        last = max(note.time, *(used.get(name, 0) for name in note.names))
        number = sum(uses.get(name, 0) for name in note.names)
        return number, note.type in LASTING_TYPES, last, note.name

    rest, spare = size, []
    for note in sorted(can_be_archived(history, held), key=worth):
        if rest.share > _ROOMY:
            lines, characters = history.index.listed[note.name]
            rest = index.Size(rest.lines - lines, rest.characters - characters)
            spare.append(note.name)
    message = (
        f"It has {size.lines:,} of {LINE_LIMIT} lines and {size.characters:,} of {UNIT_LIMIT:,} "
        f"characters, and costs about {size.tokens:,} tokens in every conversation."
    )
    advice = "Shorten or join lines."
    if rest.share >= CROWDED:  # what fills it is not the notes' lines
        spare = []
    if spare:
        message += f" Without the {count(len(spare), 'note')} least used on this machine, it "
        message += f"would have {rest.lines:,} lines: {listed(spare, 5)}."
        advice = "Archive those. They stay, sync and are still recalled."
    command = ("archive", *spare) if spare else ()
    yield Finding(
        findings.CROWDED, INDEX, message, advice, tuple(spare), command=command, partial=True
    )
