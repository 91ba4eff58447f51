"""Telling which of a project's notes some checkouts wrote, for ``unlink``.

There are two sides: those checkouts, and the rest. Before a ``link``, each side had a project to
itself, and all that happened there is that side's. Afterwards, a note belongs to the side that
added it, under whatever name it has got since. An index, and a note that both sides added, are
worked out again from each side's own changes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Set
from dataclasses import replace
from difflib import SequenceMatcher
from enum import Enum, auto
from posixpath import dirname
from typing import NamedTuple

import pygit2

from memsync.merge.encodings import with_lines_added
from memsync.merge.folder import retarget
from memsync.merge.note import Version, merge_note
from memsync.notes import front_matter
from memsync.notes.index import INDEX, entries, is_index, without_entries
from memsync.notes.text import decode
from memsync.store import ancestry, identities, layout, merging, messages, records
from memsync.store.repository import Files, Store
from memsync.store.tracing import origin_of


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
    action: str | None
    machine: str
    time: float
    renames: tuple[tuple[str, str], ...] = ()  # all that its commit made


def divide(
    store: Store,
    tip: str,
    checkouts: Set[str],
    marks: Set[str] = frozenset(),
    staying: Set[str] = frozenset(),
) -> tuple[Files, Files]:
    """The notes at the tip that these checkouts wrote, and those that the others did.

    A cut has dropped who wrote its notes. Those with one of these ``marks`` count as theirs.
    The notes at the paths ``staying`` count as the others', whoever wrote them.
    """
    pasts = _History(store, tip, checkouts, marks).pasts()
    owners = {path: _owners(past) for path, past in pasts.items()}
    owners |= {path: {_Side.STAYING} for path in staying}
    files = store.files(tip)
    notes = {path for path in files if not is_index(path)}
    parted = {
        path: _replay(store, path, pasts.get(path, []))
        for path in files
        if is_index(path) or len(owners.get(path, ())) > 1
    }

    def notes_of(side: _Side) -> Files:
        found: dict[str, str] = {}
        for path in notes:
            if side in owners.get(path, {_Side.STAYING}):
                text = parted.get(path, {}).get(side)
                found[path] = files[path] if text is None else store.add_blob(text)
        own, others = {path for path in owners if owners[path] == {side}}, notes - found.keys()
        for path in files.keys() - notes:
            rest = without_entries(parted[path].get(side, b""), others, dirname(path))
            rest = _with_present_lines(rest, store.read_note(files[path]), own, dirname(path))
            if rest or (path == INDEX and side in parted[path]):
                found[path] = store.add_blob(rest)
        return dict(sorted(found.items()))

    return notes_of(_Side.LEAVING), notes_of(_Side.STAYING)


class Members:
    """The checkouts that a project had at each of its commits."""

    def __init__(self, store: Store, late: Mapping[str, int] | None = None) -> None:
        """``late`` checkouts go on counting after the ``unlink`` that gave them that sequence."""
        self._store, self._late = store, late or {}
        self._found: dict[str | None, set[str]] = {}  # by the tree of records

    def at(self, commit: str) -> set[str]:
        tree = self._store.entry(commit, layout.RECORDS)
        key = None if tree is None else str(tree.id)
        if key not in self._found:
            known = self._store.records(commit)
            recorded = {one.checkout for one in records.of_kind(known, records.CheckoutRecord)}
            late = {name for name, _ in _last_unlinks(known).items() & self._late.items()}
            self._found[key] = (recorded - records.departed(known)) | late
        return self._found[key]


def _last_unlinks(known: Collection[records.Record]) -> dict[str, int]:
    """For each checkout that has left, the sequence that it left with."""
    gone = records.departed(known)
    left = (pair for apart in records.of_kind(known, records.Apart) for pair in apart.left.items())
    return {checkout: sequence for checkout, sequence in sorted(left) if checkout in gone}


class _History:
    def __init__(self, store: Store, tip: str, checkouts: Set[str], marks: Set[str]) -> None:
        self._store, self._tip, self._checkouts, self._marks = store, tip, checkouts, marks
        # What they wrote before they heard of an `unlink` can be in any later commit.
        unlinks = _last_unlinks(store.records(tip))
        self._members = Members(store, {one: unlinks[one] for one in unlinks.keys() & checkouts})
        self._later: dict[str, set[str]] = {}  # by commit, those that are no ancestors of it

    def pasts(self) -> dict[str, list[_Step]]:
        """By path, the changes that count, oldest first."""
        found: dict[str, list[_Step]] = defaultdict(list)
        for commit in ancestry.oldest_first(self._store, self._tip):
            steps = dict(self._steps(commit))
            renames = self._renames(commit, steps)
            earlier = {old: self._leading_to(steps[old], found[old]) for old, _ in renames}
            for path, step in steps.items():
                found[path] = self._continued(found[path], step._replace(renames=renames))
            for old, new in renames:
                found[new] = _after_rename(earlier[old], steps[old].before, found[new])
        return {path: self._since_alone(past) for path, past in found.items() if past}

    def _leading_to(self, step: _Step, past: list[_Step]) -> list[_Step]:
        return [one for one in past if self._store.contains(step.commit, one.commit)]

    def _continued(self, past: list[_Step], step: _Step) -> list[_Step]:
        """A file in the place of a deleted one is either that one again, or another note."""
        is_added = step.blob and not step.before
        last = self._leading_to(step, past)[-1:] if is_added else []
        for deletion in (one for one in last if not one.blob and one.action != messages.UNLINK):
            if step.action == "restore" or step.blob == deletion.before:
                step = step._replace(before=deletion.before)
            else:
                ended = set(self._leading_to(deletion, past))
                past = [one for one in past if one not in ended]
        if step.side is None and any(not it.blob and it.action == messages.UNLINK for it in last):
            # A command has brought back what an `unlink` took out, so it is wanted here.
            ended = set(self._leading_to(step, past))
            past = [one for one in past if one not in ended]
            step = step._replace(side=_Side.STAYING)
        past.append(step)
        return past

    def _steps(self, commit: pygit2.Commit) -> Iterator[tuple[str, _Step]]:
        name, said = str(commit.id), messages.trailers(commit.message)
        writer, is_merge = said.get("Checkout"), len(commit.parent_ids) > 1
        sides = set(map(self._side_of, self._members.at(name).union([writer] if writer else [])))
        is_alone = len(sides) == 1
        if is_merge and not is_alone:
            return
        side = sides.pop() if is_alone else self._side_of(writer) if writer else None
        parent = str(commit.parent_ids[0]) if commit.parent_ids else None
        marks = messages.marks(commit.message) if identities.replaced_by(commit) else []
        marked = {path for path, mark in marks if origin_of(mark) in self._marks}
        for change in ancestry.changes_in(commit):
            before = self._store.blob_at(parent, change.path) if parent else None
            whose = _Side.LEAVING if change.path in marked and not is_alone else side
            how = whose, is_alone, is_merge, said.get("Action"), commit.author.name, change.time
            yield change.path, _Step(name, before, change.blob, *how)

    def _renames(
        self, commit: pygit2.Commit, steps: dict[str, _Step]
    ) -> tuple[tuple[str, str], ...]:
        """Guesses too: such a note has much of the old one's text."""
        if all(step.blob for step in steps.values()):
            return ()
        changes = {path: (step.before, step.blob) for path, step in steps.items()}
        found = merging.renames_in(self._store, commit, changes)
        return tuple((old, new) for old, new, _ in found if old in steps)

    def _side_of(self, checkout: str) -> _Side:
        return _Side.LEAVING if checkout in self._checkouts else _Side.STAYING

    def _since_alone(self, past: list[_Step]) -> list[_Step]:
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


