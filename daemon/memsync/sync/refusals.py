"""What a host has refused to take. It is not asked again for a while, and `status` says why."""

from collections.abc import Iterator, Mapping, Sequence

from memsync.errors import MemsyncError
from memsync.notes.index import is_index
from memsync.notes.names import as_argument
from memsync.notes.secrets import redact
from memsync.remote.failures import THEN_SYNC
from memsync.remote.interface import Refusal, Update
from memsync.store import ancestry, layout
from memsync.store.catalog import Project
from memsync.sync.attention import command
from memsync.sync.lookup import handle
from memsync.sync.transaction import Transaction

REST = 3600  # seconds until the very same update is offered again
_MOST_NAMED = 3


class Rejected(MemsyncError):
    """The remote works, and has refused some branches."""

    kind = "rejected"

    def __init__(self, message: str, *, safe: str, fix: str | None = None, bare: str = "") -> None:
        super().__init__(message, safe=safe, fix=fix)
        self.bare = bare  # the message without the names of projects and notes, if it has any


class Refused:
    """The updates that one remote has refused lately."""

    def __init__(self) -> None:
        self._refusals: dict[Update, tuple[Refusal, float]] = {}

    def among(self, updates: Sequence[Update], now: float) -> dict[str, Refusal]:
        self._refusals = {u: one for u, one in self._refusals.items() if abs(now - one[1]) < REST}
        return {u.branch: self._refusals[u][0] for u in updates if u in self._refusals}

    def add(self, updates: Sequence[Update], refusals: Mapping[str, Refusal], now: float) -> None:
        for update in updates:
            if (refusal := refusals.get(update.branch)) and not refusal.stale:
                self._refusals[update] = refusal, now


def erasure_refused(refusals: Mapping[str, Refusal]) -> Rejected:
    return Rejected(
        f"The host still has what was erased from {', '.join(sorted(refusals))}. It refused the "
        f"push: {_reasons(refusals)}. Allow forced pushes or deletions there for a moment, "
        f"{THEN_SYNC}",
        safe="All changes are recorded here, and the other machines erase it anyway.",
    )


def push_refused(tx: Transaction, remote: str, refusals: Mapping[str, Refusal]) -> Rejected:
    """It names the projects, and the notes that the host has named."""
    safe = "All changes are recorded here, and will be pushed once it accepts."
    projects = {
        name: tx.catalog.projects[branch]
        for name in sorted(refusals)
        if (branch := layout.branch_named(name)) and branch in tx.catalog.projects
    }
    for name, project in projects.items():
        for note in _notes_named(tx, remote, project, refusals[name]):
            more = f" It refused {len(projects) - 1} more too." if len(projects) > 1 else ""
            message = (
                f"The remote refused {project.label} because of {note}: "
                f"{_reasons({name: refusals[name]})}.{more} If the host can be told to accept it, "
                f"do that, {THEN_SYNC} "
            )
            bare = "The remote refused a project because of a note. `memsync status` names it."
            forget = ("forget", handle(tx.catalog, project))
            if is_index(note):
                message += "Otherwise take that out of the index, and erase the project's past:"
                fix = command(*forget, "--keep-notes")
            else:
                message += "Otherwise erase the note, with all its versions:"
                fix = command(*forget, "--note", as_argument(note))
            return Rejected(message, safe=safe, fix=fix, bare=bare)
    labels = [project.label for project in projects.values()]
    if len(labels) > _MOST_NAMED:
        labels[_MOST_NAMED:] = [f"{len(labels) - _MOST_NAMED} more"]
    which = f" of {', '.join(labels)}" if labels else ""
    why = f"{_reasons(refusals)}. Put that right at the host, {THEN_SYNC}"
    bare = f"The remote refused the push: {why}"
    return Rejected(f"The remote refused the push{which}: {why}", safe=safe, bare=bare)


def _notes_named(tx: Transaction, remote: str, project: Project, why: Refusal) -> Iterator[str]:
    """Of the notes with an unpushed version. Longest first: one name can start another."""
    theirs = tx.store.tip(layout.mirror_of(remote) + project.branch.name)
    notes = {change.path for change in ancestry.changes(tx.store, project.tip, since=theirs)}
    for note in sorted(notes, key=lambda note: (-len(note), note)):
        if layout.tree_path(note) in why.said and redact(note) == note:
            yield note


def _reasons(refusals: Mapping[str, Refusal]) -> str:
    """A host may quote the secret that it found."""
    reasons = list(dict.fromkeys(refusal.reason for refusal in refusals.values()))
    return redact("; ".join(reasons[:_MOST_NAMED]))
