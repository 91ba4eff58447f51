"""Stopping a tool call that a note's guard forbids, or that would take a guard away."""

import glob
import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memsync import databases
from memsync.clients.checkout import root_of, work_tree_of
from memsync.clients.events import Event
from memsync.config.paths import Paths
from memsync.conversation.commands import Command, commands_in, is_option
from memsync.conversation.lexicon import Lexicon, in_place, with_lexicons
from memsync.conversation.quoting import MEANING, quoted
from memsync.conversation.scope import Scope, Shelf
from memsync.escaping import on_one_line
from memsync.folder.scan import Disposition, read_file
from memsync.history import reached
from memsync.history.texts import text_of
from memsync.notes import front_matter
from memsync.notes.guards import ACTIONS, ASK, BLOCK, ONCE, Guard, guard_of
from memsync.notes.names import PROJECT
from memsync.notes.secrets import redact
from memsync.notes.text import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_MOST_NOTES = 3  # in one reason
_OF_A_NOTE = 2500  # characters
_MOST_MATCHES = 1000  # of a wildcard in a command
_JOINING = ("git", "rm", "rsync", "tar")  # for others, a longer word such as -delete is one option
_OPENINGS = {
    BLOCK: "memsync stopped this call, because of a rule in the memory. Do not work around it. "
    "If the rule should not hold here, tell the user.",
    ASK: "memsync: a rule in the memory says that this call needs the user's consent.",
    ONCE: "memsync stopped this call once, so that you read a rule in the memory. "
    "If the call keeps to it, make it again.",
}
# memsync's own commands that can drop the guard of a note which they name, or any guard.
_ON_A_NOTE = ("guard", "rm", "mv", "edit", "resolve")
_ON_ANY = ("restore", "empty", "forget", "uninstall", "unlink", "untrack")
_WITH_A_NAME = ("--profile", "--project", "--command", "--path")

TRIED = databases.Kind(databases.ACTIVITY, "tried", bool)  # by conversation, subagent and note


class Guarded(NamedTuple):
    shelf: Shelf
    name: str
    title: str
    guard: Guard
    is_held: bool  # its guard holds, and its words are kept from the model

    @property
    def place(self) -> tuple[str, str]:
        return self.shelf.owner, self.name

    @property
    def shown_name(self) -> str:
        """As recall names it."""
        return redact(
            self.name if self.shelf.scope == PROJECT else f"{self.shelf.folder}/{self.name}"
        )

    @property
    def text(self) -> str:
        if self.is_held:
            return "[This note is held. `memsync status` tells the user why.]"
        try:
            text = redact(decode(read_file(f"{self.shelf.folder}/{self.name}")[0]) or "")
        except OSError:
            return "[This note cannot be read just now.]"
        return front_matter.body(text).strip() or front_matter.fields(text).get("description", "")


def guarded_notes(paths: Paths, scope: Scope, now: float) -> list[Guarded]:
    """Also when recall is off. A note of another project, or one that has expired, has no say."""

    def find(lexicons: list[Lexicon]) -> list[Guarded]:
        found = []
        for shelf, lexicon in zip(shelves, lexicons, strict=True):
            for note in lexicon.last_seen:
                if note.guard and (note.expires is None or note.expires > now):
                    how = shelf.privacy.disposition(note.name, note.blob, note.causes.split())
                    guard = databases.decode(note.guard, Guard)
                    if how is not Disposition.STRAY:
                        is_held = how is Disposition.HELD
                        found.append(Guarded(shelf, note.name, note.title, guard, is_held))
        return found

    shelves = in_place(scope)
    return with_lexicons(paths, [shelf.folder for shelf in shelves], find) if shelves else []


class Stop(NamedTuple):
    action: str
    notes: list[Guarded]
    is_of_the_guard: bool = False  # the call would change the guard itself

    @property
    def reason(self) -> str:
        if self.is_of_the_guard:
            names = on_one_line(", ".join(note.shown_name for note in self.notes[:_MOST_NOTES]))
            opening = "memsync: this may change or drop a guard, which only the user may do."
            return f"{opening} It is in:\n{quoted(names)}"
        said = (
            quoted(f"{on_one_line(note.shown_name)}: {note.text[:_OF_A_NOTE]}")
            for note in self.notes[:_MOST_NOTES]
        )
        return "\n".join([f"{_OPENINGS[self.action]} {MEANING}", *said])


def decide(paths: Paths, event: Event, scope: Scope, now: float) -> Stop | None:
    """As ``stops``, for a real call: the strictest holds, and it is counted."""
    for stop in stops(paths, event, scope, now):
        if stop.action == ONCE:
            keys = [ascii([event.conversation, event.subagent_id, n.place]) for n in stop.notes]
            if all(TRIED.read(paths, key) for key in keys):
                continue
            TRIED.write_all(paths, dict.fromkeys(keys, databases.Entry(None, True)))
        if not stop.is_of_the_guard:
            reached.count(paths, [note.place for note in stop.notes], reached.GUARDED)
        return stop
    return None


def stops(paths: Paths, event: Event, scope: Scope, now: float) -> list[Stop]:
    """All that a call would meet, the strictest first."""
    if not (guarded := guarded_notes(paths, scope, now)):
        return []
    directory = event.working_directory or event.directory
    top = str(work_tree_of(Path(directory)) or directory)
    commands = commands_in(event.command, directory, str(paths.home), top) if event.command else []
    files = [*event.files, *(file for one in commands for file in _expanded(one.changed_files))]
    places = [place for file in dict.fromkeys(files) for place in _places(file, event, paths.home)]
    met = [note for note in guarded if _is_met(note.guard, commands, places)]
    found = [Stop(one, [n for n in met if n.guard.action == one]) for one in ACTIONS]
    threatened = [note for note in guarded if _is_threatened(note, event, commands, files)]
    found.insert(1, Stop(ASK, threatened, is_of_the_guard=True))
    return [stop for stop in reversed(found) if stop.notes]


