"""Every event of a branch. They are cached, so that a query reads only the newest commits."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memsync.history import cache, texts
from memsync.history.events import Event, read_events
from memsync.history.late_renames import as_rename
from memsync.store import ancestry
from memsync.store.repository import Store

_REWRITE_AFTER = 0.002  # of the cached events; reading fewer commits is quicker than writing


class Journal(NamedTuple):
    rows: list[Sequence[Any]]  # events, oldest first; most queries need to unpack only a few
    titles: dict[str, str]  # every path that there ever was, and its last front-matter name

    def events(self, paths: Collection[str] | None = None) -> list[Event]:
        return [Event._make(row) for row in self.rows if paths is None or row[0] in paths]

    def related(self, paths: Collection[str]) -> set[str]:
        """These paths, and all that renames connect them with."""
        pairs = {(row[0], old) for row in self.rows for old in row[2].values() if old != row[0]}
        found = set(paths)
        while more := {p for pair in pairs if not found.isdisjoint(pair) for p in pair} - found:
            found |= more
        return found


def read_journal(store: Store, ref: str, tip: str, derived: Path) -> Journal:
    file = derived / "history" / ref.removeprefix("refs/").replace("/", ".")
    cached: Any = cache.read(file) or (None, [], {})
    since, rows, titles = cached
    if since == tip:
        return Journal(rows, titles)
    if since is not None and not ancestry.contains(store, tip, since):
        since, rows, titles = None, [], {}
    known = len(rows)
    for event in read_events(store, tip, since):
        rows.append(as_rename(store, event, rows))
    fresh = rows[known:]
    for path, blob in {event.note: event.blob for event in fresh if event.blob}.items():
        titles[path] = texts.title(store.read_note(blob))
    if len(fresh) >= _REWRITE_AFTER * len(rows):
        cache.write(file, [tip, rows, titles])
        now = store.tip(ref)
        if now is None or not ancestry.contains(store, now, tip):
            file.unlink(missing_ok=True)  # the project was forgotten while it was being read
    return Journal(rows, titles)
