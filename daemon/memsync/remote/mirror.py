"""A mirror: one remote's branches as last seen, and the only refs in the store that it moves."""

import contextlib
import time
from collections.abc import Mapping
from typing import NamedTuple

from memsync.remote.branches import Branches, differing
from memsync.remote.repository import Repository, RepositoryError, lines
from memsync.system.refs import read_refs


class Mirror(NamedTuple):
    store: Repository
    prefix: str

    def read(self) -> Branches:
        return read_refs(self.store.path, self.prefix)

    def replace(self, present: Mapping[str, str], wanted: Mapping[str, str]) -> None:
        self.update(dict.fromkeys(present.keys() - wanted.keys()) | differing(wanted, present))

    def update(self, changes: Mapping[str, str | None]) -> None:
        """The objects must be on disk already. None deletes."""
        if not changes:
            return
        commands = lines(
            f"update {self.prefix}{branch} {commit}" if commit else f"delete {self.prefix}{branch}"
            for branch, commit in changes.items()
        )
        try:
            self.store.run("update-ref", "--no-deref", "--stdin", stdin=commands)
        except RepositoryError:
            self._clear_wreckage()
            self.store.run("update-ref", "--no-deref", "--stdin", stdin=commands)

    def _clear_wreckage(self) -> None:
        """Remove what a killed git left.

        Only packing can hold a lock here, for an instant, and git has just waited a second for it.
        """
        store = self.store.path
        for path in (store / self.prefix).rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.is_file() and (path.suffix == ".lock" or path.stat().st_size < 40):
                    path.unlink()
        # These guard the store's own branches too, so they get far longer.
        for path in (store / "packed-refs.new", store / "packed-refs.lock"):
            with contextlib.suppress(FileNotFoundError):
                if abs(time.time() - path.stat().st_mtime) > 60:
                    path.unlink()