# Whether a guard names a command or a file.


def _is_met(guard: Guard, commands: Sequence[Command], places: Sequence[tuple[str, str]]) -> bool:
    return any(
        _starts_with(one, _words(words)) for words in guard.commands for one in commands
    ) or (any(_is_named(start, path, pattern) for pattern in guard.paths for start, path in places))


@lru_cache(maxsize=1024)
def _words(command: str) -> Command:
    return Command(shlex.split(command), "")


def _starts_with(command: Command, wanted: Command) -> bool:
    """Options may stand anywhere, so `git push --force` is also `git -C x push origin --force`.

    It is not known which options take a value, so the word after one may be that or an operand.
    """
    if command.program != wanted.program or not _options(wanted) <= _options(command):
        return False
    values = {(option, word) for word, option in _operands(command) if option}
    missing = [word for word, option in _operands(wanted) if (option, word) not in values]
    for word, option in _operands(command):
        if missing[:1] == [word]:
            del missing[0]
        elif not (option or re.match(r"\w+=|\+", word)):  # as `make ENV=x`, or `cargo +nightly`
            break
    return not missing


def _operands(command: Command) -> Iterator[tuple[str, str]]:
    """Each with the option whose value it may be, or ""."""
    before = ""
    for word in command.words[1:]:
        if not is_option(word):
            yield posixpath.normpath(word), before
        name, has_value, value = word.partition("=")
        if is_option(word) and has_value:
            yield posixpath.normpath(value), name
        takes_none = has_value or word == "--" or word.startswith("--no-")
        before = word if is_option(word) and not takes_none else ""


def _options(command: Command) -> set[str]:
    """Without their values. `-rf` is `-r` and `-f`."""
    found = set()
    for word in filter(is_option, command.words[1:]):
        if re.fullmatch("-[A-Za-z0-9]+", word) and (len(word) <= 5 or command.program in _JOINING):
            found |= {f"-{letter}" for letter in word[1:]}
        else:
            found.add(word.partition("=")[0])
    return found


def _expanded(files: list[str]) -> Iterator[str]:
    for file in files:
        yield file
        if glob.has_magic(file):
            yield from islice(glob.iglob(file), _MOST_MATCHES)


def _places(file: str, event: Event, home: Path) -> Iterator[tuple[str, str]]:
    """The file's path from each start that a pattern can have: "/", "~/" or the checkout's top.

    That is the top of any of the checkout's worktrees. A symlink counts under both of its names.
    """
    started = Path(os.path.realpath(event.directory))
    for path in {Path(os.path.normpath(file)), Path(os.path.realpath(file))}:
        top = work_tree_of(path)
        is_in_a_worktree = top is not None and root_of(top) == root_of(started)
        top = top if top and is_in_a_worktree else work_tree_of(started) or started
        for start, directory in (("/", Path("/")), ("~/", home), ("", top)):
            if path.is_relative_to(directory):
                inside = "/*" if os.path.isdir(path) else ""  # what is done to it is done to all
                yield start, f"{path.relative_to(directory)}{inside}"


def _is_named(start: str, path: str, pattern: str) -> bool:
    own_start = next((one for one in ("/", "~/") if pattern.startswith(one)), "")
    pattern = re.sub(r"^[~.]/", "/", pattern)
    is_below = path.endswith("/*") and pattern.lstrip("/").startswith(path.removesuffix("*"))
    return start == own_start and (is_below or _matcher(pattern).match_file(path))


@lru_cache(maxsize=1024)
def _matcher(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # most calls change no file

    return GitIgnoreSpec.from_lines([pattern])


# Whether a call may take a note's guard away.


def _is_threatened(
    note: Guarded, event: Event, commands: Sequence[Command], files: Sequence[str]
) -> bool:
    file = f"{note.shelf.folder}/{note.name}"
    if any(_drops(command, note) for command in commands):
        return True
    if not any(f"{file}/".startswith(f"{os.path.realpath(one)}/") for one in files):
        return False
    try:
        after = event.applied_to(text_of(read_file(file)[0]) or "")
    except OSError:
        return True
    guard = None if after is None else guard_of(after)
    return guard is None or not guard.covers(note.guard)


def _drops(command: Command, note: Guarded) -> bool:
    if command.program != "memsync" or {"--try", "--dry-run", "--help"} & {*command.words}:
        return False
    words = [word for before, word in pairwise(command.words) if before not in _WITH_A_NAME]
    verb, *notes = [word.casefold() for word in words if not is_option(word)] or [""]
    if verb == "guard" and {"--off", "--ask", "--once"}.isdisjoint(words):
        return False
    is_named = verb in _ON_A_NOTE and any(_may_mean(word, note) for word in notes)
    return verb in _ON_ANY or "uninstall" in notes[:1] or is_named


def _may_mean(word: str, note: Guarded) -> bool:
    from memsync.history.naming import tests_for  # few calls run memsync

    exact, in_part = tests_for(posixpath.basename(word))
    return any(test(note.name, lambda _: note.title) for test in exact + in_part)
