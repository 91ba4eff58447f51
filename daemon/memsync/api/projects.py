"""Projects: what there is, where each goes, and correcting what belongs to which.

``linking.py`` has the calls that are not defined here.
A project is named by its name, its id or a path. A relative path starts at the session's directory.
"""

import contextlib
import os
import time
from bisect import bisect
from collections.abc import Callable, Collection
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from memsync.api.forgetting import Forgetting, forget
from memsync.api.linking import (
    Linked,
    Suggestion,
    Unlink,
    keep_apart,
    link,
    project_named,
    suggestions,
    track,
    unlink,
    untrack,
)
from memsync.clients.checkout import root_of
from memsync.clients.folders import checkout_folder, managed_folder
from memsync.clients.settings import Loaded, agent_indexes, instruction_files, turned_off_by
from memsync.config.settings import HERE
from memsync.conversation.checkout import identify
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.folder.scan import read_file
from memsync.health import found_by_looks
from memsync.history.journal import open_catalog
from memsync.history.project import History
from memsync.history.selection import select
from memsync.notes import index
from memsync.notes.text import decode
from memsync.projects.finder import folder_at
from memsync.projects.homes import Home
from memsync.projects.lookup import handle, project_at
from memsync.projects.registry import IN_GIT, SHARED_SLUG, Registry
from memsync.projects.snapshot import Snapshot
from memsync.remote.url import without_credentials
from memsync.session import Session
from memsync.store import records
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.sync import linking, moving
from memsync.sync.attention import command
from memsync.sync.cycle import sync_now
from memsync.sync.machine import Machine
from memsync.sync.transaction import Transaction
from memsync.system import lock
from memsync.system.disk import real
from memsync.units import WEEK

__all__ = [
    "HERE",
    "WEEKS",
    "Forgetting",
    "Home",
    "Homed",
    "Linked",
    "ProjectSummary",
    "Suggestion",
    "Unlink",
    "Where",
    "accept",
    "forget",
    "home",
    "keep_apart",
    "link",
    "projects",
    "suggestions",
    "track",
    "unlink",
    "untrack",
    "where",
]


# A summary of each project: where it is, and how much has been going on in it.


WEEKS = 12


