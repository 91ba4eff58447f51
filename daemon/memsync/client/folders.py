"""Where the client keeps a checkout's folder."""

import os
from functools import lru_cache
from pathlib import Path

from memsync.client.records import read_json
from memsync.client.slug import slug_of
from memsync.paths import Paths

# With `user_memory`, these and nothing else in the client's directory are notes.
USER_MEMORY = ("CLAUDE.md", "rules", "agent-memory")


def default_folder(paths: Paths, checkout: Path) -> Path:
    return paths.projects / slug_of(checkout) / "memory"


def user_wide_folder(paths: Paths) -> Path | None:
    """The one folder that the user's own settings give to every checkout."""
    return _memory_directory(paths, paths.client / "settings.json")


def checkout_folder(paths: Paths, checkout: Path) -> Path | None:
    """The folder that the checkout's settings ask for. It counts only if the user trusts it."""
    for name in ("settings.local.json", "settings.json"):
        if folder := _memory_directory(paths, checkout / ".claude" / name):
            return folder
    return None


def holds_more_than_notes(paths: Paths, folder: Path) -> bool:
    """Whether recording this directory would take in a home, the client's files or our own."""
    wholes, private = _guarded(paths)
    inside = f"{str(folder).rstrip('/')}/"
    return any(whole.startswith(inside) for whole in wholes) or inside.startswith(private)


@lru_cache(maxsize=8)
def _guarded(paths: Paths) -> tuple[tuple[str, ...], tuple[str, ...]]:
    wholes = (paths.home, paths.client, paths.projects, paths.data, paths.config)
    private = (paths.home / ".ssh", paths.home / ".gnupg", paths.home / ".aws", paths.data)
    return tuple(f"{real(p)}/" for p in wholes), tuple(f"{real(p)}/" for p in private)


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def _memory_directory(paths: Paths, settings: Path) -> Path | None:
    given = read_json(settings).get("autoMemoryDirectory")
    if not isinstance(given, str) or not given.startswith(("/", "~/")):
        return None
    try:
        folder = real(paths.home / given.removeprefix("~/"))
    except ValueError:
        return None
    return None if holds_more_than_notes(paths, folder) else folder
