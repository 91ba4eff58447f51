"""The notes that fit a prompt, worded for the model."""

import os
from collections.abc import Collection
from typing import NamedTuple

from memsync.client.team import is_in_place
from memsync.conversation import ranking
from memsync.conversation.lexicon import Lexicon, Note, with_lexicons
from memsync.conversation.scope import Scope, Shelf
from memsync.conversation.terms import terms
from memsync.folder.disposition import Disposition
from memsync.notes.scopes import EVERYWHERE, PROJECT, TEAM
from memsync.paths import Paths

LIMIT = 1500  # characters, which the whole text stays under
_ENDS = 1500  # of a longer prompt, only this many characters at each end are read
_MAX_TERMS = 32
_COMMON = 250  # a term of more notes, and of over a quarter of all, costs time and tells little
_SAME = 0.8  # the share of their terms by which two passages say the same
_NARROWEST_FIRST = (PROJECT, EVERYWHERE, TEAM)


class Recalled(NamedTuple):
    name: str  # for one of a wider scope, its whole path
    age: float  # seconds
    passage: str
    scope: str = PROJECT
    place: tuple[str, str] = ("", "")  # its shelf's owner, and its name there


def recall(
    paths: Paths, scope: Scope, prompt: str, shown: Collection[str], now: float
) -> list[Recalled]:
    """A note that was shown still takes its place, so that a repeated prompt gets no worse ones."""
    asked, shelves = _terms(prompt), _shelves(scope)
    if not (shelves and asked):
        return []

    def rank(lexicons: list[Lexicon]) -> list[Recalled]:
        notes = _each_once(shelves, lexicons, now)
        lengths = {number: note.length or 0 for number, (_, note) in notes.items()}
        among = [n for n, (shelf, note) in notes.items() if _may_be_shown(note, shelf, now)]
        common = max(_COMMON, len(lengths) // 4)
        postings = {
            term: [row for one in lexicons for row in one.postings(term) if row[0] in notes]
            for term in asked
            if sum(one.count(term) for one in lexicons) <= common
        }
        found = [
            _recalled(*notes[match.note], lexicons[0].passage(match.note, match.passage), now)
            for match in ranking.best(postings, lengths, among)
        ]
        return [note for note in found if note.name not in shown and not _is_echo(note, found)]

    return with_lexicons(paths, [shelf.folder for shelf in shelves], rank)


def prepare(paths: Paths, scope: Scope) -> None:
    """Read the notes that changed, so that the next prompt does not have to."""
    if shelves := _shelves(scope):
        with_lexicons(paths, [shelf.folder for shelf in shelves], lambda lexicons: None)


def worded(notes: list[Recalled]) -> str:
    if not notes:
        return ""
    opening = "From your memory directory, notes that may bear on this (open one for the rest):"
    room = (LIMIT - len(opening) - 1) // len(notes) - 1
    lines = (f"- {note.name} ({_about(note)}): {note.passage}" for note in notes)
    return "\n".join([opening, *(it if len(it) <= room else it[: room - 1] + "…" for it in lines)])


def _shelves(scope: Scope) -> list[Shelf]:
    return [s for s in scope.shelves if scope.recall and (s.scope != TEAM or is_in_place(s.folder))]


def _each_once(
    shelves: list[Shelf], lexicons: list[Lexicon], now: float
) -> dict[int, tuple[Shelf, Note]]:
    """By id. Where two scopes have the same text, the narrower one's note stands for both."""
    notes: dict[int, tuple[Shelf, Note]] = {}
    said: set[int] = set()
    for shelf, lexicon in zip(shelves, lexicons, strict=True):
        notes |= {note.id: (shelf, note) for note in lexicon.notes if note.says not in said}
        said |= {note.says for note in lexicon.notes if _may_be_shown(note, shelf, now)}
    return notes


def _recalled(shelf: Shelf, note: Note, passage: str, now: float) -> Recalled:
    path = f"{shelf.folder}/{note.name}"
    name = note.name if shelf.scope == PROJECT else path
    age = now - os.stat(path).st_mtime
    return Recalled(name, age, passage, shelf.scope, (shelf.owner, note.name))


def _is_echo(note: Recalled, found: list[Recalled]) -> bool:
    """Whether a note of a narrower scope has nearly the same passage."""
    order, own = _NARROWEST_FIRST, set(terms(note.passage))
    narrower = (one for one in found if order.index(one.scope) < order.index(note.scope))
    others = (set(terms(one.passage)) for one in narrower)
    return any(len(own & other) >= _SAME * len(own | other) for other in others)


def _may_be_shown(note: Note, shelf: Shelf, now: float) -> bool:
    disposition = shelf.privacy.disposition(note.name, note.blob, note.secrets.split())
    has_expired = note.expires is not None and note.expires <= now
    return disposition is Disposition.SHARED and not has_expired


def _terms(prompt: str) -> list[str]:
    """What is asked stands before or after a long paste."""
    found = terms(prompt if len(prompt) <= 2 * _ENDS else f"{prompt[:_ENDS]} {prompt[-_ENDS:]}")
    half = _MAX_TERMS // 2
    return found if len(found) <= _MAX_TERMS else found[:half] + found[-half:]


def _about(note: Recalled) -> str:
    """A team note's file is only as old as the checkout, so its age is not told."""
    ages = {PROJECT: "{}", EVERYWHERE: "for every project, {}", TEAM: "the team's"}
    return ages[note.scope].format(_age(note.age))


def _age(seconds: float) -> str:
    days = int(seconds // 86_400)
    return "written today" if days < 1 else f"{days} day{'s' * (days > 1)} old"
