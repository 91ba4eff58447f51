"""Finding all that belongs to an erased note, and taking it out of what only this machine has."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from memsync.errors import MemsyncError
from memsync.folder import writes
from memsync.folder.replica import Replica
from memsync.merge.renames import find_renames
from memsync.notes.index import is_index
from memsync.store import ancestry, erasure, identities, layout, messages, reasons
from memsync.store.layout import Branch
from memsync.store.merging import Version
from memsync.store.messages import Rename
from memsync.store.records import Reason
from memsync.store.repository import Store
from memsync.store.tracing import Trace, Traced, lineage_of
from memsync.sync import local_files, strays
from memsync.sync.transaction import Transaction

# Working out all that belongs to a note which ``forget --note`` is to erase. It changes nothing.
#
# A note reaches as far as is certain: through recorded renames, into the versions that were held,
# and into the projects that it was moved to or from. What is only a guess is listed apart.


class OnHold(NamedTuple):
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
    notes: list[Traced] = field(default_factory=list)  # several if it was deleted and made anew
    held: list[OnHold] = field(default_factory=list)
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

    def _replaced_by(self, note: Traced) -> Iterator[Traced]:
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
        found += (self._whole(o.name, [o], set()) for o in self._alike_since_a_cut(target))
        for old, new, is_guess in (one for version in self.held for one in version.renames):
            if is_guess and len(target.names & {old, new}) == 1:
                found.append(self.called(new if old in target.names else old))
        return [one for one in found if not (one.marks & target.marks or one.name == target.name)]

    def _alike_since_a_cut(self, target: Target) -> list[Traced]:
        """A note that a cut dropped can come back twice: edited here, and renamed there.

        The cut has erased all that connected the two, so only their texts tell.
        """
        roots = {step.commit for step in self.lineage.steps if step.action == "cut"}
        later = [
            note
            for note in (self.lineage.notes if roots else ())
            if roots.isdisjoint(commit for commit, _ in note.versions)
        ]
        own: dict[str, str] = {}
        others: dict[str, str] = {}
        for number, note in enumerate(later):
            side = own if note in target.notes else others
            side[f"{number}.md"] = next(iter(note.versions.values()))
        pairs = find_renames(own, others, self._store.read_note) if own else {}
        return [later[int(name.removesuffix(".md"))] for name in pairs.values()]

    def marked(self, marks: Collection[str]) -> Iterator[Target]:
        return (self._whole(note.name, [note], set()) for note in self.lineage.marked(marks))

    def _whole(self, name: str, notes: list[Traced], held_as: set[str]) -> Target:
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

    def _notes_at(self, commit: str, path: str) -> list[Traced]:
        blob = self._store.blob_at(commit, path)
        return [
            note
            for note in self.lineage.notes
            if any((at, text) == (path, blob) for (_, at), text in note.versions.items())
        ]


def held_versions(tx: Transaction, branch: Branch, tip: str) -> list[OnHold]:
    """Oldest first, without those of an index. Their bases are in the history of ``tip``."""
    store, last = tx.store, tx.store.tip(branch.held_ref)
    if last is None:
        return []
    changes = [
        change
        for commit in ancestry.oldest_first(store, last)
        for change in ancestry.changes_in(commit)
        if not is_index(change.path)
    ]
    names = {change.trailers.get(messages.BASE, "") for change in changes} - {""}
    bases = identities.find_bases(store, tip, names)
    return [
        OnHold(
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
    store: Store, held: list[OnHold], shared: Trace, held_as: Collection[str] = ()
) -> list[OnHold]:
    """Those of the held versions that belong to the traced notes, or were new under these names."""
    own: list[OnHold] = []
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


def marked_in_other_projects(tx: Transaction, marks: Collection[str], but: Branch) -> list[Target]:
    """The notes that have one of these marks, which a move or an ``unlink`` has taken there."""
    found: list[Target] = []
    if not marks:
        return found
    for project in tx.catalog.living():
        if project.branch != tx.catalog.resolve(but) and not project.problem:
            past = (commit.message for commit in tx.store.commits(project.tip))
            if any("\nAction: mv\n" in one or "\nNote: " in one for one in past):
                found += Notes(tx, project.branch).marked(marks)
    return found


def _became_it(store: Store, version: OnHold, shared: Trace) -> bool:
    """Whether a note that was new when it was held is one that was traced, once it was let go."""
    if version.base is None:
        names = shared.own_names(store, shared.tip)
        return version.path in names and any(path == version.path for path, _ in shared.versions)
    later = store.commits(shared.tip, since=version.base)
    return any(version.path in shared.paths[str(commit.id)] for commit in later)


def _follows(own: list[OnHold], version: OnHold) -> bool:
    """Whether the note had got this path by a rename while it was held."""
    return any(one.path == version.path and one.renames for one in own)


# Taking what was erased out of what only this machine has: held versions, prompts and answers.
#
# The shared history is dealt with by ``rewriting.py``. Each step here can be repeated.


def scrub(
    tx: Transaction,
    branch: Branch,
    shared: Trace,
    held_as: Collection[str] = (),
    is_named: Callable[[str], bool] = lambda _: False,
) -> None:
    """Erase the traced notes here, and those that were only ever held under these names."""
    store = tx.store
    every = held_versions(tx, branch, shared.tip)
    held = own_versions(store, every, shared, held_as)
    versions = shared.versions | {(one.path, one.blob) for one in held}
    # The names that no other note has taken since.
    names = shared.own_names(store, shared.tip) | {one.path for one in held} | set(held_as)
    names -= {path for path in store.files(shared.tip) if path not in shared.paths[shared.tip]}
    latest = {one.path: one for one in every}
    names -= {path for path, one in latest.items() if one not in held and path not in held_as}

    tx.registry.set_erasing(True)
    for note, fingerprints in tx.registry.drop_allowed(branch.id).items():
        if note not in names:
            tx.registry.allow(branch.id, note, fingerprints)
    tx.registry.save()
    if not tx.is_rehearsal:
        survivor = tx.catalog.resolve(branch)
        for replica in tx.replicas(survivor) + local_files.replicas(tx, survivor):
            with contextlib.suppress(OSError, MemsyncError):  # one bad folder never stops the rest
                _scrub_folder(tx, replica, versions, names)
    _scrub_prompts(tx, branch, names, versions)
    if names or versions:
        store.move(branch.overruled_ref, None)
    _scrub_held(tx, branch, held, names, is_named)


def drop_held(tx: Transaction, branch: Branch, held: list[OnHold]) -> None:
    """Take these versions out of a project, with their index lines and prompts. No file changes."""
    names = {one.path for one in held}
    tx.registry.set_erasing(True)
    tx.registry.save()
    _scrub_prompts(tx, branch, set(), {(one.path, one.blob) for one in held})
    _scrub_held(tx, branch, held, names, lambda _: False)


def drop_the_past(tx: Transaction, branch: Branch) -> None:
    """After a cut. The next pass holds again whatever is still on disk."""
    for replica in tx.replicas(branch):
        with contextlib.suppress(OSError, MemsyncError):  # one bad folder never stops the rest
            strays.confine_outdated(tx, replica)
    for ref in (branch.held_ref, branch.overruled_ref, layout.WHY + branch.key):
        tx.store.move(ref, None)
    (tx.paths.kept / branch.id).unlink(missing_ok=True)


def drop_copies(tx: Transaction, branch: Branch) -> None:
    """Delete the branches in the store that someone made of a project, such as backups."""
    known = tx.catalog.projects[branch].checkouts
    for copy in list(tx.catalog.copies.values()):
        if any(record in known for record in copy.records):
            tx.store.move(copy.branch.ref, None)


def _scrub_folder(
    tx: Transaction, replica: Replica, versions: set[Version], names: set[str]
) -> None:
    """Remove the note's lines from each index, and then any version that a pass has left.

    The order matters after a crash. A held note's index line stays private only while the note is
    there, so deleting the note first could let that line be pushed.
    """
    folder = replica.folder
    disk = tx.passes.scan(replica, tx.clock())
    files = disk.files
    doomed = {
        path for path, file in files.items() if path in names and (path, file.blob) in versions
    }
    for name in names:
        if str(folder / name) in tx.registry.accepted:
            tx.registry.put_accepted(folder / name, ())
    unlisted = names - (files.keys() - doomed)  # a new note may have taken one, unrecorded
    strays.unlist(tx, replica, unlisted.__contains__, unlisted)
    for path in doomed:
        writes.delete(folder, path, base=None, old=files[path].blob, now=tx.clock())
    if not replica.is_checkout:
        stuck = set(filter(disk.is_skipped, names))
        strays.confine(tx, folder, {path: blob for path, blob in sorted(versions) if path in stuck})
    if replica.aside.is_dir():
        for displaced in writes.displaced_files(replica.aside):
            if displaced.path in names:  # what a racing writer still adds is the erased note's too
                writes.discard(displaced)


def _scrub_held(
    tx: Transaction,
    branch: Branch,
    held: list[OnHold],
    names: set[str],
    is_named: Callable[[str], bool],
) -> None:
    if (tip := tx.store.tip(branch.held_ref)) is None:
        return
    lineage, own = lineage_of(tx.store, tx.git, tip), {(one.commit, one.path) for one in held}
    found = lineage.trace_versions(own)
    found.names |= names
    eraser = erasure.Eraser(tx.store, tx.git, is_named)
    tip = eraser.rewrite(lineage.steps, found)
    is_empty = not any(
        tx.store.files(step.commit) for step in lineage_of(tx.store, tx.git, tip).steps
    )
    tx.store.move(branch.held_ref, None if is_empty else tip)


def _scrub_prompts(
    tx: Transaction, branch: Branch, names: set[str], versions: set[Version]
) -> None:
    """Drop the prompts that led to the note. Where one led to other notes too, blank it there."""
    if (tip := tx.store.tip(layout.WHY + branch.key)) is None:
        return
    erased, kept, stored = set(), [], list(reasons.stored(tx.store, tip))
    read: set[str] = set()
    for reason in stored:
        if reason.note in names or (reason.note, reason.blob) in versions:
            erased.add(reason.excerpt)
            read.update(reason.sources or ())
        elif not (is_index(reason.note) and _may_list(tx, reason.note, reason.blob, names)):
            kept.append(reason)
    if kept != stored or any(one.proposal for one in kept):
        kept = [replace(one, proposal="") for one in kept]  # the model may have quoted the note
        kept = [replace(one, excerpt="") if one.excerpt in erased else one for one in kept]
        kept = [_without_sources(one, read) for one in kept]
        reasons.write(tx.writer(), branch.key, kept, "Keep the other reasons", after=None)


def _without_sources(reason: Reason, erased: set[str]) -> Reason:
    rest = reason.sources and tuple(one for one in reason.sources if one not in erased)
    return replace(reason, sources=rest)


def _may_list(tx: Transaction, index: str, blob: str, names: set[str]) -> bool:
    if blob.startswith("-") or not tx.store.has(blob):  # then nobody can tell
        return bool(names)
    data = tx.store.read_note(blob)
    return erasure.without_lines(index, data, names) != data
