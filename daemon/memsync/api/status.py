"""Is everything safe and synced? It never uses the network."""

import hashlib
import os
import time
from typing import NamedTuple

from memsync import databases, health
from memsync.config.installation import is_running
from memsync.config.paths import DEFAULT, Paths
from memsync.config.settings import Settings, load_settings
from memsync.errors import ForeignClient
from memsync.folder import freshness
from memsync.health import (
    Attention,
    Findings,
    RemoteState,
    needs_a_person,
    note_said,
    remote_states,
)
from memsync.session import Session
from memsync.units import count

__all__ = ["Attention", "RemoteState", "Status", "status"]

_NOT_SET_UP = Attention("setup", None, "Nothing is recorded on this machine yet", "memsync init")
_SETTINGS = databases.Kind(databases.CACHE, "settings", Settings)
_STOPS_EVERYTHING = ("service", "remote", "not_synced", "failed", "disk")
_FORBIDS_A_TICK = (*_STOPS_EVERYTHING, "unwritten", "waiting", "erasure")


class Status(NamedTuple):
    store: str
    is_set_up: bool
    projects: int
    notes: int
    is_running: bool  # the service
    remotes: list[RemoteState]  # the default one first
    synced: set[str]  # the names of those that have all that they should
    attention: list[Attention]  # what needs a person
    is_recorded: bool  # no change waits for that
    kept: int  # the projects whose home is this machine
    news: list[Attention]  # what other machines have done, which needs no answer

    @property
    def remote(self) -> RemoteState | None:
        """The default one."""
        return next((one for one in self.remotes if one.name == DEFAULT), None)

    @property
    def is_synced(self) -> bool:
        return bool(self.remotes) and len(self.synced) == len(self.remotes)

    @property
    def is_well(self) -> bool:
        is_stopped = any(need.gap or need.kind in _FORBIDS_A_TICK for need in self.attention)
        return self.is_recorded and (self.is_synced or not self.remotes) and not is_stopped


def status(session: Session) -> Status:
    """While the service runs, this only reads what it found. Otherwise it records first."""
    paths, settings = session.load(_settings(session.own_paths))
    running, is_set_up = is_running(paths), paths.store.exists()
    must_look = is_set_up and not (running and health.read_findings(paths))
    unrecorded = _look(session) if must_look else []
    findings = health.read_findings(paths) or Findings(0, 0, {})
    needs = needs_a_person(paths, settings, time.time()) if is_set_up or running else [_NOT_SET_UP]
    remotes = remote_states(paths, settings)
    waiting = freshness.unrecorded_since(paths) if running else None
    of_disks = health.about_disks(paths) if is_set_up else []
    needs = list(dict.fromkeys(of_disks + needs + unrecorded))
    if running and not any(need.kind in _STOPS_EVERYTHING for need in needs):
        needs = health.about_service(waiting, remotes, time.time()) + needs
    is_recorded = not (unrecorded or waiting)
    answered = (one.name for one in remotes if one.last_sync and not one.error)
    synced = {n for n in answered if is_set_up and is_recorded and not health.unpushed(paths, n)}
    news = health.news(paths, findings, time.time())
    note_said(paths, needs + news)
    counts = findings.projects, findings.notes
    return Status(
        str(paths.store),
        is_set_up,
        *counts,
        running,
        remotes,
        synced,
        needs,
        is_recorded,
        findings.kept,
        news,
    )


def _settings(paths: Paths) -> Settings:
    """From the cache while the file is the same, since decoding it is slow to start."""
    if not (
        paths.store.exists() and paths.settings.is_file() and os.access(paths.settings, os.R_OK)
    ):
        return load_settings(paths.settings)
    stamp = hashlib.sha256(paths.settings.read_bytes()).hexdigest()
    if known := _SETTINGS.read(paths, stamp=stamp):
        return known
    settings = load_settings(paths.settings)
    _SETTINGS.write(paths, "", settings, stamp)
    return settings


def _look(session: Session) -> list[Attention]:
    """Record what has changed. Returns what kept something from being recorded."""
    from memsync.sync.attention import about_failed_look
    from memsync.sync.cycle import settle

    machine = session.machine()
    try:
        # The remote may have a project for a new folder, so that waits for a fetch.
        looked = machine.look(create=not machine.settings.all_remotes)
    except ForeignClient:
        raise
    except Exception as error:
        return [about_failed_look(error)]
    waiting = len(looked.need_fetch)
    if looked.unsettled:  # deletions are recorded once they have stopped
        settle(machine, looked)
    if not machine.report.is_stored:
        return [health.about_the_cache(machine.paths)]
    message = f"The next sync records {count(waiting, 'new folder')}"
    return [Attention("not_recorded", None, message, "memsync sync")] if waiting else []
