"""Finding words in notes, and in what they used to say."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsync.clients.checkout import root_of
from memsync.folder.scan import read_file
from memsync.history.log import reasons_of, redacted
from memsync.history.selection import Selection, held_notes, select
from memsync.notes.index import is_index
from memsync.notes.text import decode
from memsync.search import find
from memsync.search.analyser import asked, terms_of, words
from memsync.search.find import LIMIT, Hit, Moment
from memsync.session import Session
from memsync.store.records import Reason

__all__ = ["LIMIT", "Found", "Hit", "search"]


class HeldHit(NamedTuple):
    note: str
    project: str
    key: str


class Found(NamedTuple):
    hits: list[Hit]  # what notes say, best first; then what they used to say, latest first
    more: bool  # the limit left some out
    project: str | None  # the name of the one that was searched; None for all
    commands: list[str | None]  # for each hit in the past, the command that shows that version
    is_only_home: bool = False  # no project was named, and the one here is the home directory's
    keys: Sequence[str | None] = ()  # for each hit, what to give as `project` to ask about it
    held: Sequence[HeldHit] = ()  # the held notes that have every word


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
    if history:
        said = {(hit.project.branch, hit.note) for hit in hits if not hit.is_partial}
        behind = [
            hit for hit in _by_reason(chosen, query) if (hit.project.branch, hit.note) not in said
        ]
        are_stand_ins = behind and not any_word and not said
        hits, more = (
            [*([] if are_stand_ins else hits), *behind[:limit]],
            more or len(behind) > limit,
        )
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
    label = one.label if one else None
    return Found(hits, more, label, commands, is_only_home, keys, list(_held(chosen, query)))


def _by_reason(chosen: Selection, query: str) -> Iterator[Hit]:
    """The notes that were changed for such a reason. The model's tools never get these."""
    for history in chosen.histories:
        reasons = reasons_of(history, chosen.catalog)
        fitting = {one for one in reasons.all() if _has_all(_text_of(one), query)}
        for note in history.notes({one.note for one in fitting}):
            found = ((event, reasons.of(event)) for event in reversed(note.events))
            event, reason = next(((e, one) for e, one in found if one in fitting), (None, None))
            if event and reason and not is_index(note.name):
                moment = Moment(event.commit, event.time, history.machines.of(event))
                yield Hit(
                    history.project, note.name, _text_of(reason), [], moment, is_of_a_reason=True
                )


def _held(chosen: Selection, query: str) -> Iterator[HeldHit]:
    """They are in no index. Only their redacted text is looked at."""
    for history in chosen.histories:
        for note, (folder, *_) in held_notes(history, chosen.places(history)).items():
            text = decode(redacted(read_file(folder / note)[0])) or ""
            if not is_index(note) and _has_all(text, query):
                name = decode(redacted(note.encode())) or ""
                yield HeldHit(name, history.project.label, history.project.branch.key)


def _text_of(reason: Reason) -> str:
    return " → ".join(filter(None, [reason.excerpt, reason.proposal]))


def _has_all(text: str, query: str) -> bool:
    wanted = asked(query, frozenset())
    terms = {term for word in words(text) for term in terms_of(word)}
    return bool(wanted) and all(not terms.isdisjoint(one.terms) for one in wanted)
