"""What the passing of time has made doubtful."""

from collections.abc import Iterator
from typing import NamedTuple

from memsync.history.texts import gist
from memsync.merge.sentences import sentences
from memsync.notes import front_matter
from memsync.review import findings
from memsync.review.findings import Finding, Reviewed, quoted
from memsync.review.wordings import wordings_in
from memsync.units import DAY

STALE_DAYS = 180
LASTING_DAYS = 365
LASTING_TYPES = ("user", "feedback")

_NO_EXPIRY = ("", "never", "none", "null", "no", "false", "~")


class Lapsing(NamedTuple):
    """A wording such as "this week"."""

    line: int
    wording: str
    quote: str
    written: float  # the sentence was, so an edit elsewhere in the note does not renew it
    days: int


class Age(NamedTuple):
    """What says when a note becomes doubtful. It does not depend on the time now."""

    note: str
    changed: float
    days: int  # until it is stale
    quote: str
    stated: str  # its expiry, as it is written
    expires: float | None
    lapsing: list[Lapsing]


def age_of(note: Reviewed) -> Age:
    kind = note.type
    return Age(
        note.name,
        note.changed,
        LASTING_DAYS if kind in LASTING_TYPES else STALE_DAYS,
        quoted(gist(note.text.encode())),
        front_matter.stated_expiry(note.text).partition(" #")[0].strip(),
        front_matter.expires(note.text),
        list(_lapsing(note)) if kind == "project" else [],
    )


def aged(age: Age, now: float, used: float = 0) -> Iterator[Finding]:
    """Yield at most one finding. A note that states its own expiry is judged by that alone.

    ``used`` is when it last reached the model, which keeps it from being stale.
    """
    if age.expires is not None:
        if age.expires <= now:
            advice = "Delete it, or give it a later `expires:` date."
            yield Finding(findings.EXPIRED, age.note, f"It expired on {age.stated[:40]}.", advice)
    elif age.stated.lower() not in _NO_EXPIRY and not age.stated.startswith(("#", "9999")):
        message = (
            f"{quoted(age.stated)} is not a date that can be read safely, so it never expires."
        )
        yield Finding(findings.BAD_EXPIRY, age.note, message, "Write it as YYYY-MM-DD.")
    elif lapsed := [one for one in age.lapsing if now - one.written > DAY * one.days]:
        line, wording, quote, written, _ = lapsed[0]
        message = f"{quoted(wording)} was written {_span(now - written)} ago: {quote}"
        advice = "Put a date in its place, or delete what is over."
        yield Finding(findings.LAPSED, age.note, message, advice, line=line, quote=quote)
    elif now - max(age.changed, used) > DAY * age.days:
        message = f"It last changed {_span(now - age.changed)} ago: {age.quote}"
        advice = "Check that it still holds; keep it if so."
        yield Finding(findings.STALE, age.note, message, advice, quote=age.quote)


def _lapsing(note: Reviewed) -> Iterator[Lapsing]:
    for number, line in note.prose():
        for start, end in sentences(line):
            sentence = line[start:end].strip()
            for wording in wordings_in(sentence):
                quote = quoted(sentence.removeprefix("description: "), wording.start)
                yield Lapsing(
                    number, wording.text, quote, note.saying_since(sentence), wording.days
                )


def _span(seconds: float) -> str:
    days = int(seconds // DAY)
    units = (("years", 365), ("months", 30), ("weeks", 7), ("days", 1))
    unit, size = next((unit, size) for unit, size in units if days >= 2 * size)
    return f"{days // size} {unit}"
