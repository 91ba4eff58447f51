"""The one line that brings a project's review round, at the start of a conversation there."""

import time
from collections.abc import Iterator

from memsync import databases
from memsync.conversation.state import logged
from memsync.history.selection import select_recorded
from memsync.notes.index import CROWDED, LINE_LIMIT, UNIT_LIMIT, Size
from memsync.session import Session
from memsync.system.deadline import in_background
from memsync.units import DAY, count

_MONTH = 30 * DAY
_PATIENCE = 0.5  # seconds. A review that takes longer is in the cache for the next day
# By project and topic, when that was last done.
_DONE = databases.Kind(databases.ACTIVITY, "reminder", float, outlives_forget=True)


def reminder(session: Session, project: str) -> str:
    """Once a month. An index is also named at once when it gets crowded, and when it overflows."""
    paths, now = session.own_paths, time.time()

    def is_due(topic: str, seconds: float) -> bool:
        return abs(now - (_DONE.read(paths, f"{project} {topic}") or 0)) >= seconds

    def mark(*topics: str) -> None:
        for topic in topics:
            _DONE.write(paths, f"{project} {topic}", now)

    command = f"`{paths.for_profile('memsync review')}`"
    size = select_recorded(session, project).only().index.size
    topic = "overflow" if size.share > 1 else "crowding"
    if size.share >= CROWDED and is_due(topic, _MONTH):
        mark(topic, "review")
        return f"memsync: {_about_index(size)} {command} says how to slim it."
    if not (is_due("review", _MONTH) and is_due("look", DAY)):
        return ""
    mark("look")
    if not (number := _findings(session, project)):
        return ""
    mark("review")
    return f"memsync: This project's notes have {count(number, 'thing')} to look at. See {command}."


def _about_index(size: Size) -> str:
    used = f"{size.lines:,} of {LINE_LIMIT} lines"
    if size.characters / UNIT_LIMIT > size.lines / LINE_LIMIT:
        used = f"{size.characters:,} of {UNIT_LIMIT:,} characters"
    if size.share > 1:
        return f"This project's index has {used}, so its end is not loaded."
    return f"This project's index has {used}."


def _findings(session: Session, project: str) -> int:
    """Missing cues alone are no reason to speak up, and a repeat takes all projects to find."""
    found: list[int] = []

    def look() -> Iterator[None]:
        from memsync.api import review  # it is needed once a day, and slow to load

        with logged(session.own_paths):
            kinds = review.KINDS.keys() - {review.NO_CUES, review.REPEATED}
            done = review.review(session.without_recording(), project=project, kinds=kinds)
            found.append(len(done.pressing))
        yield

    in_background(look(), _PATIENCE)
    return sum(found)
