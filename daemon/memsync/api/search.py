"""Finding words in notes, and in what they used to say."""

from collections.abc import Sequence
from typing import NamedTuple

from memsync.clients.checkout import root_of
from memsync.history.selection import select
from memsync.search import find
from memsync.search.find import LIMIT, Hit
from memsync.session import Session

__all__ = ["LIMIT", "Found", "Hit", "search"]


class Found(NamedTuple):
    hits: list[Hit]  # what notes say, best first; then what they used to say, latest first
    more: bool  # the limit left some out
    project: str | None  # the name of the one that was searched; None for all
    commands: list[str | None]  # for each hit in the past, the command that shows that version
    is_only_home: bool = False  # no project was named, and the one here is the home directory's
    keys: Sequence[str | None] = ()  # for each hit, what to give as `project` to ask about it


def search(
    session: Session,
    query: str,
    *,
    project: str | None = None,
    everywhere: bool = False,
    history: bool = False,
    limit: int = LIMIT,
    any_word: bool = False,
    or_nearest: bool = False,
) -> Found:
    """The notes that have every word of the query. ``history`` adds what was changed or deleted.

    ``any_word`` adds those that have some of the words, and ``or_nearest`` a few if none has all.
    """
    chosen = select(session, project, everywhere=everywhere)
    one = chosen.projects[0] if chosen.is_one else None
    hits, more = find.search(
        session.own_paths,
        query,
        project=one.branch.id if one else None,
        history=history,
        limit=limit,
        also=[other.branch.id for other in chosen.everywhere],
        teams=chosen.teams,
        any_word=any_word,
        or_nearest=or_nearest,
        on_indexing=lambda: session.on_progress("Reading the history. Later searches are quicker."),
    )
    session.on_progress("")
    commands = [
        chosen.command(hit.project, "show", hit.note, "--at", hit.written.commit[:7])
        if hit.ended
        else None
        for hit in hits
    ]
    is_only_home = (
        bool(one) and not project and root_of(session.directory) == session.own_paths.home
    )
    keys = [chosen.key_of(hit.project) for hit in hits]
    return Found(hits, more, one.label if one else None, commands, is_only_home, keys)
