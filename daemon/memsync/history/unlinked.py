"""A project's past without what the checkouts that ``unlink`` took out of it wrote.

Their commits stay on the branch, where the user's own commands still show them. Search and the
model's tools must not. A version that was made from one of theirs may hold their text, so it is
hidden too, unless it stayed in the project.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from memsync.history.events import Event
from memsync.history.journal import Journal, journal_of, read_journal
from memsync.history.project import History
from memsync.store import messages, records

if TYPE_CHECKING:
    from memsync.store.repository import Store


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
