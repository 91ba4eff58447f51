"""Notes that contradict each other, found in one pass over their sentences."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from memsync.merge.sentences import PieceKind, by_sentence, cut, is_heading, sentences
from memsync.notes import front_matter
from memsync.notes.claims import Claim, claims_in, rivals
from memsync.review import findings
from memsync.review.findings import Finding, Reviewed, quoted

_DENYING = re.compile(r"(?i)[#* ]*+(?:never|don.?ts?|do not|avoid)[:* \r]*+")


def contradictions(notes: Sequence[Reviewed]) -> Iterator[Finding]:
    """Each finding is on the note whose sentence is the older."""
    by_subject: dict[str, dict[int, list[Claim]]] = defaultdict(dict)
    for at, note in enumerate(notes):
        for claim in claims_of(note.name, note.text):
            by_subject[claim.subject].setdefault(at, []).append(claim)
    for claims in by_subject.values():
        for at, claim, other_at, other_claim in rivals(claims):
            sides = (notes[at], claim.sentence), (notes[other_at], other_claim.sentence)
            (older, old), (newer, new) = sorted(
                sides, key=lambda side: (side[0].saying_since(side[1]), side[0].name)
            )
            yield Finding(
                findings.CONTRADICTION,
                older.name,
                f"It says {quoted(old)}, but the newer {newer.name} says {quoted(new)}",
                "Choose the older or the newer for both, or keep them if both hold.",
                (newer.name,),
                _line_of(older.text, old),
                sides=(old, new),
            )


def do_contradict(one: str, other: str) -> bool:
    theirs = {claim.subject: claim for claim in claims_of("", other)}
    return any(own.contradicts(theirs.get(own.subject, own)) for own in claims_of("", one))


def claims_of(name: str, note: str) -> Iterator[Claim]:
    """Those of its description and its prose. Recall goes by the same."""
    fields = front_matter.fields(note)
    said = [*_described(note), *(words for _, _, words in _statements(note))]
    return claims_in(said, f"{name} {fields.get('name', '')}")


def corrected(note: str, wrong: str, right: str) -> str:
    """The note, whose lines end in newlines, with one sentence in place of the other."""
    right = right.rstrip(".!") + wrong[len(wrong.rstrip(".!")) :]
    for start, end, words in reversed(list(_statements(note))):
        if words.rstrip(".!") == wrong.rstrip(".!"):
            note = note[:start] + right + note[end:]
    described = [right if it.rstrip(".!") == wrong.rstrip(".!") else it for it in _described(note)]
    if described == _described(note):
        return note
    return front_matter.with_value(note, "description", " ".join(described))


def _described(note: str) -> list[str]:
    description = " ".join(front_matter.fields(note).get("description", "").split())
    return [description[start:end] for start, end in sentences(description)]


def _statements(note: str) -> Iterator[tuple[int, int, str]]:
    """The sentences that it states, each with its place. Not so code or a quotation.

    Nor is a list under "Never:", whose items mean the opposite of what they say.
    """
    header, body = front_matter.split(note)
    end, is_denied = len(header) - 1, False  # the first gap has a newline that the text has not
    for piece in cut(body)[0]:
        is_item = piece.text.lstrip().startswith(("- ", "* ", "+ "))
        if not is_item:
            is_denied = bool(_DENYING.fullmatch(piece.text))
        is_own = not (
            piece.kind is PieceKind.BLOCK or is_heading(piece) or piece.text.startswith(">")
        )
        at, end = end, end + len(piece.gap + piece.text)
        if is_denied or not is_own:
            continue
        for part in by_sentence(piece):
            start = at + len(part.gap)
            yield start, (at := start + len(part.text)), part.key


def _line_of(note: str, sentence: str) -> int | None:
    starts = (start for start, _, words in _statements(note) if words == sentence)
    return next((note.count("\n", 0, start) + 1 for start in starts), None)
