"""What a commit did to a note."""

import os
from typing import NamedTuple

import pygit2

from memsync.notes.names import is_note_path
from memsync.store import layout
from memsync.store.repository import REGULAR

ADDED, CHANGED, RENAMED, DELETED = "added", "changed", "renamed", "deleted"
MERGED, RESTORED = "merged", "restored"
_LAST_DAY = 253_402_128_000  # of the year 9999, in every zone


class Event(NamedTuple):
    """What one commit did to one note."""

    note: str  # its path from then on
    blob: str | None  # None once it is deleted
    sources: dict[str, str]  # the blobs that it was made from, each with its path
    commit: str
    time: int  # when it was written
    machine: str
    action: str
    branch: str | None = None  # what the checkout had checked out
    cause: str | None = None  # the command behind it, such as "restore" or "empty"
    quiet: bool = False  # a new stamp, or a merge that had nothing to decide
    base: str | None = None  # of a merge: the blob that both sides started from
    successor: str | None = None  # of a deletion: a note, added just before, that reads like it
    position: int = 0  # among the events of its branch
    checkout: str | None = None  # the id of the one that it was written in

    @property
    def before(self) -> str | None:
        return next(iter(self.sources), None)

    @property
    def old_name(self) -> str | None:
        others = (path for path in self.sources.values() if path != self.note)
        return None if self.action == MERGED else next(others, None)


def changed(
    before: pygit2.Commit | None, after: pygit2.Commit
) -> dict[str, tuple[str | None, str | None]]:
    """The old and the new blob of each note that differs."""
    old, new = _memory(before), _memory(after)
    if old is not None and new is not None:
        deltas = old.diff_to_tree(new).deltas if old.id != new.id else ()
    elif (only := new if old is None else old) is not None:
        deltas = only.diff_to_tree(swap=old is None).deltas
    else:
        return {}
    found: dict[str, tuple[str | None, str | None]] = {}
    for delta in deltas:
        path = os.fsdecode(delta.new_file.raw_path)
        was, now = (
            str(file.id) if file.mode in REGULAR else None
            for file in (delta.old_file, delta.new_file)
        )
        if was != now and is_note_path(path):
            found[path] = was, now
    return found


def within_calendar(time: int) -> int:
    """A commit from the remote may claim any time."""
    return min(max(time, 0), _LAST_DAY)


def _memory(commit: pygit2.Commit | None) -> pygit2.Tree | None:
    try:
        found = None if commit is None else commit.tree[layout.MEMORY]
    except KeyError:
        return None
    return found if isinstance(found, pygit2.Tree) else None
