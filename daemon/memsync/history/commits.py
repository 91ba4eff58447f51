"""Reading a branch's commits as events."""

from collections.abc import Iterator

import pygit2
from pygit2.enums import SortMode

from memsync.history.events import (
    ADDED,
    CHANGED,
    DELETED,
    RENAMED,
    RESTORED,
    Event,
    within_calendar,
)
from memsync.history.texts import same_but_for_stamp
from memsync.store import messages
from memsync.store.ancestry import changed
from memsync.store.repository import Store


def read_events(store: Store, tip: str, since: str | None = None) -> Iterator[Event]:
    """Yield a branch's events oldest first, each after those that it builds on."""
    walker = store.repository.walk(tip, SortMode.TOPOLOGICAL | SortMode.TIME | SortMode.REVERSE)
    if since is not None:
        walker.hide(since)
    for commit in walker:
        if len(commit.parent_ids) > 1:
            from memsync.history.merges import merge_events

            yield from merge_events(store, commit)
        else:
            yield from _own_events(store, commit)


def _own_events(store: Store, commit: pygit2.Commit) -> Iterator[Event]:
    blobs = changed(next(iter(commit.parents), None), commit)
    gone = {path: old for path, (old, new) in blobs.items() if old and not new}
    come = {path: new for path, (old, new) in blobs.items() if new and not old}
    renames: dict[str, str] = {}
    if gone and come:
        from memsync.merge.renames import find_renames

        renames = find_renames(gone, come, store.read_note)
    old_names = {new: old for old, new in renames.items()}
    trailers, written = messages.trailers(commit.message), messages.written_times(commit.message)
    cause, author, clients = trailers.get("Action"), commit.author, messages.clients(commit.message)
    for path, (old, new) in blobs.items():
        if path in renames:
            continue
        if path in old_names:
            action, sources = RENAMED, {gone[old_names[path]]: old_names[path]}
        elif old:
            action, sources = CHANGED if new else DELETED, {old: path}
        else:
            action, sources = ADDED, {}
        yield Event(
            path,
            new,
            sources,
            str(commit.id),
            within_calendar(written.get(path, author.time)),
            author.name,
            RESTORED if new and cause == "restore" else action,
            trailers.get("Checkout-Branch"),
            cause,
            bool(old and new and same_but_for_stamp(store.read_note(old), store.read_note(new))),
            checkout=trailers.get("Checkout"),
            client=clients.get(path),
        )
