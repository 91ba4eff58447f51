"""Listing the projects without pygit2, for as long as the read model knows each branch's tip."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from memsync import readmodel
from memsync.paths import Paths
from memsync.store import layout
from memsync.store.catalog import Catalog, Contents
from memsync.store.records import Record
from memsync.system.refs import read_refs

if TYPE_CHECKING:
    from memsync.store.repository import Store

_COMMITS = readmodel.Kind(readmodel.CACHE, "catalog", dict[str, Any])


def open_catalog(paths: Paths) -> Catalog:
    """It takes no lock, and reads only the branches that moved since any process last opened it."""
    source = _Remembered(paths)
    branches = source.refs(layout.HEADS).keys()
    catalog = Catalog(source)
    if source.used.keys() != source.known.keys():
        _COMMITS.write(paths, "", source.used)
        if source.refs(layout.HEADS).keys() != branches:  # one may have been forgotten meanwhile
            _COMMITS.discard(paths)
    return catalog


class _Remembered:
    """What the read model has of each commit. A commit never changes, so none goes out of date."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self.known: dict[str, Any] = _COMMITS.read(paths) or {}
        self.used: dict[str, Any] = {}

    def refs(self, prefix: str) -> dict[str, str]:
        return read_refs(self._paths.store, prefix)

    def contents(self, commit: str) -> Contents:
        self.used[commit] = self.known.get(commit) or self._store.contents(commit)
        records, *rest = self.used[commit]
        return Contents(tuple(records), *rest)

    def log_entry(self, commit: str) -> Record:
        name = f"entry {commit}"
        self.used[name] = self.known.get(name) or self._store.log_entry(commit)
        return dict(self.used[name])

    @cached_property
    def _store(self) -> "Store":
        from memsync.store.repository import Store

        return Store(self._paths.store)
