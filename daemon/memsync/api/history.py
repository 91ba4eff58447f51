"""Reading the past: ``log``, ``summary``, ``show``, ``diff`` and ``blame``.

A note is named by its file name, a path, its front-matter name or a unique part of one. A project
is named by its name, id or path. With none, it is that of the session's directory, or else all.
"""

import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from memsync.clients.agents import title_of
from memsync.clients.events import DEFAULT_CLIENT
from memsync.errors import MemsyncError
from memsync.history import authors, moves
from memsync.history import differences as differing
from memsync.history import log as listing
from memsync.history.differences import INSERTED, REMOVED, SAME, Line, compare, overview
from memsync.history.events import ADDED, CHANGED, DELETED, MERGED, RENAMED, RESTORED, Event, Note
from memsync.history.log import HOLD, Change, held_events, reasons_of, with_held
from memsync.history.project import History
from memsync.history.selection import Selection, select, select_recorded
from memsync.history.texts import content_lines, lines_of, text_of
from memsync.history.when import Period, Revision, When, parse_revision, parse_when
from memsync.notes.names import TEAM, as_argument
from memsync.notes.text import decode
from memsync.projects.lookup import handle
from memsync.session import Session
from memsync.units import WEEK

__all__ = [
    "ADDED",
    "CHANGED",
    "DEFAULT_CLIENT",
    "DELETED",
    "INSERTED",
    "MERGED",
    "REMOVED",
    "RENAMED",
    "RESTORED",
    "SAME",
    "TEAM",
    "Blame",
    "Change",
    "Difference",
    "Line",
    "Log",
    "Period",
    "Revision",
    "Shown",
    "Summarised",
    "Summary",
    "When",
    "blame",
    "changed_lines",
    "diff",
    "log",
    "names",
    "parse_revision",
    "show",
    "summary",
    "title_of",
    "understand",
]  # fmt: skip

_ORDER = (ADDED, CHANGED, RENAMED, DELETED)
_lines = lru_cache(maxsize=4)(content_lines)  # in a log, one change's end is another's start


class Log(NamedTuple):
    changes: list[Change]  # newest first
    total: int  # before any was left out by time, machine or number
    machines: int
    project: str | None  # the name of the only one that is covered
    note: str | None  # the present name of the only one that is covered
    is_one_project: bool  # it was named, or is that of the directory
    restore: str | None  # if that note is deleted, the command that brings it back
    is_teams: bool = False  # it is a team note, so each change names a person and no machine
    elsewhere: str | None = None  # if it was moved, the command that shows it in the other project


class Shown(NamedTuple):
    version: Change
    data: bytes
    text: str | None  # None if it is not text

    @property
    def lines(self) -> list[str]:
        return lines_of(text_of(self.data) or "")


class Difference(NamedTuple):
    project: str
    note: str
    action: str
    renamed_from: str | None
    old: Change | None  # None, or a deletion, where the note did not exist
    new: Change | None
    contents: tuple[bytes, bytes]
    is_edited: bool  # in more than its name and its stamp
    project_label: str = ""


class Summarised(NamedTuple):
    difference: Difference
    machines: list[str]  # that changed it
    was_moved: bool  # it came from another project, or went to one

    @property
    def word(self) -> str:
        """What happened to it, as a person would call it."""
        action = self.difference.action
        if self.was_moved:
            return "moved in" if action == ADDED else "moved out"
        return {ADDED: "learned", DELETED: "dropped"}.get(action, action)


class Summary(NamedTuple):
    notes: list[Summarised]  # by project
    project: str | None  # the name of the only one that is covered


class Blame(NamedTuple):
    version: Change
    lines: list[list[tuple[str, Change]]]  # each line's parts, each with the change that wrote it
    ask_on: Sequence[str]  # the other machines, which alone have the prompts behind their lines


def understand(text: str, *, start: bool = False) -> When:
    """A commit, or a time. A day counts to its end, or with ``start`` from its beginning."""
    when = parse_when(text, time.time())
    return when if isinstance(when, Revision) else Period(*[when.start if start else when.end] * 2)


