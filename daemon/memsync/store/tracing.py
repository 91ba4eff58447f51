"""Which versions in a history are one note, going only by what is certain.

A note goes on through edits, merges, recorded renames and a restore. A rename that is a guess
connects two notes, and leaves them two. Two notes of one name that a merge brought together are one
from then on, and each keeps its own earlier versions as a *part*.

Other machines know a note by its *marks*. A mark is a digest of a commit's identity and a path, and
a note has one for each time that it got a name. The root that a cut leaves repeats the marks of its
notes. A note that moves to another project keeps them, and gets one more that both histories have.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import pygit2

from memsync.notes.index import is_index
from memsync.notes.text import blob_id
from memsync.store import ancestry, identities, merging, messages, upkeep
from memsync.store.ancestry import Changes
from memsync.store.merging import Version
from memsync.store.messages import Rename
from memsync.store.repository import Store
from memsync.system.git import Git, raw_changes

MOVE_MARK = "moved-"  # the start of a mark that another project's history has too
SHARED_MARK = "shared-"  # likewise, where an `unlink` left a note of that name on both sides
_GUESSED = "like-"

_EMPTY = blob_id(b"")
_MANY_COMMITS = 32


class TracedCommit(NamedTuple):
    """What one commit did."""

    commit: str
    identity: str
    parents: list[str]
    changes: Changes  # against its first parent
    renames: list[Rename]
    marks: list[tuple[str, str]]  # each with its path
    action: str | None


@dataclass(eq=False)
class Traced:
    name: str  # now, or the last that it had
    is_present: bool = False
    marks: set[str] = field(default_factory=set)
    versions: dict[tuple[str, str], str] = field(default_factory=dict)  # blobs, by commit and path
    guessed: list["Traced"] = field(default_factory=list)  # those that it may be, by another name
    parts: list["Traced"] = field(default_factory=list)  # if a merge made it of several

    @property
    def names(self) -> set[str]:
        return {path for _, path in self.versions}

    @property
    def lasting_marks(self) -> set[str]:
        """For a cut, which drops the notes that this one may have been renamed from."""
        gone, waiting = set[Traced](), [self]
        while waiting:
            waiting += (new := {it for it in waiting.pop().guessed if not it.is_present} - gone)
            gone |= new
        own = identities.derived(sorted(self.marks))[:8]  # so that no two notes share a mark
        theirs = {origin_of(mark) for it in gone for mark in it.marks}
        return self.marks | {f"{_GUESSED}{mark}--{own}" for mark in theirs}

    def started(self, store: Store) -> int:
        """When its first version was written."""
        name, path = next(iter(self.versions))
        commit = store.commit(name)
        return messages.written_times(commit.message).get(path, commit.author.time)


@dataclass
class Trace:
    """Where some notes are in a history, for erasing them."""

    tip: str
    paths: dict[str, frozenset[str]] = field(default_factory=dict)  # by commit, oldest first
    versions: set[Version] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # also those that only an index has had

    def own_names(self, store: Store, commit: str) -> set[str]:
        """Their names, less those that another note has in this commit."""
        own = self.paths[commit]
        return {name for name in self.names if name in own or not store.blob_at(commit, name)}


class Lineage:
    """The notes of one history."""

    def __init__(self, store: Store, git: Git, tip: str) -> None:
        self.tip = tip
        self.steps = _read_steps(store, git, tip)
        self.notes = _Grouping(self.steps).notes()
        self._identities = {step.commit: step.identity for step in self.steps}

    def marked(self, marks: Collection[str]) -> list[Traced]:
        """The notes that have one of these marks.

        After a cut, what is a note's start on one machine can be an edit on another. So the mark
        that any version would have counts too.
        """
        return [note for note in self.notes if self._is_marked(note, marks)]

    def present_marks(self) -> dict[str, list[str]]:
        """By present note. A move takes them along, since its source may be cut or forgotten."""
        return {note.name: sorted(note.marks) for note in self.notes if note.is_present}

    def guessed_to_be(self, marks: Collection[str]) -> list[Traced]:
        """The notes that, before a cut, seemed to be one of these under a later or earlier name."""
        starts = tuple(f"{_GUESSED}{mark}--" for mark in marks)
        later = [note for note in self.notes if any(it.startswith(starts) for it in note.marks)]
        earlier = {origin_of(mark) for mark in marks if mark.startswith(_GUESSED)}
        return later + (self.marked(earlier) if earlier else [])

    def unmarked_parts(self, note: Traced, marks: Collection[str]) -> list[Traced]:
        """What was merged into a marked note without the knowledge of whoever chose the marks."""
        named = [part for part in note.parts if self._is_marked(part, marks)]
        texts = {blob for part in named for blob in part.versions.values()}
        others = (part for part in note.parts if named and part not in named)
        return [part for part in others if texts.isdisjoint(part.versions.values())]

    def _is_marked(self, note: Traced, marks: Collection[str]) -> bool:
        own = (_mark(self._identities[commit], path) for commit, path in note.versions)
        return not note.marks.isdisjoint(marks) or any(mark in marks for mark in own)

    def trace(self, notes: Collection[Traced]) -> Trace:
        return self.trace_versions({place for note in notes for place in note.versions})

    def trace_versions(self, places: Collection[tuple[str, str]]) -> Trace:
        """Each is a commit, and a path that it wrote."""
        found = Trace(self.tip, names={path for _, path in places})
        for step in self.steps:
            before = found.paths[step.parents[0]] if step.parents else frozenset()
            own = {path for path in found.names if (step.commit, path) in places}
            found.paths[step.commit] = before.difference(step.changes) | own
            found.versions |= {(path, str(step.changes[path][1])) for path in own}
        return found


def lineage_of(store: Store, git: Git, tip: str) -> Lineage:
    """The store keeps the last, since one erasure asks for it several times."""
    last: Lineage | None = store.traced.get("lineage")
    if last is None or last.tip != tip:
        last = store.traced["lineage"] = Lineage(store, git, tip)
    return last


def move_mark(secret: str, kind: str = MOVE_MARK) -> str:
    return kind + identities.derived(secret)[: identities.DIGITS]


def marks_in(commit: pygit2.Commit, changes: Changes) -> list[tuple[str, str]]:
    """A commit without an identity has none. But a note that it moved has its text at both ends."""
    if identities.stamp_of(commit):
        return messages.marks(commit.message)
    notes = [(path, old or new) for path, (old, new) in changes.items() if not (old and new)]
    notes = [(path, blob) for path, blob in notes if not is_index(path)]
    if len(notes) != 1 or messages.trailers(commit.message).get("Action") != "mv":
        return []
    return [(path, move_mark(f"{commit.author.name} {blob}")) for path, blob in notes]


def origin_of(mark: str) -> str:
    """The mark itself, or that of the note which this one was guessed to be renamed from."""
    return mark.removeprefix(_GUESSED).split("--")[0]


def _mark(identity: str, path: str) -> str:
    return identities.derived(identity, path)[: identities.DIGITS]


def _read_steps(store: Store, git: Git, tip: str) -> list[TracedCommit]:
    """Oldest first. The store keeps them, since one erasure reads a history several times."""
    known: dict[str, TracedCommit] = store.traced
    order = {str(one.id): one.parent_ids[:1] for one in ancestry.oldest_first(store, tip)}
    unread = {name: first for name, first in order.items() if name not in known}
    for name, changes in differences(store, git, unread):
        commit = store.commit(name)
        known[name] = TracedCommit(
            name,
            identities.of(store, commit),
            list(map(str, commit.parent_ids)),
            changes,
            merging.renames_in(store, commit, changes),
            marks_in(commit, changes),
            messages.trailers(commit.message).get("Action"),
        )
    return [known[name] for name in order]


def differences(
    store: Store, git: Git, commits: Mapping[str, list[pygit2.Oid]]
) -> Iterator[tuple[str, Changes]]:
    """As ``ancestry.changed`` for each commit and its one parent, if any.

    For many commits, git takes a seventh of the time, and leaves nothing in memory.
    """
    if len(commits) < _MANY_COMMITS:
        for name, first in commits.items():
            parent = store.commit(str(first[0])) if first else None
            yield name, ancestry.changed(parent, store.commit(name))
        return
    pairs = [" ".join([name, *map(str, first)]) for name, first in commits.items()]
    command = ("diff-tree", "--stdin", "-r", "-z", "--root", "--always", "--no-renames")
    request = "".join(f"{pair}\n" for pair in pairs).encode()
    files: dict[str, list[ancestry.Delta]] = defaultdict(list)
    for commit, change in raw_changes(upkeep.run(git, store.path, *command, stdin=request)):
        old, new = zip((int(mode, 8) for mode in change.modes), change.blobs, strict=True)
        files[commit].append((change.paths[0], old, new))
    for pair in pairs:
        yield pair[:40], ancestry.notes_among(files[pair[:40]])


class _Grouping:
    """One walk through a history. Each start of a note gets a number, and numbers are united."""

    def __init__(self, steps: list[TracedCommit]) -> None:
        self._notes, self._parts = _Sets(), _Sets()
        self._blends: list[int] = []  # the numbers under which merged notes go on
        self._marks: list[tuple[int, str]] = []
        self._versions: list[tuple[int, str, str, str]] = []  # with its commit, path and blob
        self._guesses: list[tuple[int, int]] = []
        self._seen: dict[Version, int] = {}
        self._deleted: dict[str, int] = {}  # the note that last left each path that way
        self._present: dict[str, int] = {}

        children = Counter(parent for step in steps for parent in step.parents)
        folders: dict[str, dict[str, int]] = {}  # of the commits whose children are still to come
        for step in steps:
            children.subtract(step.parents)
            parents = [dict(folders[p]) if children[p] else folders[p] for p in step.parents]
            for parent in step.parents:
                if not children[parent]:
                    folders.pop(parent, None)
            if len(parents) > 1:
                self._present = self._merge(step, parents)
            else:
                self._present = self._edit(step, parents[0] if parents else {})
            folders[step.commit] = self._present

    def notes(self) -> list[Traced]:
        notes: dict[int, Traced] = {}
        for number, commit, path, blob in self._versions:
            note = notes.setdefault(self._leader(number), Traced(path))
            note.versions[commit, path], note.name = blob, path
        for path, number in self._present.items():
            note = notes[self._leader(number)]
            note.name, note.is_present = path, True
        for number, mark in self._marks:
            notes[self._leader(number)].marks.add(mark)
        for number, part in self._unmerged().items():
            notes[self._leader(number)].parts.append(part)
        for pair in self._guesses:
            one, other = (notes[self._leader(number)] for number in pair)
            if one is not other and other not in one.guessed:
                one.guessed.append(other)
                other.guessed.append(one)
        return list(notes.values())

    def _unmerged(self) -> dict[int, Traced]:
        """The parts of the notes that merges have made."""
        merged, blends = (
            set(map(self._leader, self._blends)),
            set(map(self._parts.of, self._blends)),
        )
        parts: dict[int, Traced] = {}
        if merged:
            for number, commit, path, blob in self._versions:
                if self._leader(number) in merged and self._parts.of(number) not in blends:
                    part = parts.setdefault(self._parts.of(number), Traced(path))
                    part.versions[commit, path], part.name = blob, path
        for number, mark in self._marks:
            if self._parts.of(number) in parts:
                parts[self._parts.of(number)].marks.add(mark)
        return parts

    def _edit(self, step: TracedCommit, folder: dict[str, int]) -> dict[str, int]:
        changes = {path: blobs for path, blobs in step.changes.items() if not is_index(path)}
        gone = {path: folder.pop(path) for path, (_, blob) in changes.items() if not blob}
        sources = {
            new: gone[old] for old, new, is_guess in step.renames if not is_guess if old in gone
        }
        marked = {path for path, _ in step.marks}
        for path, (_, blob) in changes.items():
            if blob and path not in folder:
                folder[path] = self._start(step, path, is_marked=path in marked)
                self._unite(
                    [folder[path], sources.get(path), *self._back(step, path, blob, folder)]
                )
            if blob:
                self._write(step, folder[path], path, blob)
        for old, new, is_guess in step.renames:
            if is_guess and old in gone and new in folder:
                self._guesses.append((gone[old], folder[new]))
        for path, mark in step.marks:
            if (number := folder.get(path, gone.get(path))) is not None:
                self._marks.append((number, mark))
        self._deleted |= {path: one for path, one in gone.items() if one not in sources.values()}
        return folder

    def _back(
        self, step: TracedCommit, path: str, blob: str, folder: Mapping[str, int]
    ) -> list[int]:
        """The note that a new file brings back: one that is gone, and had this name and this text.

        A restore may give it any of its texts.
        """
        same = self._seen.get((path, blob)) if blob != _EMPTY else None
        if same is None and step.action == "restore":
            same = self._deleted.get(path)
        if same is None or self._leader(same) in map(self._leader, folder.values()):
            return []
        return [same]

    def _merge(self, step: TracedCommit, parents: list[dict[str, int]]) -> dict[str, int]:
        first = parents[0]
        changes = {path: blobs for path, blobs in step.changes.items() if not is_index(path)}
        differing = {path for other in parents[1:] for path, _ in first.items() ^ other.items()}
        folder = {path: one for path, one in first.items() if changes.get(path, ("", "kept"))[1]}
        contested = (differing & folder.keys()) | {p for p, (_, blob) in changes.items() if blob}
        had = {path: {one[path] for one in parents if path in one} for path in contested}
        # If one side renamed a note and gave its name to another, that name is the other's.
        placed = {self._leader(*numbers) for numbers in had.values() if len(numbers) == 1}
        for path in sorted(contested):
            numbers = [one for one in had[path] if self._leader(one) not in placed] or [*had[path]]
            if len(set(map(self._parts.of, numbers))) > 1:
                folder[path] = self._number()
                self._blends.append(folder[path])
                self._notes.unite([*numbers, folder[path]])
            else:
                folder[path] = numbers[0] if numbers else self._start(step, path)
            blob = changes.get(path, (None, None))[1]
            if blob:
                self._write(step, folder[path], path, blob)
        for old, new, is_guess in step.renames:
            for number in (one[old] for one in parents if old in one and new in folder):
                if is_guess:
                    self._guesses.append((number, folder[new]))
                else:
                    self._unite([number, folder[new]])
        return folder

    def _start(self, step: TracedCommit, path: str, *, is_marked: bool = False) -> int:
        number = self._number()
        if not (is_marked and step.action == "cut"):  # a cut has copied the marks that it had
            self._marks.append((number, _mark(step.identity, path)))
        return number

    def _write(self, step: TracedCommit, number: int, path: str, blob: str) -> None:
        self._versions.append((number, step.commit, path, blob))
        self._seen[path, blob] = number

    def _number(self) -> int:
        self._parts.add()
        return self._notes.add()

    def _unite(self, numbers: Iterable[int | None]) -> None:
        known = [number for number in numbers if number is not None]
        self._notes.unite(known)
        self._parts.unite(known)

    def _leader(self, number: int) -> int:
        return self._notes.of(number)


class _Sets:
    """Numbers in disjoint sets, each of which is known by one of its members."""

    def __init__(self) -> None:
        self._leaders: list[int] = []

    def add(self) -> int:
        self._leaders.append(len(self._leaders))
        return self._leaders[-1]

    def unite(self, numbers: Iterable[int]) -> None:
        leaders = list(map(self.of, numbers))
        for leader in leaders:
            self._leaders[leader] = leaders[0]

    def of(self, number: int) -> int:
        leaders = self._leaders
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number
