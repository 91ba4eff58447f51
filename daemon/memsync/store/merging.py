"""Merging two commits. The result is a pure function of them, so every machine makes the same.

This module finds the base and makes the commit, whose times come from its parents and not from the
clock. ``merge/folder.py`` merges the notes themselves.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

import pygit2

from memsync.merge.folder import Side, merge_folder
from memsync.merge.renames import find_renames
from memsync.notes.index import is_index
from memsync.store import ancestry, identities, messages
from memsync.store.ancestry import Changes
from memsync.store.messages import Rename
from memsync.store.records import ProjectRecord, of_kind
from memsync.store.repository import Files, Store, difference, in_memory

# Which notes a commit renamed.
#
# A commit says so in its trailers, so that every reader gets the same answer. ``mv`` knows. A pass
# has to infer it, and unless the text is the same to the byte it marks the rename as a guess.


_WITHIN = 300  # seconds from a new note to the deletion of the one that it replaces
_SIBLINGS = 2  # notes that were written within this many seconds are two, however alike
_LOOK_BACK = 20  # changes


def _as_carried_out(recorded: list[Rename], changes: Changes) -> list[Rename]:
    """Put on top of a cut, a rename may find its note under a name that it got in the past."""
    gone = {path for path, (old, new) in changes.items() if old and not new}
    come = {path for path, (old, new) in changes.items() if new and not old}
    found = [one for one in recorded if one.old in gone]
    others = [one for one in recorded if one.old not in gone and one.new in come]
    unnamed = gone - {one.old for one in found}
    if len(others) == len(unnamed) == 1:
        found.append(others[0]._replace(old=unnamed.pop()))
    return found


def renames_in(store: Store, commit: pygit2.Commit, changes: Changes) -> list[Rename]:
    """``changes`` are against its first parent.

    A commit without an identity has no such trailers either. It is read as a pass would have.
    """
    if len(commit.parent_ids) > 1:
        is_stamped = identities.stamp_of(commit)
        return messages.renames(commit.message) if is_stamped else _of_merge(store, commit, changes)
    gone = {path: old for path, (old, new) in changes.items() if old and not new}
    if not gone:
        return []
    if identities.stamp_of(commit):
        return _as_carried_out(messages.renames(commit.message), changes)
    come = {path: new for path, (old, new) in changes.items() if new and not old}
    action = messages.trailers(commit.message).get("Action")
    pairs = find_renames(gone, come, store.read_note) if come else {}
    if action == "mv" and len(gone) == len(come) == 1:
        return [Rename(min(gone), min(come))]
    found = marked_renames(pairs, gone, come)
    if not action:
        deleted = {path: blob for path, blob in gone.items() if path not in pairs}
        parent, author = str(commit.parent_ids[0]), commit.author
        found += renames_in_two_steps(store, parent, deleted, author.name, author.time)
    return found


def marked_renames(
    pairs: Mapping[str, str], before: Files, after: Mapping[str, str | None]
) -> list[Rename]:
    """Renames that were inferred. Each is a guess, unless the text is the same."""
    return [Rename(old, new, before.get(old) != after.get(new)) for old, new in pairs.items()]


def renames_in_two_steps(
    store: Store, parent: str, deleted: Files, machine: str, now: float
) -> list[Rename]:
    """Guess which of these notes go on under a name that this machine has only just added.

    That is how the client renames: it writes the new note, and deletes the old one afterwards.
    """
    if not deleted:
        return []
    added = {
        change.path: change.time
        for change in _just_added(store, parent, machine)
        if 0 <= int(now) - change.time <= _WITHIN and change.path not in deleted
    }
    blobs = {path: blob for path in added if (blob := store.blob_at(parent, path))}
    last = ancestry.LastChanges(store, parent)
    return [
        Rename(old, new, is_guess=True)
        for old, new in find_renames(deleted, blobs, store.read_note).items()
        if added[new] > last.of(old)[0] + _SIBLINGS
    ]


def renames_since(store: Store, base: str, tip: str) -> dict[str, str]:
    """For each path of ``base`` that was surely renamed on the way to ``tip``, its last name."""
    first_names: dict[str, str | None] = {}  # by a later name; None once the note has left it
    for commit in ancestry.oldest_first(store, tip, since=base):
        if len(commit.parent_ids) == 1:
            sure = [one for one in messages.renames(commit.message) if not one.is_guess]
            arriving = {new: first_names.get(old, old) for old, new, _ in sure}
            first_names |= dict.fromkeys(one.old for one in sure) | arriving
    return {first: last for last, first in first_names.items() if first and first != last}


def _just_added(store: Store, tip: str, machine: str) -> Iterator[ancestry.PathChange]:
    """Without the notes that a rename has already accounted for."""
    taken: set[str] = set()
    for change in islice(ancestry.changes(store, tip), _LOOK_BACK):
        commit = store.commit(change.commit)
        taken.update(one.new for one in messages.renames(commit.message))
        was_there = any(store.blob_at(str(parent), change.path) for parent in commit.parent_ids)
        is_new = change.blob and not was_there and change.path not in taken
        if is_new and commit.author.name == machine and change.trailers.get("Action") != "restore":
            yield change


def _of_merge(store: Store, commit: pygit2.Commit, changes: Changes) -> list[Rename]:
    """The notes that one side had under another name than the merge gave their text."""
    sides = [changes, ancestry.changed(commit.parents[1], commit)]
    found: list[Rename] = []
    for own, other in (sides, sides[::-1]):
        gone = {path: old for path, (old, new) in own.items() if old and not new}
        come = {path: new for path, (old, new) in own.items() if new and not old and path in other}
        if gone and come:
            found += marked_renames(find_renames(gone, come, store.read_note), gone, come)
    return found


Version = tuple[str, str]  # a path and a blob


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


def merge_all(store: Store, commits: Iterable[str]) -> str:
    return reduce(partial(merge, store), commits)


def merge(store: Store, one: str, other: str) -> str:
    if one == other:
        return one
    one, other = sorted((one, other))
    bases = ancestry.merge_bases(store, one, other)
    if bases in ([one], [other]):
        return other if bases == [one] else one
    base = merge_all(store, bases) if bases else None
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
        renamed = renames_since(store, since, commit) if since else {}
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
    A note that ``base`` itself has under a later name was not deleted, and is not put back.
    """
    files, our_files, their_files = map(store.files, (base, one, other))
    ours, theirs = our_files.keys() - files.keys(), their_files.keys() - files.keys()
    if not (ours - theirs and theirs - ours):
        return files
    settled = files.keys() | (ours & theirs)
    first, second = (_inherited(store, side, base, settled) for side in (one, other))
    present = {**our_files, **their_files}
    shared = sorted(first.items() & second.items())
    revived = {path: blob for path, blob in shared if path in present and present[path] != blob}
    at_base = ancestry.LastChanges(store, base)
    only_ours = _gone_on_as(store, base, one, first, ours - theirs - revived.keys())
    only_theirs = _gone_on_as(store, base, other, second, theirs - ours - revived.keys())
    for path, twin in find_renames(only_ours, only_theirs, store.read_note).items():
        former = min(path, twin, key=at_base.of)
        revived[former] = {**only_ours, **only_theirs}[former]
    for path in only_ours.keys() & only_theirs.keys():  # they began from different versions of it
        revived[path] = _earlier(store, base, path, {only_ours[path], only_theirs[path]})
    known = {*files.values(), *revived.values()}  # a note is in the base once, under one name
    left_by_both = {blob: path for path, blob in shared if path not in present}
    lacking = {path: blob for blob, path in left_by_both.items() if blob not in known}
    in_both = our_files.keys() & their_files.keys()
    unsettled = {path: blob for path, blob in files.items() if path not in in_both}
    renamed_in_base = find_renames(lacking, unsettled, store.read_note)
    revived |= {path: blob for path, blob in lacking.items() if path not in renamed_in_base}
    return {**files, **revived}


