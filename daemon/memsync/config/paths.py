"""Where memsync and the client keep things, for one profile."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from memsync.clients import directory as client_directory
from memsync.errors import MemsyncError
from memsync.system.disk import real

DEFAULT = "default"  # the remote that the setting `remote:` names


class Paths(NamedTuple):
    profile: str | None
    home: Path
    client: Path  # the client's directory
    client_record: Path  # its list of projects and MCP servers
    config: Path
    data: Path  # the store and local decisions
    cache: Path  # can be deleted at any time
    state: Path  # logs
    runtime: Path | None  # in memory, where the system has such a place
    moved_projects: Path | None = None  # the environment has the client keep its folders there

    @property
    def projects(self) -> Path:
        return client_directory.projects_in(self.client)

    @property
    def settings(self) -> Path:
        return self.config / "config.yaml"

    @property
    def key(self) -> Path:
        return self.data / "key"

    def key_of(self, remote: str) -> Path:
        return self.key if remote == DEFAULT else self.data / "keys" / remote

    def next_key_of(self, remote: str) -> Path:
        """It exists only while that remote's key is being changed."""
        return self.key_of(remote).with_suffix(".next")

    def former_keys_of(self, remote: str) -> list[Path]:
        """The newest first."""
        file = self.key_of(remote)
        return sorted(file.parent.glob(f"{file.name}.before-*"), reverse=True)

    def network_lock_of(self, remote: str) -> Path:
        return self.network_lock if remote == DEFAULT else self.data / f"network-{remote}.lock"

    def scratch_of(self, remote: str) -> Path:
        return self.cache / "remote" if remote == DEFAULT else self.cache / "remotes" / remote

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
    def everywhere(self) -> Path:
        """The folder of the notes that are for every project."""
        return self.data / "everywhere"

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
    def search_lock(self) -> Path:
        return self.cache / "search.lock"

    @property
    def derived(self) -> Path:
        """The cache's directory: the only cache that may hold text of notes or prompts."""
        return self.cache / "derived"

    def with_client(self, directory: str | None) -> "Paths":
        """With the client directory that the settings name, if they do."""
        if directory is None:
            return self
        client, record = client_directory.locate(self.home, directory)
        moved = self.moved_projects if client == self.client else None  # else it is another's
        return self._replace(client=client, client_record=record, moved_projects=moved)

    def of_profile(self, profile: str | None) -> "Paths":
        """The same user's directories for another profile."""

        def sibling(own: Path) -> Path:
            base = own.parents[1] if self.profile else own
            return base / "profiles" / profile if profile else base

        config, data, cache, state = map(sibling, (self.config, self.data, self.cache, self.state))
        return self._replace(profile=profile, config=config, data=data, cache=cache, state=state)

    def of_other_profiles(self) -> list["Paths"]:
        default = self.of_profile(None)
        tops = (default.data, default.config)
        names = sorted({path.name for top in tops for path in top.glob("profiles/*")})
        return [self.of_profile(name) for name in (None, *names) if name != self.profile]

    def for_profile(self, command: str) -> str:
        """A command to suggest, for this profile."""
        if not self.profile:
            return command
        named = f"memsync --profile {self.profile} "
        if command.startswith("memsync "):
            return command.replace("memsync ", named, 1)
        return named.join(command.rsplit("memsync ", 1)) if " && memsync " in command else command

    def shorten(self, path: Path | str) -> str:
        """The path as a person writes it, with ``~`` for the home directory."""
        inside = Path(path).is_relative_to(self.home)
        return str("~" / Path(path).relative_to(self.home)) if inside else str(path)


def find_paths(environment: Mapping[str, str], profile: str | None = None) -> Paths:
    if profile is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", profile):
        raise MemsyncError(f"{profile!r} cannot name a profile. Use letters, digits, - and _.")
    home = real(environment.get("HOME") or Path.home())

    def own(variable: str, default: str) -> Path:
        given = Path(environment.get(variable, ""))
        return (given if given.is_absolute() else home / default) / "memsync"

    client, record = client_directory.locate(home, client_directory.chosen_by(environment))
    runtime = Path(environment.get("XDG_RUNTIME_DIR", ""))
    moved = environment.get(client_directory.REMOTE_FOLDERS)
    return Paths(
        profile=None,
        home=home,
        client=client,
        client_record=record,
        config=own("XDG_CONFIG_HOME", ".config"),
        data=own("XDG_DATA_HOME", ".local/share"),
        cache=own("XDG_CACHE_HOME", ".cache"),
        state=own("XDG_STATE_HOME", ".local/state"),
        runtime=runtime / "memsync" if runtime.is_absolute() else None,
        moved_projects=client_directory.projects_in(Path(moved).absolute()) if moved else None,
    ).of_profile(profile)
