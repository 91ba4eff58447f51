"""Who is asking, and from where: what every call of ``memsync.api`` starts from.

Making one reads nothing and loads nothing heavy, since each prompt waits for that.
"""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from memsync.clients import directory as client
from memsync.config.paths import Paths, find_paths
from memsync.errors import ForeignClient, MemsyncError
from memsync.system import lock

if TYPE_CHECKING:
    from memsync.config.settings import Settings
    from memsync.sync.machine import Machine
    from memsync.sync.transaction import Transaction


class Session:
    def __init__(
        self,
        environment: Mapping[str, str],
        profile: str | None = None,
        directory: Path = Path("/"),
    ) -> None:
        """``directory`` says which project is meant where none is named."""
        self.environment = environment
        self.directory = directory
        # These are found without the settings, and so perhaps with the wrong client directory.
        self.own_paths = find_paths(environment, profile)
        self.on_notice: Callable[[str], None] = lambda text: None  # what is beside the answer
        self.on_progress: Callable[[str], None] = lambda text: None  # "" when a step is over
        self.records_first = True  # a question starts by recording what has changed on disk
        # A person may type a part of a note's name, or a path. Without this, the note that is
        # changed is the one of just that name in just that project, or none.
        self.guesses_names = True
        self.running: Machine | None = None  # the service's, when that answers a hook
        self.on_handoff: Callable[[], None] = lambda: None  # has the service push it

    def without_recording(self) -> Session:
        """For further questions of one call, and for those asked under the store's lock."""
        session = copy.copy(self)
        session.records_first = False
        return session

    def load(self, settings: Settings | None = None) -> tuple[Paths, Settings]:
        """The paths and the settings. Raises if the client directory is another profile's."""
        from memsync.config.settings import load_settings

        settings = settings or load_settings(self.own_paths.settings)
        paths = self.own_paths.with_client(settings.client_directory)
        if paths.profile or paths.client != client.usual(paths.home):
            from memsync.projects.profiles import require_own_client

            require_own_client(paths, settings)
        return paths, settings

    def machine(self) -> Machine:
        from memsync.sync.machine import Machine
        from memsync.system.git import Git

        if self.running:
            return self.running
        return Machine(*self.load(), Git(self.environment))

    def machine_for_client(self, in_use: str | None) -> Machine:
        """For a hook or a tool. A conversation in another client directory is not ours."""
        machine = self.machine()
        if in_use and os.path.realpath(in_use) != os.path.realpath(machine.paths.client):
            raise ForeignClient(f"memsync has no history to show for a client in {in_use}.")
        return machine

    def require_store(self) -> None:
        if not self.own_paths.store.exists():
            raise MemsyncError("Nothing has been recorded on this machine yet.", fix="memsync init")

    def recorded(self) -> Machine:
        """The machine, with all that is on disk recorded."""
        from memsync.sync.cycle import settle

        machine = self.machine()
        self.require_store()
        settle(machine, machine.look())
        return machine

    @contextmanager
    def changing(self, *, share: bool = True) -> Iterator[Transaction]:
        """For a change to the store: it starts from the disk, and ends with the folders written.

        The result is pushed at once, unless the service is there to do it.
        """
        from memsync.sync.cycle import settle, sync_now

        machine = self.recorded()
        with machine.locked() as tx:
            yield tx
        settle(machine, machine.look())
        is_left_to_us = machine.settings.all_remotes and not lock.is_held(
            machine.paths.service_lock
        )
        if share and is_left_to_us and (error := sync_now(machine).error):
            self.on_notice(f"The other machines get this at the next sync. {error.message}")

    @contextmanager
    def working(self, doing: str, machine: Machine | None = None) -> Iterator[None]:
        """Report a step that may take a while."""

        def count(done: int, total: int) -> None:
            self.on_progress(f"{doing}… folder {done + 1} of {total}" if total else f"{doing}…")

        if machine:
            machine.on_progress = count
        count(0, 0)
        try:
            yield
        finally:
            self.on_progress("")
