"""The service loop. It waits for a trigger, and runs the same cycle that ``memsync sync`` does.

The cycle's first look is made here. ``network.py`` does the rest, in a thread for each remote.
"""

import logging
import os
import time
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from pathlib import Path

from memsync import databases, health
from memsync.clients.checkout import ROOTS, root_of
from memsync.clients.folders import transcript_directories
from memsync.config.paths import DEFAULT
from memsync.config.settings import load_settings
from memsync.errors import MemsyncError
from memsync.folder.scan import FolderListing, list_folder
from memsync.folder.writing import RETRY
from memsync.health import Attention
from memsync.service.network import Network
from memsync.service.triggers import Agenda, Newcomer, Schedule, Task, Trigger, Triggers
from memsync.service.upkeep import Upkeep
from memsync.setup import access
from memsync.sync import attention, maintenance
from memsync.sync.look import Looked
from memsync.sync.machine import Machine
from memsync.sync.reads import CONVERSATIONS
from memsync.system.disk import Signature, signature
from memsync.system.watcher import Watcher

log = logging.getLogger(__name__)

TICK = 5  # the loop comes round at least this often
GATHER = 0.002  # events this close together make one look
FETCH_FIRST = 1.5  # a new project waits this long for the remote to say that it has one already
BLIND_SCAN = 10  # seconds between scans while there are not enough watches
QUIET = 2  # seconds after a change at which the store is packed, if it needs to be
CHECK_REST = 20  # after a check of the store, errors start no other for this many times as long
POLL = 3  # seconds between looks at local files: watching them would take threads for each checkout
CLONE_WAITS = (0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120)


