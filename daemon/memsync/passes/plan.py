"""Comparing base, disk and tip: which differences are edits, and which are merely behind.

A path's *base* is the commit that its file was last in step with, as the marker says. A file that
differs from its base is normally an edit. But if a crash came between the commit and the marker,
the project has that version already, and the path is only behind. And a folder that was emptied, or
restored from a backup, must not be recorded as deletions for every machine.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from memsync.folder.marker import Marker
from memsync.folder.scan import File
from memsync.merge.renames import find_renames, merged_into
from memsync.notes.index import INDEX
from memsync.passes.intake import Intake
from memsync.passes.racing import Save, base_read
from memsync.store import ancestry
from memsync.store.repository import Edits, Files, Store

_CLOCK_TICK = 0.05  # a file's mtime can lag the clock by about this much


@dataclass(frozen=True)
class PassPlan:
    marker: Marker  # with the true base of each path that was behind
    edits: Edits  # what is to be recorded
    renames: Mapping[str, str]
    waiting: frozenset[str] = frozenset()  # deleted, but renamed to a note that is held
    wiped: bool = False
    restored: bool = False  # from a backup
    put_back: frozenset[str] = frozenset()  # edits that are earlier versions, with their old mtimes
    rolled_back: frozenset[str] = frozenset()  # likewise, whatever their mtimes, over a later one
    stale: frozenset[str] = frozenset()  # edits of a version that had just been replaced

    @property
    def deletions(self) -> frozenset[str]:
        return frozenset(p for p, blob in self.edits.items() if not blob and p not in self.renames)


def base_files(store: Store, marker: Marker) -> Files:
    """The blob that each path had at its own base. It is what the folder holds if unedited."""
    files = dict(store.files(marker.commit))
    by_base = defaultdict(list)
    for path, commit in marker.behind.items():
        by_base[commit].append(path)
    for commit, paths in by_base.items():
        earlier = store.files(commit)
        for path in paths:
            files.pop(path, None)
            files |= {path: earlier[path]} if path in earlier else {}
    return files


def make_plan(
    store: Store,
    marker: Marker,
    tip: str,
    intake: Intake,
    base: Files,
    last_read: Callable[[str], str | None],
) -> PassPlan:
    """``last_read`` gives the blob of a note as the model last read it."""
    public = {path: file.blob for path, file in intake.public.items()}
    edits: dict[str, str | None] = {p: blob for p, blob in public.items() if base.get(p) != blob}
    edits |= {p: None for p in base if p not in public and not intake.is_untouchable(p)}

    # A version that was committed since its base: a crash came before the marker was written.
    familiar = {path: blob for path, blob in edits.items() if blob not in intake.novel}
    behind: dict[str, str | None] = dict(find_versions(store, marker, tip, familiar))

    # Earlier versions with old mtimes: a backup. What it lacks is then not deleted either.
    missing = {path: base[path] for path, blob in edits.items() if not blob}
    old = {
        path: blob
        for path, blob in familiar.items()
        if blob and path not in behind and marker.base_of(path)
        if _is_backdated(intake.public[path], marker)
    }
    earlier = find_versions(store, Marker(marker.project, None), tip, old)
    gone = set(missing.values())
    returned = {path for path in earlier if public[path] not in gone}  # no rename back
    unchanged = {path: file for path, file in intake.public.items() if path not in edits}
    restored = _is_backup(returned, missing.keys(), unchanged, marker)
    if restored:
        behind |= earlier | dict.fromkeys(missing)
        missing = {}

    # A note that was renamed here is an edit, even if its old name is gone from the tip too.
    # If the new name is held, the old one goes only when the new one can come.
    held = {path: intake.disk.files[path].blob for path in intake.held if path not in base}
    added = {p: blob for p, blob in public.items() if p not in base and p not in behind}
    renames = find_renames(missing, added | held, store.read_note) if missing else {}
    behind = {path: commit for path, commit in behind.items() if path not in renames}
    waiting = frozenset(path for path, new in renames.items() if new in held)

    deleted = missing.keys() - renames.keys()
    if deleted - behind.keys() and _is_wiped(store, base, deleted, edits):
        fresh = make_plan(store, Marker(marker.project, None), tip, intake, {}, last_read)
        return replace(fresh, wiped=True)
    edits = {
        path: blob for path, blob in edits.items() if path not in behind and path not in waiting
    }
    stale = {
        path: read
        for path, blob in edits.items()
        if blob and path in marker.replaced and path not in earlier
        if (
            read := base_read(
                store, marker, tip, Save(path, blob, intake.public[path].mtime), last_read(path)
            )
        )
    }
    # Without their old mtimes, earlier versions may be meant. So they stand, and are only named.
    copied = {
        path: blob
        for path, blob in edits.items()
        if blob and path in base and path in familiar and blob == intake.disk.files[path].blob
    }
    unsought = {path: blob for path, blob in copied.items() if path not in old}
    earlier |= find_versions(store, Marker(marker.project, None), tip, unsought)
    return PassPlan(
        replace(marker, behind=marker.behind | behind | stale),
        edits,
        {path: new for path, new in renames.items() if path not in waiting},
        waiting,
        restored=restored,
        put_back=frozenset(returned & edits.keys()),
        rolled_back=frozenset(copied.keys() & earlier.keys()),
        stale=frozenset(stale),
    )


def find_versions(store: Store, marker: Marker, tip: str, edits: Edits) -> dict[str, str]:
    """Which of these edits the project already has, each with a commit that made it.

    Only the commits since the path's base are searched, so going back to an older text is an edit.
    """
    files = store.files(tip)
    found = {path: tip for path, blob in edits.items() if files.get(path) == blob}
    by_base = defaultdict(set)
    for path in edits.keys() - found.keys():
        by_base[marker.base_of(path)].add(path)
    for base, paths in by_base.items():
        if base == tip:
            continue
        for change in ancestry.changes(store, tip, since=base):
            if change.path in paths and change.blob == edits[change.path]:
                found[change.path] = change.commit
                paths.remove(change.path)
                if not paths:
                    break
    return found


def _is_backup(
    returned: set[str], missing: Collection[str], unchanged: Mapping[str, File], marker: Marker
) -> bool:
    """Whether the folder was restored from a backup, so that its old versions are no edits.

    ``returned`` are the paths that have an earlier version with an old mtime. One such note is
    taken as put back on purpose, unless the rest of the folder looks copied back with it.
    """
    notes = returned - {INDEX}
    if len(notes) > 1 or (notes and INDEX in returned and missing):
        return True
    others = [file for path, file in unchanged.items() if path != INDEX]
    copied = (_is_backdated(file, marker) and file.ctime > marker.seen for file in others)
    return bool(returned and others and all(copied))


def _is_backdated(file: File, marker: Marker) -> bool:
    """Whether the file was put here with an old mtime, as ``cp -p`` and backup tools do.

    A file that was written while the clock was set back has an old ctime too, and does not count.
    """
    return file.mtime + _CLOCK_TICK < min(marker.seen, file.ctime)


def _is_wiped(store: Store, base: Files, deleted: set[str], edits: Edits) -> bool:
    """Whether all notes went at once. They are then put back, and not recorded as deleted."""
    notes = base.keys() - {INDEX}
    if not notes or not notes <= deleted:
        return False
    gone = {path: base[path] for path in notes}
    if merged_into(gone, filter(None, edits.values()), store.read_note) == notes:
        return False
    # The last note may go on purpose, but not with the index, nor for a fresh index and note.
    fresh_start = INDEX in edits and any(path not in base for path in edits)
    return len(notes) > 1 or INDEX in deleted or (INDEX in base and fresh_start)
