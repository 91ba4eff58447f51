"""Keeping profiles apart: each has a client directory of its own."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from memsync.client.folders import real
from memsync.errors import MemsyncError
from memsync.paths import Paths, find_paths
from memsync.settings import Settings, load_settings


def require_own_client(paths: Paths, settings: Settings, environment: Mapping[str, str]) -> None:
    """Two stores over one directory would each upload the other's notes."""
    asked = environment.get("CLAUDE_CONFIG_DIR")
    if asked and settings.client_directory and real(asked) != real(paths.client):
        raise MemsyncError(
            f"CLAUDE_CONFIG_DIR is {asked}, but {_called(paths.profile)} records {paths.client}. "
            "Give the other directory a profile of its own, or, if it has moved, change "
            f"`client_directory` in {paths.settings}.",
            safe="Nothing was changed.",
            fix="memsync --profile NAME init",
        )
    for profile, client in _set_up(environment):
        if profile != paths.profile and client == real(paths.client) and not paths.store.exists():
            option = f" --profile {paths.profile}" if paths.profile else ""
            raise MemsyncError(
                f"{paths.client} is already recorded by {_called(profile)}, "
                "and each profile needs a client directory of its own.",
                safe="Nothing was changed.",
                fix=f"CLAUDE_CONFIG_DIR=DIRECTORY memsync{option} init",
            )


def others(paths: Paths, environment: Mapping[str, str]) -> list[str | None]:
    return [profile for profile, _ in _set_up(environment) if profile != paths.profile]


def _set_up(environment: Mapping[str, str]) -> Iterator[tuple[str | None, Path]]:
    """Each profile that has a store, and its client directory."""
    default = find_paths(environment)
    for profile in [None, *(path.name for path in default.data.glob("profiles/*"))]:
        try:
            paths = find_paths(environment, profile)
            stored = load_settings(paths.settings).client_directory
        except MemsyncError:
            continue  # its own commands say what is wrong with it
        if paths.store.exists():
            yield profile, real(os.path.expanduser(stored) if stored else paths.home / ".claude")


def _called(profile: str | None) -> str:
    return f"the profile {profile}" if profile else "the default profile"
