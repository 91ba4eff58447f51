"""Bringing a folder up to its project's tip."""

import errno
import os
from collections.abc import Collection
from pathlib import Path

from memsync.folder import writes
from memsync.folder.listing import TOO_LARGE
from memsync.folder.marker import Marker
from memsync.folder.scan import read_file
from memsync.notes.blobs import blob_id
from memsync.notes.index import INDEX, without_entries
from memsync.notes.names import is_local
from memsync.passes import holding
from memsync.passes.intake import Intake
from memsync.passes.replica import Outcome, Replica
from memsync.store import ancestry, identities
from memsync.store.repository import Files, Store
from memsync.system import durable

RETRY = 30  # seconds until a folder or a write that failed is tried again


def bring_up_to_date(
    store: Store,
    replica: Replica,
    intake: Intake,
    marker: Marker,
    tip: str,
    waiting: Collection[str],
    now: float,
    outcome: Outcome,
) -> set[str]:
    """Write, replace and delete files until the folder has the notes of ``tip``.

    The caller has recorded the folder, so all that is replaced is in history. Returns the paths
    that were not brought up to date, such as a held note or one whose write failed.
    """
    wanted = {p: blob for p, blob in store.files(tip).items() if is_local(p) == replica.is_checkout}
    on_disk = intake.disk.files
    stay = {path for path in wanted if not replica.covers(path) or intake.is_untouchable(path)}
    stay |= {
        *waiting,
        *filter(intake.is_untouchable, [*store.files(marker.commit), *marker.behind]),
    }
    unedited = (p for p in intake.strays if on_disk[p].blob == replica.privacy.strays[p])
    evicted = {path for path in unedited if path in replica.evict}
    gone = sorted((intake.public.keys() | evicted) - wanted.keys())
    differing = [
        path
        for path in sorted(wanted.keys() - stay, key=lambda path: (path == INDEX, path))
        if path not in intake.public
        or intake.public[path].blob != wanted[path]
        or (replica.evict and on_disk[path].blob != wanted[path])
    ]
    blocked = {path for path in gone + differing if not replica.may_write(path)}
    outcome.not_ignored = sorted(blocked | (wanted.keys() & replica.tracked))
    gone, differing = ([path for path in some if path not in blocked] for some in (gone, differing))
    stay |= blocked
    times = ancestry.written_times(store, tip, {p for p in differing if p not in on_disk})

    for path in gone + differing:  # deletions first, as a new name may differ only in case
        commit = marker.base_of(path)
        base = commit and identities.base_name(store, commit)
        try:
            if path not in wanted:
                writes.delete(replica.folder, path, base=base, old=on_disk[path].blob, now=now)
            elif not store.fits(wanted[path]):
                raise OSError(errno.EFBIG, TOO_LARGE)
            elif path not in on_disk:
                mtime = min(times.get(path, now), now)
                writes.create(replica.folder, path, store.read(wanted[path]), mtime)
            else:
                data = _content(store, replica, intake, path, wanted)
                old, new = on_disk[path].blob, blob_id(data)
                if new != old:
                    writes.replace(replica.folder, path, data, base=base, old=old, new=new, now=now)
        except OSError as error:
            stay.add(path)
            raced = error.errno in (errno.EEXIST, errno.ENOENT) and path not in marker.behind
            if not raced:
                outcome.unwritten[path] = error.strerror or str(error)
            if error.strerror != TOO_LARGE:
                outcome.ask_again(writes.LINGER if raced else RETRY)
        else:
            if path in on_disk:
                outcome.ask_again(writes.LINGER)

    # The marker must never reach the disk ahead of the files that it vouches for.
    changed = {Path(inside) for inside in set(map(os.path.dirname, {*gone, *differing} - stay))}
    for directory in {replica.folder / up for path in changed for up in (path, *path.parents)}:
        if directory.is_dir():
            durable.flush_directory(directory)
    return stay


def _content(store: Store, replica: Replica, intake: Intake, path: str, wanted: Files) -> bytes:
    """What to write over an existing file. The index keeps the lines that are private to it."""
    blob = wanted[path]
    arrived = store.read(blob)
    if path != INDEX:
        return arrived
    on_disk = intake.disk.files[INDEX].blob  # a stray's may have been erased from the store
    own = store.read(on_disk) if store.has(on_disk) else read_file(replica.folder / INDEX)[0]
    if INDEX in intake.public:
        public = store.read(intake.public[INDEX].blob)
        if replica.evict:
            own = without_entries(own, replica.privacy.strays.keys() - intake.public.keys())
        if INDEX in replica.evict:
            lines = replica.privacy.confined.get(INDEX, ())
            own = holding.without_confined_lines(own, lines, public)
    else:  # a stray, whose held lines are in no project's history
        secrets = holding.new_secrets(store, INDEX, own, replica.privacy, [blob])
        public = holding.public_index(own, arrived, intake.held.keys() - wanted.keys(), secrets)
    return holding.with_private_lines(arrived, public, own)
