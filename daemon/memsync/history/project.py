"""One project's history: the way in for commands, recall, review and the page. It takes no lock."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from memsync import databases
from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.history import journal
from memsync.history.events import Event, Note, Present, notes_in, with_inherited_pasts
from memsync.history.journal import Journal, journal_of, read_journal
from memsync.history.texts import same_but_for_stamp, text_of
from memsync.history.when import Period, Revision, When
from memsync.notes.index import INDEX, Size, size
from memsync.notes.index_lines import own_entries
from memsync.notes.links import Header, Targets
from memsync.notes.names import TEAM, conflict_copies
from memsync.store import messages, records
from memsync.store.catalog import Project
from memsync.system.refs import read_ref

if TYPE_CHECKING:
    from memsync.store.repository import Store


# What machines are called now. A commit has the name of its day, and a machine can be renamed.


class MachineNames:
    def __init__(self, project: Project, announced: Mapping[str, Sequence[str]]) -> None:
        """``announced`` has, by id, all that a machine has called itself on the boards."""
        known = project.checkouts
        self._names = {record.machine_id: record.machine for record in known}
        self._names |= {machine: names[-1] for machine, names in announced.items()}
        self._announced = announced
        self._owners = {record.checkout: record.machine_id for record in known}
        self._bearers: dict[str, set[str]] = {}
        for record in known:
            self._bearers.setdefault(record.machine, set()).add(record.machine_id)

    def of(self, event: Event) -> str:
        """The present name of the event's machine, or the recorded one in case of doubt."""
        bearers = self._bearers.get(event.machine, set())
        if (owner := self._owners.get(event.checkout or "", "")) in bearers:
            # If that machine never had the name, a clone had it while the two shared an id.
            was_its_name = event.machine in self._announced.get(owner, [event.machine])
            bearers = {owner} if was_its_name else bearers
        return self._names[min(bearers)] if len(bearers) == 1 else event.machine

    def of_record(self, record: records.CheckoutRecord) -> str:
        return self._names.get(record.machine_id, record.machine)


# The history itself.


class Index(NamedTuple):
    size: Size
    listed: dict[str, tuple[int, int]]  # by note, the lines and characters of an entry of its own


_INDEXES = databases.Kind(databases.CACHE, "index", Index)  # by project


