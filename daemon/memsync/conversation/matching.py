"""Finding the notes that fit a prompt or an error, and those that name a file or a command."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from memsync.config.paths import Paths
from memsync.conversation import ranking
from memsync.conversation.commands import Command, is_option
from memsync.conversation.digests import Passage, subject_term
from memsync.conversation.lexicon import Library, with_library
from memsync.conversation.ranking import only_steers
from memsync.conversation.scope import Scope, Shelf
from memsync.notes.claims import rivals
from memsync.notes.names import EVERYWHERE, PROJECT, TEAM
from memsync.search.analyser import asked, terms_of, words

# What the model does with its tools, and how a note would name that. Pure.


_LONGEST = 4000  # characters of a path
_MOST_MENTIONS = 24

_READERS = """
    awk basename cat cd cmp column cut date df diff dirname du echo egrep false fd file find grep
    head id jq less ls man more nl printenv printf ps pwd readlink realpath rg sed sleep sort stat
    tail test tr tree true type uname uniq wc which whoami yq [
"""
_READING_WORDS = """
    blame cat-file describe diff grep help history images info inspect list log logs ls
    ls-files ps rev-parse search shortlog show status version vet view
"""
_READING_OPTIONS = {"--help", "--list", "--show-current", "--version"}
# A note that names only one of these is about no command in particular.
_WITH_SUBCOMMANDS = """
    apt aws brew bun cargo docker dotnet gcloud gh git go helm just kubectl make npm pip pnpm poetry
    systemctl terraform uv yarn
"""
_WITH_GROUPS = ("aws", "docker", "gcloud", "gh", "helm", "kubectl", "terraform")  # `gh pr view`
_WITH_A_VALUE = ("-C", "-c", "-f", "-n", "--context", "--git-dir", "--namespace", "--work-tree")
_GETTING = ("kubectl", ["get"])
_WRITING_FLAGS = {"sed": ("-i", "--in-place"), "find": ("-delete", "-exec"), "yq": ("-i",)}
# A checkout has many files of these names, so a note must give the directory too.
_GENERIC = r"(?i)(?:index|main|mod|lib|__init__|utils?|types?|config|tests?|readme|page|route)\b"
_PLAIN = r"[a-z][\w:-]*"  # a subcommand, as opposed to a flag or a file


class Mention(NamedTuple):
    words: str  # a note that has the pattern has these
    pattern: str
    precision: int  # how many words or parts of a path it has


def mentions_of_file(file: str, checkout: str) -> list[Mention]:
    """How a note might name a file: by the last one, two or three parts of its path."""
    parts = file.removeprefix(f"{checkout}/").removeprefix("./").split("/")[-3:]
    if len(file) > _LONGEST or not parts[-1]:
        return []
    found = []
    for size in range(len(parts), 0, -1):
        path, before = "/".join(parts[-size:]), r"(?<![\w./-])(?:\./)?"
        if size == len(parts) > 1:
            before = r"(?<![\w.-])"  # the note may give it in a checkout that is elsewhere
        elif size == 1 and "." not in path:
            before = "`"  # or else it is an ordinary word
        if size > 1 or len(parts) == 1 or not re.match(_GENERIC, path):
            pattern = rf"{before}{re.escape(path)}(?![A-Za-z0-9_/-]|\.[A-Za-z])"
            found.append(Mention(parts[-1], pattern, size))
    return found


def mentions_in_commands(commands: Sequence[Command], checkout: str) -> list[Mention]:
    """How a note might name these: by each command's first words, and by its files."""
    found: list[Mention] = []
    for command in (one for one in commands if not only_reads(one)):
        found += _by_first_words(command) if command.words else []
        for word in (*command.words, *command.outputs):
            if len(word) < _LONGEST and re.fullmatch(
                r"[^\s=:]*(?:/[\w.-]+|\w\.[a-z]\w{0,4})", word
            ):
                found += mentions_of_file(word, checkout)
    return list(dict.fromkeys(found))[:_MOST_MENTIONS]


def only_reads(command: Command) -> bool:
    program, arguments = command.program, _from_the_subcommand(command)
    if program in _READERS.split():
        writing = _WRITING_FLAGS.get(program, ())
        return not any(word.startswith(writing) for word in command.words[1:])
    if not _READING_OPTIONS.isdisjoint(command.words) or (program, arguments[:1]) == _GETTING:
        return True
    verbs = arguments[: 2 if program in _WITH_GROUPS else 1]
    return program in _WITH_SUBCOMMANDS.split() and not {*verbs}.isdisjoint(_READING_WORDS.split())


def _from_the_subcommand(command: Command) -> list[str]:
    """Its arguments, without the options that stand before a subcommand, as in `git -C x push`."""
    arguments, at = list(command.words[1:]), 0
    while command.program in _WITH_SUBCOMMANDS.split() and at < len(arguments):
        if not is_option(arguments[at]):
            break
        at += 2 if arguments[at] in _WITH_A_VALUE else 1
    return arguments[at:]


def _by_first_words(command: Command) -> Iterator[Mention]:
    """`git push` names `git push origin`, but `npm run lint` does not name `npm run build`."""
    program, arguments = command.program, _from_the_subcommand(command)
    lead = [program, *takewhile(lambda word: re.fullmatch(_PLAIN, word), arguments[:2])]
    if len(lead) == 1 or program not in _WITH_SUBCOMMANDS.split():
        yield Mention(program, f"`{re.escape(program)}`", 1)
    if len(lead) == 1:  # `rm -rf`
        lead += [word for word in arguments[:1] if len(word) < 40]
    for size in range(len(lead), 1, -1):
        words = " ".join(lead[:size])
        before, after = (r"(?<![\w-])", "") if size == len(lead) else ("`", "(?! [a-z])")
        yield Mention(words, rf"{before}{re.escape(words)}(?![A-Za-z0-9_-]){after}", size)


# Asking the lexicon.


_ENDS = 1500  # of a longer prompt, only this many characters at each end are read
_MOST_WORDS = 32
_MOST_WITH_A_SUBJECT = 8  # notes. A sentence that more of them have is a formula
_SAME = 0.8  # the share of their words by which two passages say the same
_NARROWEST_FIRST = (PROJECT, EVERYWHERE, TEAM)


class Rival(NamedTuple):
    note: str
    sentence: str
    contradicted: str  # the sentence of the passage


class Matched(NamedTuple):
    shelf: Shelf
    note: str
    blob: str
    passage: Passage
    sentence: str  # of the passage: the one that fits best
    rival: Rival | None = None

    @property
    def place(self) -> tuple[str, str]:
        return self.shelf.owner, self.note

    @property
    def name(self) -> str:
        """The note's name, or its whole path if it belongs to a wider scope."""
        return self.note if self.shelf.scope == PROJECT else f"{self.shelf.folder}/{self.note}"


def fitting(paths: Paths, scope: Scope, text: str, now: float) -> list[Matched]:
    """The notes that fit a text.

    Only the two ends of a long text are read, since a question stands before or after a long paste,
    and so does the cause of an error.
    """
    text = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]} {text[-_ENDS:]}"
    return with_library(paths, scope, now, partial(_fitting, text))


