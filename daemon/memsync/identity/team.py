"""Whose team notes may be loaded: those of a checkout that the user trusts, or has shared in.

Any repository that is cloned can have such a directory, and its text would reach the model.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

from memsync.client import records as client_records
from memsync.client.roots import root_of
from memsync.client.team import DIRECTORY, is_in_place, work_tree_of
from memsync.errors import MemsyncError
from memsync.folder.listing import list_folder
from memsync.identity.registry import Registry
from memsync.notes import scopes
from memsync.notes.index import is_index
from memsync.notes.leftovers import copied_from
from memsync.paths import Paths
from memsync.store import records
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.store.messages import one_line
from memsync.system.signatures import Signature


class Team(NamedTuple):
    """The team notes of one work tree."""

    top: Path
    owner: Project | None = None  # the project of its checkout, if that has one

    @classmethod
    def of(cls, directory: str) -> "Team":
        return cls(Path(directory.removesuffix(DIRECTORY)))

    @property
    def directory(self) -> Path:
        return self.top / DIRECTORY

    def notes(self) -> dict[str, Signature]:
        """Its regular Markdown files. There are none if there are more than a folder may have."""
        try:
            found = list_folder(self.directory).notes if is_in_place(self.directory) else {}
        except (OSError, MemsyncError):
            return {}
        return {name: signature for name, signature in found.items() if is_note(name)}

    def as_project(self) -> Project:
        """For showing them beside a project's notes. The store has no such branch."""
        name = self.owner.name if self.owner else one_line(self.top.name)
        label = f"{self.owner.label if self.owner else name} (team)"
        record = dict.fromkeys(("checkout", "machine", "machine_id"), "") | {
            "kind": records.CHECKOUT,
            "sequence": 0,
            "name": name,
            "place": scopes.place_of(scopes.TEAM),
        }
        branch = Branch(f"team-team{zlib.crc32(bytes(self.top)):08x}")
        own = {"kind": records.PROJECT, "key": branch.key, "scope": scopes.TEAM}
        return Project(branch, "", (own, record), len(self.notes()), longer_name=label)


def is_note(name: str) -> bool:
    return name.endswith(".md") and name.isprintable() and not (is_index(name) or copied_from(name))


def trusted_team(paths: Paths, registry: Registry, directory: Path) -> Team | None:
    """That of the work tree around a directory, whether or not its branch has any notes now."""
    if (top := work_tree_of(directory)) is None:
        return None
    root = root_of(top)
    checkout = registry.at(root)
    has_shared = checkout is not None and checkout.has_shared
    return Team(top) if has_shared or {top, root} & client_records.trusted(paths) else None