def _earlier(store: Store, tip: str, path: str, blobs: Set[str]) -> str:
    """Whichever of these versions the history had first."""
    had = (store.blob_at(str(commit.id), path) for commit in ancestry.oldest_first(store, tip))
    return next((blob for blob in had if blob and blob in blobs), min(blobs))


def _gone_on_as(store: Store, base: str, tip: str, notes: Files, names: Collection[str]) -> Files:
    """Those of the notes that have one of these names at the tip, be it through a rename."""
    renamed = renames_since(store, base, tip) if notes else {}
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
    both = ours.keys() & theirs.keys()
    common = sorted(
        both - _moved_between(store, one, other, both),
        key=lambda version: (min(ours[version], theirs[version]), version),
    )
    return dict(common)


def _moved_between(store: Store, one: str, other: str, versions: Set[Version]) -> set[Version]:
    """Those that one project got from the other, where only one of them still has that note.

    Taking it from where it was, or deleting its copy, was no wish to be rid of it. An index that
    such a move has made like the other project's is no common past either.
    """
    keys = [{it.key for it in of_kind(store.records(tip), ProjectRecord)} for tip in (one, other)]
    if not (versions and all(keys)) or keys[0] & keys[1]:
        return set()
    in_one_only = store.files(one).keys() ^ store.files(other).keys()

    # By tip, when it first had the version. The later of the two is the one that got it.
    first: dict[Version, dict[str, tuple[int, bool]]] = defaultdict(dict)
    for tip in (one, other):
        past = [(store.commit(it.commit).commit_time, it) for it in _own_changes(store, tip)]
        start = min((time for time, _ in past), default=0)
        for time, change in past:  # newest first
            if change.blob and (change.path in in_one_only or is_index(change.path)):
                # A project's first notes may be an old copy of the whole folder.
                is_later_note = change.path in in_one_only and time > start
                was_brought = is_later_note or change.trailers.get("Action") == "mv"
                first[change.path, change.blob][tip] = time, was_brought
    return {version for version in versions & first.keys() if max(first[version].values())[1]}


def _versions(store: Store, tip: str) -> dict[Version, tuple[int, int]]:
    """Each version of each path, ranked from old to new."""
    ranks: dict[Version, tuple[int, int]] = {}
    for age, change in enumerate(_own_changes(store, tip)):
        if change.blob is not None:
            rank = (store.commit(change.commit).commit_time, -age)
            ranks.setdefault((change.path, change.blob), rank)
    return ranks


def _own_changes(store: Store, tip: str) -> Iterator[ancestry.PathChange]:
    """Newest first, and of each path only those since an ``unlink`` took it to another project."""
    unlinked = set()
    for change in ancestry.changes(store, tip):
        if change.trailers.get("Action") == messages.UNLINK:
            unlinked.add(change.path)
        elif change.path not in unlinked:
            yield change


def _merge_the_rest(store: Store, base: str | None, one: str, other: str) -> dict[str, str | None]:
    """Records, and whatever a later version keeps beside them, are merged by union."""
    before, ours = store.beside_notes(base) if base else {}, store.beside_notes(one)
    return {
        path: blob
        for path, blob in store.beside_notes(other).items()
        if path not in ours
        or (blob != before.get(path) and (ours[path] == before.get(path) or blob > ours[path]))
    }
