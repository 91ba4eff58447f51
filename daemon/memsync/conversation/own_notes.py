"""The notes that other agents saved by themselves, and the ledger of what became of each.

The ledger has only digests, so that a note which is erased leaves neither its name nor its text.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memsync.clients.agents import AGENTS
from memsync.clients.agents.agent import Agent
from memsync.config.installation import other_agents
from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.folder.scan import list_folder
from memsync.notes.index import INDEX
from memsync.notes.text import blob_id
from memsync.system import disk, stored

_FILE = "brought-in.json"


class OwnFile(NamedTuple):
    agent: Agent
    folder: Path
    name: str
    signature: str

    @property
    def key(self) -> str:
        return digest(str(self.folder)) + digest(self.name)

    def is_beside(self, key: str) -> bool:
        return key.startswith(digest(str(self.folder)))


class Imported(NamedTuple):
    signature: str  # of the source, when it was last read
    note: str = ""  # the digest of the name that it got; "" if it got none
    data: str = ""  # that of what was written there, while nobody else has had a hand in it
    lines: tuple[str, ...] = ()  # that of each line that the source then had


def digest(text: str | bytes) -> str:
    return blob_id(ascii(text).encode())[:12]


def folders(paths: Paths, root: Path) -> Iterator[tuple[Agent, Path]]:
    """Yield the folders in which the installed agents keep their own notes for a checkout."""
    for name, directory in other_agents(paths).items():
        if agent := AGENTS.get(name):
            yield from ((agent, folder) for folder in agent.own_folders(directory, root))


def sources(paths: Paths, root: Path) -> Iterator[OwnFile]:
    for agent, folder in folders(paths, root):
        with contextlib.suppress(OSError, MemsyncError):
            notes = sorted(list_folder(folder).notes.items())
            yield from (
                OwnFile(agent, folder, name, str(it))
                for name, it in notes
                if _is_a_note(agent, name)
            )


def changed(paths: Paths, root: Path) -> list[OwnFile]:
    found = list(sources(paths, root))
    known = read_ledger(paths) if found else {}
    return [one for one in found if known.get(one.key, Imported("")).signature != one.signature]


def known_to(paths: Paths, root: Path, folder: str, client: str) -> tuple[str, ...]:
    """The notes in the folder that say nothing but what this client has in its own."""
    own = [one.key for one in sources(paths, root) if one.agent.name == client]
    ledger, found = read_ledger(paths) if own else {}, []
    written = {ledger[key].note: ledger[key].data for key in own if key in ledger}
    if not written:
        return ()
    with contextlib.suppress(OSError, MemsyncError):
        for name in list_folder(folder).notes:
            data = written.get(digest(name))
            if data and data == digest(Path(folder, name).read_bytes()):
                found.append(name)
    return tuple(found)


def read_ledger(paths: Paths) -> dict[str, Imported]:
    try:
        return stored.decode((paths.data / _FILE).read_bytes(), dict[str, Imported])
    except FileNotFoundError:
        return {}


def write_ledger(paths: Paths, ledger: dict[str, Imported]) -> None:
    disk.replace_file(paths.data / _FILE, json.dumps(ledger).encode())


def _is_a_note(agent: Agent, name: str) -> bool:
    """Below an index with facts are drafts that still wait for the user's review."""
    is_wanted = "/" not in name if agent.has_facts_in_index else name != INDEX
    return is_wanted and name.endswith(".md")
