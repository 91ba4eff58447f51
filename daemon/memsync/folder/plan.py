"""Comparing base, disk and tip: which differences are edits, and which are merely behind.

A path's *base* is the commit that its file was last in step with, as the marker says. A file that
differs from its base is normally an edit. But if a crash came between the commit and the marker,
the project has that version already, and the path is only behind. And a folder that was emptied, or
restored from a backup, must not be recorded as deletions for every machine.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from memsync.folder.intake import Intake
from memsync.folder.marker import Marker, Replaced
from memsync.folder.replica import Replica
from memsync.folder.scan import File
from memsync.merge.renames import find_renames, merged_into
from memsync.merge.stale import lacks_all_news, only_adds_to, rewords, starts_from, version_read
from memsync.notes.index import INDEX, entries, is_index, targets, without_entries
from memsync.notes.text import decode
from memsync.store import ancestry, identities
from memsync.store.repository import Edits, Files, Store
from memsync.units import DAY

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
    # The crash may also have come after a note arrived, and the note was then added to.
    latest = store.files(tip)
    continued = {
        path: tip
        for path, blob in edits.items()
        if blob and marker.base_of(path) and path not in renames.values()
        if _continues(store, path, blob, base.get(path), latest.get(path))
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
        replace(marker, behind=marker.behind | behind | continued | stale),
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


def _continues(store: Store, path: str, edited: str, base: str | None, latest: str | None) -> bool:
    """Whether what was edited is the project's latest version, though the base is an older one.

    Text that has arrived must not be recorded as this machine's own, since a cut would spare it.
    """
    if latest is None or latest == base or is_index(path):
        return False
    read = store.read_note(base) if base else b""
    return only_adds_to(store.read(edited), store.read_note(latest), read)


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


# Finding the true base of an edit whose writer had read an earlier version of the note.
#
# For example, an editor opens ``deploy.md``, a pass replaces it with another machine's version, and
# a moment later the editor saves. Taken as an edit of the new version, that would delete what had
# arrived. So the marker remembers, for each note, which versions were replaced lately and when.


AT_ONCE = 5  # seconds within which a write cannot be an answer to what has just arrived
AT_ONCE_FOR_INDEX = 0.4  # it has a rule of its own for longer, which gives way the second time
JUST_ARRIVED = 3600  # seconds within which a wholly new text is unlikely to be an answer either
REMEMBERED = 30 * DAY  # for which an editor may still have the replaced version open
ABSENT = "0" * 40  # in the place of a base, for a note that was not in the folder
_MOST = 32  # versions of one note


class Save(NamedTuple):
    path: str
    blob: str
    mtime: float


class Former(NamedTuple):
    commit: str | None  # this and the blob are None if the note was new
    blob: str | None
    text: bytes
    age: float  # when the save was made


def base_read(
    store: Store, marker: Marker, tip: str, save: Save, last_read: str | None
) -> str | None:
    """The commit with the version that was edited, if that is surely not the path's base.

    ``last_read`` is the version that the model has read last. Without one, only time can tell.
    """
    base = marker.base_of(save.path)
    last = store.blob_at(base, save.path) if base and save.path in marker.replaced else None
    if last is None or last == last_read:
        return None
    versions = {key: one for key, one in _replaced(store, marker, tip, save).items() if one.blob}
    saved, arrived = store.read(save.blob), store.read_note(last)
    for commit, one in versions.items():
        is_what_was_read = one.blob == last_read != save.blob and save.path != INDEX
        if is_what_was_read and _missed(saved, arrived, one.text):
            return commit
    within = AT_ONCE_FOR_INDEX if save.path == INDEX else AT_ONCE
    recent = {commit: one.text for commit, one in versions.items() if one.age <= within}
    return version_read(saved, arrived, recent)


def version_missed(store: Store, marker: Marker, tip: str, save: Save) -> Former | None:
    """The version since which the save lacks all that has arrived, if nothing shows it was seen."""
    base = marker.base_of(save.path)
    if not (last := base and store.blob_at(base, save.path)):
        return None
    versions = _replaced(store, marker, tip, save)
    saved, arrived = (prose_of(save.path, store.read_note(blob)) for blob in (save.blob, last))
    texts = {key: prose_of(save.path, one.text) for key, one in versions.items()}
    if read := version_read(saved, arrived, {key: text for key, text in texts.items() if text}):
        return None if rewords(saved, arrived, texts[read]) else versions[read]
    for key, one in versions.items():
        is_likely = one.age <= JUST_ARRIVED or starts_from(store.read(save.blob), one.text)
        if is_likely and _missed(saved, arrived, texts[key]):
            return one
    return None


def prose_of(path: str, data: bytes) -> bytes:
    """An index's entries have a rule of their own (``merge/stale.py``)."""
    return without_entries(data, targets(data)) if path == INDEX else data


