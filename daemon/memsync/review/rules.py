"""Whether notes can do their work: come to mind, hold as guards, and not repeat a rule."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memsync.config.paths import Paths
from memsync.history.texts import sentences_of, text_of
from memsync.notes import front_matter, guards
from memsync.review import findings
from memsync.review.findings import Finding, Reviewed, listed, quoted
from memsync.units import count

_SHORTEST = 15  # letters of a statement, below which two files may share it by chance


def without_cues(notes: Sequence[Reviewed], index: str | None) -> Iterator[Finding]:
    if names := [note.name for note in notes if not front_matter.has_cues(note.text)]:
        message = (
            f"{count(len(names), 'note')} of {len(notes):,} would be recalled more often with "
            f"several everyday tasks in `when:`: {listed(names)}."
        )
        advice = "Run /memsync:tend in the client, or ask your agent to write those lines."
        about = index or names[0]
        yield Finding(findings.NO_CUES, about, message, advice, tuple(names), partial=True)


def bad_guards(notes: Sequence[Reviewed]) -> Iterator[Finding]:
    for note in notes:
        if (guard := guards.as_written(note.text)) and (fault := guard.fault()):
            advice = "Correct its header, or set it anew with `memsync guard`."
            yield Finding(findings.BAD_GUARD, note.name, f"Its guard is malformed. {fault}", advice)


def promoted(notes: Sequence[Reviewed], files: Sequence[Path], paths: Paths) -> Iterator[Finding]:
    """The notes whose first statement one of these files has word for word."""
    said = {
        _letters(sentence): file
        for file in files
        for sentence in sentences_of(text_of(file.read_bytes()) or "")
    }
    if not said:
        return
    for note in notes:
        body = re.sub(r"(?m)^#+ .*", "", front_matter.body(note.text))
        own = [one for one in sentences_of(body) if _letters(one)]
        first = _letters(own[0]) if own else ""
        if len(first) < _SHORTEST or first not in said or guards.guard_of(note.text):
            continue
        message = f"{paths.shorten(said[first])} is always loaded, and says: {quoted(own[0])}"
        if rest := [one for one in own if _letters(one) not in said]:
            advice = f"Only the note says {quoted(rest[0])}. Keep what that file lacks."
            yield Finding(findings.PROMOTED, note.name, message, advice)
        else:
            advice, command = "Delete the note.", ("rm", note.name)
            yield Finding(findings.PROMOTED, note.name, message, advice, command=command)


def _letters(sentence: str) -> str:
    return "".join(re.findall(r"[^\W_]", sentence.casefold()))
