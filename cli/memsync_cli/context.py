"""What the commands hand to the library: paths, settings and a machine, from the environment."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from memsync.errors import MemsyncError
from memsync.paths import Paths, find_paths

if TYPE_CHECKING:
    from memsync.settings import Settings
    from memsync.sync.machine import Machine
    from memsync.sync.state import State

_profile: str | None = None


def use_profile(name: str | None) -> None:
    global _profile
    _profile = name or None


def profile() -> str | None:
    return _profile


def own_paths() -> Paths:
    """Without reading the settings, and so perhaps with the wrong client directory."""
    return find_paths(os.environ, _profile)


def load() -> tuple[Paths, Settings]:
    from memsync.settings import load_settings

    paths = own_paths()
    settings = load_settings(paths.settings)
    if settings.client_directory:
        client = os.path.expanduser(settings.client_directory)
        paths = find_paths({**os.environ, "CLAUDE_CONFIG_DIR": client}, _profile)
    return paths, settings


def machine() -> Machine:
    from memsync.sync.machine import Machine
    from memsync.system.git import Git

    return Machine(*load(), Git(os.environ))


def current_directory() -> Path:
    try:
        return Path.cwd()
    except OSError:
        return Path("/")


def require_store(paths: Paths) -> None:
    if not paths.store.exists():
        raise MemsyncError("Nothing has been recorded on this machine yet.", fix="memsync init")


def looked() -> Machine:
    """The machine, with all that is on disk recorded."""
    from memsync.sync.rounds import settle

    made = machine()
    require_store(made.paths)
    settle(made, made.look())
    return made


@contextmanager
def changing(machine: Machine, *, share: bool = True) -> Iterator[State]:
    """For a command that commits: it starts from the disk, and ends with the folders written.

    The result is pushed at once, unless the service is there to do it.
    """
    from memsync.setup.installation import is_running
    from memsync.sync.rounds import settle, sync_now
    from memsync_cli import terminal

    require_store(machine.paths)
    settle(machine, machine.look())
    with machine.locked() as state:
        yield state
    settle(machine, machine.look())
    if share and machine.settings.remote and not is_running(machine.paths):
        error = sync_now(machine).error
        if error:
            terminal.say(f"The other machines get this at the next sync. {error.message}")