class ProjectSummary(NamedTuple):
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
) -> list[ProjectSummary]:
    folders: dict[Branch, list[Path]] = {}
    checkouts: dict[Branch, set[Path]] = {}
    present: dict[Branch, list[records.CheckoutRecord]] = {}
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
        known = present.get(project.branch) or project.checkouts
        summaries.append(
            ProjectSummary(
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


# What memsync and the client make of one directory.


_LOCK_WAIT = 2
_ALONE = {
    SHARED_SLUG: "a checkout of another project has the same folder",
    IN_GIT: "the checkout's own git tracks the folder",
}


class Where(NamedTuple):
    checkout: Path
    folder: Path
    project: Project | None
    home: Home | None
    standing: str  # in a few words, what is done with the folder
    turned_off_by: str | None  # the variable or the file that turns the client's memory off
    untrusted_folder: Path | None  # the checkout's settings ask for it, and are not trusted
    loads: list[Loaded]
    unloaded_entries: int  # of the index, past the client's limit


def where(session: Session, path: Path = Path()) -> Where:
    """A directory's folder, project and home, and which files the client loads there."""
    machine, directory = session.machine(), real(session.directory / path)
    paths, root = machine.paths, root_of(directory)
    if paths.store.exists():  # the checkout may have been moved or cloned a moment ago
        with contextlib.suppress(lock.Busy):
            identify(machine.with_patience(_LOCK_WAIT), directory, session.environment)
    folder = folder_at(paths, root, directory)
    by = turned_off_by(paths.client, directory, session.environment)
    off = str(by) if by else None
    loads = instruction_files(paths, directory)
    if not off:
        if (folder / index.INDEX).is_file():
            loads.append(Loaded(folder / index.INDEX, "index"))
        loads += agent_indexes(paths, root)
    asked, unloaded = None if managed_folder(paths) else checkout_folder(paths, root, directory), 0
    with contextlib.suppress(OSError):
        unloaded = len(index.unloaded_entries(decode(read_file(folder / index.INDEX)[0]) or ""))
    untrusted = asked if asked != folder else None
    return Where(root, folder, *_standing(machine, root, folder), off, untrusted, loads, unloaded)


def _standing(
    machine: Machine, root: Path, folder: Path
) -> tuple[Project | None, Home | None, str]:
    paths = machine.paths
    if not paths.store.exists():
        return None, None, f"nothing is recorded until `{paths.for_profile('memsync init')}`"
    catalog, registry = open_catalog(paths), Registry(paths.registry)
    now, entry, checkout = (
        machine.snapshot_for_showing(catalog, registry),
        registry.folders.get(folder),
        registry.at(root),
    )
    project = project_at(catalog, registry, folder if entry and entry.branch else root)
    found = now.home(project.branch) if project else None
    if checkout and now.is_excluded(checkout):
        return project, found, "excluded by the settings"
    if entry and entry.untracked:
        return project, found, "untracked"
    if found is None:
        return None, None, "no note has been recorded here yet"
    if entry and entry.alone:
        return project, found, f"recorded on this machine alone: {_ALONE[entry.alone]}"
    return project, found, "syncs with the remote" if found.remote else "recorded on this machine"


# The calls: ``projects``, ``home`` and ``accept``.


class Homed(NamedTuple):
    project: Project
    home: Home
    url: str | None  # of that remote, or of the one that has had the project
    undo: str | None = None  # after a change, the command that reverses it
    copies: tuple[str, ...] = ()  # the addresses of other remotes that have it
    error: MemsyncError | None = None  # after a move, what kept a remote from hearing of it
    unlinked: tuple[str, ...] = ()  # before a move, the projects whose notes its history has too


def projects(session: Session, only: str | None = None) -> list[ProjectSummary]:
    """Every project by name, or ``only`` one, with its home, its places and its activity."""
    chosen = select(session, only, everywhere=True)
    now = session.machine().snapshot_for_showing(chosen.catalog, chosen.registry)
    return summarise(chosen.histories, now, chosen.registry, time.time())


def home(
    session: Session,
    project: str,
    place: str | None = None,
    *,
    confirm: Callable[[Homed], None] = lambda _: None,
    erase: Callable[[Homed], bool] = lambda _: False,
    with_unlinked: Callable[[Homed], bool] = lambda _: False,
) -> Homed:
    """A project's home and the reason. With ``place``, a remote's name or "here", change it first.

    ``confirm`` is asked only if notes will go to a remote. If another remote has the project,
    ``erase`` is then asked whether that one should lose its copy. No machine loses a note.
    Before both, ``with_unlinked`` has to agree if the move would upload another project's notes.
    """
    machine, remote = session.recorded(), None if place == HERE else place
    with machine.locked() as tx:
        before = _homed(tx, project_named(session, tx, project))
        if remote:
            linking.check_home(tx, before.project, remote)
            holders = moving.holders(tx, before.project.branch) - {remote}
            leaves = holders | set(moving.left_behind(tx, before.project.branch))
            plan = before._replace(
                url=_urls(tx, [remote])[0],
                copies=_urls(tx, leaves),
                unlinked=tuple(linking.unlinked_in_history(tx, before.project, remote)),
            )
    if place is None:
        return before
    allowed = plan.unlinked if remote else ()
    if remote and allowed and not with_unlinked(plan):
        with machine.locked() as tx:
            linking.check_history(tx, before.project, remote, allowed=())
    if remote and remote != before.home.remote:
        confirm(plan)
    is_erased = bool(remote and plan.copies and erase(plan))
    is_move = bool(remote and plan.copies)
    if is_move:  # so that it takes all that the old remote has
        sync_now(machine)
    with session.changing(share=not is_move) as tx:
        found = project_named(session, tx, before.project.branch.key)
        linking.choose_home(tx, found, remote, erase=is_erased, with_unlinked=allowed)
    error = sync_now(machine).error if is_move else None
    with machine.locked() as tx:
        after = _homed(tx, project_named(session, tx, found.branch.key))
        undo = command("home", handle(tx.catalog, after.project), before.home.remote or HERE)
    return after._replace(
        undo=undo if after.home.remote != before.home.remote else None, error=error
    )


def accept(session: Session, path: Path, *, undo: bool = False) -> tuple[Path, str]:
    """Accept the gaps that there are at a path, or below it. Returns it, and the undo."""
    given = Path(os.path.normpath(session.directory / path))
    # The gap may be that the file is a symlink, so its last part is followed only if need be.
    places = (real(given.parent) / given.name, real(given))
    with session.changing(share=False) as tx:
        for place in places:
            if undo and str(place) in tx.registry.accepted:
                tx.registry.put_accepted(place, ())
                return place, command("accept", str(place))
            if not undo and (reasons := _gaps_at(tx, place)):
                tx.registry.put_accepted(
                    place, {*reasons, *tx.registry.accepted.get(str(place), ())}
                )
                return place, command("accept", str(place), "--undo")
        message = f"`status` names nothing at {given} that could be accepted."
        if undo:
            message = (
                f"{given} is not accepted. These are: {', '.join(tx.registry.accepted) or 'none'}."
            )
    raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync status")


def _gaps_at(tx: Transaction, place: Path) -> set[str]:
    needs = found_by_looks(tx.paths, tx.clock())
    return {
        one.gap for one in needs if one.gap and one.path and Path(one.path).is_relative_to(place)
    }


def _homed(tx: Transaction, project: Project) -> Homed:
    found = tx.snapshot.home(project.branch)
    urls = _urls(tx, [found.remote] if found.remote else moving.holders(tx, project.branch))
    copies = _urls(tx, moving.left_behind(tx, project.branch))
    return Homed(project, found, next(iter(urls), None), copies=copies)


def _urls(tx: Transaction, names: Collection[str]) -> tuple[str, ...]:
    remotes = tx.settings.all_remotes.values()
    return tuple(without_credentials(remote.url) for remote in remotes if remote.name in names)
