"""Commits made by this machine. The caller holds the store's lock."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from memsync.store import entries, identities, layout, messages, records
from memsync.store.entries import LogEntry
from memsync.store.messages import Author, Trailers
from memsync.store.records import Record
from memsync.store.repository import Edits, Store, in_memory
from memsync.system.stored import as_file


@dataclass(frozen=True)
class Writer:
    store: Store
    author: Author
    now: float

    def commit(
        self,
        parent: str | None,
        subject: str,
        notes: Edits | None = None,
        *,
        facts: Iterable[Record] = (),
        written: Mapping[str, float] | None = None,
        action: str | None = None,
        trailers: Trailers = (),
        identity: str | None = None,
    ) -> str:
        """A child of the parent. ``written`` gives the time of notes that are older than now."""
        times = {path: min(time, self.now) for path, time in (written or {}).items()}
        blobs = [self.store.add_blob(records.encode(fact)) for fact in facts]
        said = [
            ("Action", action),
            *messages.of_author(self.author, notes or {}, self.now),
            *messages.of_times(times if len(times) > 1 else {}),
            *trailers,
            (messages.IDENTITY, identity or identities.new()),
        ]
        return self.store.add_commit(
            [parent] if parent else [],
            in_memory(notes or {}) | {f"{layout.RECORDS}/{blob}.json": blob for blob in blobs},
            messages.compose(subject, said),
            machine=self.author.machine,
            written=max(times.values(), default=self.now),
            recorded=self.now,
        )

    def append(
        self,
        ref: str,
        subject: str,
        notes: Edits | None = None,
        *,
        facts: Iterable[Record] = (),
        written: Mapping[str, float] | None = None,
        action: str | None = None,
        trailers: Trailers = (),
    ) -> str:
        """Commit on top of a ref, which is created if need be."""
        commit = self.commit(
            self.store.tip(ref),
            subject,
            notes,
            facts=facts,
            written=written,
            action=action,
            trailers=trailers,
        )
        self.store.move(ref, commit)
        return commit


def add_entry(store: Store, project_id: str, entry: LogEntry) -> None:
    """Put an entry in a project's log."""
    store.move(layout.HEADS + layout.entry_name(project_id, entry.id), commit_entry(store, entry))


def commit_entry(store: Store, entry: LogEntry) -> str:
    """Every machine would make the same commit. No ref is moved."""
    files = {entries.FILE: store.add_blob(as_file(entry.encode()))}
    message = "Add to a project's log\n"
    return store.add_commit([], files, message, machine="memsync", written=1, recorded=1)