def log(
    session: Session,
    note: str | None = None,
    *,
    project: str | None = None,
    everywhere: bool = False,
    since: When | None = None,
    until: When | None = None,
    machine: str | None = None,
    conversation: str | None = None,
    limit: int | None = None,
) -> Log:
    """What changed, when and where: in one note, through its renames, or in all."""
    everywhere |= conversation is not None and project is None and note is None
    chosen = select(session, project, note, everywhere=everywhere).holding(since, until)
    if note is None:
        notes = [(h, n) for h in chosen.histories for n in with_held(h.notes(), held_events(h))]
    else:
        notes = [chosen.find_in_any_scope(note, held=True)]
    entries = whole = listing.entries(notes)
    machines = {one.history.machines.of(one.event) for one in whole if one.event.action != MERGED}
    for when, bound in ((since, listing.since), (until, listing.until)):
        if when is not None:
            tests = {history: bound(history, when) for history in {h for h, _ in notes}}
            entries = [entry for entry in entries if tests[entry.history](entry.event)]
    if machine is not None:
        _require_machine(machines | _machines(chosen), machine)
        entries = [entry for entry in entries if _is_by(machine, entry.history, entry.event)]
    if conversation is not None:
        entries = _of_conversation(chosen, conversation, entries)
    reasons = {
        history: reasons_of(history, chosen.catalog)
        for history in {e.history for e in entries[:limit]}
    }
    changes = [Change(*entry, reasons[entry.history]) for entry in entries[:limit]]
    only = chosen.projects[0].label if chosen.is_one else None
    name = restore = elsewhere = None
    is_teams = note is not None and notes[0][0].project.scope == TEAM
    if note is not None:
        history, found = notes[0]
        only, name = (
            history.project.label,
            Change(history, found, found.events[-1]).shown(found.name),
        )
        moved = [event for event in found.events if event.move]
        if end := moved and moves.other_end(history, moved[-1]):
            elsewhere = chosen.command(end.history.project, "log", end.note.name)
        is_gone = found.blob is None and found.events[-1].blob is None
        if is_gone and not (is_teams or moves.whereabouts(history, found)):
            restore = chosen.command(history.project, "restore", found.name)
    counts = len(whole), len(machines)
    return Log(changes, *counts, only, name, chosen.is_one, restore, is_teams, elsewhere)


def show(
    session: Session, note: str, *, at: When | None = None, project: str | None = None
) -> Shown:
    """A note as it is or was. A held version is shown only by its commit, or if it is alone."""
    chosen = select(session, project, note).holding(at)
    history, found = chosen.find_in_any_scope(note, held=True)
    held = [event for event in found.events if event.cause == HOLD]
    named = [
        e
        for e in held
        if isinstance(at, Revision) and not at.back and e.commit.startswith(at.prefix)
    ]
    if named or (at is None and len(held) == len(found.events)):
        event = named[0] if named else held[-1]
        session.on_notice("This version is held as a possible secret, and is shown redacted.")
    else:
        if at is None and found.events[-1] in held:
            session.on_notice(
                "A later version is held as a possible secret; `log` shows it redacted."
            )
        history, found, event = _version(chosen, note, at)
    version = Change(history, found, event)
    return Shown(version, version.new, decode(version.new))


def diff(
    session: Session,
    note: str | None = None,
    *,
    start: When | None = None,
    end: When | None = None,
    project: str | None = None,
) -> list[Difference]:
    """The notes that differ between two times. Without a start, only the last change."""
    chosen = select(session, project, note).holding(start, end)
    history, one = (chosen.only(), None) if note is None else chosen.find_in_any_scope(note)
    found = differing.differences(history, [one] if one else history.notes(), start, end)
    return list(map(_difference, found))


def summary(
    session: Session,
    note: str | None = None,
    *,
    project: str | None = None,
    everywhere: bool = False,
    since: When | None = None,
    until: When | None = None,
    machine: str | None = None,
) -> Summary:
    """What was learned, changed and dropped, once for each note. By default, in the last week."""
    chosen = select(session, project, note, everywhere=everywhere).holding(since, until)
    if machine is not None:
        _require_machine(_machines(chosen), machine)
    one = None if note is None else chosen.find_in_any_scope(note)
    found = []
    for history in [one[0]] if one else chosen.histories:
        start = since or _a_week_before(history, until)
        rows = overview(history, [one[1]] if one else _touched(history, start), start, until)
        rows.sort(key=lambda row: (_ORDER.index(row.difference.action), row.difference.name))
        for row in rows:
            written = [event for event in row.events if event.action != MERGED]
            machines = sorted(set(map(history.machines.of, written)))
            if machine is None or any(_is_by(machine, history, event) for event in written):
                found.append(Summarised(_difference(row.difference), machines, row.was_moved))
    return Summary(found, chosen.projects[0].label if chosen.is_one else None)


def blame(
    session: Session, note: str, *, at: When | None = None, project: str | None = None
) -> Blame:
    """Which change first wrote each sentence."""
    chosen = select(session, project, note).holding(at)
    history, found, version = _version(chosen, note, at)
    if decode(history.read(version.blob)) is None:
        fix = chosen.command(history.project, "log", found.name)
        raise MemsyncError(f"{found.name} is not text, so it has no lines.", fix=fix)
    lines = written_by(chosen, history, found, version)
    changes = {change for parts in lines for _, change in parts}
    prompted = (c for c in changes if c.action != MERGED and not (c.cause or c.reason))
    machines = {change.machine for change in prompted}
    return Blame(
        Change(history, found, version),
        lines,
        []
        if history.project.scope == TEAM
        else sorted(machines - {session.load()[1].machine_name}),
    )


