"""Working out all that belongs to a note which ``forget --note`` is to erase. It changes nothing.

A note reaches as far as is certain: through recorded renames, into the versions that were held, and
into the projects that it was moved to or from. What is only a guess is listed apart.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from memsync.notes.index import is_index
from memsync.store import ancestry, identities, messages
from memsync.store.layout import Branch
from memsync.store.messages import Rename
from memsync.store.repository import Store
from memsync.store.tracing import MOVED, Note, Trace, lineage_of
from memsync.sync.transaction import Transaction


class Held(NamedTuple):
    """A version that was held as a possible secret."""

    commit: str
    path: str
    blob: str
    base: str | None  # the project's commit that the folder had then, if that is known
    renames: list[Rename]  # by which it got this path


@dataclass
class Target:
    """One note of one project."""

    branch: Branch
    name: str
    notes: list[Note] = field(default_factory=list)  # more than one if it was deleted and made anew
    held: list[Held] = field(default_factory=list)
    is_listed: bool = False  # it is no note, but the project's index or a record has its name

    @property
    def marks(self) -> set[str]:
        return {mark for note in self.notes for mark in note.marks}

    @property
    def names(self) -> set[str]:
        shared = (name for note in self.notes for name in note.names)
        return {self.name, *shared, *(version.path for version in self.held)}

    @property
    def blobs(self) -> set[str]:
        shared = (blob for note in self.notes for blob in note.versions.values())
        return {*shared, *(version.blob for version in self.held)}

    @property
    def is_shared(self) -> bool:
        return bool(self.notes) or self.is_listed


class Notes:
    """All the notes of one project, with those that were only ever held."""

    def __init__(self, tx: Transaction, branch: Branch) -> None:
        self.branch, self._store = branch, tx.store
        self.lineage = lineage_of(tx.store, tx.git, tx.catalog.projects[branch].tip)
        self.held = [
            version
            for member in tx.snapshot.family(branch)
            for version in held_versions(tx, member, self.lineage.tip)
        ]

    def called(self, name: str) -> Target:
        """The note that has this name, or had it last. ``log`` shows all such as one."""
        notes = [note for note in self.lineage.notes if note.name == name]
        for note in notes:  # which grows
            notes += [earlier for earlier in self._replaced_by(note) if earlier not in notes]
        return self._whole(name, notes, {name})

    def _replaced_by(self, note: Note) -> Iterator[Note]:
        """The deleted notes that had one of its names before it did."""
        order = {step.commit: number for number, step in enumerate(self.lineage.steps)}
        since = {path: order[commit] for commit, path in reversed(note.versions)}
        for other in self.lineage.notes:
            if not other.is_present and other.name in since:
                last, _ = list(other.versions)[-1]
                if order[last] < since[other.name]:
                    yield other

    def guessed(self, target: Target) -> list[Target]:
        """The notes that may be this one under another name."""
        found = [self._whole(o.name, [o], set()) for note in target.notes for o in note.guessed]
        for old, new, is_guess in (one for version in self.held for one in version.renames):
            if is_guess and len(target.names & {old, new}) == 1:
                found.append(self.called(new if old in target.names else old))
        return [one for one in found if not (one.marks & target.marks or one.name == target.name)]

    def marked(self, marks: Collection[str]) -> Iterator[Target]:
        return (self._whole(note.name, [note], set()) for note in self.lineage.marked(marks))

    def _whole(self, name: str, notes: list[Note], held_as: set[str]) -> Target:
        """Add the versions that were held, and the note that any of those was made from."""
        held_as = set(held_as)
        for version in reversed(self.held):
            held_as |= {
                one.old for one in version.renames if one.new in held_as and not one.is_guess
            }
        if not notes:
            for version in self.held:
                if version.path in held_as and version.base:
                    notes += self._notes_at(version.base, version.path)
        notes = list(dict.fromkeys(notes))
        owned = own_versions(self._store, self.held, self.lineage.trace(notes), held_as)
        return Target(self.branch, name, notes, owned)

    def _notes_at(self, commit: str, path: str) -> list[Note]:
        blob = self._store.blob_at(commit, path)
        return [
            note
            for note in self.lineage.notes
            if any((at, text) == (path, blob) for (_, at), text in note.versions.items())
        ]


def held_versions(tx: Transaction, branch: Branch, tip: str) -> list[Held]:
    """Oldest first, without those of an index. Their bases are in the history of ``tip``."""
    store, last = tx.store, tx.store.tip(branch.held_ref)
    changes = [
        change
        for commit in (ancestry.oldest_first(store, last) if last else ())
        for change in ancestry.changes_in(commit)
        if not is_index(change.path)
    ]
    names = {change.trailers.get(messages.BASE, "") for change in changes} - {""}
    bases = identities.find_bases(store, tip, names)
    return [
        Held(
            change.commit,
            change.path,
            change.blob,
            bases.get(change.trailers.get(messages.BASE, "")),
            messages.renames(store.commit(change.commit).message),
        )
        for change in changes
        if change.blob
    ]


def own_versions(
    store: Store, held: list[Held], shared: Trace, held_as: Collection[str] = ()
) -> list[Held]:
    """Those of the held versions that belong to the traced notes, or were new under these names."""
    own: list[Held] = []
    paths = set(shared.paths[shared.tip])  # at which the last version was theirs
    for version in held:
        _, path, blob, base, renames = version
        if base and store.blob_at(base, path):
            is_own = path in shared.paths[base]
        elif sure := {one.old for one in renames if not one.is_guess}:
            is_own = not sure.isdisjoint(paths) or path in held_as
        else:
            is_own = path in held_as or _became_it(store, version, shared) or _follows(own, version)
        if is_own or (path, blob) in shared.versions:
            own.append(version)
            paths.add(path)
        else:
            paths.discard(path)
    return own


def moved(tx: Transaction, marks: Collection[str], but: Branch) -> list[Target]:
    """The notes of other projects that have one of these marks of a move."""
    marks = {mark for mark in marks if mark.startswith(MOVED)}
    found: list[Target] = []
    if not marks:
        return found
    for project in tx.catalog.living():
        if project.branch != tx.catalog.resolve(but) and not project.problem:
            past = (commit.message for commit in tx.store.commits(project.tip))
            if any("\nAction: mv\n" in one or f"\nNote: {MOVED}" in one for one in past):
                found += Notes(tx, project.branch).marked(marks)
    return found


def _became_it(store: Store, version: Held, shared: Trace) -> bool:
    """Whether a note that was new when it was held is one that was traced, once it was let go."""
    if version.base is None:
        names = shared.own_names(store, shared.tip)
        return version.path in names and any(path == version.path for path, _ in shared.versions)
    later = store.commits(shared.tip, since=version.base)
    return any(version.path in shared.paths[str(commit.id)] for commit in later)


def _follows(own: list[Held], version: Held) -> bool:
    """Whether the note had got this path by a rename while it was held."""
    return any(one.path == version.path and one.renames for one in own)
