"""The lines and the JSON of ``log``."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memsync.history import events, texts
from memsync.history.events import Event
from memsync.history.held import HOLD, redacted
from memsync.history.log import Entry
from memsync.history.project import History
from memsync.history.reasons import Reason, Reasons
from memsync.notes.remarks import remarks
from memsync.notes.text import decode
from memsync_cli import terminal
from memsync_cli.rendering import changes, times
from memsync_cli.rendering import page as styles
from memsync_cli.rendering.page import BOLD, CYAN, DIM, PLAIN, YELLOW, Page, Span, cells, cut, pad

SHORT_ID = 7
ACTION_STYLES = {
    events.ADDED: styles.GREEN,
    events.DELETED: styles.RED,
    events.RENAMED: styles.BLUE,
    events.MERGED: styles.MAGENTA,
    events.RESTORED: styles.GREEN,
}
_CAUSES = {
    "restore": "by restore",
    "empty": "by empty",
    "resolve": "by resolve",
    "unlink": "by unlink",
    HOLD: "held here as a possible secret",
}
_LEAD = [(" " * (SHORT_ID + 2), PLAIN)]
_LONGEST_QUOTE = 200
_DOT = (" · ", DIM)


@dataclass(frozen=True)
class Layout:
    page: Page
    one_note: bool
    one_project: bool
    patch: bool


def heading(page: Page, title: str, *details: str) -> list[str]:
    return page.wrapped([(title, BOLD), *(s for text in details for s in (_DOT, (text, PLAIN)))])


def version_heading(page: Page, history: History, version: Event) -> list[str]:
    when = times.short(version.time)
    written = (
        f"merged {when}" if version.action == events.MERGED else f"{when} on {version.machine}"
    )
    return heading(
        page, shown_name(version), history.project.name, version.commit[:SHORT_ID], written
    )


def lines(
    layout: Layout, entries: Sequence[Entry], reasons: Mapping[History, Reasons]
) -> Iterator[str]:
    when = times.exact if layout.patch else times.short
    time_width = max((len(when(time)) for time in {e.event.time for e in entries}), default=0)
    machine_width = max(map(cells, {entry.event.machine for entry in entries}), default=0)
    action_width = max((len(entry.event.action) for entry in entries), default=0)
    page = layout.page
    for at, entry in enumerate(entries):
        event = entry.event
        if layout.patch and at:
            yield ""
        columns = [
            (f"{event.commit[:SHORT_ID]}  ", YELLOW),
            (f"{pad(when(event.time), time_width)}  ", PLAIN),
            (f"{pad(event.machine, min(machine_width, 24))}  ", CYAN),
            (f"{pad(event.action, action_width)}  ", ACTION_STYLES.get(event.action, PLAIN)),
        ]
        yield from _head(layout, entry, columns)
        reason = _reason(entry, reasons)
        if reason and reason.excerpt:
            said = reason.excerpt if layout.patch else cut(reason.excerpt, (page.width or 260) - 19)
            yield from page.wrapped([(f"prompt: “{said}”", DIM)], _LEAD, hang=2)
        yield from _body(layout, entry)


def document(entry: Entry, reasons: Mapping[History, Reasons], *, patch: bool) -> dict[str, Any]:
    history, _, event = entry
    conversation, prompt = _reason(entry, reasons) or (None, None)
    found = {
        **about(history, event),
        "action": event.action,
        "renamed_from": event.old_name,
        "held": event.cause == HOLD,
        "prompt": prompt or None,
        "conversation": conversation,
        "overruled": [{"machine": machine, "text": text} for machine, text in _overruled(entry)],
    }
    return found | {"changes": changes_document(*_versions(entry))} if patch else found


def about(history: History, event: Event) -> dict[str, Any]:
    """The JSON fields that say which version is meant."""
    return {
        "commit": event.commit,
        "time": terminal.iso_time(event.time),
        "machine": event.machine,
        "branch": event.branch,
        "project": history.project.name,
        "note": shown_name(event),
    }


def changes_document(old: bytes, new: bytes) -> list[dict[str, str | None]] | None:
    found = changes.difference(old, new)
    if found is None:
        return None
    return [{"old": line.old, "new": line.new} for line in found if line.is_changed]


def shown_name(event: Event) -> str:
    return redacted(event.note.encode()).decode() if event.cause == HOLD else event.note


def _head(layout: Layout, entry: Entry, columns: list[Span]) -> Iterator[str]:
    """The columns and the details, which go below when the terminal has no room beside them."""
    page, event = layout.page, entry.event
    details: list[Span] = []
    if not layout.one_note:
        project = "" if layout.one_project else f"{entry.history.project.name}: "
        details.append((project + shown_name(event), BOLD))
    if event.old_name:
        details.append((f"from {event.old_name}", PLAIN))
    if event.successor:
        details.append((f"goes on as {event.successor}", PLAIN))
    if event.action == events.MERGED:
        details += _about_merge(entry)
    if event.cause in _CAUSES and event.action != events.RESTORED:
        details.append((_CAUSES[event.cause], YELLOW if event.cause == HOLD else PLAIN))
    if event.branch:
        details.append((f"on {event.branch}", DIM))
    room = (page.width or 1000) - sum(cells(text) for text, _ in columns)
    beside: list[Span] = []
    while details and (cells(details[0][0]) <= room or not (beside or layout.one_note)):
        room -= cells(details[0][0]) + 3
        beside.append(details.pop(0))
    if not layout.patch and (event.blob is None or not event.sources) and not details:
        old, new = _versions(entry)
        gist = cut(texts.gist(new if event.blob else old), (page.width or 210) - 10)
        if layout.one_note and cells(gist) <= room:
            beside.insert(0, (gist, PLAIN))
        else:
            details.append((gist, PLAIN))
    if room < -3:  # only a long name can be too much
        details.insert(0, beside.pop())
    yield page.line(*columns, *_dotted(beside))
    if details:
        yield from page.wrapped(_dotted(details), _LEAD)


def _body(layout: Layout, entry: Entry) -> Iterator[str]:
    page, event = layout.page, entry.event
    for machine, text in _overruled(entry):
        yield from page.wrapped(
            [(f"{machine} had instead: ", styles.MAGENTA), (text, PLAIN)], _LEAD, 2
        )
    for machine, text in () if layout.patch else _disagreements(entry):
        said = cut(" ".join(text.split()), _LONGEST_QUOTE)
        yield from page.wrapped([(f"{machine} disagrees: ", YELLOW), (said, PLAIN)], _LEAD, 2)
    is_edit = event.blob and event.sources and event.action != events.MERGED
    if not (layout.patch or is_edit):
        return
    old, new = _versions(entry)
    if event.old_name and texts.same_but_for_stamp(old, new):
        return
    if layout.patch:
        yield from changes.patch(page, old, new, _LEAD)
    else:
        yield from changes.brief(page, old, new, _LEAD, 4 if layout.one_note else 2)


def _dotted(spans: list[Span]) -> list[Span]:
    return [part for span in spans for part in (_DOT, span)][1:]


def _versions(entry: Entry) -> tuple[bytes, bytes]:
    """Before and after. A merge is shown against what both sides started from."""
    history, _, event = entry
    before = event.base or event.before
    old, new = history.read(before), history.read(event.blob)
    return (redacted(old), redacted(new)) if event.cause == HOLD else (old, new)


def _about_merge(entry: Entry) -> Iterator[Span]:
    _, note, event = entry
    if len(event.sources) == 1 and event.blob in event.sources:
        yield "kept: one side deleted it, the other edited it", PLAIN
        return
    machines = sorted({side.machine for side in note.origins(event)} - {event.machine})
    if len(machines) > 1:
        yield " and ".join(machines), PLAIN


def _disagreements(entry: Entry) -> list[tuple[str, str]]:
    """The machine and the text of each remark that a merge made."""
    history, _, event = entry
    if event.action != events.MERGED:
        return []

    def quoted(blob: str | None) -> list[tuple[str, str]]:
        return [(one.machine, one.text) for one in remarks(decode(history.read(blob)) or "")]

    known = {remark for blob in event.sources for remark in quoted(blob)}
    return [remark for remark in quoted(event.blob) if remark not in known]


def _overruled(entry: Entry) -> list[tuple[str, str]]:
    history, note, event = entry
    if event.action != events.MERGED:
        return []
    from memsync.history.merges import overruled

    lost = overruled(history.store, event)
    machines = {side.blob: side.machine for side in note.origins(event)} if lost else {}
    return [(machines.get(blob, "the other side"), line) for blob, line in lost]


def _reason(entry: Entry, reasons: Mapping[History, Reasons]) -> Reason | None:
    event = entry.event
    if event.action in (events.RESTORED, events.MERGED):  # the same text, but not for that reason
        return None
    return reasons[entry.history].find(event.note, event.blob) if event.blob else None
