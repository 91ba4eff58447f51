"""Finding the true base of an edit whose writer had read an earlier version of the note.

For example, an editor opens ``deploy.md``, a pass replaces it with another machine's version, and a
moment later the editor saves. Taken as an edit of the new version, that would delete what had
arrived. So the marker remembers, for each note, which versions were replaced lately and when.
"""

from collections.abc import Mapping

from memsync.folder.marker import Marker, Replaced
from memsync.merge.stale_read import version_read
from memsync.notes.index import INDEX
from memsync.store import ancestry
from memsync.store.repository import Store

AT_ONCE = 5  # seconds within which a write cannot be an answer to what has just arrived
AT_ONCE_FOR_INDEX = 0.4  # it has a rule of its own for longer, which gives way the second time
REMEMBERED = 3600  # seconds for which an editor may still have the replaced version open
_MOST = 32  # versions of one note


def base_read(
    store: Store,
    marker: Marker,
    tip: str,
    path: str,
    blob: str,
    mtime: float,
    *,
    late: bool = False,
) -> str | None:
    """The commit with the version that was edited, if that is not the path's base."""
    base = marker.base_of(path)
    within = REMEMBERED if late else AT_ONCE_FOR_INDEX if path == INDEX else AT_ONCE
    earlier = {
        commit: store.read_note(old)
        for commit, time in marker.replaced.get(path, ())
        if -AT_ONCE <= mtime - time <= within and ancestry.contains(store, tip, commit)
        if (old := store.blob_at(commit, path))
    }
    last = store.blob_at(base, path) if base and earlier else None
    return version_read(store.read(blob), store.read_note(last), earlier) if last else None


def remember(
    known: Replaced, replaced: Mapping[str, str], edited: Mapping[str, object], now: float
) -> Replaced:
    """The marker's list of replaced versions, with those of this pass added and old ones dropped.

    ``replaced`` has the former base of each note that this pass replaced. A note that was just
    edited keeps only the last few seconds, since its writer has seen whatever came before that.
    """
    kept = {
        path: [(commit, time) for commit, time in versions if abs(now - time) < limit]
        for path, versions in known.items()
        for limit in [2 * AT_ONCE if path in edited else REMEMBERED]
    }
    for path, commit in replaced.items():
        kept[path] = [*kept.get(path, ()), (commit, now)][-_MOST:]
    return {path: versions for path, versions in kept.items() if versions}