class Service:
    def __init__(self, machine: Machine, on_tick: Callable[[], None] = lambda: None) -> None:
        """``on_tick`` is called for as long as the loop is making progress."""
        self.machine = machine
        self.agenda = Agenda()
        self._on_tick = on_tick
        machine.on_progress = lambda done, total: on_tick()
        self._keys = _keys_of(machine)
        names = machine.settings.all_remotes
        self.networks = [Network(machine, name, self._after_round) for name in names]
        self.upkeep = Upkeep(machine)
        self._activity = Activity(machine)
        self._triggers: Triggers | None = None
        self._watched: object = None
        self._awaiting_fetch: frozenset[Path] = frozenset()
        self._local_files: dict[Path, FolderListing] = {}  # by checkout, as last polled
        self._next_check = -float("inf")

    def stop(self) -> None:
        self.agenda.add(Task.STOP)

    def run(self) -> bool:
        """Returns True if the settings or a key changed, and False when it was told to stop."""
        with ExitStack() as stack:
            self._watcher = Watcher(
                transcript_directories(self.machine.paths),
                self._on_change,
                lambda: self.add(Task.EVERYTHING),
            )
            stack.callback(self._watcher.close)
            schedule = Schedule(self.add)
            stack.callback(schedule.close)
            self.upkeep.start()
            stack.callback(self.upkeep.stop)
            for network in self.networks:
                network.paused = True  # until a first look has applied the settings
                network.start()
                stack.callback(network.stop)
            due: set[Hashable] = {Task.WATCHES, Task.EVERYTHING, Task.SETTINGS, Task.ACTIVITY}
            self.agenda.add(Task.CHECK_STORE, TICK)
            self.upkeep.agenda.add(Task.UPKEEP, QUIET)
            while True:
                self._on_tick()
                if schedule.clock_jumped():
                    for network in self.networks:
                        network.pace.start_over()
                    self.add(Task.FETCH)
                    due.add(Task.EVERYTHING)
                self._work(due)
                if Task.STOP in due:
                    return False
                if Task.SETTINGS in due and self._settings_changed():
                    return True
                if self._keys != _keys_of(self.machine):
                    return True
                due = self.agenda.take(TICK)

    def add(self, trigger: Trigger) -> None:
        if trigger in (Task.FETCH, Task.PUSH):
            for network in self.networks:
                network.agenda.add(trigger)
        elif trigger == Task.READ_AHEAD:
            self.upkeep.agenda.add(trigger)
        else:
            self.agenda.add(trigger, GATHER)

    def offer_handoffs(self) -> None:
        for network in self.networks:
            network.has_handoffs = True
        self.add(Task.PUSH)

    def _on_change(self, path: str, is_directory: bool) -> None:
        if not self._triggers:
            return
        for trigger in self._triggers.of(path, is_directory):
            self.add(trigger)
            if trigger == Task.PUSH:  # a branch has moved, perhaps by a command's fetch
                self.upkeep.agenda.add(Task.UPKEEP, QUIET)

    def _after_round(self, looked: Looked) -> None:
        self._follow_up(looked)
        if self._keys != _keys_of(self.machine):
            self.agenda.add(Task.SETTINGS)
        for folder in self._awaiting_fetch:
            self.agenda.add(folder)

    def _work(self, due: set[Hashable]) -> None:
        """Do what is due. An error is noted for ``status``, and all is tried again soon."""
        try:
            if Task.ACTIVITY in due:
                self._follow_conversations()
            if Task.ACCESS in due:
                access.answer(self.machine.paths)
            suspect = self.machine.may_be_damaged and time.monotonic() > self._next_check
            if (suspect or Task.CHECK_STORE in due) and self._repair():
                due |= {Task.EVERYTHING, Task.WATCHES}
                self.add(Task.FETCH)
            if due & {Task.WATCHES, Task.EVERYTHING}:
                self._watch()
                self.add(Task.PUSH)  # a command that changed a home has finished by now
            if self.machine.settings.local_files and due & {Task.LOCAL_FILES, Task.WATCHES}:
                due |= self._poll_local_files()
            self._look(due)
        except Exception as error:
            expected = isinstance(error, MemsyncError)
            log.error("A look failed: %s", error, exc_info=not expected)
            health.note_failure(self.machine.paths, "look", attention.about_failed_look(error))
            self.machine.may_be_damaged = not expected
            self.agenda.add(Task.EVERYTHING, TICK)

    def _follow_conversations(self) -> None:
        """Have the git hosts that a conversation is waiting for polled quickly, and no others."""
        hosts = [one for one in self.networks if one.remote and one.remote.local_path is None]
        if hosts:
            self.agenda.add(Task.ACTIVITY, TICK)  # in the place of an idle round of the loop
            awaited = self._activity.awaited_remotes()
            for network in hosts:
                network.set_awaited(network.name in awaited)

    def _poll_local_files(self) -> set[Path]:
        """List each checkout's local files. Returns the folders of those where they changed."""
        self.agenda.add(Task.LOCAL_FILES, POLL)
        polled, known = self._triggers.polled if self._triggers else {}, self._local_files
        self._local_files = {}
        for checkout in polled:
            with suppress(OSError, MemsyncError):  # a look tells of that
                self._local_files[checkout] = list_folder(checkout, ROOTS)
        return {polled[one] for one, found in self._local_files.items() if found != known.get(one)}

    def _repair(self) -> bool:
        """Check the store, and rebuild it if it is damaged. Returns whether it was.

        A damaged store records nothing, so the next check should come soon. But a check of a large
        store is slow, so the wait grows with the time that this one took, up to ``RETRY``.
        """
        start = time.monotonic()
        try:
            return maintenance.repair_if_damaged(self.machine)
        finally:
            end = time.monotonic()
            self._next_check = end + min(RETRY, CHECK_REST * (end - start))

    def _look(self, due: set[Hashable]) -> None:
        """Look at the folders and new directories that are due, and schedule what is left to do.

        A folder that needs a new project first waits ``FETCH_FIRST`` seconds for a fetch, in case
        another machine has started one for it. A clone that is under way is looked at again later.
        """
        folders = {item for item in due if isinstance(item, Path)}
        newcomers = [item for item in due if isinstance(item, Newcomer)]
        if not (folders or newcomers or Task.EVERYTHING in due):
            return
        can_fetch = any(network.remote and not network.pace.failures for network in self.networks)
        create = not can_fetch or not self._awaiting_fetch.isdisjoint(folders)
        with self.machine.locked() as tx:
            checkouts = tx.tracker.newcomers([newcomer.path for newcomer in newcomers])
            wanted = None if Task.EVERYTHING in due else folders
            looked = self.machine.look_locked(tx, wanted, checkouts=checkouts, create=create)
            seen = {new: tx.registry.at(new.path) for new in newcomers}
        for (path, attempt), checkout in seen.items():
            found = checkout.seen if checkout else None
            is_whole = checkout and found and (checkout.project or (found.head and found.origin))
            if not is_whole and attempt < len(CLONE_WAITS) and os.path.isdir(path):
                self.agenda.add(Newcomer(path, attempt + 1), CLONE_WAITS[attempt])
            elif not os.path.lexists(path) and attempt == 0 and checkout and checkout.project:
                self.agenda.add(Task.EVERYTHING, 1)  # it may have been copied to another disk
        self._awaiting_fetch = (self._awaiting_fetch - folders) | looked.need_fetch
        for folder in looked.need_fetch:
            self.agenda.add(folder, FETCH_FIRST)
        if looked.need_fetch:
            self.add(Task.FETCH)
        if looked.moved:
            self.add(Task.PUSH)
        self._follow_up(looked)

    def _follow_up(self, looked: Looked) -> None:
        for folder, wait in looked.again.items():
            self.agenda.add(folder, wait)
        if looked.moved:
            self.upkeep.agenda.add(Task.UPKEEP, QUIET)

    def _watch(self) -> None:
        """Bring the file watches up to date with the folders and checkouts that are known now."""
        remotes = [one.remote.local_path for one in self.networks if one.remote]
        with self.machine.locked() as tx:
            tx.finder.survey()  # a command or a hook may have found a folder
            known = self._triggers.watches if self._triggers else None
            self._triggers = Triggers(self.machine.paths, tx, list(filter(None, remotes)))
            if self._watcher.watch(self._triggers.watches) and known is not None:
                # Whatever happened there before the watch began went unseen.
                for folder in self._triggers.outside:
                    self.agenda.add(folder)
            if self._watcher.limit or self._watched != self._watcher.limit or known is None:
                self.machine.report.note("watches", _about_limit(self._watcher.limit))
                self.machine.report.finish(tx)
            self._watched = self._watcher.limit
        if self._watcher.limit:
            self.agenda.add(Task.EVERYTHING, BLIND_SCAN)

    def _settings_changed(self) -> bool:
        """Whether the settings file now says something else than this loop was started with.

        While the file is invalid, recording goes on, but every remote is paused.
        """
        try:
            changed = load_settings(self.machine.paths.settings) != self.machine.settings
        except MemsyncError as error:
            log.error("%s", error.message)
            for network in self.networks:
                network.paused = True
            return False
        for network in self.networks:
            if network.paused and not changed:
                network.paused = False
                network.agenda.add(Task.FETCH)
        return changed


