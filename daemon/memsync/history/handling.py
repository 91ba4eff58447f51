"""Which note a command is to change, and what it may be called."""

import contextlib
import os
import posixpath

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.folder.listing import list_folder
from memsync.history import editing
from memsync.history.naming import UnknownNote, find_present
from memsync.history.places import held_notes
from memsync.history.project import History
from memsync.history.selection import Selection
from memsync.notes.index import is_index
from memsync.notes.names import is_local
from memsync.notes.scopes import TEAM_PREFIX
from memsync.notes.secrets import redact


def present(chosen: Selection) -> dict[History, set[str]]:
    return {history: _names(chosen, history) for history in chosen.histories}


def _names(chosen: Selection, history: History) -> set[str]:
    return {*history.files, *held_notes(history, chosen.places(history))}


def find(chosen: Selection, wanted: str, *, in_all: bool = False) -> list[tuple[History, str]]:
    """The note that is meant. With ``in_all``, each project's note of just that whole name."""
    there, wanted, found = present(chosen), chosen.name_of(wanted), []
    if in_all:
        for history, notes in there.items():
            with contextlib.suppress(UnknownNote):
                found.append(find_present({history: notes}, wanted, whole=True))
    found = found or [find_to_change(chosen, wanted, whole=in_all)]
    for history, note in found:
        if is_index(note):
            message = f"{note} is the index, which follows its notes."
            fix = chosen.command(history.project, "edit", note)
            raise MemsyncError(message, safe=NOTHING_CHANGED, fix=fix)
    return found


def find_to_change(chosen: Selection, wanted: str, *, whole: bool = False) -> tuple[History, str]:
    """A note of these projects, or by its whole name one of ``everywhere``."""
    if not chosen.session.guesses_names:
        return _exactly(chosen, wanted)
    own = present(chosen)
    try:
        return find_present(own, wanted, whole=True)
    except UnknownNote:
        for history in chosen.wider:
            with contextlib.suppress(UnknownNote):
                name = (
                    wanted.removeprefix(TEAM_PREFIX) if chosen.team_of(history.project) else wanted
                )
                _, note = find_present({history: _names(chosen, history)}, name, whole=True)
                if team := chosen.team_of(history.project):
                    raise MemsyncError(
                        f"{note} is the team's. Change it as you would the code, and commit that: "
                        f"{chosen.session.own_paths.shorten(team.directory / note)}",
                        safe=NOTHING_CHANGED,
                    ) from None
                return history, note
    return find_present(own, wanted, whole=whole)


def _exactly(chosen: Selection, name: str) -> tuple[History, str]:
    history = chosen.only()
    if name not in _names(chosen, history):
        raise UnknownNote(f"{history.project.label} has no {name} now.", safe=NOTHING_CHANGED)
    return history, name


def find_shared(chosen: Selection, wanted: str) -> tuple[History, str]:
    """Find a note to change, and raise if it is held or is a local file."""
    ((history, note),) = find(chosen, wanted)
    if is_local(note):
        message = f"{note} lies in the checkout, and the client looks for it under that name."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    if note in held_notes(history, chosen.places(history)):
        message = f"{redact(note)} seems to hold a secret. Take that out first."
        fix = chosen.command(history.project, "edit", note) if redact(note) == note else None
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix=fix)
    return history, note


def new_name(chosen: Selection, given: str, old: str = "note.md") -> str:
    """Work out a note's new name. It keeps its ending, and "ops/" moves it into that directory."""
    name = posixpath.basename(old) if given.endswith("/") else ""
    name = (chosen.name_of(given + name) if os.path.isabs(given) else given + name).removeprefix(
        "./"
    )
    ending = posixpath.splitext(old)[1]
    if not name.lower().endswith(ending.lower()):
        name += ending
    editing.require_name(name)
    return name


def require_free(chosen: Selection, history: History, name: str, but: str | None = None) -> None:
    """Raises if the name is taken, even by a file that is in a folder and not recorded."""
    taken = set(history.files)
    for folder in chosen.places(history).folders:
        listing = list_folder(folder, chosen.registry.only(chosen.registry.folders[folder]))
        taken |= {*listing.notes, *listing.skipped}
    editing.require_free(history.project, name, sorted(taken - {but or ""}))
