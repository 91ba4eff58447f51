"""What is in my memory?

for note in listing.ls(session).notes:
    print(note.name, note.description)
"""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from heapq import nlargest
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from memsync.history import editing, reached, texts
from memsync.history.events import Present, is_listed, last_written
from memsync.history.log import redacted
from memsync.history.moves import with_earlier_past
from memsync.history.project import History
from memsync.history.selection import Places, Selection, held_notes, select
from memsync.notes.names import EVERYWHERE, PROJECT, TEAM
from memsync.notes.secrets import redact
from memsync.projects.lookup import Team
from memsync.session import Session
from memsync.store.catalog import Project

__all__ = ["EVERYWHERE", "PROJECT", "TEAM", "Listed", "Listing", "ls"]


class Listed(NamedTuple):
    project: str
    name: str
    scope: str
    description: str
    type: str | None
    time: float  # when it last said something new
    uses: list[reached.Use]  # when it reached the model on this machine, latest first
    is_held: bool  # as a possible secret. Then all this is redacted
    added: float
    key: str | None  # what to give as `project` to ask about it
    is_archived: bool

    @property
    def last_recalled(self) -> float | None:
        return self.uses[0].time if self.uses else None


class Listing(NamedTuple):
    notes: list[Listed]  # by project, and then by name
    project: str | None  # the name of the one that was listed; None for all


def ls(
    session: Session,
    *,
    project: str | None = None,
    everywhere: bool = False,
    newest: int | None = None,
) -> Listing:
    """The notes of one project in all its scopes. With ``everywhere``, or outside any, of all.

    With ``newest``, only that many of each project and scope: those that changed last.
    """
    chosen = select(session, project, everywhere=everywhere)
    recalled, notes = reached.uses(session.own_paths), []
    used = {name for _, name in recalled}
    # A checkout that has only team notes is no project, but the question is still about it.
    has_only_team = not (chosen.is_one or everywhere) and any(not t.owner for t in chosen.teams)
    shown = [*chosen.histories, *chosen.wider]
    for history in filter(partial(_is_for_here, chosen), shown) if has_only_team else shown:
        team, keys = chosen.team_of(history.project), chosen.owners_of(history.project)
        label, scope = _label(history.project, team), history.project.scope
        key = chosen.key_of(history.project)
        found = present_notes(history, chosen.places(history), newest)
        wanted = found if newest is None else nlargest(newest, found, key=attrgetter("time"))
        for note in sorted(wanted, key=attrgetter("name")):
            uses = [] if used.isdisjoint(note.names) else _uses(recalled, keys, note.names)
            notes.append(
                Listed(
                    label,
                    note.name,
                    scope,
                    note.description,
                    note.type,
                    note.time,
                    uses,
                    note.is_held,
                    note.added,
                    key,
                    history.is_archived(note),
                )
            )
    return Listing(notes, chosen.projects[0].label if chosen.is_one else None)


def _uses(
    recalled: Mapping[reached.Place, list[reached.Use]], keys: list[str], names: Collection[str]
) -> list[reached.Use]:
    """Under any key that its project has had, and any name that it has had. Latest first."""
    found = (use for place in product(keys, names) for use in recalled.get(place, ()))
    return sorted(found, key=attrgetter("time"), reverse=True)


def _is_for_here(chosen: Selection, history: History) -> bool:
    team = chosen.team_of(history.project)
    return team.owner is None if team else history.project.scope == EVERYWHERE


def _label(project: Project, team: Team | None) -> str:
    return project.label if team is None else team.owner.label if team.owner else project.name


# The notes that a project has now, each with when it last said something new.


def present_notes(history: History, places: Places, newest: int | None = None) -> Iterator[Present]:
    """Yield the project's notes, held ones included, but not the indexes or the local files.

    With ``newest``, those that changed before that many others may be left out.
    """
    held = held_notes(history, places)
    recorded = history.present(newest and newest + len(held))
    yield from (_dated(history, note) for note in recorded if note.name not in held)
    for name, (folder, *_) in held.items():
        if is_listed(name) and (data := editing.read_from_folder(folder, name)) is not None:
            time, shown, data = (folder / name).stat().st_mtime, redact(name), redacted(data)
            about = texts.gist(data), texts.kind(shown, data)
            yield Present(shown, *about, time, time, [name], is_held=True)


def _dated(history: History, note: Present) -> Present:
    """A move to this project did not write it."""
    if not note.was_moved:
        return note
    for past in history.notes({note.name}):
        if past.name == note.name:
            whole = with_earlier_past(history, past)[0]
            return note._replace(time=last_written(whole, history.read), added=whole.events[0].time)
    return note
