"""Taking an erased note out of what only this machine has: folders, held versions and prompts.

The shared history is dealt with by a tombstone (``forgetting.py``). Each step here can be repeated.
"""

import contextlib
from collections.abc import Collection

from memsync.errors import MemsyncError
from memsync.folder import writes
from memsync.folder.scan import read_file
from memsync.merge.renames import find_renames
from memsync.notes.blobs import blob_id
from memsync.notes.index import is_index
from memsync.passes.replica import Replica
from memsync.store import reasons, rewriting
from memsync.store.layout import Branch
from memsync.store.repository import Store
from memsync.store.rewriting import Trace
from memsync.sync import local_files
from memsync.sync.transaction import Transaction

Version = tuple[str, str]  # a path and a blob


def scrub(tx: Transaction, branch: Branch, shared: Trace, held: Collection[str] = ()) -> None:
    """Take the note that ``shared`` traces out of this machine's folders, held ref and prompts.

    ``held`` are further names that the note has had, in versions that were held and never shared.
    """
    store, tip = tx.store, shared.tip
    # `names` are those that no other note has taken since; `present` those that it has now.
    names = (shared.own_names(store, tip) & {path for path, _ in shared.versions}) | set(held)
    present = shared.paths[tip] | set(held)
    tx.registry.set_erasing(True)
    for member in tx.snapshot.family(branch):
        for note, fingerprints in tx.registry.drop_allowed(member.id).items():
            if note not in names:
                tx.registry.allow(member.id, note, fingerprints)
    tx.registry.save()
    if not tx.is_rehearsal:
        for replica in tx.replicas(branch) + local_files.replicas(tx, branch):
            with contextlib.suppress(OSError, MemsyncError):  # one bad folder never stops the rest
                _scrub_folder(tx, replica, present, names)
    for member in tx.snapshot.family(branch):
        private = _held_versions(store, member, names, shared.versions)
        versions, indexes = shared.versions | private.versions, shared.indexes | private.indexes
        _scrub_prompts(tx, member, names, versions, indexes)
        store.move(member.overruled_ref, None)
        if private.tip:
            store.move(member.held_ref, rewriting.copy_without(store, private)[private.tip])


def _held_versions(store: Store, branch: Branch, names: set[str], shared: set[Version]) -> Trace:
    """Where the erased note is in the history of held versions.

    If another note has taken one of its names since, only versions that read like it count there.
    """

    def is_it(_: str, path: str, blob: str) -> bool:
        earlier = {old: old for name, old in shared if name == path}
        return path in names or bool(find_renames(earlier, {path: blob}, store.read_note))

    tip = store.tip(branch.held_ref)
    found = rewriting.follow(store, tip, is_it) if tip else Trace("")
    found.names |= names
    return found


def _scrub_folder(tx: Transaction, replica: Replica, present: set[str], names: set[str]) -> None:
    """Remove the note's lines from each index, and then delete the note.

    The order matters after a crash. A held note's index line stays private only while the note is
    there, so deleting the note first could let that line be pushed.
    """
    folder, now = replica.folder, tx.clock()
    files = tx.passes.scan(replica, now).files
    unlisted = names - (files.keys() - present)  # a new note may have taken one, unrecorded
    for index in filter(is_index, files.keys() - present):
        data, file = read_file(folder / index)
        if (rest := rewriting.without_lines(index, data, unlisted)) != data:
            writes.replace(
                folder, index, rest, base=None, old=file.blob, new=blob_id(rest), now=now
            )
    for path in present & files.keys():
        writes.delete(folder, path, base=None, old=files[path].blob, now=now)


def _scrub_prompts(
    tx: Transaction, branch: Branch, names: set[str], versions: set[Version], indexes: set[Version]
) -> None:
    """Drop the prompts that led to the note. Where one led to other notes too, blank it there."""
    erased, kept = set(), []
    for reason in reasons.stored(tx.store, branch.key):
        note, blob = version = reason["note"], reason["blob"]
        if note in names or version in versions:
            erased.add(reason["excerpt"])
        elif not is_index(note) or (version in indexes and not _lists(tx, note, blob, names)):
            kept.append(reason)
    if tx.store.tip(reasons.WHY + branch.key):
        kept = [one | {"excerpt": ""} if one["excerpt"] in erased else one for one in kept]
        reasons.write(tx.writer(), branch.key, kept, "Keep the other reasons", after=None)


def _lists(tx: Transaction, index: str, blob: str, names: set[str]) -> bool:
    data = tx.store.read_note(blob)
    return rewriting.without_lines(index, data, names) != data
