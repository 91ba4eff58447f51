"""Copying a history without one note: its versions under all its names, and its index lines.

Every other change keeps its machine, its time and its place among the others. The copy of a commit
depends only on that commit's past, so all machines make the same one. A machine that was offline
copies its own history, and gets commits that continue those of the machine that erased.
"""

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import permutations

import pygit2
from pygit2.enums import SortMode

from memsync.merge.encodings import edited
from memsync.merge.renames import find_renames
from memsync.notes import links
from memsync.notes.index import is_index, targets
from memsync.store import ancestry, layout, messages
from memsync.store.repository import Store
from memsync.store.tombstones import Erasure


@dataclass
class Trace:
    """Where one note is in a history."""

    tip: str
    paths: dict[str, set[str]] = field(default_factory=dict)  # by commit, oldest first
    touching: set[str] = field(default_factory=set)  # the commits that change it
    versions: set[tuple[str, str]] = field(default_factory=set)  # each a path and a blob
    indexes: set[tuple[str, str]] = field(default_factory=set)  # likewise, of every index
    names: set[str] = field(default_factory=set)  # also those that only an index has had

    def own_names(self, store: Store, commit: str) -> set[str]:
        """Its names, less those that another note has in this commit."""
        own = self.paths[commit]
        return {name for name in self.names if name in own or not store.blob_at(commit, name)}


def trace(store: Store, tip: str, erasure: Erasure) -> Trace:
    """The versions that the erasure lists, and all that were made from them."""
    found = follow(store, tip, erasure.has_version)
    for index, blob in found.indexes:
        listed = (_beside(index, target) for target in targets(store.read_note(blob)))
        found.names.update(filter(erasure.has_name, listed))
    return found


def follow(store: Store, tip: str, is_version: Callable[[str, str], bool]) -> Trace:
    """Through edits, renames and merges. A new note that takes a freed name is another one."""
    found = _follow_forward(store, tip, is_version)
    while more := set(_merged_in(store, found)) - found.versions:
        found = _follow_forward(store, tip, partial(_is_among, found.versions | more))
    return found


def copy_without(store: Store, found: Trace) -> dict[str, str | None]:
    """For each commit, what takes its place. One that is left with nothing to say is dropped.

    Records are left out too, since they are about the old project. No ref is moved.
    """

    @cache
    def unlisted(index: str, blob: str, names: frozenset[str]) -> str:
        is_text = store.fits(blob)
        return store.add_blob(without_lines(index, store.read(blob), names)) if is_text else blob

    indexes = {path for path, _ in found.indexes}
    copies: dict[str, str | None] = {}
    for old in found.paths:
        commit, names = store.commit(old), frozenset(found.own_names(store, old))
        notes: dict[str, str | None] = {
            index: unlisted(index, blob, names)
            for index in indexes
            if (blob := store.blob_at(old, index))
        }
        notes |= dict.fromkeys(names)
        edits = {layout.tree_path(path): blob for path, blob in notes.items()}
        parents = dict.fromkeys(filter(None, (copies[str(one)] for one in commit.parent_ids)))
        message = commit.message
        if old in found.touching and len(commit.parent_ids) < 2:
            message = messages.without(message, names)
        copies[old] = store.copy_commit(old, [*parents], edits | {layout.RECORDS: None}, message)
    return copies


def without_lines(index: str, data: bytes, names: Collection[str]) -> bytes:
    """The index at this path, without what it says of the note that has had these names."""
    directory = index.removesuffix(posixpath.basename(index))
    below = {name.removeprefix(directory) for name in names if name.startswith(directory)}
    return edited(data, lambda text: links.without_mention(text, below)) if below else data


def _follow_forward(store: Store, tip: str, is_version: Callable[[str, str], bool]) -> Trace:
    found = Trace(tip)
    for commit in _oldest_first(store, tip):
        sides = [
            (found.paths[str(parent.id)], ancestry.changed(parent, commit))
            for parent in commit.parents
        ] or [(set(), ancestry.changed(None, commit))]
        written = {
            path: blob
            for path, (_, blob) in sides[0][1].items()
            if blob and all(path in changed for _, changed in sides)
        }
        own = {p for p in written if (p, written[p]) in found.versions or is_version(p, written[p])}
        for before, changed in sides:
            own |= (before - changed.keys()) | (before & written.keys())
            own |= _new_names(store, before, changed, written)
        found.paths[str(commit.id)] = own
        found.versions |= {(path, written[path]) for path in own & written.keys()}
        found.indexes |= {(path, blob) for path, blob in written.items() if is_index(path)}
        found.names |= own
        if any(not changed.keys().isdisjoint(own | before) for before, changed in sides):
            found.touching.add(str(commit.id))
    return found


def _merged_in(store: Store, found: Trace) -> Iterator[tuple[str, str]]:
    """The versions of a file of its name that began apart from it, and that a merge made one."""
    has_had_it: set[str] = set()
    for commit, own in found.paths.items():
        parents = list(map(str, store.commit(commit).parent_ids))
        if own or not has_had_it.isdisjoint(parents):
            has_had_it.add(commit)
        for one, other in permutations(parents, 2):
            for path in found.paths[one] - found.paths[other]:
                if store.blob_at(other, path) and (path in own or other not in has_had_it):
                    changes = ancestry.changes(store, other, since=one)
                    yield from ((path, c.blob) for c in changes if c.path == path and c.blob)


def _is_among(versions: set[tuple[str, str]], path: str, blob: str) -> bool:
    return (path, blob) in versions


def _new_names(
    store: Store,
    own: set[str],
    changed: Mapping[str, tuple[str | None, str | None]],
    written: Mapping[str, str],
) -> set[str]:
    gone = {path: old for path, (old, new) in changed.items() if old and not new}
    if own.isdisjoint(gone):
        return set()
    come = {path: blob for path, blob in written.items() if changed[path][0] is None}
    return {new for old, new in find_renames(gone, come, store.read_note).items() if old in own}


def _beside(index: str, target: str) -> str:
    return posixpath.join(posixpath.dirname(index), target)


def _oldest_first(store: Store, tip: str) -> Iterator[pygit2.Commit]:
    return iter(store.repository.walk(tip, SortMode.TOPOLOGICAL | SortMode.TIME | SortMode.REVERSE))