class History:
    """It answers from the cache, and opens the store only for what that lacks.

    It reads only the project's branch, so nothing that it returns was held as a secret.
    """

    def __init__(
        self, project: Project, paths: Paths, announced: Mapping[str, list[str]] | None = None
    ) -> None:
        self.project = project
        self.paths = paths
        self._announced = announced or {}
        self._pasts: dict[str, set[str]] = {}
        self._commits: dict[Revision, str] = {}

    @cached_property
    def store(self) -> "Store":
        from memsync.store.repository import Store  # pygit2 takes longer to load than `log` to run

        return Store(self.paths.store)

    @cached_property
    def journal(self) -> Journal:
        return read_journal(self.paths, self.project.branch.ref, self.project.tip)

    @cached_property
    def held(self) -> Journal | None:
        """The versions that stay on this machine as possible secrets, if there are any."""
        ref = self.project.branch.held_ref
        tip = read_ref(self.paths.store, ref)
        return read_journal(self.paths, ref, tip) if tip else None

    def of(self, project: Project) -> "History":
        """Another project's."""
        return History(project, self.paths, self._announced)

    @property
    def tip(self) -> str:
        return self.journal.tip

    def is_current(self) -> bool:
        """Whether the branch has not moved, so that what was read from it is not erased."""
        return read_ref(self.paths.store, self.project.branch.ref) == self.project.tip

    @cached_property
    def machines(self) -> MachineNames:
        return MachineNames(self.project, self._announced)

    @property
    def files(self) -> Mapping[str, str]:
        """The notes as they are now."""
        return self.journal.files

    @cached_property
    def conflict_copies(self) -> dict[str, str]:
        titles = self.journal.titles
        return conflict_copies({path: titles.get(path, "") for path in self.files})

    def notes(self, paths: Collection[str] | None = None, *, inheriting: bool = True) -> list[Note]:
        """The notes that ever had one of these paths; all, the deleted too, if none is given.

        A note that is asked for by its path inherits the past of one that it seems to follow.
        """
        if paths is None:
            return notes_in(self.journal.events(), self.files.get)
        found = notes_in(self.journal.events(self.journal.related(paths)), self.files.get)
        if inheriting:
            found = with_inherited_pasts(found)
        return [note for note in found if not note.names.isdisjoint(paths)]

    def present(self, newest: int | None = None) -> list[Present]:
        """Its notes, or those that changed last, without the indexes and the local files."""
        query = (
            "SELECT about FROM notes WHERE ref = ? AND about NOT NULL ORDER BY written DESC, note"
        )
        rows = self._rows(f"{query} LIMIT ?", newest or -1)
        return databases.decode(f"[{','.join(row for (row,) in rows)}]", list[Present])

    @cached_property
    def index(self) -> Index:
        key, stamp = self.project.branch.key, self.project.tip
        if (known := _INDEXES.read(self.paths, key, stamp)) is None:
            text = text_of(self.read(self.files.get(INDEX))) or ""
            own = own_entries(text, "", self.link_targets(self.files))
            lengths = [len(line) + 1 for line in text.split("\n")]
            lines = {note: entries[0].lines for note, entries in own.items()}
            listed = {note: (len(it), sum(lengths[at] for at in it)) for note, it in lines.items()}
            known = Index(size(text), listed)
            _INDEXES.write(self.paths, key, known, stamp, only_if=self.is_current)
        return known

    def is_archived(self, note: Present) -> bool:
        """One that has been given an index line again is not, and nor is a team note."""
        return (
            note.is_archived and self.project.scope != TEAM and note.name not in self.index.listed
        )

    def link_targets(self, paths: Collection[str]) -> Targets:
        """Any of the paths that it has ever had."""
        titles, types = self.journal.titles, {note.name: note.type for note in self.present()}
        return Targets({path: Header(titles.get(path, ""), types.get(path)) for path in paths})

    def events_of_move(self, mark: str) -> list[Event]:
        rows = self._rows("SELECT event FROM events WHERE ref = ? AND instr(event, ?)", mark)
        events = (databases.decode(row, Event) for (row,) in rows)
        return [event for event in events if event.move == mark]

    def times(self) -> list[int]:
        """Of all its changes, the earliest first."""
        query = "SELECT time FROM events WHERE ref = ? AND NOT quiet ORDER BY time"
        return [time for (time,) in self._rows(query)]

    def newest(self, count: int, *, with_indexes: bool) -> list[tuple[int, int]]:
        """The time and the position of its last changes."""
        query = f"""SELECT time, position FROM events WHERE ref = ? AND NOT quiet
            AND (? OR '/' || note NOT GLOB '*/{INDEX}') ORDER BY time DESC, position DESC LIMIT ?"""
        return self._rows(query, with_indexes, count)

    def touched_since(self, time: int, position: int) -> set[str]:
        query = "SELECT note FROM events WHERE ref = ? AND (time, position) >= (?, ?)"
        return {note for (note,) in self._rows(query, time, position)}

    def read(self, blob: str | None) -> bytes:
        if not blob:
            return b""
        data = journal.cached_text(self.paths, blob)
        return self.store.read_note(blob) if data is None else data

    def find_commit(self, revision: Revision) -> str | None:
        """The commit's full id, or None if it is not a commit of this project."""
        try:
            found = self.store.repository.get(revision.prefix)
        except ValueError:  # several objects start like that
            ids = {c for c in self.past(self.tip) if c.startswith(revision.prefix)}
            if len(ids) > 1:
                message = f"Several commits start with {revision.prefix}. Give more of the id."
                raise MemsyncError(message, fix="memsync log --json") from None
            found = self.store.repository[ids.pop()] if ids else None
        if found is None or found.type_str != "commit":
            return None
        commit = str(found.id)
        if not self.store.contains(self.tip, commit):
            return None
        for _ in range(revision.back):
            if not (parents := self.store.commit(commit).parent_ids):
                raise MemsyncError(f"Nothing was recorded that long before {revision.prefix}.")
            commit = str(parents[0])
        return commit

    def commit(self, revision: Revision) -> str:
        if commit := self._commits.get(revision) or self.find_commit(revision):
            self._commits[revision] = commit
            return commit
        if self.is_held(revision):
            raise MemsyncError(
                f"{revision.prefix} was held as a possible secret, and cannot be used here.",
                safe="It stays on this machine, and `memsync show NOTE --at COMMIT` shows it.",
            )
        message = f"{revision.prefix} is not a commit in the history of {self.project.label}."
        raise MemsyncError(message, fix="memsync log")

    def is_held(self, revision: Revision) -> bool:
        return self._is_on(self.project.branch.held_ref, revision)

    def knows(self, revision: Revision) -> bool:
        """Whether it is one of its commits, a held one, or one that ``status`` offers to undo."""
        is_overruled = self._is_on(self.project.branch.overruled_ref, revision)
        return bool(self.find_commit(revision)) or self.is_held(revision) or is_overruled

    def past(self, commit: str) -> set[str]:
        """The commit and its ancestors."""
        if commit not in self._pasts:
            self._pasts[commit] = {str(past.id) for past in self.store.commits(commit)}
        return self._pasts[commit]

    def version(self, note: Note, when: When | None = None) -> Event | None:
        """The event that left the note as it was then: perhaps its deletion, or None before it."""
        if standing := self.standing(note, when):
            return standing.get(note.name) or max(standing.values(), key=lambda e: e.position)
        return next((e for e in reversed(self._until(note, when)) if not e.blob), None)

    def standing(self, note: Note, when: When | None) -> dict[str, Event]:
        """By path, the versions that were in the folder then.

        There can be two, since a note that is renamed to another's name takes on its past too.
        """
        events = self._until(note, when)
        found: dict[str, Event] = {}
        if isinstance(when, Period) and len(events) < len(note.events):
            for event in events:
                found = {path: e for path, e in found.items() if path not in event.sources.values()}
                found |= {event.note: event} if event.blob else {}
            return found
        # When two machines wrote side by side, only the tree knows whose version stood.
        if isinstance(when, Revision):
            commit = self.commit(when)
            blobs = {path: self.store.blob_at(commit, path) for path in note.names}
        else:
            blobs = {note.name: note.blob}
        return {e.note: e for e in events if e.blob and e.blob == blobs.get(e.note)}

    def previous(self, note: Note, event: Event) -> Event | None:
        """The last version before this one that said something else."""
        data, past = self.read(event.blob), note.events[: note.events.index(event)]
        # The two sides of a merge are in no order of their own.
        sides = sorted(note.origins(event), key=lambda side: (side.time, side.blob or ""))
        for earlier in reversed([*past, *sides]):
            if earlier.blob and not (
                event.blob and same_but_for_stamp(self.read(earlier.blob), data)
            ):
                return earlier
        return None

    def _until(self, note: Note, when: When | None) -> list[Event]:
        if isinstance(when, Revision):
            past = self.past(self.commit(when))
            return [event for event in note.events if event.commit in past]
        return [event for event in note.events if when is None or event.time <= when.end]

    def _rows(self, query: str, *values: object) -> list[Any]:
        """The query's first parameter is the branch."""
        ref = self.project.branch.ref

        def fetch(database: sqlite3.Connection) -> list[Any]:
            return database.execute(query, (ref, *values)).fetchall()

        return journal.ask(self.paths, ref, self.project.tip, fetch)

    def _is_on(self, ref: str, revision: Revision) -> bool:
        tip = self.store.tip(ref)
        return tip is not None and any(one.startswith(revision.prefix) for one in self.past(tip))


