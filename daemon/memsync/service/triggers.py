"""What the service watches, and what an event there calls for.

A write to ``<slug>/memory/deploy.md`` asks for a look at that folder. A branch that moves in the
store asks for a push, and one that moves in a remote that is a path asks for a fetch. A new
directory beside a known checkout may be a clone, and is looked at too.
"""

import os
import threading
import time
from collections.abc import Callable, Hashable
from datetime import UTC
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

from memsync.clients.directory import settings_in
from memsync.clients.folders import USER_MEMORY, touched_by
from memsync.config.paths import Paths
from memsync.notes.names import is_worth_a_look
from memsync.setup import access
from memsync.sync import local_files
from memsync.sync.transaction import Transaction
from memsync.system.disk import real
from memsync.units import DAY

MAX_PARENTS = 16  # each watch costs a thread


class Task(Enum):
    EVERYTHING = auto()  # look at every folder
    WATCHES = auto()  # what is to be watched may have changed
    SETTINGS = auto()
    FETCH = auto()
    PUSH = auto()
    POLL = auto()  # ask a git host for news, while a conversation waits for it
    ACTIVITY = auto()  # see whether one does
    UPKEEP = auto()
    READ_AHEAD = auto()  # upkeep, and also index for search and review
    CHECK_STORE = auto()
    ACCESS = auto()  # `doctor` asks what the service can read
    LOCAL_FILES = auto()  # see whether any has changed
    STOP = auto()


class Newcomer(NamedTuple):
    """A directory that appeared beside known checkouts. A clone takes a while to be one."""

    path: Path
    attempt: int = 0


Trigger = Task | Newcomer | Path  # a path is a folder to look at


class Triggers:
    """Built afresh whenever the folders or checkouts change; read by the watcher's thread."""

    def __init__(self, paths: Paths, tx: Transaction, remotes: list[Path]) -> None:
        finder = tx.finder
        self._paths = paths
        self._real_projects = f"{real(paths.projects)}/"
        self.outside = [
            folder
            for folder in tx.registry.folders
            if not str(folder).startswith(self._real_projects) and finder.is_wanted(folder)
        ]
        self._folders = {
            f"{folder}/": folder for folder in self.outside if folder != finder.user_memory
        }
        self._user_memory = finder.user_memory
        owners = ((folder, local_files.checkout_of(tx, folder)) for folder in tx.registry.folders)
        self.polled = {owner.path: folder for folder, owner in owners if owner and owner.path}
        self._parents = set(map(str, tx.tracker.parents()[:MAX_PARENTS]))
        self._trees = {f"{real(paths.store)}/refs/heads/": Task.PUSH}
        for remote in remotes:
            refs = "reftable" if (remote / "reftable").is_dir() else "refs/heads"
            self._trees[f"{real(remote)}/{refs}/"] = Task.FETCH
        self._store = str(real(paths.store))
        self._files: dict[str, list[Trigger]] = {
            str(real(paths.settings)): [Task.SETTINGS],
            str(real(paths.config) / paths.settings.name): [Task.SETTINGS],
            str(real(paths.registry)): [Task.WATCHES],
            str(real(access.question(paths))): [Task.ACCESS],
            str(settings_in(real(paths.client))): [Task.EVERYTHING],
        }
        # The way down to each tree is watched too, for when that is removed or does not exist yet.
        trees = [paths.projects, real(paths.projects), paths.config, *self._folders.values()]
        if finder.user_wide:
            trees.append(finder.user_wide)
        self._ways = {
            str(real(up.parent) / up.name) for tree in trees for up in (tree, *tree.parents)
        }
        above = [next(up for up in tree.parents if os.path.isdir(up)) for tree in trees]

        shallow = [*above, *map(Path, self._parents), *map(Path, self._files)]
        shallow += (Path(file).parent for file in (*self._files, self._store))
        deep = [real(paths.projects), *map(Path, self._trees), *self._folders.values()]
        if finder.user_memory:
            deep += (finder.user_memory / name for name in USER_MEMORY)
        self.watches = dict.fromkeys(map(real, shallow), False) | dict.fromkeys(deep, True)

    def of(self, path: str, is_directory: bool) -> list[Trigger]:
        """What an event at this path asks the service to do. Most events ask for nothing."""
        if path.startswith(self._real_projects):
            found = touched_by(self._paths, path.removeprefix(self._real_projects))
            return [found[0]] if found and (not found[1] or is_worth_a_look(found[1])) else []
        if path in self._files:
            return self._files[path]
        if path == self._store:  # it went, or was made anew
            return [Task.CHECK_STORE, Task.EVERYTHING, Task.FETCH]
        if path in self._ways:
            return [Task.WATCHES, Task.EVERYTHING, Task.SETTINGS]
        for tree, task in self._trees.items():
            if path.startswith(tree):
                return [] if path.endswith(".lock") else [task]
        for tree, folder in self._folders.items():
            if path.startswith(tree):
                return [folder] if is_worth_a_look(path.removeprefix(tree)) else []
        inside = path.removeprefix(f"{self._user_memory}/")
        if (
            self._user_memory
            and inside.partition("/")[0] in USER_MEMORY
            and is_worth_a_look(inside)
        ):
            return [self._user_memory, *([Task.WATCHES] if is_directory else [])]
        parent, _, name = path.rpartition("/")
        if is_directory and (parent or "/") in self._parents and not name.startswith("."):
            return [Newcomer(Path(path))]
        return []


# What is due when, on the monotonic clock. Any thread adds to it, and one waits on it.


class Agenda:
    def __init__(self) -> None:
        self._due: dict[Hashable, float] = {}
        self._changed = threading.Condition()

    def add(self, item: Hashable, delay: float = 0) -> None:
        """An item that is already due sooner stays so."""
        with self._changed:
            when = time.monotonic() + delay
            if when < self._due.get(item, float("inf")):
                self._due[item] = when
                self._changed.notify()

    def take(self, timeout: float | None = None) -> set[Hashable]:
        """Wait for the items that are due. Empty if the time ran out first."""
        deadline = [] if timeout is None else [time.monotonic() + timeout]
        with self._changed:
            while True:
                now = time.monotonic()
                due = {item for item, when in self._due.items() if when <= now}
                if due or (deadline and now >= deadline[0]):
                    for item in due:
                        del self._due[item]
                    return due
                soonest = min([*self._due.values(), *deadline], default=None)
                self._changed.wait(None if soonest is None else soonest - now)


# The jobs that come round by the clock, through APScheduler.


INTERVALS = {Task.FETCH: 30, Task.EVERYTHING: 1800, Task.READ_AHEAD: 3600, Task.CHECK_STORE: DAY}
_JUMP = 20  # seconds


class Schedule:
    def __init__(self, add: Callable[[Task], None]) -> None:
        # A job only adds to an agenda, so it runs in the scheduler's own thread.
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": DebugExecutor()},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
        )
        self._add = add
        self._last = (time.time(), time.monotonic())
        self._plan()
        self._scheduler.start()

    def clock_jumped(self) -> bool:
        """Whether the machine slept, or its clock was set, since this was last asked."""
        (wall, steady), self._last = self._last, (time.time(), time.monotonic())
        jumped = abs((self._last[0] - wall) - (self._last[1] - steady)) > _JUMP
        if jumped:
            self._plan()  # a clock that was set back would stall every job
        return jumped

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)

    def _plan(self) -> None:
        for task, seconds in INTERVALS.items():
            trigger = IntervalTrigger(seconds=seconds, timezone=UTC)
            self._scheduler.add_job(self._add, trigger, [task], id=task.name, replace_existing=True)
