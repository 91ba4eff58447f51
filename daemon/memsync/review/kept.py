"""The findings that the user answered with "keep": a file for each project, a hash on each line.

A later line with a dash before the hash takes that answer back.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from memsync.paths import Paths
from memsync.system import durable

_TAKEN_BACK = "-"


def read_kept(paths: Paths, project_ids: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for project_id in project_ids:
        with contextlib.suppress(FileNotFoundError):
            for line in _file(paths, project_id).read_text(errors="replace").split():
                if line.startswith(_TAKEN_BACK):
                    found.discard(line.removeprefix(_TAKEN_BACK))
                else:
                    found.add(line)
    return found


def keep(paths: Paths, project_id: str, fingerprint: str) -> None:
    """Append the answer, so that two reviews lose nothing and a torn write spoils one line."""
    file = _file(paths, project_id)
    durable.make_private_directory(file.parent)
    with open(os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as opened:
        opened.write(f"\n{fingerprint}")
        opened.flush()
        os.fsync(opened.fileno())
    durable.flush_directory(file.parent)


def take_back(paths: Paths, project_id: str, fingerprint: str) -> None:
    keep(paths, project_id, _TAKEN_BACK + fingerprint)


def _file(paths: Paths, project_id: str) -> Path:
    return paths.kept / project_id
