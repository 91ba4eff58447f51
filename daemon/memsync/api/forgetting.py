"""Erasing for good: a project, its past, or one note.

    forgetting.forget_note(session, "shop", "db-password")

Each syncs before it asks, so that the question is about all there is, and again when it is done.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from memsync.api.changes import require_writable
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history.held import HOLD, held_events, with_held
from memsync.history.lineage import Note
from memsync.history.naming import UnknownNote, find_note
from memsync.history.places import Places, places_of
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.selection import Selection, select_recorded
from memsync.merge.renames import find_renames
from memsync.notes.index import INDEX, targets
from memsync.notes.names import is_local
from memsync.notes.secrets import redact
from memsync.session import Session
from memsync.store import records
from memsync.store.catalog import Project
from memsync.store.tombstones import Version
from memsync.store.upkeep import kept_aside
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
    local_files: tuple[str, ...] = ()  # the project's, which lie in its checkouts
    left: tuple[Path, ...] = ()  # files with erased text that could not be removed here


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
        places = places_of(tx.catalog, tx.registry, found.branch)
        forgetting.forget(tx, found.branch, keep_notes=keep_notes)
    return _finish(session, plan, places, () if keep_notes else plan.local_files)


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
    with session.working("Erasing"), session.changing(share=False) as tx:
        chosen = select_recorded(session, key)
        found = _find(chosen, note)
        places = chosen.places(chosen.only())
        if _describe(found)[:2] != agreed[:2]:
            message = f"{agreed.name} was renamed meanwhile. Run the command again."
            raise MemsyncError(message, safe=NOTHING_CHANGED)
        shared = [
            Version(event.commit, event.note, event.blob, event.note not in event.sources.values())
            for event in found.events
            if event.blob and event.cause != HOLD
        ]
        others = {event.note for event in found.events if event.cause == HOLD}
        branch = chosen.only().project.branch
        forgetting.forget_note(tx, branch, shared, others if found.events else {found.name})
    return _finish(session, plan, places, [found.name])


def _prepare(session: Session, project: str) -> Forgetting:
    machine = session.machine()
    session.require_store()
    sync_now(machine)
    with machine.locked() as tx:
        found = find_project(tx.catalog, tx.registry, project, session.directory)
        stored = tx.snapshot.stored_home(found.branch)
        is_held_by_one = stored and tx.settings.all_remotes.keys() & set(stored.held_by)
        local = tuple(sorted(filter(is_local, tx.notes(found.branch))))
        return Forgetting(found, bool(is_held_by_one), local_files=local)


def _finish(session: Session, plan: Forgetting, places: Places, gone: Iterable[str]) -> Forgetting:
    machine = session.machine()
    error = sync_now(machine).error
    damaged = kept_aside(machine.paths.store)
    files = (folder / name for name in gone for folder in places.of(name))
    left = tuple(file for file in files if file.exists())
    return plan._replace(remote_error=error, damaged_stores=damaged, left=left)


def _find(chosen: Selection, wanted: str) -> Note:
    """The note with its held versions. If only its index line is there, it has no events."""
    history, wanted = chosen.only(), chosen.name_of(wanted)
    require_writable(chosen, Plan(history, ""))
    try:
        note = find_note([history], wanted, held=True, whole=True)[1]
    except UnknownNote:
        returned = {one["note"] for one in history.project.of_kind(records.RETURNED)}
        if wanted in returned | targets(history.read(history.files.get(INDEX))):
            return Note(wanted, None, ())
        raise
    if note.name == INDEX:
        raise MemsyncError(
            f"{INDEX} is the index, which follows its notes. Take the text out of it, and then "
            "erase the project's past with --keep-notes.",
            safe=NOTHING_CHANGED,
            fix=chosen.command(history.project, "edit", INDEX),
        )
    return _with_held_renames(history, chosen.places(history), _under_its_last_name(history, note))


def _under_its_last_name(history: History, note: Note) -> Note:
    """The client renames in two steps, after which ``log`` shows the new note with the old past."""
    last = note.events[-1]
    for heir in history.notes({last.successor}) if last.successor else ():
        if heir.name != note.name and note.events[0] in heir.events:
            later = find_note([history], heir.name, held=True, whole=True)[1]
            held = [event for event in note.events if event.cause == HOLD]
            return _under_its_last_name(history, later._replace(events=[*held, *later.events]))
    return note


def _with_held_renames(history: History, places: Places, note: Note) -> Note:
    """The note, with the events of those that it was renamed to or from while it was held.

    History records no such rename. It is recognised by two notes that are alike, of which the
    older is no longer on disk.
    """

    def is_renamed(old: Note, new: Note) -> bool:
        last, first = old.events[-1], new.events[0]
        is_there = any((folder / old.name).exists() for folder in places.of(old.name))
        if is_there or HOLD not in (last.cause, first.cause) or not (last.blob and first.blob):
            return False
        return bool(find_renames({old.name: last.blob}, {new.name: first.blob}, history.read))

    held = held_events(history)
    family, others = (
        [note],
        [one for one in with_held(history.notes(), held) if held and one.name != note.name],
    )
    for member in family:
        related = [one for one in others if is_renamed(one, member) or is_renamed(member, one)]
        family += related
        others = [one for one in others if one not in related]
    return note._replace(events=[event for member in family for event in member.events])


def _describe(note: Note) -> ErasedNote:
    return ErasedNote(
        redact(note.name),
        sorted(map(redact, note.names - {note.name})),
        len({event.blob for event in note.events} - {None}),
        not note.events or any(event.cause != HOLD for event in note.events),
    )
