"""The names in a store of format 1."""

import re
from typing import NamedTuple

FORMAT = 1
FORMAT_BRANCH = "memsync"
MEMORY = "memory"
RECORDS = "records"

HEADS = "refs/heads/"
MIRROR = "refs/remotes/origin/"  # the remote's branches, as last seen
RETIRED = "refs/heads/retired/"
LOCAL_RETIRED = "refs/local/retired/"
HELD = "refs/local/held/"
WITHHELD = "refs/local/withheld/"  # by key, the branches that no remote is filled with

# The areas in which a project can live.
SHARED = "refs/heads/projects/"
LOCAL = "refs/local/projects/"  # kept here by the settings
ALONE = "refs/local/folders/"  # one folder that must not meet any other

KEY = re.compile(r"[a-z0-9-]*-[a-z0-9]+")


class Branch(NamedTuple):
    """A project's branch. The key is ``<name>-<id>``, and never changes."""

    area: str
    key: str

    @property
    def ref(self) -> str:
        return self.area + self.key

    @property
    def held_ref(self) -> str:
        return HELD + self.key

    @property
    def id(self) -> str:
        return id_of(self.key)

    def key_with(self, project_id: str) -> str:
        """The key of another project by the same name."""
        return key_for(self.key.rpartition("-")[0], project_id)


def id_of(key: str) -> str:
    return key.rpartition("-")[2]


def key_for(name: str, project_id: str) -> str:
    decorative = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-")
    return f"{decorative or 'project'}-{project_id}"
