"""Looking around: all that one page shows, in one call.

for note in browsing.overview(session).learned:
    print(note.project, note.description)
"""

import time
from operator import attrgetter
from typing import NamedTuple

from memsync.api import listing, projects, remotes, status
from memsync.history import log
from memsync.history.change import Change
from memsync.history.events import DELETED
from memsync.history.project import History
from memsync.history.reasons import reasons_of
from memsync.history.selection import select, select_recorded
from memsync.notes import index
from memsync.notes.index import INDEX, LINE_LIMIT, UNIT_LIMIT
from memsync.notes.text import decode
from memsync.session import Session
from memsync.store.catalog import Project
from memsync.units import WEEK

__all__ = [
    "INDEX", "LINE_LIMIT", "UNIT_LIMIT", "Contents", "Fullness", "Overview", "Project",
    "all_projects", "contents", "overview",
    "project_here", "timeline",
]  # fmt: skip

_LEARNED = 8  # notes


class Overview(NamedTuple):
    status: status.Status
    projects: list[projects.Summary]  # the one that changed last comes first
    machines: list[remotes.Machine]
    learned: list[listing.Listed]  # the last few notes that said something new this week


class Fullness(NamedTuple):
    """How much of the index there is, against ``LINE_LIMIT`` and ``UNIT_LIMIT``."""

    lines: int
    characters: int
    unloaded: int  # the entries past the limit


class Contents(NamedTuple):
    summary: projects.Summary
    notes: list[listing.Listed]  # in all scopes
    fullness: Fullness | None  # None without an index
    deleted: list[Change]  # the deletions that still stand, latest first


def overview(session: Session) -> Overview:
    """Is everything safe, what is there, and what is new."""
    found = status.status(session)  # which records, unless the service does
    if not found.is_set_up:
        return Overview(found, [], [], [])
    session = session.without_recording()
    summaries = sorted(projects.projects(session), key=lambda one: -(one.last_change or 0))
    notes, since = listing.ls(session, everywhere=True, newest=_LEARNED).notes, time.time() - WEEK
    learned = sorted((n for n in notes if n.time > since), key=attrgetter("time"), reverse=True)
    return Overview(found, summaries, remotes.machines(session), learned[:_LEARNED])


def all_projects(session: Session) -> list[Project]:
    """Every project, by name. It records nothing first."""
    return select_recorded(session, None, everywhere=True).projects


def project_here(session: Session) -> Project | None:
    """The project that the session's directory belongs to. It records nothing first."""
    chosen = select_recorded(session, None)
    return chosen.projects[0] if chosen.is_one else None


def contents(session: Session, project: str) -> Contents:
    """One project: what it has, and what it has lost."""
    history = select(session, project).only()
    session, key = session.without_recording(), history.project.branch.key
    gone = history.journal.titles.keys() - history.files.keys()
    ends = (
        (note, note.events[-1])
        for note in history.notes(gone, inheriting=False)
        if note.blob is None
    )
    deleted = [(note, end) for note, end in ends if end.action == DELETED and not end.successor]
    deleted.sort(key=lambda pair: (pair[1].time, pair[1].position), reverse=True)
    return Contents(
        projects.projects(session, key)[0],
        listing.ls(session, project=key).notes,
        _fullness(history),
        [Change(history, note, end) for note, end in deleted],
    )


def timeline(
    session: Session,
    *,
    project: str | None = None,
    with_indexes: bool = False,
    skip: int = 0,
    limit: int = 50,
) -> list[Change]:
    """A stretch of the changes to one project or to all, newest first."""
    chosen = select(session, project, everywhere=True)
    entries = log.newest(chosen.histories, skip + limit, with_indexes=with_indexes)[skip:]
    reasons = {one: reasons_of(one, chosen.catalog) for one in {e.history for e in entries}}
    return [Change(*entry, reasons[entry.history]) for entry in entries]


def _fullness(history: History) -> Fullness | None:
    if INDEX not in history.files:
        return None
    text = decode(history.read(history.files[INDEX])) or ""
    return Fullness(*index.size(text), len(index.unloaded_entries(text)))
