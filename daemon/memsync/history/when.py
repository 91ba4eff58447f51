"""Understanding WHEN: a commit, a date, a time, or how long ago."""

import contextlib
import re
from datetime import date, datetime, time, timedelta, tzinfo
from difflib import get_close_matches
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.units import DAY, WEEK

EXAMPLES = "2026-03-04, '2026-03-04 14:30', '4 Mar', yesterday, 3d, '2 weeks ago' or a commit id"

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": DAY, "w": WEEK}
_AGO = (
    r"(\d{1,4}|\d{1,9}(?=\D\D|[^d])|an? |last )[ .]?"
    r"(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?|mo|months?|y|years?)"
    r"(?:[ .]ago)?"
)
_CLOCK = r"(?:^|,? (?:at )?)(\d\d?)(?=:| ?[ap]m)(?::(\d\d))?(?::(\d\d))? ?([ap]m)?$"


class Period(NamedTuple):
    """A day or a month has two ends; for a moment they are the same."""

    start: float
    end: float


class Revision(NamedTuple):
    """The start of a commit's id, and how many commits before it."""

    prefix: str
    back: int = 0


When = Period | Revision


def parse_when(text: str, now: float, zone: tzinfo | None = None) -> When:
    """Without a zone, dates are in the system's."""
    said = " ".join(text.lower().split())
    present = datetime.fromtimestamp(now, zone)
    try:
        found = _ago(said, present) or _calendar(said, present)
    except (ValueError, OverflowError, OSError) as error:
        raise MemsyncError(f"{text!r} is not a possible date or time ({error}).") from None
    if found:
        return found
    if revision := parse_revision(said):
        return revision
    raise MemsyncError(f"{text!r} is not understood as a time.{_guess(said)} Try {EXAMPLES}.")


def parse_revision(text: str) -> Revision | None:
    found = re.fullmatch(r"([0-9a-f]{4,64})(?:(\^+)|~([0-9]{0,4}))?", text.strip().lower())
    if not found:
        return None
    return Revision(found[1], len(found[2] or "") if found[3] is None else int(found[3] or 1))


def _ago(said: str, present: datetime) -> Period | None:
    found = re.fullmatch(_AGO, "0s" if said in ("now", "just now") else said)
    if not found:
        return None
    number, unit = int(found[1]) if found[1].isdigit() else 1, found[2]
    if unit.startswith(("mo", "y")):
        months = present.year * 12 + present.month - 1 - number * (12 if unit[0] == "y" else 1)
        first = present.replace(year=months // 12, month=months % 12 + 1, day=1)
        moment = first.replace(day=min(present.day, _last_of_month(first).day)).timestamp()
    else:
        moment = present.timestamp() - number * _SECONDS[unit[0]]
        datetime.fromtimestamp(moment)  # refuses what no calendar can show
    return Period(moment, moment)


def _calendar(said: str, present: datetime) -> Period | None:
    zone = present.tzinfo
    if re.fullmatch(r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d(:\d\d([.,]\d+)?)? ?(z|[+-][\d:]+)?", said):
        exact = datetime.fromisoformat(re.sub(r" (?=[z+-])", "", said).upper())
        moment = exact.replace(tzinfo=exact.tzinfo or zone).timestamp()
        has_seconds = re.search(r"[t ]\d\d:\d\d:", said)
        return Period(moment, moment if has_seconds else moment + 59)
    clock = re.search(_CLOCK, said)
    days = _days(said[: clock.start()] or "today" if clock else said, present.date())
    if days is None:
        return None
    start, end = time.min, time(23, 59, 59)
    if clock:
        hour = int(clock[1])
        if clock[4] and hour <= 12:
            hour = hour % 12 + 12 if clock[4] == "pm" else hour % 12
        start = time(hour, int(clock[2] or 0), int(clock[3] or 0))
        end = start if clock[3] else start.replace(second=59)
    return Period(
        datetime.combine(days[0], start, zone).timestamp(),
        datetime.combine(days[1], end, zone).timestamp(),
    )


def _days(said: str, today: date) -> tuple[date, date] | None:
    if month := re.fullmatch(r"(\d{4})-(\d\d)", said):
        first = date(int(month[1]), int(month[2]), 1)
        return first, _last_of_month(first)
    day = _day(said, today)
    return (day, day) if day else None


def _day(said: str, today: date) -> date | None:
    if said in ("today", "yesterday"):
        return today - timedelta(said == "yesterday")
    if weekday := _position(said.removeprefix("last "), _WEEKDAYS):
        return today - timedelta((today.isoweekday() - weekday) % 7 or 7)
    if found := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", said):
        return date(*map(int, found.groups()))
    if found := re.fullmatch(r"(20\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])", said):
        return date(*map(int, found.groups()))
    if found := re.fullmatch(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})", said):
        return _only_reading(said, *map(int, found.groups()))
    if re.fullmatch(r"\d\d?[-/.]\d\d?([-/.]\d\d)?", said):
        raise MemsyncError(f"{said!r} is ambiguous. Write year, month and day, as in {today}.")
    found = re.fullmatch(
        r"(?:(\d\d?)(?:st|nd|rd|th|\.)? ([a-z]+)|([a-z]+) (\d\d?)(?:st|nd|rd|th)?)(?:,? (\d{4}))?",
        said,
    )
    if found and (month := _position(found[2] or found[3], _MONTHS)):
        day = int(found[1] or found[4])
        is_ahead = (month, day) > (today.month, today.day)
        return date(int(found[5] or today.year - is_ahead), month, day)
    return None


def _only_reading(said: str, one: int, other: int, year: int) -> date:
    readings = set()
    for month, day in ((one, other), (other, one)):
        with contextlib.suppress(ValueError):
            readings.add(date(year, month, day))
    if len(readings) > 1:
        choices = " or ".join(f"{day} for {day.day} {day:%B}" for day in sorted(readings))
        raise MemsyncError(f"{said!r} is ambiguous. Write {choices}.")
    return readings.pop() if readings else date(year, other, one)


def _last_of_month(day: date) -> date:
    later = day.replace(day=28) + timedelta(4)
    return later - timedelta(later.day)


def _position(word: str, names: str) -> int | None:
    """The position, from 1, of the name that starts with these three or more letters."""
    starts = (at for at, name in enumerate(names.split(), 1) if name.startswith(word))
    return next(starts, None) if len(word) >= 3 else None


def _guess(said: str) -> str:
    units = "today yesterday last ago seconds minutes hours days weeks months years"
    known = f"{units} {_WEEKDAYS} {_MONTHS}".split()
    guess = " ".join((get_close_matches(word, known, 1, 0.7) or [word])[0] for word in said.split())
    return f" Did you mean {guess!r}?" if guess != said else ""