def written_by(
    chosen: Selection, history: History, note: Note, version: Event
) -> list[list[tuple[str, Change]]]:
    past = note._replace(events=note.events[: note.events.index(version) + 1])
    whole, owners = moves.with_earlier_past(history, past)
    reasons = {owner: reasons_of(owner, chosen.catalog) for owner in set(owners.values())}
    lines = authors.blame(whole, history.read, whole.events[-1])
    events = {part.event.commit: part.event for parts in lines for part in parts}
    changes = {
        commit: Change(owners[commit], whole, event, reasons[owners[commit]])
        for commit, event in events.items()
    }
    return [[(text, changes[event.commit]) for text, event in parts] for parts in lines]


def changed_lines(old: bytes, new: bytes) -> list[Line] | None:
    """Every line of two versions, with the words that differ marked. None if one is not text."""
    before, after = _lines(old), _lines(new)
    return None if before is None or after is None else compare(before, after)


def names(
    session: Session, kind: str, project: str | None = None, *, deleted: bool = True
) -> set[str]:
    """What a "project", a "machine" or a "note" can be called. It records nothing first."""
    if kind == "project":
        chosen = select_recorded(session, None, everywhere=True)
        return {handle(chosen.catalog, one) for one in chosen.projects}
    chosen = select_recorded(session, project)
    if kind == "machine":
        return _machines(chosen)
    histories = [*chosen.histories, *map(chosen.history_of, chosen.everywhere)]
    notes = (note for history in histories for note in history.notes())
    return {as_argument(note.name) for note in notes if deleted or note.blob}


def _of_conversation(
    chosen: Selection, wanted: str, entries: list[listing.LoggedEvent]
) -> list[listing.LoggedEvent]:
    from memsync.history import conversations  # with all that it takes to plan an undo

    history, whole_id = conversations.find(chosen, wanted)
    reasons = reasons_of(history, chosen.catalog)
    own = (one for one in entries if one.history is history)
    return [one for one in own if conversations.is_by(whole_id, reasons, one.event)]


def _difference(found: differing.Ends) -> Difference:
    history = found.history
    return Difference(
        history.project.name,
        found.name,
        found.action,
        found.old_name,
        found.old and Change(history, None, found.old),
        found.new and Change(history, None, found.new),
        found.contents(),
        found.is_edited,
        history.project.label,
    )


def _touched(history: History, since: When) -> list[Note]:
    if isinstance(since, Revision):
        return history.notes()
    return history.notes(history.touched_since(int(since.start), 0), inheriting=False)


def _a_week_before(history: History, end: When | None) -> Period:
    if isinstance(end, Revision):
        moment: float = history.store.commit(history.commit(end)).author.time
    else:
        moment = end.end if end else time.time()
    return Period(moment - WEEK, moment - WEEK)


def _version(chosen: Selection, wanted: str, when: When | None) -> tuple[History, Note, Event]:
    """The note as it was then. With no time, a deleted note is as it last was."""
    history, note = chosen.find_in_any_scope(wanted)
    version = history.version(note, when)
    if version and version.blob:
        return history, note, version
    if version and when is None and (last := history.previous(note, version)):
        fate = "moved to another project" if version.move else "deleted"
        notice = f"{note.name} was {fate} ({_exactly(version.time)}). This is how it last was."
        chosen.session.on_notice(notice)
        return history, note, last
    if version:
        problem = f"had been deleted by then, at {_exactly(version.time)}"
    else:
        problem = f"was first written at {_exactly(note.events[0].time)}, which is later"
    raise MemsyncError(
        f"{note.name} {problem}.", fix=chosen.command(history.project, "log", note.name)
    )


def _exactly(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def _machines(chosen: Selection) -> set[str]:
    recorded = (record for p in chosen.projects for record in p.checkouts)
    announced = (names[-1] for names in chosen.registry.machine_names().values())
    return {*(record.machine for record in recorded), *announced}


def _is_by(machine: str, history: History, event: Event) -> bool:
    """By the name that it has now, or by the one that it had then."""
    return machine.casefold() in (event.machine.casefold(), history.machines.of(event).casefold())


def _require_machine(known: set[str], wanted: str) -> None:
    if wanted.casefold() not in map(str.casefold, known):
        listed = ", ".join(sorted(known)) or "none"
        raise MemsyncError(f"No machine here is called {wanted!r}. There are: {listed}.")
