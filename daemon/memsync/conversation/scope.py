"""What a conversation may be shown, and a cache of that for the hooks that cannot wait."""

import json
from typing import NamedTuple

from memsync.conversation import cache
from memsync.paths import Paths


class Scope(NamedTuple):
    folder: str
    project: list[str] | None  # a branch's area and key; None when nothing may be shown
    recall: bool
    strays: list[str]  # another project's notes in the folder
    allowed: list[str]  # fingerprints of what only looks like a secret


def remember(paths: Paths, directory: str, scope: Scope) -> None:
    cache.write(paths, "scope", directory, [scope, _conditions(paths, scope)])


def discard(paths: Paths, directory: str) -> None:
    cache.file_for(paths, "scope", directory).unlink(missing_ok=True)


def remembered(paths: Paths, directory: str) -> Scope | None:
    """None once the settings have changed, or the folder has gone to another project."""
    try:
        fields, conditions = cache.read(paths, "scope", directory)
        scope = Scope(*fields)
    except (TypeError, ValueError):
        return None
    return scope if conditions == _conditions(paths, scope) else None


def _conditions(paths: Paths, scope: Scope) -> list[object]:
    try:
        # `folder.marker` has the reader, but importing it would cost a quarter of the hook's time.
        with open(f"{scope.folder}/.memsync", "rb") as marker:
            project = json.load(marker)["project"]
    except (OSError, ValueError, LookupError, TypeError):
        project = None
    return [cache.signature(paths.settings), str(paths.client), project]
