"""Questions about a project's past."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

import pygit2
from pygit2.enums import SortMode

from memsync.clients.checkout import from_stored
from memsync.migrate.files import DELETED_FILE
from memsync.notes.names import is_note_path
from memsync.store import layout, messages
from memsync.store.repository import REGULAR, Store

Changes = dict[str, tuple[str | None, str | None]]  # by note, its old blob and its new one
Delta = tuple[str, tuple[int, str], tuple[int, str]]  # a path, and its old and new mode and id


class PathChange(NamedTuple):
    """A commit made a path differ from every one of its parents."""

    commit: str
    path: str
    blob: str | None
    time: float  # when it was written
    trailers: dict[str, str]
    is_merge: bool


def oldest_first(store: Store, tip: str, since: str | None = None) -> Iterator[pygit2.Commit]:
    """As ``Store.commits``, but each after its parents."""
    return store.commits(tip, since, SortMode.TOPOLOGICAL | SortMode.TIME | SortMode.REVERSE)


def merge_bases(store: Store, one: str, other: str) -> list[str]:
    best = store.repository.merge_base(one, other)
    if best is None:
        return []
    if str(best) in (one, other):
        return [str(best)]
    own = {str(commit.id): commit.parent_ids for commit in store.commits(one, since=other)}
    common = {str(parent) for parents in own.values() for parent in parents} - own.keys()
    return sorted(
        base for base in common if not any(store.contains(rest, base) for rest in common - {base})
    )


def changes(store: Store, tip: str, since: str | None = None) -> Iterator[PathChange]:
    for commit in store.commits(tip, since):
        yield from changes_in(commit)


def changes_in(commit: pygit2.Commit) -> Iterator[PathChange]:
    first, *rest = [changed(parent, commit) for parent in commit.parents] or [changed(None, commit)]
    trailers, written = messages.trailers(commit.message), messages.written_times(commit.message)
    for path, (_, blob) in first.items():
        if all(path in other for other in rest):
            time = written.get(path, commit.author.time)
            yield PathChange(str(commit.id), path, blob, time, trailers, bool(rest))


def written_times(store: Store, tip: str, paths: Collection[str]) -> dict[str, float]:
    """When each of these notes, as it is at the tip, was written."""
    files = store.files(tip)
    times: dict[str, float] = {}
    if not paths:
        return times
    for change in changes(store, tip):
        if change.path in paths and change.blob == files[change.path]:
            times.setdefault(change.path, change.time)
            if len(times) == len(paths):
                break
    return times


def last_change(store: Store, tip: str, path: str) -> tuple[float, str]:
    """When and on which machine the path was last changed by a person or a model, not a merge."""
    return LastChanges(store, tip).of(path)


class LastChanges:
    """``last_change`` for many paths. Each commit is compared with its parents only once."""

    def __init__(self, store: Store, tip: str) -> None:
        self._tip = tip
        self._step = cache(partial(_step, store))

    def of(self, path: str) -> tuple[float, str]:
        latest = (0.0, "memsync")
        pending, seen = [self._tip], {self._tip}
        while pending:
            differing, written = self._step(pending.pop())
            if path in written:
                latest = max(latest, written[path])
            else:
                same = [parent for parent, paths in differing.items() if path not in paths]
                pending += [parent for parent in same or differing if parent not in seen]
                seen.update(pending)
        return latest


class _Step(NamedTuple):
    differing: Mapping[str, Collection[str]]  # the paths, by the parent from which they differ
    written: Mapping[str, tuple[float, str]]  # when and where; a merge writes nothing


def _step(store: Store, at: str) -> _Step:
    commit = store.commit(at)
    if len(parents := commit.parents) > 1:
        return _Step({str(parent.id): changed(parent, commit).keys() for parent in parents}, {})
    times, author = messages.written_times(commit.message), commit.author
    paths = changed(parents[0] if parents else None, commit)
    written = {path: (times.get(path, author.time), author.name) for path in paths}
    return _Step({str(parent.id): written for parent in parents}, written)


def changed(before: pygit2.Commit | None, after: pygit2.Commit) -> Changes:
    """The old and the new blob of each note that differs."""
    return notes_among(
        [*_deltas(layout.MEMORY, before, after), *_deltas(layout.LOCAL_FILES, before, after)]
    )


def notes_among(deltas: Iterable[Delta]) -> Changes:
    """Of the files in which two commits differ, those that are notes."""
    found: Changes = {}
    for path, *versions in deltas:
        directory, _, name = path.partition("/")
        blobs = [blob if mode in REGULAR else None for mode, blob in versions]
        if directory == layout.LOCAL_FILES:
            blobs = [None if blob == DELETED_FILE else blob for blob in blobs]
        was, now = blobs
        if was != now and directory in (layout.MEMORY, layout.LOCAL_FILES) and is_note_path(name):
            found[name if directory == layout.MEMORY else from_stored(name)] = was, now
    return found


def _deltas(directory: str, before: pygit2.Commit | None, after: pygit2.Commit) -> Iterator[Delta]:
    old, new = _tree(before, directory), _tree(after, directory)
    if old is not None and new is not None:
        deltas = old.diff_to_tree(new).deltas if old.id != new.id else ()
    elif (only := new if old is None else old) is not None:
        deltas = only.diff_to_tree(swap=old is None).deltas
    else:
        return
    for delta in deltas:
        was, now = delta.old_file, delta.new_file
        path = f"{directory}/{os.fsdecode(now.raw_path)}"
        yield path, (was.mode, str(was.id)), (now.mode, str(now.id))


def _tree(commit: pygit2.Commit | None, directory: str) -> pygit2.Tree | None:
    found = commit.tree[directory] if commit and directory in commit.tree else None
    return found if isinstance(found, pygit2.Tree) else None
