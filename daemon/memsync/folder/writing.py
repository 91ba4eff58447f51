"""Bringing a folder up to its project's tip."""

import errno
import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from memsync.folder import writes
from memsync.folder.intake import (
    Intake,
    new_causes,
    public_index,
    with_private_lines,
    without_confined_lines,
)
from memsync.folder.marker import Marker
from memsync.folder.replica import Outcome, Replica
from memsync.folder.scan import TOO_LARGE, read_file
from memsync.merge.folder import fold, name_beside, occupied, retarget
from memsync.notes.index import INDEX, entries, is_index, without_entries
from memsync.notes.names import is_local
from memsync.notes.text import blob_id, decode
from memsync.store import ancestry, identities
from memsync.store.messages import Author, Rename, of_renames
from memsync.store.repository import Files, Store
from memsync.store.writer import Writer
from memsync.system import disk
from memsync.system.disk import ignores_case, is_same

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
        *filter(intake.disk.is_skipped, replica.evict),
    }
    unedited = (p for p in intake.strays if on_disk[p].blob == replica.privacy.strays[p])
    evicted = {path for path in unedited if path in replica.evict}
    gone = sorted((intake.public.keys() | evicted) - wanted.keys() - set(waiting))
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
            if path not in wanted and (data := _held_lines(store, replica, intake, path)):
                old, new = on_disk[path].blob, blob_id(data)
                writes.replace(replica.folder, path, data, base=base, old=old, new=new, now=now)
            elif path not in wanted:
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
            disk.flush_directory(directory)
    return stay


def _held_lines(store: Store, replica: Replica, intake: Intake, path: str) -> bytes:
    """What stays of an index that was deleted elsewhere: its held notes' lines, which none saw."""
    if replica.evict or not (is_index(path) and path in intake.public and intake.held):
        return b""
    own = decode(read_file(replica.folder / path)[0]) or ""
    listed = entries(own, os.path.dirname(path))
    lines = dict.fromkeys(entry.text for entry in listed if entry.target in intake.held)
    return "".join(f"{line}\n" for line in lines).encode()


def _content(store: Store, replica: Replica, intake: Intake, path: str, wanted: Files) -> bytes:
    """What to write over an existing file. An index keeps the lines that are private to it."""
    blob = wanted[path]
    arrived = store.read(blob)
    if not (path == INDEX or (is_index(path) and path in intake.public)):
        return arrived
    on_disk = intake.disk.files[path].blob  # a stray's may have been erased from the store
    own = store.read(on_disk) if store.has(on_disk) else read_file(replica.folder / path)[0]
    if path in intake.public:
        public = store.read(intake.public[path].blob)
        if replica.evict:
            strays = replica.privacy.strays.keys() - intake.public.keys()
            own = without_entries(own, strays, os.path.dirname(path))
        if path in replica.evict:
            lines = replica.privacy.confined.get(path, ())
            own = without_confined_lines(own, lines, public)
    else:  # a stray, whose held lines are in no project's history
        causes = new_causes(store, path, own, replica.privacy, [blob])
        public = public_index(path, own, arrived, intake.held.keys() - wanted.keys(), causes)
    return with_private_lines(arrived, public, own)


# Renaming the notes that this folder's disk cannot hold side by side.
#
# A Linux machine can have ``Deploy.md`` beside ``deploy.md``, and ``topic/`` beside ``Topic/``. A
# Mac takes each pair for one name. It commits a rename, to ``Deploy.1a2b3c4d.md`` or into the
# directory that it has, so that every machine goes on with all the notes under the same names.


def make_room(
    writer: Writer, replica: Replica, intake: Intake, tip: str, waiting: Collection[str]
) -> str:
    """Returns the new tip, in which no note is in the way of another, or of a private file."""
    store, on_disk = writer.store, intake.disk.files.keys()
    files = store.files(tip)
    arriving = {
        path
        for path in files.keys() - on_disk - set(waiting)
        if replica.covers(path) and not intake.is_untouchable(path)
    }
    if not (arriving and ignores_case(replica.folder) and _folds_inside(replica.folder, on_disk)):
        return tip
    private = on_disk - intake.public.keys() - set(replica.evict).intersection(intake.strays)
    fixed = (private | intake.disk.skipped.keys()) - files.keys()
    moves = _moves({p: files[p] for p in arriving | (files.keys() & on_disk)}, fixed, arriving)
    if not moves:
        return tip

    # An `unlink` gives each note to the checkout that added it, and that must not change here.
    added_by = {
        change.path: change.trailers.get("Checkout")
        for change in ancestry.changes(store, tip)
        if change.path in moves and change.blob and not change.is_merge
    }
    by_checkout: dict[str | None, dict[str, str]] = defaultdict(dict)
    for old, new in moves.items():
        by_checkout[added_by.get(old)][old] = new
    for checkout, own in by_checkout.items():
        author = Author(writer.author.machine, checkout, machine_id=writer.author.machine_id)
        tip = _rename(replace(writer, author=author), tip, own)
    store.move(replica.branch.ref, tip)
    return tip


def _folds_inside(folder: Path, on_disk: Collection[str]) -> bool:
    """A folder can be a disk of its own, unlike the one that has its name."""
    name = next((path for path in on_disk if path.isascii() and path != path.swapcase()), None)
    return name is None or is_same(folder / name, folder / name.swapcase())


def _moves(files: Files, fixed: Collection[str], arriving: Collection[str]) -> dict[str, str]:
    """New paths. What is on disk keeps its own, unless an index needs it."""
    order = sorted(files, key=lambda path: (not is_index(path), path in arriving, path.swapcase()))
    on_disk_first = sorted(order, key=lambda path: path in arriving)
    directories: dict[str, str] = {}  # the one spelling of each, by its folded path
    spelt = {path: _in_known_directories(path, directories) for path in (*fixed, *on_disk_first)}
    taken, claimed = occupied(list(spelt)), {*directories, *map(fold, fixed)}
    for path in order:
        if fold(path) in claimed:
            spelt[path] = name_beside(spelt[path], files[path], taken)
        claimed.add(fold(path))
    return {path: spelt[path] for path in order if spelt[path] != path}


def _in_known_directories(path: str, directories: dict[str, str]) -> str:
    *parents, name = path.split("/")
    inside = ""
    for parent in parents:
        inside = f"{directories.setdefault(fold(inside + parent), inside + parent)}/"
    return inside + name


def _rename(writer: Writer, tip: str, moves: Mapping[str, str]) -> str:
    store, files = writer.store, writer.store.files(tip)
    edits: dict[str, str | None] = dict.fromkeys(moves)
    edits |= {new: files[old] for old, new in moves.items()}
    for index in filter(is_index, files.keys() - moves.keys()):
        if store.fits(files[index]):
            edits[index] = store.add_blob(retarget(index, store.read(files[index]), moves))
    dates = ancestry.written_times(store, tip, moves.keys())
    what = next(iter(moves)) if len(moves) == 1 else f"{len(moves)} notes"
    subject = f"Rename {what} for a disk that ignores case"
    written = {moves[path]: time for path, time in dates.items()}
    trailers = of_renames(Rename(old, new) for old, new in moves.items())
    return writer.commit(tip, subject, edits, written=written, trailers=trailers)
