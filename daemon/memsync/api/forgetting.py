"""Erasing for good: a project, its past, or one note.

    forgetting.forget_note(session, "shop", "db-password")

Each syncs before it asks, so that the question is about all there is, and again when it is done.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from memsync.api.changes import require_writable
from memsync.errors import MemsyncError
from memsync.history.held import HOLD
from memsync.history.lineage import Note
from memsync.history.naming import UnknownNote, find_note
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.restore import NOTHING_CHANGED
from memsync.history.selection import Selection, select_recorded
from memsync.notes.index import INDEX
from memsync.notes.secrets import redact
from memsync.session import Session
from memsync.store import records
from memsync.store.catalog import Project
from memsync.sync import forgetting
from memsync.sync.lookup import find_project
from memsync.sync.rounds import sync_now

__all__ = ["ErasedNote", "Forgetting", "forget", "forget_note"]


class ErasedNote(NamedTuple):
    name: str  # now, or the last that it had
    former_names: list[str]
    versions: int
    is_shared: bool  # if not, all its versions were held on this machine


class Forgetting(NamedTuple):
    project: Project
    has_remote: bool
    remote_error: MemsyncError | None = None  # then the remote has it until the next sync
    damaged_stores: list[Path] = []  # noqa: RUF012 (they were kept aside, and may still hold it)
    note: ErasedNote | None = None


def forget(
    session: Session,
    project: str,
    *,
    keep_notes: bool = False,
    confirm: Callable[[Forgetting], None] = lambda _: None,
) -> Forgetting:
    """Erase a project's history, and unless they are to be kept its notes, on every machine."""
    plan = _prepare(session, project)
    confirm(plan)
    with session.changing(share=False) as tx:
        found = find_project(tx.catalog, tx.registry, plan.project.branch.key, session.directory)
        forgetting.forget(tx, found.branch, keep_notes=keep_notes)
    return _finish(session, plan)


def forget_note(
    session: Session,
    project: str,
    note: str,
    *,
    confirm: Callable[[Forgetting], None] = lambda _: None,
) -> Forgetting:
    """Erase every version of one note, its index lines and its prompts, on every machine.

    The other notes keep their history. A part of a name is not enough.
    """
    plan = _prepare(session, project)
    key = plan.project.branch.key
    agreed = _describe(_find(select_recorded(session, key), note))
    plan = plan._replace(note=agreed, has_remote=plan.has_remote and agreed.is_shared)
    confirm(plan)
    with session.changing(share=False) as tx:
        chosen = select_recorded(session, key)
        found = _find(chosen, note)
        if _describe(found)[:2] != agreed[:2]:
            message = f"{agreed.name} was renamed meanwhile. Run the command again."
            raise MemsyncError(message, safe=NOTHING_CHANGED)
        shared = {(e.note, e.blob) for e in found.events if e.blob and e.cause != HOLD}
        others = {event.note for event in found.events if event.cause == HOLD}
        branch = chosen.only().project.branch
        forgetting.forget_note(tx, branch, shared, others if found.events else {found.name})
    return _finish(session, plan)


def _prepare(session: Session, project: str) -> Forgetting:
    machine = session.machine()
    session.require_store()
    sync_now(machine)
    with machine.locked() as tx:
        found = find_project(tx.catalog, tx.registry, project, session.directory)
        stored = tx.snapshot.stored_home(found.branch)
        is_held_by_one = stored and tx.settings.all_remotes.keys() & set(stored.held_by)
        return Forgetting(found, bool(is_held_by_one))


def _finish(session: Session, plan: Forgetting) -> Forgetting:
    machine = session.machine()
    error = sync_now(machine).error
    damaged = sorted(machine.paths.data.glob("damaged-*.git"))
    return plan._replace(remote_error=error, damaged_stores=damaged)


def _find(chosen: Selection, wanted: str) -> Note:
    """With its held versions. One of which only an index line has come back has no events."""
    history, wanted = chosen.only(), chosen.name_of(wanted)
    require_writable(chosen, Plan(history, ""))
    try:
        note = find_note([history], wanted, held=True, whole=True)[1]
    except UnknownNote:
        if any(one["note"] == wanted for one in history.project.of_kind(records.RETURNED)):
            return Note(wanted, None, ())
        raise
    if note.name == INDEX:
        raise MemsyncError(
            f"{INDEX} is the index, which follows its notes. Take the text out of it, and then "
            "erase the project's past with --keep-notes.",
            safe=NOTHING_CHANGED,
            fix=chosen.command(history.project, "edit", INDEX),
        )
    return _under_its_last_name(history, note)


def _under_its_last_name(history: History, note: Note) -> Note:
    """The client renames in two steps, after which ``log`` shows the new note with the old past."""
    last = note.events[-1]
    for heir in history.notes({last.successor}) if last.successor else ():
        if heir.name != note.name and note.events[0] in heir.events:
            later = find_note([history], heir.name, held=True, whole=True)[1]
            held = [event for event in note.events if event.cause == HOLD]
            return _under_its_last_name(history, later._replace(events=[*held, *later.events]))
    return note


def _describe(note: Note) -> ErasedNote:
    return ErasedNote(
        redact(note.name),
        sorted(map(redact, note.names - {note.name})),
        len({event.blob for event in note.events} - {None}),
        not note.events or any(event.cause != HOLD for event in note.events),
    )
