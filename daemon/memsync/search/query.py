"""Understanding a query, and marking what it matches in a note."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.notes.text import repair
from memsync.search import analyser
from memsync.search.analyser import GAP, compose, fold, unfold

# What a query asks for. Nothing in it is an operator.


# A searchable column has a folded text, and then that text's terms, each after this mark.
TERM = "§"
MAX_LENGTH = 1000
_SHORTEST_PREFIX = 4

# As SQLite's "ascii" tokenizer sees it: all but ASCII punctuation, spaces and controls.
_LETTER = r"[^\x00-/:-@\[-`{-\x7f]"
_SEPARATOR = r"[\x00-/:-@\[-`{-\x7f]"
_PIECES = re.compile(rf"(?:{GAP}\w{GAP}(?:{GAP}[^\w{GAP}]{GAP}(?={GAP}\w))?)+|[^\s{GAP}]+|\S")
_OF_THE_SENTENCE = "\"'`()[]{}<>*,;:?!^"


class Term(NamedTuple):
    expression: str  # for FTS5; "" when the term has no word in it
    literal: str  # what the folded text must hold as well; "" when the words are enough
    pattern: re.Pattern[str]  # finds it in folded text
    stems: frozenset[str] = frozenset()  # a word that has one of these terms will do as well


class Query(NamedTuple):
    terms: list[Term]
    words: list[str]
    languages: frozenset[str] = frozenset()
    needs_all: bool = True

    @property
    def expression(self) -> str:
        """The FTS5 expression. The phrase in it finds nothing more, but ranks a note higher."""
        every = (" AND " if self.needs_all else " OR ").join(
            term.expression for term in self.terms if term.expression
        )
        return f'({every}) OR "{" ".join(self.words)}"' if len(self.words) > 1 else every

    @property
    def literals(self) -> list[str]:
        return [term.literal for term in self.terms if term.literal]

    def as_spelled_in(self, text: str) -> "Query":
        """This query, with patterns that also find the forms which its words have in the text."""
        words = set(analyser.words(text))
        forms = [(word.text, analyser.terms_of(word, self.languages)) for word in words]
        return self._replace(terms=[_with_forms(term, forms) for term in self.terms])


def any_word_of(text: str, languages: frozenset[str]) -> Query:
    """Make a query that a note matches by having any word of a question. It may have no terms."""
    asked = analyser.asked(repair(text), languages)
    terms = [Term(_any_of(one.terms), "", re.compile("(?!)"), one.terms) for one in asked]
    return Query([term for term in terms if term.stems], [], languages, needs_all=False)


def parse(text: str, languages: frozenset[str] = frozenset(), *, stems: bool = True) -> Query:
    if len(text) > MAX_LENGTH:
        raise MemsyncError(f"A query can have {MAX_LENGTH:,} characters. Use a few words of it.")
    # Stemmers need the accents, so each piece is kept with the words that it was folded from.
    text = compose(repair(text))
    found = list(_PIECES.finditer(fold(text)))
    spans = unfold(text, [match.span() for match in found])
    pieces = {match[0]: text[start:end] for match, (start, end) in zip(found, spans, strict=True)}
    # Punctuation that stands between words is not asked for; alone, it is all there is to find.
    worded = [match[0] for match in found if any(map(str.isalnum, match[0]))]
    if not pieces:
        raise MemsyncError("The query is empty. Give a word to look for.")
    exact = {pieces[piece]: _term(piece) for piece in worded or pieces}
    terms = [_widened(term, typed, languages) if stems else term for typed, term in exact.items()]
    return Query(terms, [word for piece in worded for word in _words(piece)], languages)


def _widened(term: Term, typed: str, languages: frozenset[str]) -> Term:
    """Make a term also find other forms of its word, or the words of a run wherever they stand."""
    words = analyser.words(typed)
    if words and len(typed) > 2 and all(word.is_piece for word in words):
        pieces = [one.word.text for one in analyser.asked(typed, languages)]
        stems, other = frozenset(pieces), _all_pieces(pieces)
    elif len(whole := {word.compound or word.text for word in words}) == 1 and not term.literal:
        stems = analyser.terms_of(analyser.Word(whole.pop()), languages)
        other = _any_of(stems)
    else:
        return term
    return Term(f"({term.expression} OR {other})", "", term.pattern, stems) if stems else term


def _all_pieces(pieces: list[str]) -> str:
    """Ask for every piece. One may be missing between its neighbours, as it may span two words."""
    needed = [_any_of([piece]) for piece in pieces]
    for at in range(1, len(pieces) - 1):
        before, after = _any_of([pieces[at - 1]]), _any_of([pieces[at + 1]])
        if pieces[at] == pieces[at - 1][1:] + pieces[at + 1][:1]:
            needed[at] = f"({needed[at]} OR ({before} AND {after}))"
    return f"({' AND '.join(needed)})"


def _any_of(stems: Iterable[str]) -> str:
    return "(" + " OR ".join(f'"{TERM}{stem}"' for stem in sorted(stems)) + ")"


def _with_forms(term: Term, forms: list[tuple[str, frozenset[str]]]) -> Term:
    own = sorted(re.escape(fold(word).strip(GAP)) for word, its in forms if its & term.stems)
    pattern = f"{term.pattern.pattern}|(?<!{_LETTER})(?:{'|'.join(own)})(?!{_LETTER})"
    return term._replace(pattern=re.compile(pattern)) if own else term


def _words(folded: str) -> list[str]:
    return re.findall(f"{_LETTER}+", folded)


def _term(piece: str) -> Term:
    bare = piece.lstrip(_OF_THE_SENTENCE).rstrip(_OF_THE_SENTENCE + ".")
    words = _words(bare)
    if not words:
        return Term("", piece, re.compile(re.escape(piece)))
    if bare.startswith(words[0]) and bare.endswith(words[-1]):
        return _inflected(words)
    # C++, --force, #42, and any run of characters that are words by themselves.
    return Term(f'"{" ".join(words)}"', bare, re.compile(re.escape(bare)))


def _inflected(words: list[str]) -> Term:
    """Match these words in a row, with any punctuation between them and any ending on the last."""
    *first, last = words
    is_hash = len(last) >= 7 and not last.isdigit() and not last.strip("0123456789abcdef")
    is_prefix = is_hash or (len(last) >= _SHORTEST_PREFIX and not any(map(str.isdigit, last)))
    others = sorted(form for form in _forms(last) if not (is_prefix and form.startswith(last)))
    phrases = [f'"{" ".join([*first, form])}"' for form in others]
    endings = list(map(re.escape, others))
    if is_prefix:
        phrases.append(f'"{" ".join(words)}" *')
        endings.append(f"{re.escape(last)}{_LETTER}*")
    pattern = f"{_SEPARATOR}+".join([*map(re.escape, first), f"(?:{'|'.join(endings)})"])
    whole = re.compile(f"(?<!{_LETTER}){pattern}(?!{_LETTER})")
    return Term(f"({' OR '.join(phrases)})", "", whole)


def _forms(word: str) -> set[str]:
    """The regular English inflections, which also hold for the last word of a phrase."""
    if not (word.isascii() and word.isalpha()) or len(word) < 3:
        return {word}
    if found := re.fullmatch(r"(.{2,}[^aeiou])(?:y|ies|ied|ying)", word):
        return {found[1] + ending for ending in ("y", "ies", "ied", "ying")}
    if found := re.fullmatch(r"(.{4,}?)(?:e|es|ed|ing|(?<!s)s)", word):
        return {found[1] + ending for ending in ("", "e", "s", "es", "ed", "ing")}
    return {word, word + "s", re.sub(r"(?<=\w\w[^s])s$", "", word)}


# The part of a note that shows why it was found.


LENGTH = 200
_MOST_LINES = 2
_LEAD = 30  # characters before the first match


class Excerpt(NamedTuple):
    text: str  # one line
    marks: list[tuple[int, int]]  # the spans that match, in order and apart


def telling_lines(query: Query, text: str) -> list[str]:
    """Choose the line with the most terms, and a second for any other terms.

    If no line matches, the first line is chosen.
    """
    folded, lines = fold(text), text.split("\n")
    terms_at: dict[int, set[int]] = {}
    for number, term in enumerate(query.terms):
        line = counted = 0
        for found in term.pattern.finditer(folded):
            line, counted = line + folded.count("\n", counted, found.start()), found.start()
            terms_at.setdefault(line, set()).add(number)
    chosen: list[int] = []
    missing = {number for terms in terms_at.values() for number in terms}
    while missing and len(chosen) < _MOST_LINES:
        chosen.append(max(sorted(terms_at), key=lambda at: len(terms_at[at] & missing)))
        missing -= terms_at[chosen[-1]]
    return [lines[at] for at in sorted(chosen)] or lines[:1]


def excerpt(query: Query, lines: list[str]) -> Excerpt:
    text = " … ".join(_window(query, line, LENGTH // len(lines)) for line in lines)
    text = text.replace("… … ", "… ").replace(" … …", " … ")
    marks: list[tuple[int, int]] = []
    for start, end, _ in _matches(query, text):
        if marks and start <= marks[-1][1]:
            start, earlier_end = marks.pop()
            end = max(end, earlier_end)
        marks.append((start, end))
    return Excerpt(text, marks)


def _matches(query: Query, text: str) -> list[tuple[int, int, int]]:
    """The start, the end and the term's number for each match in the text."""
    folded = fold(text)
    found = sorted(
        (*match.span(), number)
        for number, term in enumerate(query.terms)
        for _, match in zip(range(50), term.pattern.finditer(folded), strict=False)
    )
    spans = unfold(text, [(start, end) for start, end, _ in found])
    return [(*span, number) for span, (_, _, number) in zip(spans, found, strict=True)]


def _window(query: Query, line: str, length: int) -> str:
    """The stretch of a long line that has the most terms, cut between words where it can be."""
    if len(line) <= length:
        return line
    matches = _matches(query, line)

    def terms_from(start: int) -> int:
        return len(
            {term for at, end, term in matches if start <= at and end < start + length - _LEAD}
        )

    first = max((start for start, _, _ in matches), key=terms_from, default=0)
    start = max(0, first - _LEAD)
    if start and (space := line.find(" ", start, first)) >= 0:
        start = space + 1
    end = start + length
    if end < len(line) and (space := line.rfind(" ", end - 20, end)) > first:
        end = space
    before = "…" if start > 0 else ""
    after = "…" if end < len(line) else ""
    return before + line[start:end] + after
