"""What is in my memory?

for note in listing.ls(session).notes:
    print(note.name, note.description)
"""

from itertools import product
from typing import NamedTuple

from memsync.conversation import reached
from memsync.history import texts
from memsync.history.present import present_notes
from memsync.history.selection import select
from memsync.session import Session

__all__ = ["PROJECT", "Listed", "Listing", "ls"]

PROJECT = "project"


class Listed(NamedTuple):
    project: str
    name: str
    scope: str
    description: str
    type: str | None
    time: float  # when it last said something new
    last_recalled: float | None  # when it last reached the model, on this machine
    is_held: bool  # as a possible secret. Then all this is redacted


class Listing(NamedTuple):
    notes: list[Listed]  # by project, and then by name
    project: str | None  # the name of the one that was listed; None for all


def ls(session: Session, *, project: str | None = None, everywhere: bool = False) -> Listing:
    """The notes of one project, or with ``everywhere`` or outside any, of all."""
    chosen = select(session, project, everywhere=everywhere)
    recalled, notes = reached.times(session.own_paths), []
    for history in chosen.histories:
        keys = [branch.key for branch in chosen.catalog.family(history.project.branch)]
        for note in sorted(present_notes(history, chosen.places(history))):
            times = filter(None, map(recalled.get, product(keys, note.names)))
            notes.append(
                Listed(
                    history.project.label,
                    note.name,
                    PROJECT,
                    texts.gist(note.data),
                    texts.kind(note.name, note.data),
                    note.time,
                    max(times, default=None),
                    note.is_held,
                )
            )
    return Listing(notes, chosen.projects[0].label if chosen.is_one else None)
