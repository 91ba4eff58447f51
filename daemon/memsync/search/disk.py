"""Noticing that folders may hold something new, when no service is there to record it."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from memsync.client.folders import USER_MEMORY, default_folder
from memsync.client.roots import root_of
from memsync.history import cache
from memsync.identity.registry import Registry
from memsync.notes.names import MAX_DEPTH
from memsync.paths import Paths
from memsync.search.listing import Listed


def when_touched(
    paths: Paths, registry: Registry, project: Listed | None, cwd: Path, act: Callable[[], bool]
) -> bool:
    """Act if a file in the project's folders, or in any, was touched since that last succeeded."""
    file = paths.derived / "search-folders"
    own = str(default_folder(paths, root_of(cwd)))
    sums = {own: _sum(own, None, 0)} if project is None else {}
    for path, folder in registry.folders.items():
        if folder.branch and (project is None or folder.branch.id in project.family):
            is_client = (registry.checkouts[folder.checkout].place or "").startswith("client:")
            sums[str(path)] = _sum(str(path), USER_MEMORY if is_client else None, 0)
    known = cache.read(file) or {}
    if all(known.get(path, 0) == total for path, total in sums.items()):
        return False
    if act():
        cache.write(file, known | sums)
    return True


def _sum(directory: str, only: tuple[str, ...] | None, depth: int) -> int:
    """Writing, adding, renaming or removing any file changes it."""
    total = 0
    with contextlib.suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if entry.name[0] != "." and (only is None or entry.name in only):
                status = entry.stat(follow_symlinks=False)
                total += status.st_ctime_ns + status.st_size
                if depth < MAX_DEPTH and entry.is_dir(follow_symlinks=False):
                    total += _sum(entry.path, None, depth + 1)
    return total
