"""What the memory costs in each conversation, and what it has done on this machine."""

from collections import Counter
from typing import NamedTuple

from memsync.history import reached
from memsync.history.project import History
from memsync.history.selection import Selection, select
from memsync.notes.index import CROWDED, LINE_LIMIT, UNIT_LIMIT, Size
from memsync.session import Session

__all__ = ["CROWDED", "LINE_LIMIT", "UNIT_LIMIT", "Size", "Stats", "stats"]


class Stats(NamedTuple):
    project: str
    label: str
    key: str
    notes: int
    archived: int
    size: Size  # of the index
    conversations: int
    at_start: int  # the tokens that memsync adds to a conversation, on average. Likewise the next
    in_recall: int
    recalled: int  # how often a note was. Likewise the next three
    opened: int
    followed: int  # opened after it was recalled
    guarded: int  # its guard stopped a call
    unused: list[str]  # the notes that did none of that and are not archived, oldest first


def stats(session: Session, *, project: str | None = None, everywhere: bool = False) -> list[Stats]:
    """Of one project. With ``everywhere``, or outside any, of all."""
    chosen, counts = (
        select(session, project, everywhere=everywhere),
        reached.counts(session.own_paths),
    )
    return [_of(chosen, history, counts) for history in chosen.histories]


def _of(chosen: Selection, history: History, counts: Counter[tuple[str, str, str]]) -> Stats:
    project, notes = history.project, history.present()
    owners = chosen.owners_of(project)
    own = Counter({place: number for place, number in counts.items() if place[0] in owners})

    def total(how: str) -> int:
        return reached.by_note(own, owners, how).total()

    used = reached.by_note(own, owners, *reached.USED, reached.GUARDED).keys()
    listed = [note for note in reversed(notes) if not history.is_archived(note)]
    starts = total(reached.STARTS)
    return Stats(
        project.name,
        project.label,
        project.branch.key,
        len(notes),
        len(notes) - len(listed),
        history.index.size,
        starts,
        round(total(reached.AT_START) / (starts or 1)),
        round(total(reached.IN_RECALL) / (starts or 1)),
        total(reached.RECALLED),
        total(reached.OPENED),
        total(reached.FOLLOWED),
        total(reached.GUARDED),
        [note.name for note in listed if used.isdisjoint(note.names)],
    )
