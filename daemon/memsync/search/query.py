"""What a query asks for. Nothing in it is an operator."""

import re
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.notes.text import repair
from memsync.search.folding import GAP, compose, fold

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


class Query(NamedTuple):
    terms: list[Term]
    words: list[str]

    @property
    def expression(self) -> str:
        """Every term. The phrase finds nothing more, but ranks a note that has it higher."""
        every = " AND ".join(term.expression for term in self.terms if term.expression)
        return f'({every}) OR "{" ".join(self.words)}"' if len(self.words) > 1 else every

    @property
    def literals(self) -> list[str]:
        return [term.literal for term in self.terms if term.literal]


def parse(text: str) -> Query:
    if len(text) > MAX_LENGTH:
        raise MemsyncError(f"A query can have {MAX_LENGTH:,} characters. Use a few words of it.")
    pieces = _PIECES.findall(fold(compose(repair(text))))
    # Punctuation that stands between words is not asked for; alone, it is all there is to find.
    worded = [piece for piece in pieces if any(map(str.isalnum, piece))]
    if not pieces:
        raise MemsyncError("The query is empty. Give a word to look for.")
    terms = [_term(piece) for piece in dict.fromkeys(worded or pieces)]
    return Query(terms, [word for piece in worded for word in _words(piece)])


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
    """These words in a row, with any punctuation between them and any ending on the last."""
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
    """The regular English inflections. A stemmer would part "deploy" from "deployment"."""
    if not (word.isascii() and word.isalpha()) or len(word) < 3:
        return {word}
    if found := re.fullmatch(r"(.{2,}[^aeiou])(?:y|ies|ied|ying)", word):
        return {found[1] + ending for ending in ("y", "ies", "ied", "ying")}
    if found := re.fullmatch(r"(.{4,}?)(?:e|es|ed|ing|(?<!s)s)", word):
        return {found[1] + ending for ending in ("", "e", "s", "es", "ed", "ing")}
    return {word, word + "s", re.sub(r"(?<=\w\w[^s])s$", "", word)}