def _missed(saved: bytes, arrived: bytes, read: bytes) -> bool:
    return lacks_all_news(saved, arrived, read) and not rewords(saved, arrived, read)


def _replaced(store: Store, marker: Marker, tip: str, save: Save) -> dict[str, Former]:
    """By commit, the versions that passes replaced before the save, the oldest first."""
    times = dict(marker.replaced.get(save.path, ()))
    commits = identities.find_bases(store, tip, times.keys() - {ABSENT})
    found = {}
    for name, time in times.items():
        commit = commits.get(name)
        if (commit or name == ABSENT) and save.mtime - time >= -AT_ONCE:
            blob = store.blob_at(commit, save.path) if commit else None
            text = store.read_note(blob) if blob else b""
            found[commit or name] = Former(commit, blob, text, save.mtime - time)
    return found


def remember_replaced(known: Replaced, replaced: Mapping[str, str], now: float) -> Replaced:
    """The marker's list of replaced versions, with those of this pass added and old ones dropped.

    ``replaced`` names the former base of each note that this pass wrote.
    """
    kept = {
        path: [
            (name, time)
            for name, time in versions
            if abs(now - time) < (JUST_ARRIVED if name == ABSENT else REMEMBERED)
        ]
        for path, versions in known.items()
    }
    for path, name in replaced.items():
        kept[path] = [*kept.get(path, ()), (name, now)][-_MOST:]
    return {path: versions for path, versions in kept.items() if versions}


# The marker that a pass leaves: each path's base, and what has just arrived or been replaced.


def next_marker(
    store: Store,
    replica: Replica,
    stored: Marker | None,
    plan: PassPlan,
    recorded: Marker,
    tip: str,
    stay: set[str],
    now: float,
) -> Marker:
    """``stored`` is what the pass found, and ``recorded`` has the bases of its edits.

    All paths have been brought to ``tip``, but for those that ``stay``.
    """
    base, files = base_files(store, recorded), store.files(tip)
    arrived = {} if INDEX in plan.edits else recorded.arrived
    if INDEX not in stay and files.get(INDEX) != base.get(INDEX):
        read = base_files(store, plan.marker).get(INDEX)
        known = _targets(store, read) | _targets(store, base.get(INDEX))
        arrived = arrived | dict.fromkeys(_targets(store, files.get(INDEX)) - known, now)
    behind = (path for path in sorted(stay) if base.get(path) != files.get(path))
    replaced: Replaced = {}
    if stored is None:
        new = filter(replica.covers, files.keys() - base.keys() - stay)
        replaced = remember_replaced({}, dict.fromkeys(new, ABSENT), now)
    elif not (plan.wiped or plan.restored):
        # From the stored bases, since a pass that was killed may have replaced notes too.
        edited = {path: recorded.base_of(path) for path in plan.edits}
        former = _former_bases(store, replace(stored, behind=stored.behind | edited), tip, stay)
        replaced = remember_replaced(stored.replaced, former, now)
    if replica.had:
        erased = {path for path in {*arrived, *replaced} - files.keys() if replica.was_erased(path)}
        arrived = {path: time for path, time in arrived.items() if path not in erased}
        replaced = {path: former for path, former in replaced.items() if path not in erased}
    strays = {
        path: blob
        for path, blob in replica.privacy.strays.items()
        if path not in replica.evict or path in stay
    }
    left = {p: blob for p, blob in files.items() if replica.covers(p) and p not in stay}
    left |= {p: blob for p, blob in base.items() if replica.covers(p) and p in stay} | strays
    marker = Marker(
        replica.branch.key,
        tip,
        {path: recorded.base_of(path) for path in behind},
        arrived,
        replaced,
        left=left if replica.is_checkout else {},
        seen=now,
    )
    return with_standing(marker, replica, strays)


def with_standing(marker: Marker, replica: Replica, strays: Files | None = None) -> Marker:
    """With all that a marker says besides its bases. ``strays`` are those that stay, if not all."""
    strays = replica.privacy.strays if strays is None else strays
    return replace(
        marker,
        folder=str(replica.folder),
        strays=dict(strays),
        confined={p: list(lines) for p, lines in replica.privacy.confined.items() if p in strays},
        home=replica.home,
        kept=replica.kept,
        had=sorted(entry.id for entry in replica.had),
    )


def _former_bases(store: Store, before: Marker, tip: str, stay: set[str]) -> dict[str, str]:
    """For each note that has changed or is new, the name of the base that it had."""
    had, name = base_files(store, before), cache(partial(identities.base_name, store))
    return {
        path: name(base) if path in had and (base := before.base_of(path)) else ABSENT
        for path, blob in store.files(tip).items()
        if had.get(path) != blob and path not in stay
    }


def _targets(store: Store, index: str | None) -> set[str]:
    text = decode(store.read_note(index)) if index else None
    return {entry.target for entry in entries(text or "")}
