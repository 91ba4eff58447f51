"""Telling which of a project's notes some checkouts wrote, for ``unlink``.

There are two sides: those checkouts, and the rest. Before a ``link``, each side had a project to
itself, and all that happened there is that side's. Afterwards, a note belongs to the side that
added it, under whatever name it has got since. The index, and a note that both sides added, are
worked out again from each side's own changes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Set
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import pygit2

from memsync.merge.encodings import with_lines_added
from memsync.merge.note import Version, merge_note
from memsync.notes.index import INDEX, entries, targets, without_entries
from memsync.notes.text import decode
from memsync.store import ancestry, layout, merging, messages, records
from memsync.store.repository import Files, Store


class _Side(Enum):
    LEAVING = auto()
    STAYING = auto()


class _Step(NamedTuple):
    """One change to a note."""

    commit: str
    before: str | None
    blob: str | None
    side: _Side | None  # None for a command, while both sides had the project
    is_alone: bool  # that side had the project to itself
    is_merge: bool
    is_unlink: bool
    machine: str
    time: float


def divide(store: Store, tip: str, checkouts: Set[str]) -> tuple[Files, Files]:
    """The notes at the tip that these checkouts wrote, and those that the others did."""
    pasts = _History(store, tip, checkouts).pasts()
    owners = {path: _owners(past) for path, past in pasts.items()}
    files = store.files(tip)

    def notes_of(side: _Side) -> Files:
        found: dict[str, str | None] = {}
        for path, blob in files.items():
            if path != INDEX and side in (sides := owners.get(path, {_Side.STAYING})):
                found[path] = _replay(store, path, pasts[path], side) if len(sides) > 1 else blob
        own = {path for path, sides in owners.items() if sides == {side}}
        if INDEX in files and (index := _replay(store, INDEX, pasts.get(INDEX, []), side, own)):
            others = files.keys() - found.keys() - {INDEX}
            found[INDEX] = store.add_blob(without_entries(store.read_note(index), others))
        return {path: blob for path, blob in found.items() if blob}

    return notes_of(_Side.LEAVING), notes_of(_Side.STAYING)


class _History:
    def __init__(self, store: Store, tip: str, checkouts: Set[str]) -> None:
        self._store, self._tip, self._checkouts = store, tip, checkouts
        # What they wrote before they heard of an `unlink` can be in any later commit.
        self._gone = records.departed(store.records(tip)) & checkouts
        self._members: dict[str | None, set[str]] = {}  # by the tree of records
        self._later: dict[str, set[str]] = {}  # by commit, those that are no ancestors of it

    def pasts(self) -> dict[str, list[_Step]]:
        """By path, the changes that count, oldest first."""
        found: dict[str, list[_Step]] = defaultdict(list)
        for commit in ancestry.oldest_first(self._store, self._tip):
            steps = dict(self._steps(commit))
            for old, new in self._renames(commit, steps):
                earlier = (s for s in found[old] if self._store.contains(str(commit.id), s.commit))
                found[new] = list(dict.fromkeys([*found[new], *earlier]))
                steps[new] = steps[new]._replace(before=steps[old].before)
            for path, step in steps.items():
                found[path].append(step)
        return {path: self._counting(past) for path, past in found.items() if past}

    def _steps(self, commit: pygit2.Commit) -> Iterator[tuple[str, _Step]]:
        name, said = str(commit.id), messages.trailers(commit.message)
        writer, is_merge = said.get("Checkout"), len(commit.parent_ids) > 1
        sides = set(map(self._side_of, self._members_at(name).union([writer] if writer else [])))
        is_alone = len(sides) == 1
        if is_merge and not is_alone:
            return
        side = sides.pop() if is_alone else self._side_of(writer) if writer else None
        is_unlink = said.get("Action") == messages.UNLINK
        parent = str(commit.parent_ids[0]) if commit.parent_ids else None
        for change in ancestry.changes_in(commit):
            before = self._store.blob_at(parent, change.path) if parent else None
            how = side, is_alone, is_merge, is_unlink, commit.author.name, change.time
            yield change.path, _Step(name, before, change.blob, *how)

    def _renames(self, commit: pygit2.Commit, steps: dict[str, _Step]) -> list[tuple[str, str]]:
        if all(step.blob for step in steps.values()):
            return []
        changes = {path: (step.before, step.blob) for path, step in steps.items()}
        found = merging.renames_in(self._store, commit, changes)
        return [(old, new) for old, new, guess in found if not guess and {old, new} <= steps.keys()]

    def _side_of(self, checkout: str) -> _Side:
        return _Side.LEAVING if checkout in self._checkouts else _Side.STAYING

    def _members_at(self, commit: str) -> set[str]:
        tree = self._store.entry(commit, layout.RECORDS)
        key = None if tree is None else str(tree.id)
        if key not in self._members:
            known = self._store.records(commit)
            recorded = {one.checkout for one in records.of_kind(known, records.CheckoutRecord)}
            departed = records.departed(known)
            self._members[key] = (recorded - departed) | (departed & self._gone)
        return self._members[key]

    def _counting(self, past: list[_Step]) -> list[_Step]:
        """The last version that a side had to itself stands for all that led to it."""
        if len({step.side for step in past}) == 1:
            return past
        last = {step.side: step for step in past if step.is_alone}.values()
        for commit in {step.commit for step in last} - self._later.keys():
            self._later[commit] = {str(one.id) for one in self._store.commits(self._tip, commit)}

        def is_later(step: _Step) -> bool:
            return all(step is one or step.commit in self._later[one.commit] for one in last)

        whole = [step._replace(before=None) for step in last if is_later(step)]
        return whole + [s for s in past if is_later(s) and not (s in last or s.is_merge)]


def _owners(past: list[_Step]) -> set[_Side]:
    """Those that had it to themselves or added it. Failing that, whoever brought it back."""
    first = {step.side for step in past if step.blob and (step.is_alone or not step.before)}
    sides = {side for side in first if side} or {step.side for step in past if step.side}
    return sides if first - {None} or len(sides) == 1 else {_Side.STAYING}


def _replay(
    store: Store, path: str, past: list[_Step], side: _Side, listed: Collection[str] = ()
) -> str | None:
    """What a file would hold if only one side had changed it. A command counts as the rest's.

    An index also gets what others did to the lines of the notes in ``listed``.
    """
    result: bytes | None = None
    last, was_deleted = Version(b"", "", 0), False
    for step in past:
        if step.blob is None:
            was_deleted |= step.side is side or not step.is_alone
            continue
        if (step.side or _Side.STAYING) is not side:
            if listed and not (step.is_alone or step.is_unlink):
                before = store.read_note(step.before) if step.before else b""
                result = _with_lines_of(listed, before, store.read_note(step.blob), result)
            continue
        data = store.read_note(step.blob)
        base = store.read_note(step.before) if step.before else None
        now = Version(data, step.machine, max(step.time, last.time + 1))
        if not (base == result or step.is_merge or (base is None and (was_deleted or not result))):
            merged = merge_note(path, base, replace(last, data=result or b""), now)
            data = data if merged is None else merged
        result, last, was_deleted = data, now, False
    return None if result is None else store.add_blob(result)


def _with_lines_of(
    notes: Collection[str], before: bytes, after: bytes, index: bytes | None
) -> bytes | None:
    """The index, with what the step from ``before`` to ``after`` did to these notes' lines."""
    old, new = (
        dict.fromkeys((one.target, one.text) for one in entries(decode(data) or ""))
        for data in (before, after)
    )
    changed = {target for target, _ in old.keys() ^ new.keys() if target in notes}
    if not changed:
        return index
    rest = without_entries(index or b"", changed)
    others = {text for target, text in new if target not in notes}
    lines = (text for target, text in new if target in changed - targets(rest))
    return with_lines_added(rest, [line for line in dict.fromkeys(lines) if line not in others])
