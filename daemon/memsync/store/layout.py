"""The names in a store and on a remote."""

import re
from typing import NamedTuple

from memsync.clients.checkout import stored_as
from memsync.config.paths import DEFAULT
from memsync.notes.names import is_local

FORMAT = 3
FORMAT_BRANCH = "memsync"
WORD = "moved-on.json"  # on that branch: the user has left this remote
BOARD_BRANCH = "memsync-machines"  # see `board.py`
MEMORY = "memory"
LOCAL_FILES = "local"
RECORDS = "records"

HEADS = "refs/heads/"
MIRROR = "refs/remotes/origin/"  # the default remote's branches, as last seen
MIRRORS = "refs/mirrors/"  # likewise for each named remote
PROJECTS = "refs/heads/projects/"  # every project, whatever its home
ENTRIES = "refs/heads/entries/"  # their logs; see `entries.py`
HELD = "refs/local/held/"
WHY = "refs/local/why/"  # the prompts behind changes
OVERRULED = "refs/local/overruled/"
ASIDE = "refs/local/aside/"  # what an untrusted machine erased; see `sync/aside.py`
UNCUT = "refs/local/uncut/"  # the history before a cut, until the remote has accepted that

KEY = re.compile(r"[a-z0-9-]*-[a-z0-9]+")


class Branch(NamedTuple):
    """A project's branch. The key is ``<name>-<id>``, and never changes."""

    key: str

    @property
    def ref(self) -> str:
        return PROJECTS + self.key

    @property
    def name(self) -> str:
        """As a remote lists it, such as ``projects/shop-1a2b``."""
        return self.ref.removeprefix(HEADS)

    @property
    def held_ref(self) -> str:
        return HELD + self.key

    @property
    def overruled_ref(self) -> str:
        return OVERRULED + self.key

    @property
    def uncut_ref(self) -> str:
        return UNCUT + self.key

    @property
    def id(self) -> str:
        return id_of(self.key)

    def key_with(self, project_id: str) -> str:
        """The key of another project by the same name."""
        return key_for(self.key.rpartition("-")[0], project_id)


def tree_path(note: str) -> str:
    """Where a note is in its project's commits."""
    return f"{LOCAL_FILES}/{stored_as(note)}" if is_local(note) else f"{MEMORY}/{note}"


def mirror_of(remote: str) -> str:
    return MIRROR if remote == DEFAULT else f"{MIRRORS}{remote}/"


def branch_named(name: str) -> Branch | None:
    """The project that a remote's branch is, if it is one."""
    directory, _, key = name.partition("/")
    is_project = f"{HEADS}{directory}/" == PROJECTS and KEY.fullmatch(key) and is_id(id_of(key))
    return Branch(key) if is_project else None


def is_shared(name: str) -> bool:
    """Whether a branch has the name of one that memsync would push."""
    return name == FORMAT_BRANCH or bool(project_of_entry(name) or branch_named(name))


def entry_name(project_id: str, entry_id: str) -> str:
    return f"{ENTRIES.removeprefix(HEADS)}{project_id}-{entry_id}"


def project_of_entry(name: str) -> str | None:
    """The id of the project to whose log a branch belongs, if it is an entry."""
    project_id, entry_id = name[-25:-13], name[-12:]
    is_entry = name == entry_name(project_id, entry_id) and is_id(project_id) and is_id(entry_id)
    return project_id if is_entry else None


def is_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{12}", text) is not None


def id_of(key: str) -> str:
    return key.rpartition("-")[2]


def key_for(name: str, project_id: str) -> str:
    decorative = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-")
    return f"{decorative or 'project'}-{project_id}"
