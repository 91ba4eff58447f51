"""Reading a branch's commits as events."""

from collections.abc import Iterator

import pygit2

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
from memsync.store import messages, renames
from memsync.store.ancestry import changed, oldest_first
from memsync.store.repository import Store


def read_events(store: Store, tip: str, since: str | None = None) -> Iterator[Event]:
    """Yield a branch's events oldest first, each after those that it builds on."""
    for commit in oldest_first(store, tip, since):
        if len(commit.parent_ids) > 1:
            from memsync.history.merges import merge_events

            yield from merge_events(store, commit)
        else:
            yield from _own_events(store, commit)


def _own_events(store: Store, commit: pygit2.Commit) -> Iterator[Event]:
    blobs = changed(next(iter(commit.parents), None), commit)
    gone = {path: old for path, (old, new) in blobs.items() if old and not new}
    come = {path: new for path, (old, new) in blobs.items() if new and not old}
    recorded = [one for one in renames.in_commit(store, commit, blobs) if one.old in gone]
    old_names = {new: old for old, new, _ in recorded if new in come}
    successors = {old: new for old, new, _ in recorded if new not in come}
    trailers, written = messages.trailers(commit.message), messages.written_times(commit.message)
    cause, author, clients = trailers.get("Action"), commit.author, messages.clients(commit.message)
    for path, (old, new) in blobs.items():
        if path in old_names.values():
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
            successor=successors.get(path),
            checkout=trailers.get("Checkout"),
            client=clients.get(path),
        )
