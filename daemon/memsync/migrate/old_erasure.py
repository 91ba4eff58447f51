"""How release 0.2.0 copied a history without one note. It must stay just so.

Every other change keeps its machine, its time and its place among the others. The copy of a commit
depends only on that commit's past, so all machines make the same one. A machine that was offline
copies its own history, and gets commits that continue those of the machine that erased.
"""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import permutations

import pygit2

from memsync.merge.renames import find_renames
from memsync.migrate.tombstones import Erasure
from memsync.notes.blobs import blob_id
from memsync.notes.index import is_index, links_from
from memsync.notes.text import decode
from memsync.store import ancestry, layout, messages, tracing
from memsync.store.erasure import without_lines
from memsync.store.repository import Store

_EMPTY = blob_id(b"")
_MOSTLY = 0.7  # of the words of a file that was renamed and changed at once

IsVersion = Callable[[str, str, str], bool]  # of a commit, a path and a blob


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

    def as_trace(self) -> tracing.Trace:
        paths = {commit: frozenset(own) for commit, own in self.paths.items()}
        return tracing.Trace(self.tip, paths, self.versions, self.names)


def trace(store: Store, tip: str, erasure: Erasure) -> Trace:
    """Find the erased note in a history: from the commits that began it, through all its names."""
    found = _follow(store, tip, lambda commit, path, _: erasure.starts_at(commit, path))
    if not found.versions:  # a `--keep-notes` lies in between, so only the texts can tell
        found = _follow(
            store, tip, lambda _, path, blob: blob != _EMPTY and erasure.has_version(path, blob)
        )
    lines = {
        (posixpath.dirname(index), line)
        for index, blob in found.indexes
        for line in (decode(store.read_note(blob)) or "").splitlines()
    }
    listed = {link.target for directory, line in lines for link in links_from(directory, line)}
    found.names.update(filter(erasure.has_name, listed))
    return found


def _follow(store: Store, tip: str, is_it: IsVersion) -> Trace:
    """Trace a note from the versions that ``is_it`` accepts, through edits, renames and merges.

    A new note that takes a name which this one had given up is another note, and is not traced.
    """
    found, merged_in = _follow_forward(store, tip, is_it, set()), set[tuple[str, str]]()
    while more := set(_merged_in(store, found)) - merged_in:
        merged_in |= more
        found = _follow_forward(store, tip, is_it, merged_in)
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
        copies[old] = _copy(store, commit, [*parents], edits | {layout.RECORDS: None}, message)
    return copies


def _copy(
    store: Store,
    old: pygit2.Commit,
    parents: list[str],
    edits: Mapping[str, str | None],
    message: str,
) -> str | None:
    """If it would change nothing, its parent stands for it, or None where it has no parent."""
    tree = store.edit_tree(old.tree, edits)
    if tree is None and not parents:
        return None
    copy = store.copy_commit(old, parents, tree, message)
    is_empty = len(parents) == 1 and store.commit(parents[0]).tree_id == store.commit(copy).tree_id
    return parents[0] if is_empty else copy


def _follow_forward(store: Store, tip: str, is_it: IsVersion, also: set[tuple[str, str]]) -> Trace:
    """``also`` has commits and paths at which the note starts too."""
    found = Trace(tip)
    for commit in ancestry.oldest_first(store, tip):
        name, parents = str(commit.id), commit.parents
        before = [found.paths[str(parent.id)] for parent in parents] or [set()]
        changes = [ancestry.changed(parent, commit) for parent in parents] or [
            ancestry.changed(None, commit)
        ]
        # What differs from every parent. Anything else is the note if it is in that parent.
        written = {
            p: blob
            for p, (_, blob) in changes[0].items()
            if blob and all(p in one for one in changes)
        }
        action = messages.trailers(commit.message).get("Action")

        own = {path for path in written if (name, path) in also or is_it(name, path, written[path])}
        if action == "restore":
            own |= {path for path in written if (path, written[path]) in found.versions}
        for paths, changed in zip(before, changes, strict=True):
            untouched, edited_here = paths - changed.keys(), paths & written.keys()
            own |= untouched | edited_here | _new_names(store, paths, changed, written, action)
            if not changed.keys().isdisjoint(own | paths):
                found.touching.add(name)

        found.paths[name] = own
        found.names |= own
        found.versions |= {(path, written[path]) for path in own & written.keys()}
        found.indexes |= {(path, blob) for path, blob in written.items() if is_index(path)}
    return found


def _merged_in(store: Store, found: Trace) -> Iterator[tuple[str, str]]:
    """The commits of a file of its name that began apart from it, and that a merge made one."""
    has_had_it: set[str] = set()
    for commit, own in found.paths.items():
        parents = list(map(str, store.commit(commit).parent_ids))
        if own or not has_had_it.isdisjoint(parents):
            has_had_it.add(commit)
        for one, other in permutations(parents, 2):
            for path in found.paths[one] - found.paths[other]:
                if store.blob_at(other, path) and (path in own or other not in has_had_it):
                    changes = ancestry.changes(store, other, since=one)
                    yield from ((c.commit, path) for c in changes if c.path == path and c.blob)


def _new_names(
    store: Store,
    own: set[str],
    changed: Mapping[str, tuple[str | None, str | None]],
    written: Mapping[str, str],
    action: str | None,
) -> set[str]:
    """The paths to which this commit renamed the note.

    A new file with much text of its own does not count, even if the note's text went into it.
    """
    gone = {path: old for path, (old, new) in changed.items() if old and not new}
    if own.isdisjoint(gone):
        return set()
    come = {path: blob for path, blob in written.items() if changed[path][0] is None}
    return {
        new
        for old, new in find_renames(gone, come, store.read_note).items()
        if old in own and (action == "mv" or _is_mostly(store, come[new], gone[old]))
    }


def _is_mostly(store: Store, blob: str, earlier: str) -> bool:
    words, known = (store.read_note(one).split() for one in (blob, earlier))
    return sum(map(set(known).__contains__, words)) >= _MOSTLY * len(words)
