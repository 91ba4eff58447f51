"""Understanding NOTE: a file name, a path, a front-matter name, or a part of one."""

import unicodedata
from collections.abc import Callable, Sequence

from memsync.errors import MemsyncError
from memsync.history.events import Event
from memsync.history.held import held_events, with_held
from memsync.history.lineage import Note
from memsync.history.project import History
from memsync.notes.text import repair

_LISTED = 10


class UnknownNote(MemsyncError):
    pass


def find_note(
    histories: Sequence[History], wanted: str, *, held: bool = False
) -> tuple[History, Note]:
    """The best kind of match decides, and there must be only one of that kind.

    With ``held``, which is never for the model, the note has its held versions too.
    """
    private = {history: held_events(history) if held else [] for history in histories}
    wanted = wanted.removeprefix("./")
    folded = _fold(wanted)
    exact: list[Callable[[str, str], bool]] = [
        lambda path, title: path == wanted,
        lambda path, title: path == f"{wanted}.md",
        lambda path, title: _fold(path) in (folded, f"{folded}.md"),
        lambda path, title: _fold(path.rpartition("/")[2]) in (folded, f"{folded}.md"),
        lambda path, title: _fold(title) == folded,
    ]
    partial: list[Callable[[str, str], bool]] = [
        lambda path, title: folded in _fold(path) or folded in _fold(title)
    ]
    for test in exact + partial if folded.strip() else ():
        found = [
            (history, note)
            for history in histories
            for note in _passing(history, private[history], test, is_exact=test in exact)
        ]
        if len(found) == 1:
            return found[0]
        if found:
            raise _ambiguous(wanted, found)
    raise _unknown(wanted, histories)


def _passing(
    history: History, held: list[Event], test: Callable[[str, str], bool], *, is_exact: bool
) -> list[Note]:
    paths = {path for path, title in history.journal.titles.items() if test(path, title)}
    notes = history.notes(paths) if paths else []
    names = {note.name for note in notes}
    held = [event for event in held if event.note in names or test(event.note, "")]
    notes, paths = with_held(notes, held), paths | {e.note for e in held if test(e.note, "")}
    if is_exact:  # a name means the note that has it now, before any that once had it
        named = [note for note in notes if note.name in paths]
        return [note for note in named if note.blob] or named or notes
    return [n for n in notes if not any(n.events[-1].successor in other.names for other in notes)]


def _fold(text: str) -> str:
    text = text if text.isascii() else unicodedata.normalize("NFKC", repair(text))
    return text.casefold().replace("_", "-").replace(" ", "-")


def _ambiguous(wanted: str, found: list[tuple[History, Note]]) -> MemsyncError:
    several = len({history for history, _ in found}) > 1
    lines = [
        f"  {note.name}"
        + (f" in {history.project.name}" if several else "")
        + ("" if note.blob else " (deleted)")
        for history, note in found[:_LISTED]
    ]
    lines += [f"  and {len(found) - _LISTED} more"] * (len(found) > _LISTED)
    advice = "Give more of the name, or --project" if several else "Give more of the name"
    return MemsyncError("\n".join([f"{wanted!r} fits {len(found)} notes. {advice}:", *lines]))


def _unknown(wanted: str, histories: Sequence[History]) -> UnknownNote:
    from difflib import get_close_matches

    paths: dict[str, list[str]] = {}
    for history in histories:
        for path, title in history.journal.titles.items():
            stem = _fold(path).removesuffix(".md")
            for spelling in {stem, _fold(title), *stem.replace("/", "-").split("-")} - {""}:
                paths.setdefault(spelling, []).append(path)
    near = get_close_matches(_fold(wanted).removesuffix(".md")[:200], paths, n=5, cutoff=0.7)
    names = list(dict.fromkeys(path for spelling in near for path in paths[spelling]))[:5]
    where = histories[0].project.name if len(histories) == 1 else "any project"
    message = f"There is no note {wanted!r} in {where}."
    if names:
        return UnknownNote("\n  ".join([f"{message} The nearest:", *names]))
    return UnknownNote(message, fix="memsync log")
