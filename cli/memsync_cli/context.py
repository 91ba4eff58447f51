"""The session that the commands hand to ``memsync.api``, from this process's environment."""

import os

import memsync.api

_profile: str | None = None


def use_profile(name: str | None) -> None:
    global _profile
    _profile = name or None


def profile() -> str | None:
    return _profile


def session() -> "memsync.api.Session":
    from pathlib import Path  # a hook that the standby answers does without

    try:
        directory = Path.cwd()
    except OSError:  # it has been removed
        directory = Path("/")
    return memsync.api.Session(os.environ, _profile, directory)
