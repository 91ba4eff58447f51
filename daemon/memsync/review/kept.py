"""The findings that the user answered with "keep": a file for each project, a hash on each line."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from memsync.paths import Paths
from memsync.system import durable


def read_kept(paths: Paths, project_ids: Iterable[str]) -> set[str]:
    found = set()
    for project_id in project_ids:
        with contextlib.suppress(FileNotFoundError):
            found.update(_file(paths, project_id).read_text(errors="replace").split())
    return found


def keep(paths: Paths, project_id: str, fingerprint: str) -> None:
    """Appended, so two reviews at once lose nothing and a torn write spoils only itself."""
    file = _file(paths, project_id)
    durable.make_private_directory(file.parent)
    with open(os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as opened:
        opened.write(f"\n{fingerprint}")
        opened.flush()
        os.fsync(opened.fileno())
    durable.flush_directory(file.parent)


def _file(paths: Paths, project_id: str) -> Path:
    return paths.kept / project_id
