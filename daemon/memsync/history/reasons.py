"""Why a version of a note was written: the conversation, and the start of the prompt behind it.

``store/reasons.py`` keeps them, and the cache has a copy.
"""

import sqlite3
from collections.abc import Iterable
from functools import partial

from memsync import readmodel
from memsync.history import journal
from memsync.history.project import History
from memsync.paths import Paths
from memsync.store import layout
from memsync.store.catalog import Catalog
from memsync.store.records import Reason
from memsync.system.refs import read_ref


class Reasons:
    """Those of one project, given its own key and the keys that were joined into it."""

    def __init__(self, paths: Paths, keys: Iterable[str]) -> None:
        self._paths = paths
        refs = [layout.WHY + key for key in keys]
        self._tips = {ref: tip for ref in refs if (tip := read_ref(paths.store, ref))}

    def find(self, note: str, blob: str) -> Reason | None:
        def look(ref: str, database: sqlite3.Connection) -> Reason | None:
            query = "SELECT reason FROM reasons WHERE ref = ? AND blob = ? AND note = ?"
            row = database.execute(query, (ref, blob, note)).fetchone()
            return readmodel.decode(row[0], Reason) if row else None

        for ref, tip in reversed(self._tips.items()):
            if found := journal.ask(self._paths, ref, tip, partial(look, ref)):
                return found
        return None


def reasons_of(history: History, catalog: Catalog) -> Reasons:
    return Reasons(history.paths, [one.key for one in catalog.family(history.project.branch)])
