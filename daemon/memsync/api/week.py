"""What ``log --summary --all`` says, in short. A page asks every few seconds, so it is cached."""

import time
from collections import Counter
from typing import NamedTuple

from memsync import databases
from memsync.api.history import summary
from memsync.history.project import History
from memsync.history.selection import select_recorded
from memsync.session import Session
from memsync.units import WEEK

__all__ = ["Week", "WeekRow", "week"]

_SHOWN = 10


class WeekRow(NamedTuple):
    key: str  # of its project
    note: str
    word: str
    action: str
    time: int
    gist: str


class Week(NamedTuple):
    counts: dict[str, int]  # by word
    rows: list[WeekRow]  # a few: what was learned, and then the latest of the rest


_WEEKS = databases.Kind(databases.CACHE, "week", Week)  # by project


def week(session: Session) -> Week:
    """It records nothing first."""
    session = session.without_recording()
    weeks = [_of(session, one) for one in select_recorded(session, None, everywhere=True).histories]
    counts = sum((Counter(one.counts) for one in weeks), Counter[str]())
    return Week(dict(counts), _first([row for one in weeks for row in one.rows]))


def _of(session: Session, history: History) -> Week:
    key, since = history.project.branch.key, time.time() - WEEK
    stamp = history.project.tip, sum(moment > since for moment in history.times())
    if (known := _WEEKS.read(history.paths, key, stamp)) is None:
        notes = summary(session, project=key).notes
        rows = [
            WeekRow(key, one.difference.note, one.word, one.difference.action, last.time, last.gist)
            for one in notes
            if (last := one.difference.new)
        ]
        known = Week(dict(Counter(one.word for one in notes)), _first(rows))
        _WEEKS.write(history.paths, key, known, stamp, only_if=history.is_current)
    return known


def _first(rows: list[WeekRow]) -> list[WeekRow]:
    return sorted(rows, key=lambda row: (row.word != "learned", -row.time))[:_SHOWN]
