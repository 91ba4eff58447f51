"""Reading new commits ahead of ``log``, which would otherwise read them while somebody waits.

``history/journal.py`` keeps each project's events in the read model. When a project has many
commits that its journal lacks, the service has that brought up to date. A process of its own does
it, so that neither the events nor the code for them stay in the service's memory.
"""

import json
import os
import subprocess
import sys
from itertools import islice
from pathlib import Path

from memsync import readmodel
from memsync.paths import Paths
from memsync.store import ancestry, layout
from memsync.store.repository import Store

UNREAD = 200  # commits; `log` reads fewer than these in a fraction of the time that it needs anyway


class Journals:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._counted: set[tuple[str, str | None]] = set()  # tips, each with its journal's
        self._stuck: dict[str, str | None] = {}  # by ref, a journal that reading did not move
        self._reader: subprocess.Popen[bytes] | None = None

    def catch_up(self) -> None:
        """Bring up to date the journal of each project that has many unread commits.

        If the process that does it fails, nothing is reported here. ``log`` then reads the commits
        itself, and shows the error.
        """
        read = readmodel.stamps(self._paths, readmodel.JOURNAL)
        if refs := self._far_behind(read):
            command = [sys.executable, "-P", "-X", "utf8", "-m", __name__]
            nowhere = subprocess.DEVNULL  # an error might quote a note
            self._reader = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere
            )
            self._reader.communicate(json.dumps([self._paths, refs], default=str).encode())
            now = readmodel.stamps(self._paths, readmodel.JOURNAL)
            self._stuck |= {ref: now.get(ref) for ref in refs if now.get(ref) == read.get(ref)}

    def interrupt(self) -> None:
        if self._reader:
            self._reader.kill()

    def _far_behind(self, read: dict[str, str]) -> list[str]:
        """The refs with ``UNREAD`` new commits or more. ``read`` has each journal's tip."""
        store, found = Store(self._paths.store), []
        tips = {layout.PROJECTS + key: tip for key, tip in store.refs(layout.PROJECTS).items()}
        for ref, tip in tips.items():
            last = read.get(ref)
            if (tip, last) not in self._counted and self._stuck.get(ref, "") != last:
                newest = [str(one.id) for one in islice(ancestry.commits(store, tip), UNREAD)]
                found += [ref] if len(newest) == UNREAD and last not in newest else []
        self._counted = {(tip, read.get(ref)) for ref, tip in tips.items()}
        return found


def main() -> None:
    """The process that ``catch_up`` starts."""
    from memsync.history.journal import read_journal

    os.nice(10)
    (profile, *directories), refs = json.load(sys.stdin)
    paths = Paths(profile, *(one and Path(one) for one in directories))
    store = Store(paths.store)
    for ref in refs:
        if tip := store.tip(ref):
            read_journal(store, ref, tip, paths)


if __name__ == "__main__":
    main()
