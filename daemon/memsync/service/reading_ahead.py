"""Keeping the cache current, so that no command or page has to read the store while somebody waits.

A few new commits are read here. Anything larger is left to a process of its own, so that it takes
neither the service's memory nor its turn at the interpreter. That one also indexes for search and
reviews the notes.
"""

import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from itertools import islice

from memsync import readmodel
from memsync.history import indexing
from memsync.paths import Paths
from memsync.store import layout
from memsync.store.repository import Store

MANY = 200  # commits


class ReadingAhead:
    def __init__(self, paths: Paths, environment: Mapping[str, str]) -> None:
        self._paths, self._environment = paths, environment
        self._read_apart: dict[str, str] = {}  # the tips when the process last started
        self._process: subprocess.Popen[bytes] | None = None

    def catch_up(self, *, thoroughly: bool) -> None:
        """``thoroughly``: start the process for any change since it last ran.

        If it fails, nothing is reported here. A command then reads for itself, and shows the error.
        """
        store = Store(self._paths.store)
        prefixes = (layout.PROJECTS, layout.HELD, layout.WHY)
        tips = {one + key: tip for one in prefixes for key, tip in store.refs(one).items()}
        known = dict(readmodel.CACHE.rows(self._paths, "SELECT ref, tip FROM branches"))
        is_due = thoroughly and tips != self._read_apart
        for ref, tip in tips.items() - known.items():
            if _is_little(store, ref, tip, known.get(ref)):
                readmodel.CACHE.ask(
                    self._paths, partial(indexing.catch_up, paths=self._paths, ref=ref)
                )
            else:
                is_due |= tips != self._read_apart
        if is_due:
            self._read_apart = tips
            self._run_apart()

    def interrupt(self) -> None:
        if self._process:
            self._process.kill()

    def _run_apart(self) -> None:
        module, profile = "memsync.api.reading_ahead", self._paths.profile or ""
        nowhere = subprocess.DEVNULL  # an error might quote a note
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", module, profile],
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            env=self._environment,
        )
        self._process.wait()


def _is_little(store: Store, ref: str, tip: str, known: str | None) -> bool:
    """A project that is read afresh never is, since one commit can have 20,000 notes."""
    since = known if known and store.contains(tip, known) else None
    if since is None and ref.startswith(layout.PROJECTS):
        return False
    return len(list(islice(store.commits(tip, since), MANY))) < MANY
