"""What the web page shows: an overview, a project, a timeline, or one note with its versions."""

import posixpath
from functools import cached_property, lru_cache
from typing import NamedTuple

from memsync.api import listing, projects, remotes, resuming, stats, status, week
from memsync.api.history import written_by
from memsync.clients.directory import BOOKKEEPING
from memsync.errors import MemsyncError
from memsync.history import log, moves, texts
from memsync.history.events import DELETED, Event, Note
from memsync.history.log import HOLD, Change, reasons_of
from memsync.history.naming import UnknownNote
from memsync.history.project import History
from memsync.history.selection import Selection, held_notes, select, select_recorded
from memsync.merge.disagreements import Rivals, disputes_in, resolve
from memsync.notes import front_matter
from memsync.notes.guards import KEYS, Guard, guard_of
from memsync.notes.index import INDEX, LINE_LIMIT, UNIT_LIMIT, is_index, links_from
from memsync.notes.links import WIKI_LINK, Targets
from memsync.notes.names import TEAM, is_local
from memsync.session import Session
from memsync.store.catalog import Project

__all__ = [
    "INDEX",
    "LINE_LIMIT",
    "UNIT_LIMIT",
    "WIKI_LINK",
    "LinkTarget",
    "OpenNote",
    "Overview",
    "Parts",
    "Project",
    "ProjectPage",
    "UnknownNote",
    "all_projects",
    "contents",
    "open_note",
    "overview",
    "parts",
    "project_here",
    "timeline",
]


# Looking around: all that one page shows, in one call.


_LEFT_OFF = 3


class Overview(NamedTuple):
    status: status.Status
    projects: list[projects.ProjectSummary]  # the one that changed last comes first
    machines: list[remotes.Machine]
    week: week.Week
    indexes: dict[str, stats.Size]  # by the project's key
    left_off: list[resuming.LeftOff]  # the last few


class ProjectPage(NamedTuple):
    summary: projects.ProjectSummary
    notes: list[listing.Listed]  # in all scopes
    stats: stats.Stats
    deleted: list[Change]  # the deletions that still stand, latest first


def overview(session: Session) -> Overview:
    """Is everything safe, what is there, and what is new."""
    found = status.status(session)  # which records, unless the service does
    if not found.is_set_up:
        return Overview(found, [], [], week.Week({}, []), {}, [])
    session = session.without_recording()
    summaries = sorted(projects.projects(session), key=lambda one: -(one.last_change or 0))
    histories = select_recorded(session, None, everywhere=True).histories
    indexes = {one.project.branch.key: one.index.size for one in histories}
    left_off = resuming.left_off(session, everywhere=True)[:_LEFT_OFF]
    return Overview(
        found, summaries, remotes.machines(session), week.week(session), indexes, left_off
    )


def all_projects(session: Session) -> list[Project]:
    """Every project, by name. It records nothing first."""
    return select_recorded(session, None, everywhere=True).projects


def project_here(session: Session) -> Project | None:
    """The project that the session's directory belongs to. It records nothing first."""
    chosen = select_recorded(session, None)
    return chosen.projects[0] if chosen.is_one else None


