"""Commits made by this machine. The caller holds the store's lock."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from memsync.store import layout, messages, records, tombstones
from memsync.store.messages import Author
from memsync.store.records import Record
from memsync.store.repository import Edits, Store, in_memory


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
    ) -> str:
        """A child of the parent. ``written`` gives the time of notes that are older than now."""
        times = {path: min(time, self.now) for path, time in (written or {}).items()}
        blobs = [self.store.add_blob(records.encode(fact)) for fact in facts]
        return self.store.add_commit(
            [parent] if parent else [],
            in_memory(notes or {}) | {f"{layout.RECORDS}/{blob}.json": blob for blob in blobs},
            messages.compose(subject, self.author, action, times if len(times) > 1 else {}, notes),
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
    ) -> str:
        """Commit on top of a ref, which is created if need be."""
        parent = self.store.tip(ref)
        commit = self.commit(parent, subject, notes, facts=facts, written=written, action=action)
        self.store.move(ref, commit)
        return commit

    def tombstone(self, project_id: str, content: Record, after: str | None = None) -> None:
        """Put one in place, as a child of ``after`` or of the one that it replaces."""
        ref = layout.RETIRED + project_id
        self.store.move(ref, self.commit_tombstone(content, after or self.store.tip(ref)))

    def commit_tombstone(self, content: Record, parent: str | None = None) -> str:
        """No ref is moved."""
        files = {tombstones.FILE: self.store.add_blob(json.dumps(content).encode() + b"\n")}
        message = "Move a project\n" if tombstones.is_move(content) else "Forget a project\n"
        return self.store.add_commit(
            [parent] if parent else [],
            files,
            message,
            machine="memsync",
            written=self.now,
            recorded=self.now,
        )
