"""The lines and the JSON of ``log`` and ``diff``."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from memsync.api import history
from memsync.api.history import (
    INSERTED,
    REMOVED,
    SAME,
    Change,
    Difference,
    Line,
    Summarised,
    Summary,
    changed_lines,
)
from memsync_cli import terminal
from memsync_cli.rendering import page as styles
from memsync_cli.rendering import times
from memsync_cli.rendering.page import (
    BOLD,
    CYAN,
    DIM,
    DOT,
    GREEN,
    PLAIN,
    RED,
    YELLOW,
    Page,
    Span,
    cells,
    cut,
    cut_start,
    pad,
    safe,
)

# Word-level changes. The brackets stay beside the colours, so that a copy keeps its meaning.


_MARKS = {REMOVED: ("[-", "-]", RED), INSERTED: ("{+", "+}", GREEN)}
_AROUND = 40  # columns of unchanged text on each side of a change in a long line
_SHORT_LINE = 160
_BRIEF_PIECE = 140
_HINT = " (-p shows all)"
_BRIEF_EDITS = 6  # in one line


def brief_lines(
    page: Page, old: bytes, new: bytes, lead: Sequence[Span], most: int, hint: str = _HINT
) -> Iterator[str]:
    """The first few lines that changed, each cut down to what did."""
    lines = changed_lines(old, new)
    changed = [line for line in lines or () if line.is_changed and not _is_blank(line)]
    if not changed:
        yield from page.wrapped([(_invisible(old, new, lines), DIM)], lead)
    shown = changed if len(changed) <= most + 1 else changed[:most]
    for line in shown:
        yield from _rows(page, line, lead, brief=True)
    if left := len(changed) - len(shown):
        yield page.line(*lead, (f"… and {terminal.count(left, 'more line')}{hint}", DIM))


def first_change(old: bytes, new: bytes, room: int) -> list[Span]:
    """The first change, in that many columns."""
    lines = changed_lines(old, new)
    line = next((line for line in lines or () if line.is_changed and not _is_blank(line)), None)
    if line is None:
        return [(cut(_invisible(old, new, lines), room), DIM)]
    spans: list[Span] = []
    for kind, written in line.pieces:
        opening, closing, style = _MARKS.get(kind, ("", "", PLAIN))
        text, left = safe(written), room - len(opening + closing)
        if left < 4:
            break
        if kind == SAME and not spans:
            text = cut_start(text, max(left // 4, 4))
        elif text:
            text = opening + cut(text, max(left // 2, 4) if kind == REMOVED else left) + closing
        spans.append((text, style))
        room -= cells(text)
    return spans


def patch_lines(page: Page, old: bytes, new: bytes, lead: Sequence[Span]) -> Iterator[str]:
    """Every change in full, with a line on either side."""
    lines = changed_lines(old, new)
    if not lines or not any(line.is_changed for line in lines):
        yield from page.wrapped([(_invisible(old, new, lines), DIM)], lead)
        return
    changed = {at for at, line in enumerate(lines) if line.is_changed}
    near = {at + step for at in changed for step in (-1, 0, 1)} & set(range(len(lines)))
    last = None
    for at in sorted(near):
        is_edge = at - 1 not in near or at + 1 not in near
        if at not in changed and is_edge and _is_blank(lines[at]):
            continue
        if last is not None and at > last + 1:
            yield page.line(*lead, ("⋮", DIM))
        last = at
        if at in changed:
            yield from _rows(page, lines[at], lead, brief=False)
        else:
            room = (page.width or _SHORT_LINE) - sum(cells(text) for text, _ in lead)
            yield page.line(*lead, (cut(lines[at].pieces[0].text, max(room, 20)), DIM))


def _invisible(old: bytes, new: bytes, lines: list[Line] | None) -> str:
    if lines is None:
        return f"not text: {len(old):,} → {len(new):,} bytes"
    if any(line.is_changed for line in lines):
        return "only blank lines changed"
    return "only the line endings or the encoding changed" if lines else "empty"


def _is_blank(line: Line) -> bool:
    return not any(piece.text.strip() for piece in line.pieces)


def _rows(page: Page, line: Line, lead: Sequence[Span], *, brief: bool) -> Iterator[str]:
    for spans in _excerpts(line, brief=brief):
        yield from page.wrapped(spans, lead, hang=2)


def _excerpts(line: Line, *, brief: bool) -> Iterator[list[Span]]:
    """Yield a short line whole. Of a long line, yield each change with the words around it."""
    is_long = sum(cells(piece.text) for piece in line.pieces) > _SHORT_LINE
    spans: list[Span] = []
    edits = 0
    for at, (kind, text) in enumerate(line.pieces):
        if kind != SAME:
            opening, closing, style = _MARKS[kind]
            shown = cut(text, _BRIEF_PIECE) if brief else text
            spans.append((f"{opening}{shown}{closing}" if text else "", style))
            edits += 1
        elif not is_long:
            spans.append((text, PLAIN))
        elif at == 0:
            spans.append((cut_start(text, _AROUND), PLAIN))
        elif at == len(line.pieces) - 1:
            spans.append((cut(text, _AROUND), PLAIN))
        elif brief and edits >= _BRIEF_EDITS:
            spans += (cut(text, _AROUND), PLAIN), (" (and more)", DIM)
            break
        elif cells(text) > 2 * _AROUND:
            yield [*spans, (cut(text, _AROUND), PLAIN)]
            spans = [(cut_start(text, _AROUND), PLAIN)]
        else:
            spans.append((text, PLAIN))
    yield spans


# The lines and the JSON of ``log``.


SHORT_ID = 7
ACTION_STYLES = {
    history.ADDED: styles.GREEN,
    history.DELETED: styles.RED,
    history.RENAMED: styles.BLUE,
    history.MERGED: styles.MAGENTA,
    history.RESTORED: styles.GREEN,
}
_LEAD = [(" " * (SHORT_ID + 2), PLAIN)]
_LONGEST_QUOTE = 200
_BRIEF_SOURCES = 3
_SHORT_CONVERSATION = 8


@dataclass(frozen=True)
class Layout:
    page: Page
    one_note: bool
    one_project: bool
    patch: bool


def heading(page: Page, title: str, *details: str) -> list[str]:
    return page.wrapped([(title, BOLD), *(s for text in details for s in (DOT, (text, PLAIN)))])


def version_heading(page: Page, version: Change) -> list[str]:
    when = times.short(version.time)
    who = f", {version.machine}" if version.scope == history.TEAM else f" on {version.machine}"
    written = f"merged {when}" if version.action == history.MERGED else when + who
    return heading(page, version.note, version.project_label, version.commit[:SHORT_ID], written)


def lines(layout: Layout, entries: Sequence[Change]) -> Iterator[str]:
    when = times.exact if layout.patch else times.short
    time_width = max((len(when(time)) for time in {e.time for e in entries}), default=0)
    machine_width = max(map(cells, {entry.machine for entry in entries}), default=0)
    action_width = max((len(entry.word) for entry in entries), default=0)
    page = layout.page
    for at, entry in enumerate(entries):
        if layout.patch and at:
            yield ""
        columns = [
            (f"{entry.commit[:SHORT_ID]}  ", YELLOW),
            (f"{pad(when(entry.time), time_width)}  ", PLAIN),
            (f"{pad(entry.machine, min(machine_width, 24))}  ", CYAN),
            (f"{pad(entry.word, action_width)}  ", ACTION_STYLES.get(entry.action, PLAIN)),
        ]
        yield from _head(layout, entry, columns)
        reason = entry.reason
        if reason and reason.excerpt:
            said = reason.excerpt if layout.patch else cut(reason.excerpt, (page.width or 260) - 19)
            yield from page.wrapped([(f"prompt: “{said}”", DIM)], _LEAD, hang=2)
        if reason and reason.proposal:
            room = len(reason.proposal) * 2 if layout.patch else (page.width or 260) - 21
            said = cut_start(reason.proposal, room)
            yield from page.wrapped([(f"proposed: “{said}”", DIM)], _LEAD, hang=2)
        if reason and reason.sources:
            yield from page.wrapped([(_sources(reason.sources, layout.patch), DIM)], _LEAD, hang=2)
        yield from _body(layout, entry)


def _sources(sources: Sequence[str], in_full: bool) -> str:
    shown = sources if in_full else sources[-_BRIEF_SOURCES:]
    more = f" and {len(sources) - len(shown)} more" if shown != sources else ""
    return f"had read: {', '.join(shown)}{more}"


def document(entry: Change, *, patch: bool) -> dict[str, Any]:
    found = {
        **about(entry),
        "action": entry.action,
        "renamed_from": entry.renamed_from,
        "moved": (end := entry.other_end) and {"project": end.project, "note": end.note},
        "held": entry.is_held,
        "client": entry.client,
        **why(entry),
        "proposal": (entry.reason and entry.reason.proposal) or None,
        "sources": entry.reason and entry.reason.sources,
        "overruled": [{"machine": machine, "text": text} for machine, text in entry.overruled],
    }
    return found | {"changes": changes_document(entry.old, entry.new)} if patch else found


def about(entry: Change) -> dict[str, Any]:
    """The JSON fields that say which version is meant."""
    return {
        "commit": entry.commit,
        "time": terminal.iso_time(entry.time),
        "machine": entry.machine,
        "branch": entry.branch,
        "project": entry.project,
        "note": entry.note,
        "scope": entry.scope,
    }


def why(entry: Change) -> dict[str, str | None]:
    reason = entry.reason
    conversation, prompt = (reason.conversation, reason.excerpt) if reason else (None, None)
    return {"prompt": prompt or None, "conversation": conversation or None}


def changes_document(old: bytes, new: bytes) -> list[dict[str, str | None]] | None:
    found = history.changed_lines(old, new)
    if found is None:
        return None
    return [{"old": line.old, "new": line.new} for line in found if line.is_changed]


def _head(layout: Layout, entry: Change, columns: list[Span]) -> Iterator[str]:
    """The columns and the details, which go below when the terminal has no room beside them."""
    page = layout.page
    details: list[Span] = []
    if not layout.one_note:
        project = "" if layout.one_project else f"{entry.project_label}: "
        details.append((project + entry.note, BOLD))
    if entry.renamed_from:
        details.append((f"from {entry.renamed_from}", PLAIN))
    if end := entry.other_end:
        details.append((f"{'from' if entry.blob else 'to'} {end.project_label}", PLAIN))
    if entry.goes_on_as:
        details.append((f"goes on as {entry.goes_on_as}", PLAIN))
    if entry.beat_a_deletion:
        details.append(("kept: one side deleted it, the other edited it", PLAIN))
    elif len(entry.merged_machines) > 1:
        details.append((" and ".join(entry.merged_machines), PLAIN))
    if entry.is_held:
        details.append(("held here", YELLOW))
    elif entry.cause and entry.action != history.RESTORED:
        details.append((f"by {entry.cause}", PLAIN))
    if entry.client and entry.client != history.DEFAULT_CLIENT:  # which writes most
        details.append((f"by {history.title_of(entry.client)}", DIM))
    if entry.branch:
        details.append((f"on {entry.branch}", DIM))
    if (reason := entry.reason) and reason.conversation:
        details.append((f"conversation {reason.conversation[:_SHORT_CONVERSATION]}", DIM))
    room = (page.width or 1000) - sum(cells(text) for text, _ in columns)
    beside: list[Span] = []
    while details and (cells(details[0][0]) <= room or not (beside or layout.one_note)):
        room -= cells(details[0][0]) + 3
        beside.append(details.pop(0))
    if not layout.patch and not entry.has_two_sides and not details:
        gist = cut(entry.gist, (page.width or 210) - 10)
        if layout.one_note and cells(gist) <= room:
            beside.insert(0, (gist, PLAIN))
        else:
            details.append((gist, PLAIN))
    if room < -3:  # only a long name can be too much
        details.insert(0, beside.pop())
    yield page.line(*columns, *_dotted(beside))
    if details:
        yield from page.wrapped(_dotted(details), _LEAD)


def _body(layout: Layout, entry: Change) -> Iterator[str]:
    page = layout.page
    for machine, text in entry.overruled:
        yield from page.wrapped(
            [(f"{machine} had instead: ", styles.MAGENTA), (text, PLAIN)], _LEAD, 2
        )
    if not layout.patch:
        for machine, text in entry.disagreements:
            said = cut(" ".join(text.split()), _LONGEST_QUOTE)
            yield from page.wrapped([(f"{machine} disagrees: ", YELLOW), (said, PLAIN)], _LEAD, 2)
    is_edit = entry.has_two_sides and entry.action != history.MERGED
    if not (layout.patch or is_edit) or entry.is_only_renamed:
        return
    old, new = entry.old, entry.new
    if layout.patch:
        yield from patch_lines(page, old, new, _LEAD)
    else:
        yield from brief_lines(page, old, new, _LEAD, 4 if layout.one_note else 2)


def _dotted(spans: list[Span]) -> list[Span]:
    return [part for span in spans for part in (DOT, span)][1:]


# The lines of ``log --summary`` and ``diff --all``: one for each note, by project.


_WIDEST_NAME = 44
_NARROWEST_GIST = 16
_GIST_IN_A_PIPE = 200


def difference_document(difference: Difference) -> dict[str, object]:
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


def show_summary(
    found: Summary, *, is_a_week: bool, patch: bool = False, as_json: bool = False
) -> None:
    if as_json:
        terminal.show_json(
            [difference_document(one.difference) | _about(one) for one in found.notes]
        )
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
        counts = ", ".join(f"{n:,} {word}" for word, n in Counter(it.word for it in group).items())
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
            lead = [(f"  {note.word:9}  ", ACTION_STYLES.get(one.action, PLAIN))]
            room = page.width - cells(name) - 15 if page.width else _GIST_IN_A_PIPE
            gist = _gist(one, room) if room >= _NARROWEST_GIST else []
            if gist:
                yield page.line(*lead, (f"{name}  ", BOLD), *gist)
            else:
                yield from page.wrapped([(one.note, BOLD)], lead)
            if patch and one.is_edited:
                yield from patch_lines(page, *one.contents, [(" " * 13, PLAIN)])


def _gist(difference: Difference, room: int) -> list[Span]:
    if difference.renamed_from:
        return [(cut(f"from {safe(difference.renamed_from)}", room), PLAIN)]
    if difference.action == history.CHANGED:
        return first_change(*difference.contents, room)
    return [(cut(safe(difference.new.gist), room), DIM)] if difference.new else []
