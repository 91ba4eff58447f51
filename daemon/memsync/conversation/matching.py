"""Finding the notes that fit a prompt or an error, and those that name a file or a command."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from memsync.conversation import ranking
from memsync.conversation.actions import Mention
from memsync.conversation.library import Library, with_library
from memsync.conversation.passages import Passage
from memsync.conversation.ranking import Clue
from memsync.conversation.scope import Scope, Shelf
from memsync.conversation.steering import only_steers
from memsync.notes.scopes import EVERYWHERE, PROJECT, TEAM
from memsync.paths import Paths
from memsync.search.analyser import Asked, asked, terms_of, words

_ENDS = 1500  # of a longer prompt, only this many characters at each end are read
_MOST_WORDS = 32
_SAME = 0.8  # the share of their words by which two passages say the same
_NARROWEST_FIRST = (PROJECT, EVERYWHERE, TEAM)
_STRAY_PIECE = 0.3  # the share of a piece that no note has, which mostly lies across two words


class Found(NamedTuple):
    shelf: Shelf
    note: str
    blob: str
    passage: Passage
    sentence: str  # of the passage: the one that fits best

    @property
    def place(self) -> tuple[str, str]:
        return self.shelf.owner, self.note

    @property
    def name(self) -> str:
        """The note's name, or its whole path if it belongs to a wider scope."""
        return self.note if self.shelf.scope == PROJECT else f"{self.shelf.folder}/{self.note}"


def fitting(paths: Paths, scope: Scope, text: str, now: float) -> list[Found]:
    """The notes that fit a text.

    Only the two ends of a long text are read, since a question stands before or after a long paste,
    and so does the cause of an error.
    """
    text = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]} {text[-_ENDS:]}"
    return with_library(paths, scope, now, partial(_fitting, text))


def naming(paths: Paths, scope: Scope, mentions: Sequence[Mention], now: float) -> list[Found]:
    return with_library(paths, scope, now, partial(_naming, mentions)) if mentions else []


def _fitting(text: str, library: Library) -> list[Found]:
    about, half = asked(text, library.languages), _MOST_WORDS // 2
    if only_steers(about, library.languages):
        return []
    about = about if len(about) <= _MOST_WORDS else about[:half] + about[-half:]
    clues = [_clue(library, one) for one in about if not library.is_common(one.terms)]
    lengths = {number: note.length or 0 for number, (_, note) in library.notes.items()}

    def fit(sentence: str) -> int:
        terms = _terms(sentence, library.languages)
        return sum(not terms.isdisjoint(one.terms) for one in about)

    found = []
    for match in ranking.best(clues, lengths, library.showable):
        passage = library.passages(match.note)[match.passage]
        sentence = max(passage.sentences, key=fit, default="")
        found.append(_found(library, match.note, passage, sentence))
    return [note for note in found if not _is_echo(note, found)]


def _clue(library: Library, one: Asked) -> Clue:
    postings = library.postings(one.terms)
    return Clue(postings, _STRAY_PIECE if one.word.is_piece and not postings else 1)


def _naming(mentions: Sequence[Mention], library: Library) -> list[Found]:
    """The notes that name a file or a command.

    Those that are about it come first, then those that name it most exactly, and most often.
    """
    best: dict[int, tuple[tuple[int, int, int], Found]] = {}
    for mention in mentions:
        for note, is_about in _candidates(library, mention.words):
            pattern = re.compile(mention.pattern)
            description, *text = library.passages(note)
            if having := [one for one in [*text, description] if pattern.search(one.text)]:
                sentence = next(filter(pattern.search, having[0].sentences), "")
                rank = (-is_about, -mention.precision, -len(having))
                if note not in best or rank < best[note][0]:
                    best[note] = rank, _found(library, note, having[0], sentence)
    ranked = sorted(best.values(), key=lambda pair: (pair[0], pair[1].name))
    found = [note for _, note in ranked[: ranking.MOST]]
    return [note for note in found if not _is_echo(note, found)]


def _candidates(library: Library, text: str) -> Iterator[tuple[int, bool]]:
    """The notes that have all these words, and whether each has them in its heading."""
    places = [
        {note: where for note, _, where in library.postings(one.terms)}
        for one in asked(text, frozenset())
    ]
    if places:
        for note in library.showable.intersection(*places):
            yield note, all(where[note] & 1 for where in places)


def _found(library: Library, number: int, passage: Passage, sentence: str) -> Found:
    shelf, note = library.notes[number]
    return Found(shelf, note.name, note.blob, passage, sentence)


def _is_echo(note: Found, found: list[Found]) -> bool:
    """Whether a note of a narrower scope has nearly the same passage."""
    order, own = _NARROWEST_FIRST.index, _said(note)
    others = (_said(one) for one in found if order(one.shelf.scope) < order(note.shelf.scope))
    return any(len(own & other) >= _SAME * len(own | other) for other in others)


def _said(note: Found) -> set[frozenset[str]]:
    return {one.terms for one in asked(note.passage.text, frozenset())}


def _terms(text: str, languages: frozenset[str]) -> set[str]:
    return {term for word in words(text) for term in terms_of(word, languages)}
