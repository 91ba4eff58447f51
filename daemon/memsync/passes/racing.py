"""Finding the true base of an edit whose writer had read an earlier version of the note.

For example, an editor opens ``deploy.md``, a pass replaces it with another machine's version, and a
moment later the editor saves. Taken as an edit of the new version, that would delete what had
arrived. So the marker remembers, for each note, which versions were replaced lately and when.
"""

from collections.abc import Mapping
from typing import NamedTuple

from memsync.folder.marker import Marker, Replaced
from memsync.merge.stale_read import lacks_all_news, rewords, starts_from, version_read
from memsync.notes.index import INDEX, targets, without_entries
from memsync.store import identities
from memsync.store.repository import Store
from memsync.units import DAY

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
    """An index's entries have a rule of their own (``merge/stale_index.py``)."""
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


def remember(known: Replaced, replaced: Mapping[str, str], now: float) -> Replaced:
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