def _after_rename(earlier: list[_Step], blob: str | None, past: list[_Step]) -> list[_Step]:
    """A path's past, once it is known that it was added as the new name of that ``blob``."""
    at = max((at for at, step in enumerate(past) if not step.before), default=len(past))
    renamed = [step._replace(before=blob) for step in past[at : at + 1]]
    return list(dict.fromkeys([*past[:at], *earlier, *renamed, *past[at + 1 :]]))


def _owners(past: list[_Step]) -> set[_Side]:
    """Those that had it to themselves or added it.

    Failing that, the side that had it until it deleted it, or else whoever brought it back.
    """
    first = {step.side for step in past if step.blob and (step.is_alone or not step.before)}
    first = first or {one.side for one in past if one.is_alone and one.action != messages.UNLINK}
    sides = first or {step.side for step in past}
    known = {side for side in sides if side}
    return known if known and (first or len(known) == 1) else {_Side.STAYING}


def _replay(store: Store, path: str, past: list[_Step]) -> dict[_Side, bytes]:
    """What a file would hold on each side, if each had got only its part of every change."""
    found: dict[_Side, Version] = {}
    for step in past:
        if step.blob:
            base = store.read_note(step.before) if step.before else None
            texts = {side: version.data for side, version in found.items()}
            for side, data in _parts(path, step, base, store.read_note(step.blob), texts).items():
                last = found.get(side, Version(b"", "", 0))
                now = Version(data, step.machine, max(step.time, last.time + 1))
                is_whole = step.is_merge or last.data == (base or b"")
                merged = None if is_whole else merge_note(path, base, last, now)
                found[side] = now if merged is None else replace(now, data=merged)
        if is_index(path) and step.renames and not step.is_alone:
            moved = dict(step.renames)
            found = {s: replace(it, data=retarget(path, it.data, moved)) for s, it in found.items()}
    return {side: version.data for side, version in found.items()}


