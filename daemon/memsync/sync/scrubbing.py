"""Taking what was erased out of what only this machine has: held versions, prompts and answers.

The shared history is dealt with by ``rewriting.py``. Each step here can be repeated.
"""

import contextlib
from collections.abc import Callable, Collection

from msgspec.structs import replace

from memsync.errors import MemsyncError
from memsync.folder import writes
from memsync.notes.index import is_index
from memsync.passes.replica import Replica
from memsync.store import erasure, layout, reasons, records
from memsync.store.layout import Branch
from memsync.store.tracing import Trace, Version, lineage_of
from memsync.sync import erasable, local_files, strays
from memsync.sync.erasable import Held
from memsync.sync.transaction import Transaction


def scrub(
    tx: Transaction,
    branch: Branch,
    shared: Trace,
    held_as: Collection[str] = (),
    is_named: Callable[[str], bool] = lambda _: False,
) -> None:
    """Erase the traced notes here, and those that were only ever held under these names."""
    store = tx.store
    every = erasable.held_versions(tx, branch, shared.tip)
    held = erasable.own_versions(store, every, shared, held_as)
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


def drop_the_past(tx: Transaction, branch: Branch) -> None:
    """After a cut. The next pass holds again whatever is still on disk."""
    for ref in (branch.held_ref, branch.overruled_ref, layout.WHY + branch.key):
        tx.store.move(ref, None)
    (tx.paths.kept / branch.id).unlink(missing_ok=True)


def drop_copies(tx: Transaction, branch: Branch) -> None:
    """Delete the branches in the store that someone made of a project, such as backups."""
    known = list(tx.catalog.projects[branch].of_kind(records.CHECKOUT))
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
    files = tx.passes.scan(replica, tx.clock()).files
    doomed = {
        path for path, file in files.items() if path in names and (path, file.blob) in versions
    }
    unlisted = names - (files.keys() - doomed)  # a new note may have taken one, unrecorded
    strays.unlist(tx, replica, unlisted.__contains__, unlisted)
    for path in doomed:
        writes.delete(folder, path, base=None, old=files[path].blob, now=tx.clock())
    if replica.aside.is_dir():
        for displaced in writes.displaced_files(replica.aside):
            if displaced.path in names:  # what a racing writer still adds is the erased note's too
                writes.discard(displaced)


def _scrub_held(
    tx: Transaction,
    branch: Branch,
    held: list[Held],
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
    for reason in stored:
        if reason.note in names or (reason.note, reason.blob) in versions:
            erased.add(reason.excerpt)
        elif not (is_index(reason.note) and _may_list(tx, reason.note, reason.blob, names)):
            kept.append(reason)
    if kept != stored:
        kept = [replace(one, excerpt="") if one.excerpt in erased else one for one in kept]
        reasons.write(tx.writer(), branch.key, kept, "Keep the other reasons", after=None)


def _may_list(tx: Transaction, index: str, blob: str, names: set[str]) -> bool:
    if not tx.store.has(blob):  # that version was never recorded, so nobody can tell
        return bool(names)
    data = tx.store.read_note(blob)
    return erasure.without_lines(index, data, names) != data
