"""A summary of each project: where it is, and how much has been going on in it."""

from pathlib import Path
from typing import NamedTuple

from memsync.history.project import History
from memsync.identity.registry import Registry
from memsync.store import records
from memsync.store.catalog import Catalog, Project
from memsync.store.layout import Branch

WEEKS = 12
_WEEK = 7 * 86_400


class Summary(NamedTuple):
    project: Project
    folders: list[Path]  # on this machine, as are the checkouts
    checkouts: list[Path]
    machines: list[str]
    last_change: int | None
    activity: list[int]  # changes in each of the last weeks, oldest first


def summarise(
    histories: list[History], catalog: Catalog, registry: Registry, now: float
) -> list[Summary]:
    folders: dict[Branch, list[Path]] = {}
    checkouts: dict[Branch, set[Path]] = {}
    machines: dict[Branch, set[str]] = {}
    for path, folder in registry.folders.items():
        if folder.branch and not folder.untracked and path.is_dir():
            folders.setdefault(catalog.resolve(folder.branch), []).append(path)
    owned = [(checkout.branch, checkout) for checkout in registry.checkouts.values()]
    owned += [
        (f.branch, registry.checkouts[f.checkout]) for f in registry.folders.values() if f.alone
    ]
    for branch, checkout in owned:
        if branch and checkout.path and checkout.path.is_dir():
            checkouts.setdefault(catalog.resolve(branch), set()).add(checkout.path)
    for area in {history.project.branch.area for history in histories}:
        for branch, record in catalog.checkouts(area).values():
            machines.setdefault(branch, set()).add(record["machine"])
    summaries = []
    for history in histories:
        project = history.project
        times = [event.time for event in history.journal.events() if not event.quiet]
        activity = [0] * WEEKS
        for time in times:
            if (age := int(max(now - time, 0) // _WEEK)) < WEEKS:
                activity[-1 - age] += 1
        ever = {record["machine"] for record in project.of_kind(records.CHECKOUT)}
        summaries.append(
            Summary(
                project,
                sorted(folders.get(project.branch, ())),
                sorted(checkouts.get(project.branch, ())),
                sorted(machines.get(project.branch, ever)),
                max(times, default=None),
                activity,
            )
        )
    return summaries
