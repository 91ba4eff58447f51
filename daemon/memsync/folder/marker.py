"""The marker file, which travels with a folder and says where its content came from.

``.memsync`` names the project, and the commit that the folder was last brought to. By that, a pass
can tell a note that was deleted here from one that has not arrived yet. In the file, each commit
has a name that outlives an erasure (``store/identities.py``). A pass works with their hashes.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import msgspec

from memsync.migrate.files import to_format_2
from memsync.system import disk
from memsync.system.disk import as_stored

NAME = ".memsync"
MAX_BYTES = 8 << 20

Id = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{40}\\Z")]  # of a commit or a blob
# By note, its former bases and when each was replaced. Few passes need them, so these stay names.
Replaced = dict[str, list[tuple[Id, float]]]


@dataclass(frozen=True)
class Marker:
    project: str  # the project's key
    commit: Id | None  # the base of every path that `behind` does not list; None is no base
    behind: dict[str, Id | None] = field(default_factory=dict)
    arrived: dict[str, float] = field(default_factory=dict)  # index entries, and when they came
    replaced: Replaced = field(default_factory=dict)
    folder: str = ""  # where it was written
    # These four repeat the registry, so that its loss never leads to a push.
    strays: dict[str, Id] = field(default_factory=dict)
    confined: dict[str, list[str]] = field(default_factory=dict)  # as in `Privacy`
    home: str | None = None  # the remote that the project goes to
    kept: str | None = None  # or why it stays on this machine
    left: dict[str, Id] = field(default_factory=dict)  # of local files, the blobs that they had
    had: list[str] = field(default_factory=list)  # the erasures and cuts that its base has had
    seen: float = field(default=0, compare=False)  # when the folder was scanned

    def base_of(self, path: str) -> str | None:
        return self.behind.get(path, self.commit)

    @property
    def bases(self) -> set[str]:
        return set(filter(None, (self.commit, *self.behind.values())))

    def with_bases(self, new: Mapping[str, str]) -> "Marker":
        """With each base called as ``new`` has it. A path whose base is not there has none."""
        behind = {path: new.get(base or "") for path, base in self.behind.items()}
        return replace(self, commit=new.get(self.commit or ""), behind=behind)


def read_marker(folder: Path) -> Marker | None:
    """The folder's marker, or None if it is missing, cut short or malformed."""
    path = folder / NAME
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return None
        return msgspec.convert(to_format_2(json.loads(path.read_bytes())), Marker)
    except (OSError, ValueError, KeyError, AttributeError, RecursionError):
        return None


def write_marker(folder: Path, marker: Marker) -> None:
    """Replace the marker in one step."""
    stored = {"format": 2, **vars(marker)}
    disk.replace_file(folder / NAME, json.dumps(stored).encode() + b"\n")


def own_marker(folder: Path) -> Marker | None:
    """As ``read_marker``, but None if it was copied here from a folder that still exists."""
    marker = read_marker(folder)
    if marker and marker.folder != str(folder) and os.path.isdir(marker.folder):
        is_respelt = as_stored(marker.folder) == str(folder)
        return replace(marker, folder=str(folder)) if is_respelt else None
    return marker


def was_put_back(folder: Path) -> bool:
    """Whether the marker was made well after its mtime, as when a backup is restored."""
    status = (folder / NAME).stat()
    return status.st_ctime - status.st_mtime > 2
