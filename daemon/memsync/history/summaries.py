"""A summary of each project: where it is, and how much has been going on in it."""

from bisect import bisect
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from memsync.history.project import History
from memsync.homes import Home
from memsync.identity.registry import Registry
from memsync.store import records
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.sync.snapshot import Snapshot
from memsync.units import WEEK

WEEKS = 12


class Summary(NamedTuple):
    project: Project
    home: Home
    folders: list[Path]  # on this machine, as are the checkouts
    checkouts: list[Path]
    machines: list[str]
    last_change: int | None
    activity: list[int]  # changes in each of the last weeks, oldest first

    @property
    def origin(self) -> str | None:
        return self.project.origin


def summarise(
    histories: list[History], now: Snapshot, registry: Registry, today: float
) -> list[Summary]:
    folders: dict[Branch, list[Path]] = {}
    checkouts: dict[Branch, set[Path]] = {}
    present: dict[Branch, list[records.Record]] = {}
    for path, folder in registry.folders.items():
        if folder.branch and not folder.untracked and path.is_dir():
            folders.setdefault(now.resolve(folder.branch), []).append(path)
    owned = [(checkout.branch, checkout) for checkout in registry.checkouts.values()]
    owned += [
        (f.branch, registry.checkouts[f.checkout]) for f in registry.folders.values() if f.alone
    ]
    for branch, checkout in owned:
        if branch and checkout.path and checkout.path.is_dir():
            checkouts.setdefault(now.resolve(branch), set()).add(checkout.path)
    for branch, record in now.on_record.values():
        present.setdefault(branch, []).append(record)
    summaries = []
    for history in histories:
        project = history.project
        times = history.times()
        starts = [bisect(times, today - weeks * WEEK) for weeks in range(WEEKS, 0, -1)]
        activity = [end - start for start, end in pairwise([*starts, len(times)])]
        known = present.get(project.branch) or project.of_kind(records.CHECKOUT)
        summaries.append(
            Summary(
                project,
                now.home(project.branch),
                sorted(folders.get(project.branch, ())),
                sorted(checkouts.get(project.branch, ())),
                sorted(set(map(history.machines.of_record, known))),
                times[-1] if times else None,
                activity,
            )
        )
    return summaries
