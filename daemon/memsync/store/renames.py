"""Which notes a commit renamed.

A commit says so in its trailers, so that every reader gets the same answer. ``mv`` knows. A pass
has to infer it, and unless the text is the same to the byte it marks the rename as a guess.
"""

from collections.abc import Iterator, Mapping
from itertools import islice

import pygit2

from memsync.merge.renames import find_renames
from memsync.store import ancestry, identities, messages
from memsync.store.ancestry import Changes
from memsync.store.messages import Rename
from memsync.store.repository import Files, Store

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


def in_commit(store: Store, commit: pygit2.Commit, changes: Changes) -> list[Rename]:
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
    found = marked(pairs, gone, come)
    if not action:
        deleted = {path: blob for path, blob in gone.items() if path not in pairs}
        parent, author = str(commit.parent_ids[0]), commit.author
        found += in_two_steps(store, parent, deleted, author.name, author.time)
    return found


def marked(
    pairs: Mapping[str, str], before: Files, after: Mapping[str, str | None]
) -> list[Rename]:
    """Renames that were inferred. Each is a guess, unless the text is the same."""
    return [Rename(old, new, before.get(old) != after.get(new)) for old, new in pairs.items()]


def in_two_steps(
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


def since(store: Store, base: str, tip: str) -> dict[str, str]:
    """For each path of ``base`` that was surely renamed on the way to ``tip``, its last name."""
    first_names: dict[str, str | None] = {}  # by a later name; None once the note has left it
    for commit in ancestry.oldest_first(store, tip, since=base):
        if len(commit.parent_ids) == 1:
            sure = [one for one in messages.renames(commit.message) if not one.is_guess]
            arriving = {new: first_names.get(old, old) for old, new, _ in sure}
            first_names |= dict.fromkeys(one.old for one in sure) | arriving
    return {first: last for last, first in first_names.items() if first and first != last}


def _just_added(store: Store, tip: str, machine: str) -> Iterator[ancestry.Change]:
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
            found += marked(find_renames(gone, come, store.read_note), gone, come)
    return found
