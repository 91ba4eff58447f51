"""Understanding NOTE: a file name, a path, a front-matter name, or a part of one."""

import contextlib
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.history.events import Event, Note
from memsync.history.log import held_events, with_held
from memsync.history.project import History
from memsync.notes.index import is_index
from memsync.notes.names import LOCAL, TEAM, TEAM_PREFIX
from memsync.notes.text import repair

_LISTED = 10

# Whether a path is meant. It is given a way to a note's front-matter name, which takes a read.
Test = Callable[[str, Callable[[str], str]], bool]


class NamedNote(NamedTuple):
    history: History
    name: str
    is_there: bool


class UnknownNote(MemsyncError):
    pass


class RenamedNote(UnknownNote):
    """The name is one that a note of the project has had, so it means no note of another scope."""


def best_match(
    wanted: str, passing: Callable[[Test, bool], list[NamedNote]], *, whole: bool
) -> NamedNote | None:
    """Every way to name a note ends here: the best kind of match decides, and must fit only one.

    ``passing`` gives the caller's notes that pass a test, and is told if that is of a whole name.
    With ``whole``, a part of a name is not enough.
    """
    exact, in_part = tests_for(wanted)
    for test in exact if whole else exact + in_part:
        found = passing(test, test in exact)
        if len(found) > 1:
            raise _ambiguous(wanted, found)
        if found:
            return found[0]
    return None


def find_note(
    histories: Sequence[History], wanted: str, *, held: bool = False, whole: bool = False
) -> tuple[History, Note]:
    """By any name that it has had. With ``held``, never for the model, it has its held versions."""
    private = {history: held_events(history) if held else [] for history in histories}
    notes: dict[NamedNote, Note] = {}

    def passing(test: Test, is_exact: bool) -> list[NamedNote]:
        for history in histories:
            for note in _passing(history, private[history], test, is_exact=is_exact):
                notes[NamedNote(history, note.name, bool(note.blob))] = note
        return list(notes)

    if found := best_match(wanted, passing, whole=whole):
        return found.history, notes[found]
    raise unknown(wanted, histories)


def find_in_scopes(
    own: Sequence[History],
    wider: Callable[[], Sequence[History]],
    wanted: str,
    *,
    held: bool = False,
    follow: bool = True,
) -> tuple[History, Note]:
    """A whole name in any scope comes before a part of one, and then the project's notes do.

    With ``follow``, a note that the project has deleted gives way to one of a wider scope.
    """
    if wanted.startswith(TEAM_PREFIX):
        if teams := [one for one in (*own, *wider()) if one.project.scope == TEAM]:
            return find_note(teams, wanted.removeprefix(TEAM_PREFIX))
        raise UnknownNote("There are no team notes here.", fix="memsync ls")

    def scopes() -> Iterator[Sequence[History]]:
        yield own
        yield from ([history] for history in wider())  # only now are they read

    for whole in (True, False):
        deleted = None
        for histories in scopes():
            with contextlib.suppress(UnknownNote):
                history, note = find_note(histories, wanted, held=held, whole=whole)
                if note.blob or note.events[-1].blob or not follow:
                    return history, note
                deleted = deleted or (history, note)
        if deleted:
            return deleted
    raise unknown(wanted, own, also=wider())


def find_present(
    present: Mapping[History, Collection[str]], wanted: str, *, whole: bool = False
) -> tuple[History, str]:
    """For a command that changes a note: one of those that are there now, by its name now.

    A name that ends in ``.md``, or that a note once had, is never taken for a part of another.
    With ``whole``, none is.
    """

    def passing(test: Test, is_exact: bool) -> list[NamedNote]:
        found = [
            NamedNote(history, note, True)
            for history, notes in present.items()
            for note in sorted(notes)
            if test(note, partial(_title, history)) and (is_exact or not is_index(note))
        ]
        if is_exact and not found:
            _require_not_former(present, wanted, test)
        return found

    found = best_match(wanted, passing, whole=whole or wanted.endswith(".md"))
    if found is None:
        raise unknown(wanted, list(present), present)
    return found.history, found.name


