"""Where memsync and the client keep things, for one profile."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError


class Paths(NamedTuple):
    profile: str | None
    home: Path
    client: Path  # ~/.claude
    client_record: Path  # ~/.claude.json
    config: Path
    data: Path  # the store and local decisions
    cache: Path  # can be deleted at any time
    state: Path  # logs
    runtime: Path | None  # in memory, where the system has such a place

    @property
    def projects(self) -> Path:
        return self.client / "projects"

    @property
    def settings(self) -> Path:
        return self.config / "config.yaml"

    @property
    def key(self) -> Path:
        return self.data / "key"

    @property
    def store(self) -> Path:
        return self.data / "store.git"

    @property
    def registry(self) -> Path:
        return self.data / "registry.json"

    @property
    def kept(self) -> Path:
        """What the user chose to keep in a review: a file for each project's id."""
        return self.data / "kept"

    @property
    def store_lock(self) -> Path:
        return self.data / "store.lock"

    @property
    def network_lock(self) -> Path:
        return self.data / "network.lock"

    @property
    def service_lock(self) -> Path:
        return self.data / "service.lock"

    @property
    def derived(self) -> Path:
        """The only cache that may hold text from notes or prompts. `forget` removes it whole."""
        return self.cache / "derived"

    def shorten(self, path: Path | str) -> str:
        """The path as a person writes it, with ``~`` for the home directory."""
        inside = Path(path).is_relative_to(self.home)
        return str("~" / Path(path).relative_to(self.home)) if inside else str(path)


def find_paths(environment: Mapping[str, str], profile: str | None = None) -> Paths:
    if profile is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", profile):
        raise MemsyncError(f"{profile!r} cannot name a profile. Use letters, digits, - and _.")
    home = Path(environment.get("HOME") or Path.home()).resolve()

    def own(variable: str, default: str) -> Path:
        given = Path(environment.get(variable, ""))
        directory = (given if given.is_absolute() else home / default) / "memsync"
        return directory / "profiles" / profile if profile else directory

    client = environment.get("CLAUDE_CONFIG_DIR")
    runtime = Path(environment.get("XDG_RUNTIME_DIR", ""))
    return Paths(
        profile=profile,
        home=home,
        client=Path(client).absolute() if client else home / ".claude",
        client_record=(Path(client).absolute() if client else home) / ".claude.json",
        config=own("XDG_CONFIG_HOME", ".config"),
        data=own("XDG_DATA_HOME", ".local/share"),
        cache=own("XDG_CACHE_HOME", ".cache"),
        state=own("XDG_STATE_HOME", ".local/state"),
        runtime=runtime / "memsync" if runtime.is_absolute() else None,
    )
