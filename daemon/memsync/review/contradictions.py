"""Notes that contradict each other, found in one pass over their sentences."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from memsync.merge.sentences import Kind, by_sentence, cut, is_heading, sentences
from memsync.notes import front_matter
from memsync.notes.claims import Claim, claims_in, rivals
from memsync.review import findings
from memsync.review.findings import Finding, Reviewed, quoted


def contradictions(notes: Sequence[Reviewed]) -> Iterator[Finding]:
    """Each finding is on the note whose sentence is the older."""
    by_subject: dict[str, dict[int, list[Claim]]] = defaultdict(dict)
    for at, note in enumerate(notes):
        for claim in claims_of(note.text):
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
    theirs = {claim.subject: claim for claim in claims_of(other)}
    return any(own.contradicts(theirs.get(own.subject, own)) for own in claims_of(one))


def claims_of(note: str) -> Iterator[Claim]:
    """Those of its description and its prose. A quotation is somebody else's claim."""
    description = " ".join(front_matter.fields(note).get("description", "").split())
    yield from claims_in(description[start:end] for start, end in sentences(description))
    for piece in cut(front_matter.body(note))[0]:
        if piece.kind is not Kind.BLOCK and not (is_heading(piece) or piece.text.startswith(">")):
            yield from claims_in(part.key for part in by_sentence(piece))


def corrected(note: str, wrong: str, right: str) -> str:
    """The note, whose lines end in newlines, with one sentence in place of the other."""
    if not wrong.endswith((".", "!")):
        right = right.removesuffix(".")
    elif not right.endswith((".", "!")):
        right += wrong[-1]
    pattern = _however_wrapped(wrong.rstrip(".!"), r"(?:[.!]|(?=[ \t]*$))")
    description = " ".join(front_matter.fields(note).get("description", "").split())
    if pattern.search(description):
        note = front_matter.with_value(
            note, "description", pattern.sub(lambda _: right, description)
        )
    header, body = front_matter.split(note)
    return header + pattern.sub(lambda _: right, body)


def _however_wrapped(sentence: str, ending: str = "") -> re.Pattern[str]:
    words = r"\s+".join(map(re.escape, sentence.split()))
    return re.compile(rf"(?m)(?<!\w){words}{ending}(?![\w])")


def _line_of(text: str, sentence: str) -> int | None:
    found = list(_however_wrapped(sentence).finditer(text))
    return text.count("\n", 0, found[-1].start()) + 1 if found else None
