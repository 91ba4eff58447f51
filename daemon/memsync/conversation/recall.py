"""Showing the model the notes that bear on a moment: each once, and with how far to trust it."""

import time
from collections.abc import Iterator, Sequence

from memsync.client.events import Event
from memsync.conversation import matching
from memsync.conversation.actions import Mention
from memsync.conversation.library import with_library
from memsync.conversation.matching import Found
from memsync.conversation.scope import Scope
from memsync.escaping import on_one_line
from memsync.history import reached
from memsync.notes.scopes import EVERYWHERE, PROJECT, TEAM
from memsync.session import Session
from memsync.units import DAY, count

LIMIT = 1500  # characters, which the whole text stays under
_OPENING = "From your memory directory, notes that may bear on this (open one for the rest):"
_MOST_GONE = 2


def for_text(session: Session, event: Event, scope: Scope, directory: str, text: str) -> str:
    """What to show the model for a prompt, or for the output of a command that failed."""
    found = matching.fitting(session.own_paths, scope, text, time.time())
    return _shown(session, event, directory, found)


def for_action(
    session: Session, event: Event, scope: Scope, directory: str, mentions: Sequence[Mention]
) -> str:
    found = matching.naming(session.own_paths, scope, mentions, time.time())
    return _shown(session, event, directory, found)


def prepare(session: Session, scope: Scope, directory: str) -> Iterator[None]:
    """Do what the next prompt would have to. It yields when only the work with git is left."""
    from memsync.conversation import standing

    paths = session.own_paths
    notes = with_library(paths, scope, time.time(), lambda library: list(library.notes.values()))
    blobs = [(one, {it.name: it.blob for own, it in notes if own == one}) for one in scope.shelves]
    for shelf, own in blobs:
        if shelf.project:
            standing.dates(paths, shelf, own)
    yield
    if scope.project:
        standing.removals(session, *blobs[0], directory)


def _shown(session: Session, event: Event, directory: str, found: list[Found]) -> str:
    """A note that was shown still takes its place, so that a repeated prompt gets no worse ones."""
    now = time.time()
    use = reached.Use(event.conversation, reached.RECALLED, now)
    new = reached.add(session.own_paths, [note.place for note in found], use, event.subagent_id)
    if not (notes := [note for note in found if note.place in new]):
        return ""
    from memsync.conversation import standing

    # A team note's file is only as old as the checkout, so its age is not told.
    dates = standing.dates_of_all(session.own_paths, [n for n in notes if n.shelf.scope != TEAM])

    def about(note: Found) -> str:
        own = dates.get(note.place)
        return _about(session, note, own, directory, now) if own else "the team's"

    lines = [on_one_line(f"- {note.name} ({about(note)}): {note.passage.text}") for note in notes]
    room = (LIMIT - len(_OPENING) - 1) // len(lines) - 1
    return "\n".join([_OPENING, *(it if len(it) <= room else it[: room - 1] + "…" for it in lines)])


def _about(
    session: Session, note: Found, dates: tuple[float, float | None], directory: str, now: float
) -> str:
    from memsync.conversation import standing

    written, lapses = dates
    age = _age(now - written)
    parts = [f"for every project, {age}" if note.shelf.scope == EVERYWHERE else age]
    if note.passage.is_disputed:
        parts.append("disputed: another machine wrote this differently")
    if lapses and lapses < now:
        parts.append("lapsed: it speaks of a time that has passed")
    gone = standing.gone_of(session, note, directory) if note.shelf.scope == PROJECT else []
    for path, renamed_to in gone[:_MOST_GONE]:
        renamed = f", renamed to {renamed_to}" if renamed_to else ""
        parts.append(f"outdated: {path} is gone{renamed}")
    return "; ".join(parts)


def _age(seconds: float) -> str:
    days = int(seconds // DAY)
    return "written today" if days < 1 else f"{count(days, 'day')} old"