def naming(paths: Paths, scope: Scope, mentions: Sequence[Mention], now: float) -> list[Matched]:
    return with_library(paths, scope, now, partial(_naming, mentions)) if mentions else []


def _fitting(text: str, library: Library) -> list[Matched]:
    about, half = asked(text, library.languages), _MOST_WORDS // 2
    if only_steers(about, library.languages):
        return []
    about = about if len(about) <= _MOST_WORDS else about[:half] + about[-half:]
    prompt = [library.postings(one.terms) for one in about if not library.is_common(one.terms)]
    lengths = {number: note.length or 0 for number, (_, note) in library.notes.items()}

    def fit(sentence: str) -> int:
        terms = _terms(sentence, library.languages)
        return sum(not terms.isdisjoint(one.terms) for one in about)

    found = []
    for match in ranking.best(prompt, lengths, library.showable):
        passage = library.passages(match.note)[match.passage]
        sentence = max(passage.sentences, key=fit, default="")
        found.append(_found(library, match.note, passage, sentence))
    return [note for note in found if not _is_echo(note, found)]


def _naming(mentions: Sequence[Mention], library: Library) -> list[Matched]:
    """The notes that name a file or a command.

    Those that are about it come first, then those that name it most exactly, and most often.
    """
    best: dict[int, tuple[tuple[int, int, int], str, Passage, str]] = {}
    for mention in mentions:
        for note, is_about in _candidates(library, mention.words):
            pattern = re.compile(mention.pattern)
            description, *text = library.passages(note)
            if having := [one for one in [*text, description] if pattern.search(one.text)]:
                sentence = next(filter(pattern.search, having[0].sentences), "")
                rank = (-is_about, -mention.precision, -len(having))
                if note not in best or rank < best[note][0]:
                    best[note] = rank, library.notes[note][1].name, having[0], sentence
    ranked = sorted(best, key=lambda note: best[note][:2])
    found = [_found(library, note, *best[note][2:]) for note in ranked[: ranking.MOST]]
    return [note for note in found if not _is_echo(note, found)]


def _candidates(library: Library, text: str) -> Iterator[tuple[int, bool]]:
    """The notes that have all these words, and whether each has them in its heading."""
    places = [
        {posting.note: posting.in_heading for posting in library.postings(one.terms)}
        for one in asked(text, frozenset())
    ]
    if places:
        for note in library.showable.intersection(*places):
            yield note, all(where[note] for where in places)


def _found(library: Library, number: int, passage: Passage, sentence: str) -> Matched:
    shelf, note = library.notes[number]
    return Matched(shelf, note.name, note.blob, passage, sentence, _rival(library, number, passage))


def _rival(library: Library, number: int, passage: Passage) -> Rival | None:
    """Only in the note's own scope, since a project may well differ from what holds elsewhere."""
    shelf, text = library.notes[number][0], passage.text
    for claim in (one for one in library.claims(number) if one.sentence in text):
        having = {one.note for one in library.postings(frozenset([subject_term(claim)]))}
        notes = sorted(one for one in having & library.showable if library.notes[one][0] == shelf)
        if not 1 < len(notes) <= _MOST_WITH_A_SUBJECT:
            continue
        claims = {n: [c for c in library.claims(n) if c.subject == claim.subject] for n in notes}
        for first, said, second, instead in rivals(claims):
            other, its = (second, instead) if claim.contradicts(instead) else (first, said)
            return Rival(library.notes[other][1].name, its.sentence, claim.sentence)
    return None


def _is_echo(note: Matched, found: list[Matched]) -> bool:
    """Whether a note of a narrower scope has nearly the same passage."""
    order, own = _NARROWEST_FIRST.index, _said(note)
    others = (_said(one) for one in found if order(one.shelf.scope) < order(note.shelf.scope))
    return any(len(own & other) >= _SAME * len(own | other) for other in others)


def _said(note: Matched) -> set[frozenset[str]]:
    return {one.terms for one in asked(note.passage.text, frozenset())}


def _terms(text: str, languages: frozenset[str]) -> set[str]:
    return {term for word in words(text) for term in terms_of(word, languages)}
