"""Merging two commits. The result is a pure function of them, so every machine makes the same.

This module finds the base and makes the commit, whose times come from its parents and not from the
clock. ``merge/folder.py`` merges the notes themselves.
"""

from collections.abc import Collection
from functools import partial, reduce
from typing import NamedTuple

from memsync.merge.folder import Side, merge_folder
from memsync.merge.renames import find_renames
from memsync.store import ancestry, identities, messages, renames
from memsync.store.messages import Rename
from memsync.store.repository import Files, Store, difference, in_memory

# The action of a commit that takes out what a wrong link brought in.


class MergedNotes(NamedTuple):
    files: Files
    renames: list[Rename]  # where the text of a side's note went under another name


def merge_into(store: Store, ref: str, commit: str) -> str:
    """Move the ref forward so that it holds the commit. Returns its tip."""
    tip = store.tip(ref)
    merged = commit if tip is None else merge(store, tip, commit)
    if merged != tip:
        store.move(ref, merged)
    return merged


def merge(store: Store, one: str, other: str) -> str:
    if one == other:
        return one
    one, other = sorted((one, other))
    bases = ancestry.merge_bases(store, one, other)
    if bases in ([one], [other]):
        return other if bases == [one] else one
    base = reduce(partial(merge, store), bases) if bases else None
    base_files = (
        _base_files(store, base, one, other) if base else _common_versions(store, one, other)
    )
    notes = merge_notes(store, base_files, one, other, since=base)
    edits = in_memory(difference(store.files(one), notes.files))
    parents = store.commit(one), store.commit(other)
    identity = identities.of_merge(identities.of(store, parent) for parent in parents)
    trailers = [*messages.of_renames(notes.renames), (messages.IDENTITY, identity)]
    return store.add_commit(
        [one, other],
        _merge_the_rest(store, base, one, other) | edits,
        messages.compose("Merge", trailers),
        machine="memsync",
        written=max(parent.author.time for parent in parents),
        recorded=max(parent.commit_time for parent in parents),
    )


def merge_notes(
    store: Store, base: Files, one: str, other: str, since: str | None = None
) -> MergedNotes:
    """``since`` is the commit of the base, after which each side's recorded renames count."""

    def side(commit: str) -> Side:
        renamed = renames.since(store, since, commit) if since else {}
        return Side(store.files(commit), ancestry.LastChanges(store, commit).of, renamed)

    sides = side(one), side(other)
    merged = merge_folder(base, *sides, store.read_note)
    files = {
        path: store.add_blob(result) if isinstance(result, bytes) else result
        for path, result in merged.files.items()
    }
    had = sides[0].files.keys() | sides[1].files.keys()
    # A name that neither side had was made up by the merge, which knows whose it is.
    moves = [Rename(old, new, is_guess=new in had) for old, new in merged.moves if old in had]
    return MergedNotes(files, moves)


def _base_files(store: Store, base: str, one: str, other: str) -> Files:
    """The files to use as the base of a merge. Mostly they are just those of ``base``.

    The exception is a note that a third machine deleted, while the two sides kept it under two
    names, say ``a.md`` and ``b.md``. ``base`` has the deletion, so those would look like two new
    notes, and the text would be doubled. So the note is put back into the base, and the merge sees
    a rename. Either side or both may have renamed it. Or it was renamed before the deletion, and
    each side's edit has brought back one of its names, which that side may have changed again.
    """
    files = store.files(base)
    ours, theirs = (store.files(side).keys() - files.keys() for side in (one, other))
    if not (ours - theirs and theirs - ours):
        return files
    settled = files.keys() | (ours & theirs)
    first, second = (_inherited(store, side, base, settled) for side in (one, other))
    present = {**store.files(one), **store.files(other)}
    shared = sorted(first.items() & second.items())
    revived = {path: blob for path, blob in shared if path in present and present[path] != blob}
    at_base = ancestry.LastChanges(store, base)
    only_ours = _gone_on_as(store, base, one, first, ours - theirs - revived.keys())
    only_theirs = _gone_on_as(store, base, other, second, theirs - ours - revived.keys())
    for path, twin in find_renames(only_ours, only_theirs, store.read_note).items():
        former = min(path, twin, key=at_base.of)
        revived[former] = {**only_ours, **only_theirs}[former]
    known = {*files.values(), *revived.values()}  # a note is in the base once, under one name
    left_by_both = {blob: path for path, blob in shared if path not in present}
    revived |= {path: blob for blob, path in left_by_both.items() if blob not in known}
    return {**files, **revived}


def _gone_on_as(store: Store, base: str, tip: str, notes: Files, names: Collection[str]) -> Files:
    """Those of the notes that have one of these names at the tip, be it through a rename."""
    renamed = renames.since(store, base, tip) if notes else {}
    return {path: blob for path, blob in notes.items() if renamed.get(path, path) in names}


def _inherited(store: Store, tip: str, base: str, skipped: Collection[str]) -> Files:
    """What each path held before the side first changed it, if the side did not add it itself."""
    before: dict[str, str | None] = {}
    for change in ancestry.changes(store, tip, since=base):
        if change.path not in skipped and not change.is_merge:
            parents = store.commit(change.commit).parent_ids
            if before.get(change.path, "") is not None:
                before[change.path] = (
                    store.blob_at(str(parents[0]), change.path) if parents else None
                )
    return {path: blob for path, blob in before.items() if blob}


def _common_versions(store: Store, one: str, other: str) -> Files:
    """A base for two histories with no common commit, as when two projects are joined.

    Each path gets the last version that both histories once had.
    """
    ours, theirs = _versions(store, one), _versions(store, other)
    common = sorted(
        ours.keys() & theirs.keys(),
        key=lambda version: (min(ours[version], theirs[version]), version),
    )
    return dict(common)


def _versions(store: Store, tip: str) -> dict[tuple[str, str], tuple[int, int]]:
    """Each version of each path, ranked from old to new."""
    ranks: dict[tuple[str, str], tuple[int, int]] = {}
    unlinked = set()
    for age, change in enumerate(ancestry.changes(store, tip)):
        if change.trailers.get("Action") == messages.UNLINK:
            unlinked.add(change.path)  # nobody deleted that text: it went to another project
        elif change.blob is not None and change.path not in unlinked:
            rank = (store.commit(change.commit).commit_time, -age)
            ranks.setdefault((change.path, change.blob), rank)
    return ranks


def _merge_the_rest(store: Store, base: str | None, one: str, other: str) -> dict[str, str | None]:
    """Records, and whatever a later version keeps beside them, are merged by union."""
    before, ours = store.beside_notes(base) if base else {}, store.beside_notes(one)
    return {
        path: blob
        for path, blob in store.beside_notes(other).items()
        if path not in ours
        or (blob != before.get(path) and (ours[path] == before.get(path) or blob > ours[path]))
    }
