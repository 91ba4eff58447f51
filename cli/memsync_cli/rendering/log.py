"""The lines and the JSON of ``log``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from memsync.api import history
from memsync.api.history import Change
from memsync_cli import terminal
from memsync_cli.rendering import changes, times
from memsync_cli.rendering import page as styles
from memsync_cli.rendering.page import (
    BOLD,
    CYAN,
    DIM,
    DOT,
    PLAIN,
    YELLOW,
    Page,
    Span,
    cells,
    cut,
    pad,
)

SHORT_ID = 7
ACTION_STYLES = {
    history.ADDED: styles.GREEN,
    history.DELETED: styles.RED,
    history.RENAMED: styles.BLUE,
    history.MERGED: styles.MAGENTA,
    history.RESTORED: styles.GREEN,
}
_CAUSES = {
    "restore": "by restore",
    "empty": "by empty",
    "resolve": "by resolve",
    "unlink": "by unlink",
    "edit": "by edit",
    "mv": "by mv",
    "rm": "by rm",
    "review": "by review",
    "hold": "held here as a possible secret",
}
_LEAD = [(" " * (SHORT_ID + 2), PLAIN)]
_LONGEST_QUOTE = 200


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
    action_width = max((len(entry.action) for entry in entries), default=0)
    page = layout.page
    for at, entry in enumerate(entries):
        if layout.patch and at:
            yield ""
        columns = [
            (f"{entry.commit[:SHORT_ID]}  ", YELLOW),
            (f"{pad(when(entry.time), time_width)}  ", PLAIN),
            (f"{pad(entry.machine, min(machine_width, 24))}  ", CYAN),
            (f"{pad(entry.action, action_width)}  ", ACTION_STYLES.get(entry.action, PLAIN)),
        ]
        yield from _head(layout, entry, columns)
        reason = entry.reason
        if reason and reason.excerpt:
            said = reason.excerpt if layout.patch else cut(reason.excerpt, (page.width or 260) - 19)
            yield from page.wrapped([(f"prompt: “{said}”", DIM)], _LEAD, hang=2)
        yield from _body(layout, entry)


def document(entry: Change, *, patch: bool) -> dict[str, Any]:
    found = {
        **about(entry),
        "action": entry.action,
        "renamed_from": entry.renamed_from,
        "held": entry.is_held,
        "client": entry.client,
        **why(entry),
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
    if entry.goes_on_as:
        details.append((f"goes on as {entry.goes_on_as}", PLAIN))
    if entry.beat_a_deletion:
        details.append(("kept: one side deleted it, the other edited it", PLAIN))
    elif len(entry.merged_machines) > 1:
        details.append((" and ".join(entry.merged_machines), PLAIN))
    if entry.cause in _CAUSES and entry.action != history.RESTORED:
        details.append((_CAUSES[entry.cause], YELLOW if entry.is_held else PLAIN))
    if entry.client and entry.client != history.DEFAULT_CLIENT:  # which writes most
        details.append((f"by {history.title_of(entry.client)}", DIM))
    if entry.branch:
        details.append((f"on {entry.branch}", DIM))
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
        yield from changes.patch(page, old, new, _LEAD)
    else:
        yield from changes.brief(page, old, new, _LEAD, 4 if layout.one_note else 2)


def _dotted(spans: list[Span]) -> list[Span]:
    return [part for span in spans for part in (DOT, span)][1:]
