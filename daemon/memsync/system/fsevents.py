"""On macOS, a watchdog observer that streams whole trees and polls single directories.

An FSEvents stream is always recursive, so one on ``~/code`` would hear of every file that a build
writes. Such a directory is polled instead, which costs one ``stat`` a second. For the trees,
watchdog's own emitter would keep the inode of every file, and say nothing of dropped events.
"""

import os
import re
import stat
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from watchdog import events
from watchdog.observers.api import BaseObserver, EventEmitter
from watchdog.observers.fsevents import FSEventsEmitter

from memsync.system.disk import Signature, signature_of

POLL = 1.0  # seconds


class Observer(BaseObserver):
    def __init__(self, quiet: re.Pattern[str]) -> None:
        super().__init__(_Emitter, quiet=quiet)


class _Emitter(FSEventsEmitter):
    def __init__(self, *arguments: Any, quiet: re.Pattern[str], **options: Any) -> None:
        options["event_filter"] = None  # the kinds that it names are not told apart here
        super().__init__(*arguments, **options)
        self._quiet = quiet

    def queue_events(self, timeout: float, native: list[Any]) -> None:  # type: ignore[override]
        """FSEvents folds several changes into one event, so each only names its path."""
        for event in native:
            dropped = event.must_scan_subdirs or event.is_user_dropped or event.is_kernel_dropped
            if event.is_root_changed:
                self.stop()  # the stream is of a directory that has gone, and is started anew
            if dropped or event.is_root_changed:
                EventEmitter.queue_event(self, events.EventsLostEvent(self.watch.path))
            elif event.is_directory:
                EventEmitter.queue_event(self, events.DirModifiedEvent(event.path))
            elif not self._may_be_left_out(event):
                EventEmitter.queue_event(self, events.FileModifiedEvent(event.path))

    def _may_be_left_out(self, event: Any) -> bool:
        """A symlink is neither a file nor a directory here, and can become a folder."""
        is_write = event.is_file and event.is_modified
        return bool(is_write and self._quiet.fullmatch(os.path.dirname(event.path)))


class _Seen(NamedTuple):
    signature: Signature | None
    entries: frozenset[tuple[str, int, bool]]  # each name, its inode, and if it is a directory
    is_directory: bool = False
    is_settled: bool = False  # two changes within one tick of the disk's clock leave the same times


class Poller:
    """Tells of each entry that comes to a directory or leaves it, and of each change of a file."""

    def __init__(self, on_change: Callable[[str, bool], None]) -> None:
        self._on_change = on_change
        self._seen: dict[Path, _Seen] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def watch(self, paths: Collection[Path]) -> None:
        with self._lock:
            self._seen = {path: self._seen.get(path) or _look(path, None) for path in paths}

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        while not self._closed.wait(POLL):
            with self._lock:
                before = self._seen
                self._seen = after = {path: _look(path, seen) for path, seen in before.items()}
            for path, new in after.items():
                old = before[path]
                if old.signature != new.signature and not (old.is_directory and new.is_directory):
                    self._on_change(str(path), old.is_directory or new.is_directory)
                if old is not new:
                    for name, _, is_directory in old.entries ^ new.entries:
                        self._on_change(str(path / name), is_directory)


def _look(path: Path, before: _Seen | None) -> _Seen:
    try:
        status = path.stat()
    except OSError:
        return _Seen(None, frozenset())
    signature, is_directory = signature_of(status), stat.S_ISDIR(status.st_mode)
    is_same = before is not None and before.signature == signature
    if before and is_same and before.is_settled:
        return before
    return _Seen(signature, _entries(path) if is_directory else frozenset(), is_directory, is_same)


def _entries(directory: Path) -> frozenset[tuple[str, int, bool]]:
    try:
        with os.scandir(directory) as found:
            return frozenset((e.name, e.inode(), e.is_dir(follow_symlinks=False)) for e in found)
    except OSError:
        return frozenset()
