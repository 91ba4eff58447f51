"""The lines of ``log --summary`` and ``diff --all``: one for each note, by project."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from memsync.api import history
from memsync.api.history import Difference, Summarised, Summary
from memsync_cli import terminal
from memsync_cli.rendering import changes
from memsync_cli.rendering.log import ACTION_STYLES, changes_document, heading
from memsync_cli.rendering.page import BOLD, DIM, PLAIN, Page, Span, cells, cut, pad, safe

_WORDS = {history.ADDED: "learned", history.DELETED: "dropped"}
_WIDEST_NAME = 44
_NARROWEST_GIST = 16
_GIST_IN_A_PIPE = 200


def document(difference: Difference) -> dict[str, object]:
    old, new = difference.old, difference.new
    return {
        "project": difference.project,
        "note": difference.note,
        "action": difference.action,
        "renamed_from": difference.renamed_from,
        "from": old and old.commit,
        "to": new and new.commit,
        "changes": changes_document(*difference.contents),
    }


def show(found: Summary, *, is_a_week: bool, patch: bool = False, as_json: bool = False) -> None:
    if as_json:
        terminal.show_json([document(one.difference) | _about(one) for one in found.notes])
    elif found.notes:
        page = Page()
        page.show(_lines(page, found.notes, is_a_week, patch))
    else:
        when = "in the last week" if is_a_week else "in that time"
        terminal.say(f"No note of {found.project or 'any project'} changed {when}.", err=True)


def _about(note: Summarised) -> dict[str, object]:
    last = note.difference.new
    return {
        "time": last and terminal.iso_time(last.time),
        "machines": note.machines,
        "description": last and last.gist,
    }


def _lines(page: Page, found: list[Summarised], is_a_week: bool, patch: bool) -> Iterator[str]:
    for at, (project, grouped) in enumerate(
        groupby(found, lambda one: one.difference.project_label)
    ):
        group = list(grouped)
        counts = ", ".join(f"{n:,} {word}" for word, n in Counter(map(_word, group)).items())
        if is_a_week:
            counts += " in the last week"
        if at:
            yield ""
        yield from heading(page, project, counts)
        widest = min(_WIDEST_NAME, (page.width or 1000) // 2)
        width = min(max(cells(safe(one.difference.note)) for one in group), widest)
        for note in group:
            one = note.difference
            name = pad(safe(one.note), width)
            lead = [(f"  {_word(note):9}  ", ACTION_STYLES.get(one.action, PLAIN))]
            room = page.width - cells(name) - 15 if page.width else _GIST_IN_A_PIPE
            gist = _gist(one, room) if room >= _NARROWEST_GIST else []
            if gist:
                yield page.line(*lead, (f"{name}  ", BOLD), *gist)
            else:
                yield from page.wrapped([(one.note, BOLD)], lead)
            if patch and one.is_edited:
                yield from changes.patch(page, *one.contents, [(" " * 13, PLAIN)])


def _word(note: Summarised) -> str:
    action = note.difference.action
    if note.was_moved:
        return "moved in" if action == history.ADDED else "moved out"
    return _WORDS.get(action, action)


def _gist(difference: Difference, room: int) -> list[Span]:
    if difference.renamed_from:
        return [(cut(f"from {safe(difference.renamed_from)}", room), PLAIN)]
    if difference.action == history.CHANGED:
        return changes.first(*difference.contents, room)
    return [(cut(safe(difference.new.gist), room), DIM)] if difference.new else []
