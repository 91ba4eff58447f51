"""Showing the model the notes that bear on a moment: each once, and with how far to trust it."""

import os
import time
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

from memsync.clients.checkout import work_tree_of
from memsync.clients.events import Event
from memsync.config.paths import Paths
from memsync.conversation import matching
from memsync.conversation.lexicon import with_library
from memsync.conversation.matching import Matched, Mention, Rival
from memsync.conversation.quoting import MEANING, quoted
from memsync.conversation.scope import Scope, Shelf
from memsync.escaping import on_one_line
from memsync.history import reached
from memsync.history.authors import first_saying
from memsync.history.journal import open_catalog
from memsync.history.moves import with_earlier_past
from memsync.history.project import History
from memsync.history.texts import said
from memsync.notes.citations import cited_paths
from memsync.notes.names import EVERYWHERE, PROJECT, TEAM
from memsync.notes.text import tokens_in
from memsync.review.wordings import lasts_for
from memsync.session import Session
from memsync.store.layout import Branch
from memsync.units import DAY, count

LIMIT = 1500  # characters, which the whole text stays under
_OPENING = (
    f"From your memory directory, notes that may bear on this (open one for the rest). {MEANING}"
)
_MOST_GONE = 2
_OF_A_RIVAL = 120  # characters


def for_text(session: Session, event: Event, scope: Scope, directory: str, text: str) -> str:
    """What to show the model for a prompt, or for the output of a command that failed."""
    found = matching.fitting(session.own_paths, scope, text, time.time())
    return _shown(session, event, scope, directory, found)


def for_action(
    session: Session, event: Event, scope: Scope, directory: str, mentions: Sequence[Mention]
) -> str:
    found = matching.naming(session.own_paths, scope, mentions, time.time())
    return _shown(session, event, scope, directory, found)


def prepare(session: Session, scope: Scope) -> None:
    """Read into the cache what the next prompt would have to."""
    with_library(session.own_paths, scope, time.time(), lambda library: [])
    for history in _histories(session.own_paths, scope.shelves).values():
        history.present(1)


def _shown(
    session: Session, event: Event, scope: Scope, directory: str, found: list[Matched]
) -> str:
    """A note that was shown still takes its place, so that a repeated prompt gets no worse ones."""
    now = time.time()
    use = reached.Use(event.conversation, reached.RECALLED, now)
    new = reached.add(session.own_paths, [note.place for note in found], use, event.subagent_id)
    if not (notes := [note for note in found if note.place in new]):
        return ""
    histories, shown = _histories(session.own_paths, [note.shelf for note in notes]), []
    for note in notes:
        # A team note's file is only as old as the checkout, so its age is not told.
        about = "the team's"
        if note.shelf.scope != TEAM:
            about = _about(session, note, histories.get(note.shelf.folder), directory, now)
        if note.rival and not _do_both_hold(
            histories.get(note.shelf.folder), note.note, note.rival
        ):
            about += f"; contradicted by {note.rival.note}: {note.rival.sentence[:_OF_A_RIVAL]}"
        shown.append(f"{note.name} ({about}): {note.passage.text}")
    lines = [quoted(on_one_line(line)).replace("\n", " ") for line in shown]
    room = (LIMIT - len(_OPENING) - 1) // len(lines) - 1
    text = "\n".join([_OPENING, *(it if len(it) <= room else it[: room - 1] + "…" for it in lines)])
    if scope.project:
        reached.add_up(session.own_paths, scope.project, {reached.IN_RECALL: tokens_in(text)})
    return text


def _do_both_hold(history: History | None, note: str, rival: Rival) -> bool:
    """Whether the user has answered that finding with "keep"."""
    from memsync.review import answers, findings, survey  # a rival is rare

    if history is None or not {note, rival.note} <= history.files.keys():
        return False
    family = open_catalog(history.paths).family(history.project.branch)
    kept = answers.read_kept(history.paths, (member.id for member in family))
    for (one, stated), (other, instead) in permutations([(note, rival.contradicted), rival[:2]]):
        finding = findings.Finding(findings.CONTRADICTION, one, "", "", (other,))
        if survey.fingerprint(history, finding._replace(sides=(stated, instead))) in kept:
            return True
    return False


def _histories(paths: Paths, shelves: Sequence[Shelf]) -> dict[str, History]:
    """By folder."""
    projects = open_catalog(paths).projects
    found = {shelf.folder: projects.get(Branch(shelf.project or "")) for shelf in shelves}
    return {folder: History(project, paths) for folder, project in found.items() if project}


def _about(
    session: Session, note: Matched, history: History | None, directory: str, now: float
) -> str:
    """How far to trust the passage."""
    written, machine, lapses = _dates(note, history)
    age = _age(now - written)
    if machine:
        age += f", from {machine[:40]}"
    parts = [f"for every project, {age}" if note.shelf.scope == EVERYWHERE else age]
    if note.passage.is_disputed:
        parts.append("disputed: another machine wrote this differently")
    if lapses and lapses < now:
        parts.append("lapsed: it speaks of a time that has passed")
    is_own = note.shelf.scope == PROJECT
    gone = _gone(session, note, history, directory) if history and is_own else []
    for path, renamed_to in gone[:_MOST_GONE]:
        renamed = f", renamed to {renamed_to}" if renamed_to else ""
        parts.append(f"outdated: {path} is gone{renamed}")
    return "; ".join(parts)


def _dates(note: Matched, history: History | None) -> tuple[float, str, float | None]:
    """When and where the sentence was written, and when the first wording in its passage lapses."""
    pasts = history.notes({note.note}) if history else []
    past = next((one for one in pasts if one.name == note.note and one.blob), None)
    if history is None or past is None:
        return _saved_at(note), "", None
    since = first_saying(with_earlier_past(history, past)[0], history.read)

    def written(sentence: str) -> tuple[float, str]:
        if past.blob != note.blob and sentence not in said(history.read(past.blob)):
            return _saved_at(note), ""
        return since(sentence).time, history.machines.of(since(sentence))

    lasting = {sentence: lasts_for(sentence) for sentence in note.passage.sentences}
    ends = [written(sentence)[0] + days * DAY for sentence, days in lasting.items() if days]
    return *written(note.sentence), min(ends, default=None)


def _saved_at(note: Matched) -> float:
    return os.stat(f"{note.shelf.folder}/{note.note}").st_mtime


def _gone(
    session: Session, note: Matched, history: History, directory: str
) -> list[tuple[str, str | None]]:
    """The paths that the passage cites and a commit took away, each with its new path."""
    top, cited = work_tree_of(Path(directory)), cited_paths(note.passage.text)
    if not top or all(os.path.lexists(top / path) for path in cited):
        return []
    from memsync.review import survey  # most passages cite no missing path, and need no git

    found = survey.gone_from(history, note.note, top, session.environment)
    return [(one.path, one.renamed_to) for one in found if one.path in cited]


def _age(seconds: float) -> str:
    days = int(seconds // DAY)
    return "written today" if days < 1 else f"{count(days, 'day')} old"
