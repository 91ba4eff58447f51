"""The traces of Claude Code's cloud memory, which moves a folder's notes to the user's account.

These names are in the client's program, but the feature needs an account and was never seen to run.
So each likely place is searched.
"""

import os
from pathlib import Path

from memsync.paths import Paths

_BACKUPS = ".cloud-memory-backups"  # where the notes that were moved are set aside
_OPTED_OUT = ".keep-local"


def trace_of(paths: Paths, folder: Path) -> Path | None:
    """The directory whose backups show that this folder's notes may have moved."""
    if os.path.lexists(folder / _OPTED_OUT):
        return None
    places = (folder, folder.parent, paths.projects, paths.client)
    return next((place for place in places if os.path.lexists(place / _BACKUPS)), None)