# A project's past without what the checkouts that ``unlink`` took out of it wrote.
#
# Their commits stay on the branch, where the user's own commands still show them. Search and the
# model's tools must not. A version that was made from one of theirs may hold their text, so it is
# hidden too, unless it stayed in the project.


class OwnHistory(History):
    @cached_property
    def journal(self) -> Journal:
        whole = read_journal(self.paths, self.project.branch.ref, self.project.tip)
        if gone := records.departed(self.project.records):
            own = list(_own_events(self.store, whole, gone))
            reading = " ".join([whole.reading, *sorted(gone)])
            return journal_of(whole.tip, whole.files, own, self.read)._replace(reading=reading)
        return whole


def _own_events(store: "Store", whole: Journal, gone: Collection[str]) -> Iterator[Event]:
    stayed, present = _stayed(store, whole.tip), whole.files
    own: set[tuple[str, str]] = set()
    theirs: set[str] = set()
    for event in whole.events():
        sources = {blob: path for blob, path in event.sources.items() if (path, blob) in own}
        is_whole = sources == event.sources
        if event.blob is None:
            if is_whole:
                yield event._replace(successor=None)  # which may be one of theirs
            continue
        version = event.note, event.blob
        is_clean = is_whole and event.checkout not in gone and event.blob not in theirs
        if is_clean or version in stayed or version in own:
            own.add(version)
        else:
            theirs.add(event.blob)
        if version in own or present.get(event.note) == event.blob:
            yield event if is_whole else event._replace(sources=sources, base=None, quiet=False)


def _stayed(store: "Store", tip: str) -> set[tuple[str, str]]:
    """The versions that the last ``unlink`` left; each of the last, if machines did it at once."""
    unlinks = {str(commit.id) for commit in store.commits_by(tip, messages.UNLINK)}
    left = [
        set(store.files(commit).items())
        for commit in unlinks
        if not any(store.contains(later, commit) for later in unlinks - {commit})
    ]
    return set.intersection(*left) if left else set()
