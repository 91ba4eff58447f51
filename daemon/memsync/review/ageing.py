"""What the passing of time has made doubtful."""

from collections.abc import Iterator

from memsync.history.texts import gist
from memsync.merge.sentences import sentences
from memsync.notes import expiry
from memsync.review import findings
from memsync.review.findings import Finding, Reviewed, quoted
from memsync.review.wordings import wordings_in
from memsync.units import DAY

STALE_DAYS = 180
LASTING_DAYS = 365
LASTING_TYPES = ("user", "feedback")

_NO_EXPIRY = ("", "never", "none", "null", "no", "false", "~")


def aged(note: Reviewed, now: float, used: float = 0) -> Iterator[Finding]:
    """Yield at most one finding. A note that states its own expiry is judged by that alone.

    ``used`` is when it last reached the model, which keeps it from being stale.
    """
    lasts = DAY * (LASTING_DAYS if note.type in LASTING_TYPES else STALE_DAYS)
    stated, expires = expiry.stated(note.text).partition(" #")[0].strip(), expiry.expires(note.text)
    if expires is not None:
        if expires <= now:
            advice = "Delete it, or give it a later `expires:` date."
            yield Finding(findings.EXPIRED, note.name, f"It expired on {stated[:40]}.", advice)
    elif stated.lower() not in _NO_EXPIRY and not stated.startswith(("#", "9999")):
        message = f"{quoted(stated)} is not a date that can be read safely, so it never expires."
        yield Finding(findings.BAD_EXPIRY, note.name, message, "Write it as YYYY-MM-DD.")
    elif note.type == "project" and (lapsed := next(_lapsed(note, now), None)):
        yield lapsed
    elif now - max(note.changed, used) > lasts:
        about = quoted(gist(note.text.encode()))
        message = f"It last changed {_span(now - note.changed)} ago: {about}"
        advice = "Check that it still holds; keep it if so."
        yield Finding(findings.STALE, note.name, message, advice, quote=about)


def lasts_for(sentence: str) -> int | None:
    """The days until a wording in the sentence, such as "this week", has passed, or None."""
    return min((wording.days for wording in wordings_in(sentence)), default=None)


def _lapsed(note: Reviewed, now: float) -> Iterator[Finding]:
    """The age is that of the sentence, so an edit elsewhere in the note does not renew it."""
    for number, line in note.prose():
        for start, end in sentences(line):
            sentence = line[start:end].strip()
            for wording in wordings_in(sentence):
                if (age := now - note.saying_since(sentence)) > DAY * wording.days:
                    said = quoted(sentence.removeprefix("description: "), wording.start)
                    message = f"{quoted(wording.text)} was written {_span(age)} ago: {said}"
                    advice = "Put a date in its place, or delete what is over."
                    yield Finding(
                        findings.LAPSED, note.name, message, advice, line=number, quote=said
                    )


def _span(seconds: float) -> str:
    days = int(seconds // DAY)
    units = (("years", 365), ("months", 30), ("weeks", 7), ("days", 1))
    unit, size = next((unit, size) for unit, size in units if days >= 2 * size)
    return f"{days // size} {unit}"
