"""File system events, through watchdog. They are hints: a scan is the truth."""

import contextlib
import errno
import logging
import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from watchdog import events, observers
from watchdog.observers.api import BaseObserver, EventEmitter, ObservedWatch

from memsync.system.platform import birthmark

if TYPE_CHECKING:
    from memsync.system.fsevents import Poller

log = logging.getLogger(__name__)

# One filter for all watches, as overlapping ones overwrite each other's. On Linux, a write is
# noticed when its file is closed.
_FILTER: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.FileClosedEvent if sys.platform == "linux" else events.FileModifiedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]
_INOTIFY_LOG = "watchdog.observers.inotify"
_LIMITS = {
    errno.ENOSPC: "fs.inotify.max_user_watches",
    errno.EMFILE: "fs.inotify.max_user_instances",
}


class Watcher(events.FileSystemEventHandler):
    def __init__(
        self,
        quiet: re.Pattern[str],
        on_change: Callable[[str, bool], None],
        on_loss: Callable[[], None],
    ) -> None:
        """``on_change`` gets a path, and whether it is a directory.

        In the directories that ``quiet`` matches, a write to a file need not be reported.
        """
        self._on_change = on_change
        self._on_loss = on_loss
        self._watches: dict[tuple[Path, bool, object], ObservedWatch] = {}
        self._observer, self._poller = _observer(quiet, self._report)
        self._observer.start()
        self.limit: str | None = None  # the system setting that keeps a watch from starting
        self._has_gaps = False
        logging.getLogger(_INOTIFY_LOG).addFilter(self._on_log)

    def watch(self, wanted: Mapping[Path, bool]) -> bool:
        """Watch just these directories, the true ones with all below. Returns whether any is new.

        A watch follows the directory and not its name, so one that was made again is watched anew.
        A file whose edits matter is named too, beside its directory, for a system that polls.
        """
        if self._poller:
            self._poller.watch([path for path, recursive in wanted.items() if not recursive])
            wanted = {path: True for path, recursive in wanted.items() if recursive}
        trees = {path for path, recursive in wanted.items() if recursive}
        keys = {
            (path, recursive, mark)
            for path, recursive in wanted.items()
            if trees.isdisjoint(path.parents) and (mark := _identity(path))
        }
        has_gaps, self._has_gaps = self._has_gaps, False
        alive = {emitter.watch for emitter in self._observer.emitters if _is_working(emitter)}
        for key, watch in list(self._watches.items()):
            if key not in keys or watch not in alive or (has_gaps and key[1]):
                self._observer.unschedule(self._watches.pop(key))
        before, self.limit = len(self._watches), None
        for key in sorted(keys - self._watches.keys(), key=lambda key: not key[1]):
            try:
                self._watches[key] = self._observer.schedule(
                    self, str(key[0]), recursive=key[1], event_filter=_FILTER
                )
            except OSError as error:
                self.limit = self.limit or _LIMITS.get(error.errno or 0)
        return len(self._watches) > before

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._on_loss()
        else:
            for path in filter(None, (event.src_path, event.dest_path)):
                self._report(os.fsdecode(path), event.is_directory)

    def close(self) -> None:
        logging.getLogger(_INOTIFY_LOG).removeFilter(self._on_log)
        self._observer.stop()
        if self._poller:
            self._poller.close()

    def _report(self, path: str, is_directory: bool) -> None:
        try:
            self._on_change(path, is_directory)
        except Exception:  # it would end the thread
            log.exception("An event could not be handled")

    def _on_log(self, record: logging.LogRecord) -> bool:
        """A warning is all that watchdog gives when a new directory cannot be watched."""
        if record.levelno >= logging.WARNING:
            self._has_gaps = True
            self._on_loss()
        return False


def _observer(
    quiet: re.Pattern[str], on_change: Callable[[str, bool], None]
) -> "tuple[BaseObserver, Poller | None]":
    if getattr(observers.Observer, "__name__", None) == "FSEventsObserver":
        from memsync.system import fsevents

        return fsevents.Observer(quiet), fsevents.Poller(on_change)
    if sys.platform == "linux":
        from memsync.system import inotify

        with contextlib.suppress(OSError):  # at the limit, watchdog's own tries at every watch
            return inotify.Observer(quiet), None
    return observers.Observer(), None


def _is_working(emitter: EventEmitter) -> bool:
    return emitter.is_alive() and emitter.should_keep_running()


def _identity(path: Path) -> object:
    try:
        return (birthmark(path) or path.stat().st_ino) if path.is_dir() else None
    except OSError:
        return None