def _title(history: History, path: str) -> str:
    return history.journal.titles.get(path, "")


def has_note(history: History, test: Test) -> bool:
    return any(test(note, partial(_title, history)) for note in history.files)


def _require_not_former(histories: Iterable[History], wanted: str, test: Test) -> None:
    for history in histories:
        for note in _passing(history, [], test, is_exact=True):
            start = f"In {history.project.label}, {wanted}"
            if note.blob:
                raise RenamedNote(f"{start} is now called {note.name}.", fix="memsync ls")
            raise UnknownNote(f"{start} was deleted or moved away.", fix="memsync ls")


def tests_for(wanted: str) -> tuple[list[Test], list[Test]]:
    """The tests for a whole name, the best first, and the tests for a part of one."""
    as_given, wanted = wanted, wanted.removeprefix(LOCAL)
    folded = _fold(wanted)
    if not folded.strip():
        return [], []
    exact: list[Test] = [
        lambda path, title: path == as_given,
        lambda path, title: path == wanted,
        lambda path, title: path == LOCAL + wanted,
        lambda path, title: path == f"{wanted}.md",
        lambda path, title: _fold(path) in (folded, f"{folded}.md"),
        lambda path, title: _fold(path.rpartition("/")[2]) in (folded, f"{folded}.md"),
        lambda path, title: _fold(title(path)) == folded,
    ]
    return exact, [lambda path, title: folded in _fold(path) or folded in _fold(title(path))]


def _passing(history: History, held: list[Event], test: Test, *, is_exact: bool) -> list[Note]:
    paths = {path for path in history.journal.titles if test(path, partial(_title, history))}
    notes = history.notes(paths) if paths else []
    names = {note.name for note in notes}
    named_held = {event.note for event in held if test(event.note, lambda _: "")}
    held = [event for event in held if event.note in names | named_held]
    notes, paths = with_held(notes, held), paths | named_held
    if is_exact:  # a name means the note that has it now, before any that once had it
        named = [note for note in notes if note.name in paths]
        return [note for note in named if note.blob] or named or notes
    return [n for n in notes if not any(n.events[-1].successor in other.names for other in notes)]


def _fold(text: str) -> str:
    text = text if text.isascii() else unicodedata.normalize("NFKC", repair(text))
    return text.casefold().replace("_", "-").replace(" ", "-")


def _ambiguous(wanted: str, found: list[NamedNote]) -> MemsyncError:
    several = len({history for history, _, _ in found}) > 1
    lines = []
    for history, note, is_there in found[:_LISTED]:
        line = f"  {note} in {history.project.label}" if several else f"  {note}"
        lines.append(line if is_there else f"{line} (deleted)")
    if len(found) > _LISTED:
        lines.append(f"  and {len(found) - _LISTED} more")
    advice = "Give more of the name, or --project" if several else "Give more of the name"
    return MemsyncError([f"{wanted!r} fits {len(found)} notes. {advice}:", *lines])


def unknown(
    wanted: str,
    histories: Sequence[History],
    among: Mapping[History, Collection[str]] | None = None,
    also: Sequence[History] = (),
) -> UnknownNote:
    paths: dict[str, list[str]] = {}
    for history in (*histories, *also):
        titles = history.journal.titles
        for path in among[history] if among else titles:
            title = titles.get(path, "")
            stem = _fold(path).removesuffix(".md")
            for spelling in {stem, _fold(title), *stem.replace("/", "-").split("-")} - {""}:
                paths.setdefault(spelling, []).append(path)
    near = get_close_matches(_fold(wanted).removesuffix(".md")[:200], paths, n=5, cutoff=0.7)
    names = list(dict.fromkeys(path for spelling in near for path in paths[spelling]))[:5]
    where = histories[0].project.label if len(histories) == 1 else "any project"
    message = f"There is no note {wanted!r} in {where}."
    if names:
        return UnknownNote([f"{message} The nearest:", *(f"  {name}" for name in names)])
    return UnknownNote(message, fix="memsync ls" if among else "memsync log")
