"""When a note says that it stops being true."""

import re
from datetime import datetime, timedelta

from memsync.notes import front_matter

KEY = "expires"

_DATE = r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?(?![-/.]?\d)"
_TIME = r"(?:[Tt]|\s+)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)\s*(?:([Zz]|UTC|GMT)|([-+]\d\d:?\d*))?"


def expires(text: str) -> float | None:
    """The moment after which the note has expired; None without a date that can be read.

    A day or a month is valid through its end. Without a zone, it is in this machine's.
    """
    value = stated(text)
    found = value and re.match(f"{_DATE}(?:{_TIME})?", value)
    if not found:
        return None
    year, month, day, hour, minutes, utc, offset = found.groups()
    try:
        start = datetime(int(year), int(month), int(day or 1))
        if not day:
            return (start + timedelta(days=31)).replace(day=1).timestamp()
        if not hour:
            return (start + timedelta(days=1)).timestamp()
        zone = "Z" if utc else offset or ""
        return datetime.fromisoformat(f"{start.date()}T{hour:0>2}{minutes}{zone}").timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def stated(text: str) -> str:
    """The value of `expires:` as it is written, flat or under `metadata:`; "" if there is none."""
    return front_matter.fields(text).get(KEY, "") if KEY in text else ""