def _parts(
    path: str, step: _Step, base: bytes | None, data: bytes, texts: Mapping[_Side, bytes]
) -> dict[_Side, bytes]:
    """For each side that a change concerns, ``base`` with that side's part of it.

    Changed lines are the side's that has them. New ones are the writer's, and a command counts as
    the rest, but for what it adds to the header, such as a guard.
    """
    writer = step.side or _Side.STAYING
    if not base or step.is_alone or step.action == messages.UNLINK or b"\0" in base + data:
        return {writer: data}
    old, new = base.splitlines(keepends=True), data.splitlines(keepends=True)
    header = 0 if step.side else len(front_matter.split(decode(data) or "")[0].splitlines())
    has = {side: set(map(bytes.strip, text.splitlines())) - {b""} for side, text in texts.items()}
    parts: dict[_Side, list[bytes]] = {side: [] for side in {writer, *texts}}
    matcher = SequenceMatcher(a=list(map(bytes.strip, old)), b=list(map(bytes.strip, new)))
    for how, start, end, new_start, new_end in matcher.get_opcodes():
        takers = {
            side for side in has if not has[side].isdisjoint(map(bytes.strip, old[start:end]))
        }
        if how == "equal" or (how == "insert" and new_start < header):
            takers = set(parts)
        elif how == "delete" and all(b"](" in line for line in old[start:end]) and is_index(path):
            takers = {writer}  # the present index says whether it is gone for good
        for side, lines in parts.items():
            lines += new[new_start:new_end] if side in (takers or {writer}) else old[start:end]
    joined = {side: b"".join(lines) for side, lines in parts.items()}
    return {side: text for side, text in joined.items() if text != base}


def _with_present_lines(index: bytes, present: bytes, own: Set[str], directory: str) -> bytes:
    """A side's index, with its own notes' lines as they are now, and no line that has gone."""

    def lines(data: bytes) -> list[tuple[str, str]]:
        return [(one.target, one.text) for one in entries(decode(data) or "", directory)]

    now, replayed = lines(present), lines(index)
    differing = {target for target, _ in {*replayed} ^ {*now} if target in own}
    rest = without_entries(index, differing | (dict(replayed).keys() - dict(now)), directory)
    differing -= dict(lines(rest)).keys()  # it shares a line with a note that is still listed
    others = {text for target, text in now if target not in own}
    wanted = dict.fromkeys(text for target, text in now if target in differing)
    return with_lines_added(rest, [line for line in wanted if line not in others])