def _about_limit(setting: str | None) -> list[Attention]:
    if setting is None:
        return []
    message = f"{setting} is used up, so changes are found by a scan every {BLIND_SCAN} seconds"
    value = 524_288 if setting.endswith("watches") else 1024
    return [Attention("watches", None, message, f"sudo sysctl {setting}={value}")]


def _keys_of(machine: Machine) -> list[object]:
    """It changes with any of the remotes' keys, which each network reads only when it starts."""
    paths, names = machine.paths, machine.settings.all_remotes
    return [signature(file) for n in names for file in (paths.key_of(n), paths.next_key_of(n))]


# Which remotes a conversation on this machine is waiting for.
#
# The hooks keep an entry for each conversation in ``ACTIVITY``, and write it at its start, at
# each prompt and at its end. The service only reads those, so this costs the hooks nothing.


AFTER_A_PROMPT = 600  # seconds for which a conversation counts as going on
WITHOUT_A_PROMPT = 60  # it has only just started, or it has ended


class Activity:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._quiet: Signature | None = None  # of ``ACTIVITY``, when it showed no conversation

    def awaited_remotes(self) -> set[str]:
        """The home of each conversation's project, and ``default`` for every project's notes.

        A customer's host is not asked more often, and so learns nothing, during other work.
        """
        directories, names = self._directories(), set(self._machine.settings.all_remotes)
        if not directories:
            return set()
        if names == {DEFAULT}:
            return names
        with self._machine.locked() as tx:
            checkouts = (tx.registry.at(root_of(Path(one))) for one in directories if one)
            homes = {tx.snapshot.home(one.branch).remote for one in checkouts if one and one.branch}
        return names & {DEFAULT, *homes}

    def _directories(self) -> set[str]:
        """The directories in which conversations are going on.

        On an idle machine this costs one ``stat``: if ``ACTIVITY`` has not changed since it last
        showed no conversation, it is not opened.
        """
        paths = self._machine.paths
        now = signature(databases.ACTIVITY.file_of(paths))
        if now == self._quiet:
            return set()
        found = {
            entry.value.directory
            for seconds in (AFTER_A_PROMPT, WITHOUT_A_PROMPT)
            for entry in CONVERSATIONS.recent(paths, seconds).values()
            if entry.value.prompt or seconds == WITHOUT_A_PROMPT
        }
        self._quiet = None if found else now
        return found
