"""Renaming the notes that this folder's disk cannot hold side by side.

A Linux machine can have ``Deploy.md`` beside ``deploy.md``, and ``topic/`` beside ``Topic/``. A Mac
takes each pair for one name. It commits a rename, to ``Deploy.1a2b3c4d.md`` or into the directory
that it has, so that every machine goes on with all the notes under the same names.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from memsync.merge import names
from memsync.merge.links import retarget
from memsync.notes.index import is_index
from memsync.passes.intake import Intake
from memsync.passes.replica import Replica
from memsync.store import ancestry
from memsync.store.messages import Author, Rename, of_renames
from memsync.store.repository import Files
from memsync.store.writer import Writer
from memsync.system.spelling import ignores_case, is_same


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
        tip = _rename(replace(writer, author=Author(writer.author.machine, checkout)), tip, own)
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
    taken, claimed = names.occupied(list(spelt)), {*directories, *map(names.fold, fixed)}
    for path in order:
        if names.fold(path) in claimed:
            spelt[path] = names.beside(spelt[path], files[path], taken)
        claimed.add(names.fold(path))
    return {path: spelt[path] for path in order if spelt[path] != path}


def _in_known_directories(path: str, directories: dict[str, str]) -> str:
    *parents, name = path.split("/")
    inside = ""
    for parent in parents:
        inside = f"{directories.setdefault(names.fold(inside + parent), inside + parent)}/"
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
