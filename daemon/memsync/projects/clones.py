"""Telling a machine that was renamed from a copy of it that was given a name of its own.

A cloned home has the registry, and so the id, of its original. The copy takes a new id. Two that
keep one name are left as one, since nothing that is shown could tell them apart.
"""

from pathlib import Path

from memsync.projects.registry import Registry
from memsync.store.board import names_of
from memsync.system.platform import birthmark
from memsync.system.stored import JsonObject


def notice_a_copy(registry: Registry, name: str, data: Path) -> None:
    """If the name is new, and the data directory is not the one that had the old name."""
    mark = birthmark(data)
    if registry.known_as == (name, mark):
        return
    former_name, former_mark = registry.known_as or (name, mark)
    if name != former_name and mark and former_mark and mark != former_mark:
        registry.become_another_machine()
    registry.set_known_as(name, mark)


def is_anothers(entry: JsonObject, own: JsonObject, name: str) -> bool:
    """Whether the board's entry for this machine's id was written by a machine of another name.

    That is the only sign of a disk that was cloned block by block.
    """
    return bool(entry != own and entry["sequence"] >= own["sequence"] and entry["name"] != name)


def is_the_copy(entry: JsonObject, own: JsonObject, name: str) -> bool:
    """Of the two, the one that has given up the other's name. Both come to the same answer."""
    gave_up_theirs, gave_up_ours = entry["name"] in names_of(own), name in names_of(entry)
    return gave_up_theirs if gave_up_theirs != gave_up_ours else name > str(entry["name"])
