"""One project's history: the way in for commands and for the MCP server. It takes no lock."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from typing import TypeVar, cast

from memsync.errors import MemsyncError
from memsync.history.events import Event
from memsync.history.journal import Journal, read_journal
from memsync.history.late_renames import with_inherited_pasts
from memsync.history.lineage import Note, notes_in
from memsync.history.machine_names import MachineNames
from memsync.history.texts import same_but_for_stamp
from memsync.history.when import Period, Revision, When
from memsync.paths import Paths
from memsync.store import ancestry, messages, overrulings
from memsync.store.catalog import Project
from memsync.store.repository import Files, Store

Value = TypeVar("Value")


class History:
    """It reads only the project's branch, so nothing that it returns was held as a secret."""

    def __init__(
        self,
        store: Store,
        project: Project,
        paths: Paths,
        announced: Mapping[str, list[str]] | None = None,
        remembered: dict[object, tuple[object, object]] | None = None,
    ) -> None:
        self.store = store
        self.project = project
        self.paths = paths
        self._announced = announced or {}
        self._remembered = {} if remembered is None else remembered
        self._pasts: dict[str, set[str]] = {}
        self._commits: dict[Revision, str] = {}

    def remember(self, subject: object, make: Callable[[], Value], stamp: object = None) -> Value:
        """What ``make`` returns, which must not be changed. A session asks it only once.

        As in the read model, that holds while the stamp is the same: by default, the branch's tip.
        """
        key, stamp = (self.project.branch, subject), stamp or self.project.tip
        known = self._remembered.get(key)
        if known is None or known[0] != stamp:
            known = self._remembered[key] = stamp, make()
        return cast(Value, known[1])

    @cached_property
    def journal(self) -> Journal:
        ref, tip = self.project.branch.ref, self.project.tip
        return self.remember("journal", lambda: read_journal(self.store, ref, tip, self.paths))

    @cached_property
    def machines(self) -> MachineNames:
        return MachineNames(self.project, self._announced)

    @cached_property
    def files(self) -> Files:
        """The notes as they are now."""
        return self.remember("files", lambda: self.store.files(self.project.tip))

    def notes(self, paths: Collection[str] | None = None) -> list[Note]:
        """The notes that ever had one of these paths; all, the deleted too, if none is given."""
        if paths is None:
            return [
                *self.remember("notes", lambda: notes_in(self.journal.events(), self.files.get))
            ]
        events = self.journal.events(self.journal.related(paths))
        found = notes_in(events, partial(self.store.blob_at, self.project.tip))
        return [note for note in with_inherited_pasts(found) if not note.names.isdisjoint(paths)]

    def read(self, blob: str | None) -> bytes:
        return self.store.read_note(blob) if blob else b""

    def checked_out(self, event: Event) -> str | None:
        """The commit that the checkout was at when this was recorded."""
        return messages.trailers(self.store.commit(event.commit).message).get("Checkout-Commit")

    def find_commit(self, revision: Revision) -> str | None:
        """The commit's full id, or None if it is not a commit of this project."""
        try:
            found = self.store.repository.get(revision.prefix)
        except ValueError:  # several objects start like that
            ids = {c for c in self.past(self.project.tip) if c.startswith(revision.prefix)}
            if len(ids) > 1:
                message = f"Several commits start with {revision.prefix}. Give more of the id."
                raise MemsyncError(message, fix="memsync log --json") from None
            found = self.store.repository[ids.pop()] if ids else None
        if found is None or found.type_str != "commit":
            return None
        commit = str(found.id)
        if not ancestry.contains(self.store, self.project.tip, commit):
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
        tip = self.store.tip(self.project.branch.held_ref)
        return tip is not None and any(c.startswith(revision.prefix) for c in self.past(tip))

    def overruling(self, revision: Revision) -> str | None:
        """A commit that ``status`` offers to undo, though it is not in the project's history."""
        return overrulings.find(self.store, self.project.branch, revision.prefix)

    def past(self, commit: str) -> set[str]:
        """The commit and its ancestors."""
        if commit not in self._pasts:
            self._pasts[commit] = {str(past.id) for past in ancestry.commits(self.store, commit)}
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
        data = self.read(event.blob)
        for earlier in reversed(note.events[: note.events.index(event)]):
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
