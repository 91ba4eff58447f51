"""What the passing of time has made doubtful."""

import re
from collections.abc import Iterator

from memsync.history.texts import gist
from memsync.merge.sentences import sentences
from memsync.notes import expiry
from memsync.review import findings
from memsync.review.findings import DAY, Finding, Reviewed, quoted

STALE_DAYS = 180
LASTING_DAYS = 365
LASTING_TYPES = ("user", "feedback")

_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_END_OF = "(?:by|until|before) (?:the )?end of (?:the )?"
# The days after which each wording is past, whenever in its day, week or month it was written.
# A bare "today" is left out: in real notes it means "as things are".
_WORDINGS = {
    2: "tomorrow|yesterday|tonight|this (?:morning|afternoon|evening)|last night"
    "|(?:later|earlier|due|by|until|starts|begins|ends|ships|expires) today"
    "|明天|昨天|今晚|明日|昨日|今夜|내일|어제",
    7: f"this (?:week|weekend|(?:coming )?{_WEEKDAY})|last (?:week|{_WEEKDAY})|{_END_OF}week"
    f"|(?:by|until|due) {_WEEKDAY}|本周|这周|上周|今週|先週|이번 ?주(?![가-힣]{{2}})|지난주",
    14: f"next (?:week|weekend|{_WEEKDAY})|下周|来週|다음 ?주(?![가-힣]{{2}})",
    31: f"this (?:month|sprint)|last month|{_END_OF}month|本月|这个月|今月|이번 ?달",
    62: "next (?:month|sprint)|下个月|来月|다음 ?달",
    92: f"this quarter|{_END_OF}quarter",
    184: "next quarter",
}
_WORDING = re.compile(
    r"(?<![a-z0-9_/.-])(?<!the )(?:"
    + "|".join(f"(?P<in{days}>{words})" for days, words in _WORDINGS.items())
    + r")(?![a-z0-9_/-]|\.\w)",
    re.IGNORECASE,
)
_MENTIONED = re.compile(r"`[^`]*`|\"[^\"]{0,25}\"|“[^”]{0,25}”")  # as words, not meant
_HABIT = re.compile(r"\b(?:every|each|always|weekly|daily|monthly)\b", re.IGNORECASE)
_NO_EXPIRY = ("", "never", "none", "null", "no", "false", "~")


def aged(note: Reviewed, now: float) -> Iterator[Finding]:
    """At most one finding. A note that states its own expiry is judged by that alone."""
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
    elif now - note.changed > DAY * (LASTING_DAYS if note.type in LASTING_TYPES else STALE_DAYS):
        about = quoted(gist(note.text.encode()))
        message = f"It last changed {_span(now - note.changed)} ago: {about}"
        advice = "Check that it still holds; keep it if so."
        yield Finding(findings.STALE, note.name, message, advice, quote=about)


def _lapsed(note: Reviewed, now: float) -> Iterator[Finding]:
    """The age is that of the sentence, so an edit elsewhere in the note does not renew it."""
    for number, line in note.prose():
        for start, end in sentences(line) if _WORDING.search(line) else ():
            sentence = line[start:end].strip()
            meant = _MENTIONED.sub(lambda found: " " * len(found[0]), sentence)
            wordings = [] if _HABIT.search(meant) else list(_WORDING.finditer(meant))
            age = now - note.saying_since(sentence) if wordings else 0
            for found in wordings:
                if age > DAY * int(str(found.lastgroup).removeprefix("in")):
                    said = quoted(sentence.removeprefix("description: "), found.start())
                    message = f"{quoted(found[0])} was written {_span(age)} ago: {said}"
                    advice = "Put a date in its place, or delete what is over."
                    yield Finding(
                        findings.LAPSED, note.name, message, advice, line=number, quote=said
                    )


def _span(seconds: float) -> str:
    days = int(seconds // DAY)
    units = (("years", 365), ("months", 30), ("weeks", 7), ("days", 1))
    unit, size = next((unit, size) for unit, size in units if days >= 2 * size)
    return f"{days // size} {unit}"