def contents(session: Session, project: str) -> ProjectPage:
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
    return ProjectPage(
        projects.projects(session, key)[0],
        listing.ls(session, project=key).notes,
        stats.stats(session, project=key)[0],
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


# One note as a reader sees it: its text, its versions, and where its links lead.


class Parts(NamedTuple):
    fields: dict[str, str]  # of the front matter, without the client's bookkeeping
    body: str | None  # None if it is not text


class LinkTarget(NamedTuple):
    """A note that a link leads to."""

    key: str | None  # what to give as `project` to ask about it
    name: str
    scope: str
    is_there: bool  # under that name


class OpenNote:
    """Whatever it gives of a version that was held as a possible secret is redacted."""

    def __init__(self, chosen: Selection, history: History, note: Note) -> None:
        self._chosen, self._history, self._note = chosen, history, note
        self._reasons = reasons_of(history, chosen.catalog)
        self.key = chosen.key_of(history.project)  # what to give as `project` to ask about it
        self.project = history.project.label
        self.scope = history.project.scope
        self.is_held = note.name in held_notes(history, chosen.places(history))
        self.is_deleted = note.blob is None and not self.is_held
        self.versions = [self._change(one.event) for one in log.entries([(history, note)])]
        self.latest = self._change(self._latest())  # what it says, or said last
        self.name = self.latest.present_name

    @property
    def can_be_changed(self) -> bool:
        """The team's notes are changed in their checkout."""
        return self.scope != TEAM

    @property
    def can_be_edited(self) -> bool:
        is_text = texts.text_of(self.latest.new) is not None
        return self.can_be_changed and is_text and not self.is_deleted

    @property
    def can_be_deleted(self) -> bool:
        return self.can_be_changed and not (self.is_deleted or is_index(self.name))

    @property
    def can_be_moved(self) -> bool:
        return self.can_be_deleted and not (self.is_held or is_local(self.name))

    @property
    def is_archived(self) -> bool:
        is_marked = front_matter.is_archived(texts.text_of(self.latest.new) or "")
        return is_marked and self.can_be_changed and self.name not in self._history.index.listed

    @cached_property
    def moved_to(self) -> Change | None:
        """Its arrival in the project that has it now."""
        end = moves.whereabouts(self._history, self._note) if self.is_deleted else None
        return Change(*end) if end else None

    @property
    def guard(self) -> Guard | None:
        return None if self.is_deleted else guard_of(texts.text_of(self.latest.new) or "")

    @cached_property
    def disputes(self) -> list[Rivals]:
        """The open disagreements that ``changes.settle`` can settle."""
        is_open = self.can_be_changed and not (self.is_held or self.is_deleted)
        return disputes_in(self.latest.new) if is_open else []

    @property
    def undisputed(self) -> bytes:
        """The latest version, without the remarks that ``disputes`` has."""
        return resolve(self.latest.new, "newer") if self.disputes else self.latest.new

    def version(self, commit: str) -> Change:
        return self._change(self._event(commit))

    def is_current(self, version: Change) -> bool:
        """Whether the note says just that now."""
        if self.is_deleted or version.blob is None:
            return False
        return texts.same_but_for_stamp(version.new, self.latest.new)

    def authors(self, version: Change) -> list[list[tuple[str, Change]]]:
        """The parts of each line of a version that is not held, as ``blame`` has them."""
        if version.is_held:
            raise MemsyncError("That version is held as a possible secret, and has no authors.")
        shared = self._note._replace(events=[e for e in self._note.events if e.cause != HOLD])
        return written_by(self._chosen, self._history, shared, self._event(version.commit))

    def named(self, name: str) -> LinkTarget | None:
        """What ``[[name]]`` leads to, in any scope. A note that is there comes first."""
        own = self._target(self._history, _linked_as(self._history, name))
        if own and own.is_there:
            return own
        others = (*self._chosen.histories, *self._chosen.wider)
        found = (self._target(one, _linked_as(one, name)) for one in others)
        return next((one for one in found if one and one.is_there), own)

    def linked(self, path: str) -> LinkTarget | None:
        """What ``[words](path)`` leads to."""
        found = links_from(posixpath.dirname(self._note.name), f"[](<{path}>)")
        present, ever = _targets_of(self._history)
        known = [path for one in found for path in present.at(one.target) or ever.at(one.target)]
        return self._target(self._history, known[0]) if known else None

    def _target(self, history: History, name: str | None) -> LinkTarget | None:
        key, scope = self._chosen.key_of(history.project), history.project.scope
        return LinkTarget(key, name, scope, name in history.files) if name else None

    def _latest(self) -> Event:
        written = [event for event in self._note.events if event.blob]
        held = [event for event in written if event.cause == HOLD]
        shared = [event for event in written if event.cause != HOLD]
        standing = [event for event in shared if event.blob == self._note.blob]
        return (held if self.is_held and held else standing or shared or held)[-1]

    def _event(self, commit: str) -> Event:
        for event in reversed(self._note.events):
            if event.commit == commit:
                return event
        raise UnknownNote(f"{self.name} has no version {commit[:7]}.")

    def _change(self, event: Event) -> Change:
        return Change(self._history, self._note, event, self._reasons)


def open_note(session: Session, note: str, *, project: str | None = None) -> OpenNote:
    """In any scope, by any name that it has had."""
    chosen = select(session, project, note)
    return OpenNote(chosen, *chosen.find_in_any_scope(note, held=True))


def parts(data: bytes) -> Parts:
    if (text := texts.text_of(data)) is None:
        return Parts({}, None)
    fields = front_matter.fields(text).items()
    hidden = (
        *BOOKKEEPING,
        front_matter.ARCHIVED,
        *(KEYS if guard_of(text) else ()),
    )  # a guard is shown apart
    return Parts({key: it for key, it in fields if key not in hidden}, front_matter.body(text))


# Which note a link in another one leads to, for a reader who follows it.


def _linked_as(history: History, name: str) -> str | None:
    """The note that ``[[name]]`` means. It may have been renamed or deleted since."""
    present, ever = _targets_of(history)
    return next(iter(present.named(name) or ever.named(name)), None)


@lru_cache(maxsize=4)  # a note can have hundreds of links, into each of its scopes
def _targets_of(history: History) -> tuple[Targets, Targets]:
    return history.link_targets(history.files), history.link_targets(history.journal.titles)
