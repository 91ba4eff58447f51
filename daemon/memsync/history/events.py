"""What a commit did to a note."""

from typing import NamedTuple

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
    client: str | None = None  # that wrote it, if the commit says so
    checked_out: str | None = None  # the commit that the checkout was at

    @property
    def before(self) -> str | None:
        return next(iter(self.sources), None)

    @property
    def old_name(self) -> str | None:
        others = (path for path in self.sources.values() if path != self.note)
        return None if self.action == MERGED else next(others, None)


def within_calendar(time: int) -> int:
    """A commit from the remote may claim any time."""
    return min(max(time, 0), _LAST_DAY)
