"""The notes of a conversation's scopes, taken as one collection."""

from collections.abc import Callable, Collection
from typing import TypeVar

from memsync.client.team import is_in_place
from memsync.conversation.lexicon import Lexicon, Note, with_lexicons
from memsync.conversation.passages import Passage
from memsync.conversation.ranking import Posting
from memsync.conversation.scope import Scope, Shelf
from memsync.folder.disposition import Disposition
from memsync.notes.scopes import PROJECT, TEAM
from memsync.paths import Paths

_COMMON = 250  # a term of more notes, and of over a quarter of all, costs time and tells little

Result = TypeVar("Result")


def with_library(
    paths: Paths, scope: Scope, now: float, work: Callable[["Library"], list[Result]]
) -> list[Result]:
    """Run ``work`` on the notes of a conversation's scopes. Nothing is done when recall is off."""
    shelves = [one for one in scope.shelves if one.scope != TEAM or is_in_place(one.folder)]
    if not (scope.recall and shelves):
        return []
    folders = [shelf.folder for shelf in shelves]
    return with_lexicons(
        paths, folders, lambda found: work(Library(shelves, found, now, scope.known))
    )


class Library:
    """Notes are known by their ids. Of two scopes with the same text, the narrower one has it."""

    def __init__(
        self, shelves: list[Shelf], lexicons: list[Lexicon], now: float, known: Collection[str]
    ) -> None:
        self._lexicons = lexicons
        self.notes: dict[int, tuple[Shelf, Note]] = {}
        self.showable: set[int] = set()
        for shelf, lexicon in zip(shelves, lexicons, strict=True):
            said = {self.notes[number][1].says for number in self.showable}
            own = [note for note in lexicon.notes if note.says not in said]
            self.notes |= {note.id: (shelf, note) for note in own}
            new = (note for note in own if shelf.scope != PROJECT or note.name not in known)
            self.showable |= {note.id for note in new if _may_be_shown(note, shelf, now)}
        self.languages = frozenset(
            language for _, note in self.notes.values() for language in note.languages.split()
        )

    def is_common(self, terms: frozenset[str]) -> bool:
        counts = (sum(one.count(term) for one in self._lexicons) for term in terms)
        return len(self.notes) > _COMMON and max(counts) > max(_COMMON, len(self.notes) // 4)

    def postings(self, terms: frozenset[str]) -> list[Posting]:
        return [
            row for one in self._lexicons for row in one.postings(terms) if row[0] in self.notes
        ]

    def passages(self, note: int) -> list[Passage]:
        return self._lexicons[0].passages(note)


def _may_be_shown(note: Note, shelf: Shelf, now: float) -> bool:
    disposition = shelf.privacy.disposition(note.name, note.blob, note.secrets.split())
    has_expired = note.expires is not None and note.expires <= now
    return disposition is Disposition.SHARED and not has_expired
