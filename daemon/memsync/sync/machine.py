"""One machine: its paths, its settings, and access to its store.

Every change goes through ``with machine.locked() as tx``, which takes the store's lock and gives a
``Transaction``. ``machine.look()`` does that, and brings folders and projects into step.
"""

import contextlib
import copy
import logging
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from memsync.config.paths import Paths
from memsync.config.settings import Settings, load_settings
from memsync.errors import MemsyncError
from memsync.migrate import heirs
from memsync.migrate import store as old_stores
from memsync.projects import clones, profiles
from memsync.projects.observing import take_snapshot
from memsync.projects.patterns import read_patterns
from memsync.projects.reader import Reader
from memsync.projects.registry import Registry
from memsync.projects.snapshot import Snapshot
from memsync.projects.tracker import Tracker
from memsync.store.catalog import Catalog
from memsync.store.repository import Store
from memsync.sync.look import Look, Looked
from memsync.sync.reporting import Report
from memsync.sync.transaction import Transaction
from memsync.system import lock
from memsync.system.disk import signature
from memsync.system.git import Git

# Only the service keeps a log. A command shows the same trouble in its own words.
logging.getLogger("memsync").addHandler(logging.NullHandler())


@dataclass
class _Kept:
    """What one turn with the lock leaves for the next, so that it reads only what has changed."""

    transaction: Transaction | None = None
    store_signature: object = None


class Machine:
    def __init__(
        self,
        paths: Paths,
        settings: Settings,
        git: Git,
        *,
        clock: Callable[[], float] = time.time,
        reader: Reader | None = None,
        rehearsal_of: Paths | None = None,
    ) -> None:
        """With ``rehearsal_of``, ``paths`` has a copy of that store, and no folder is changed."""
        self.paths = paths.with_client(settings.client_directory)
        self.settings = settings
        self.git = git
        self.clock = clock
        self.patience: float | None = None  # seconds to wait for a lock, before `lock.Busy`
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self.report = Report(self.paths)
        self.may_be_damaged = False  # something failed in a way that a damaged store would explain
        self.reader = reader or Reader(git)
        self._rehearsal_of = rehearsal_of
        self.settings_signature = signature(paths.settings)
        self._kept = _Kept()

    def with_patience(self, seconds: float) -> "Machine":
        """The same machine, for a caller that waits no longer than that for a lock."""
        patient = copy.copy(self)
        patient.patience = seconds
        return patient

    def is_current_for(self, paths: Paths) -> bool:
        """Whether a machine that was made for these paths now would be the same."""
        has_those_paths = paths.with_client(self.settings.client_directory) == self.paths
        return has_those_paths and self._has_current_settings()

    @contextlib.contextmanager
    def locked(self) -> Iterator[Transaction]:
        """Take the store's lock for a transaction. Unless that fails, the registry is saved."""
        if self._rehearsal_of is None:
            profiles.require_own_client(self.paths, self.settings)
        with lock.hold(self.paths.store_lock, self.patience):
            kept = self._kept
            tx, kept.transaction = kept.transaction, None  # after an error, all is read afresh
            if tx is None or kept.store_signature != signature(self.paths.store / "HEAD"):
                tx = Transaction(
                    self.paths, self.settings, self.git, self.reader, self.clock, self._rehearsal_of
                )
                tx.tracker.on_follow = lambda: self.on_progress(0, 0)
                kept.store_signature = signature(self.paths.store / "HEAD")
                old_stores.upgrade(tx)
            tx.begin()
            if not tx.is_rehearsal:
                clones.notice_a_copy(tx.registry, self.settings.machine_name, self.paths.data)
            yield tx
            tx.end()
            kept.transaction = tx

    def look(
        self,
        folders: Collection[Path] | None = None,
        *,
        checkouts: Collection[Path] = (),
        create: bool = True,
        hurry: bool = False,
    ) -> Looked:
        """Give these folders, and the folders of these checkouts, a pass.

        The other folders of a project that changes get one too. With ``folders`` None, every folder
        does. Without ``create``, a folder that needs a new project is left in ``need_fetch``.
        """
        with self.locked() as tx:
            return self.look_locked(tx, folders, checkouts=checkouts, create=create, hurry=hurry)

    def look_locked(
        self,
        tx: Transaction,
        folders: Collection[Path] | None = (),
        *,
        checkouts: Collection[Path] = (),
        create: bool = True,
        hurry: bool = False,
    ) -> Looked:
        """As ``look``, for a caller that has the lock, and has perhaps just moved a branch."""
        if tx.registry.format is None and tx.catalog.projects:
            folders = None  # the registry is lost, and every marker must be heard before a push
        if tx.catalog.logs and tx.snapshot is not tx.settled:
            self.report.note("upgrade", heirs.catch_up(tx))
        look = Look(tx, self.report, create, hurry, self.on_progress)
        try:
            return look.run(folders, checkouts)
        finally:
            self.may_be_damaged |= look.may_be_damaged

    def snapshot_for_showing(self, catalog: Catalog, registry: Registry) -> Snapshot:
        """It is taken without the lock, so nothing may be decided by it."""
        tracker = Tracker(registry, self.reader, self.paths.home)
        store = Store(self.paths.store) if catalog.projects else None
        patterns = read_patterns(self.settings, registry, self.paths.home)
        return take_snapshot(store, catalog, tracker, self.settings, patterns)

    def require_current_settings(self) -> None:
        """Raise if the settings file has changed since this machine was made.

        It is called before each push. The user may just have added a ``local_only`` pattern, and
        the push must not go by the old ones.
        """
        if not self._has_current_settings():
            message = "The settings changed during the sync, so nothing was pushed."
            raise SettingsChanged(message, fix="memsync sync")

    def _has_current_settings(self) -> bool:
        now = signature(self.paths.settings)
        if now != self.settings_signature:
            with contextlib.suppress(MemsyncError):
                if load_settings(self.paths.settings) == self.settings:
                    self.settings_signature = now  # it was only saved again
        return now == self.settings_signature


class SettingsChanged(MemsyncError):
    """The push was called off. The remote is not at fault, so this is not noted as its error."""
