"""Editing a note, or starting one.

The editor gets a copy, so one that fails or saves nothing changes nothing. What it saved is
merged with whatever reached the note meanwhile. If that cannot be recorded, the copy is kept and
named.

A caller with no editor, such as a web page, takes the text from ``draft`` and gives it to
``save``.
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from memsync.api.changes import (
    Changed,
    outcome,
    recorded,
    require_writable,
)
from memsync.clients.checkout import root_of
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.folder.scan import TOO_LARGE
from memsync.history import editing
from memsync.history.log import redacted
from memsync.history.naming import UnknownNote
from memsync.history.plans import Plan, follow_descriptions
from memsync.history.project import History
from memsync.history.selection import Selection, held_notes, select, select_recorded
from memsync.history.texts import text_of
from memsync.merge.encodings import retyped
from memsync.merge.note import Version, merge_note
from memsync.notes import front_matter, links
from memsync.notes.causes import sure_causes_in
from memsync.notes.names import MAX_BYTES
from memsync.notes.secrets import redact
from memsync.notes.text import blob_id
from memsync.projects import lookup
from memsync.projects.finder import folder_at
from memsync.session import Session
from memsync.sync import trust
from memsync.sync.transaction import Transaction


class Edited(NamedTuple):
    note: str
    changed: Changed | None = None  # what was recorded, if anything
    unrecorded: Path | None = None  # the folder that has it, if it was saved and not recorded
    is_held: bool = False  # that is because it seems to hold a secret
    is_released: bool = False  # it was held, and is now the version that the project has


class Draft(NamedTuple):
    project: str  # its key
    note: str
    base: str  # the id of the version that it starts from; "" if the note is new
    text: str  # its lines end in newlines
    is_redacted: bool = False  # the note is held, and saving this text takes the secret out
    fate: str = ""  # if a note had that name and has it no more: "deleted", "moved" or "renamed"


class _Opened(NamedTuple):
    project: str | None  # its key; None in a checkout that has no project yet
    note: str
    data: bytes | None  # None if it is new
    folder: Path | None  # where a commit cannot do it


def edit(
    session: Session,
    note: str,
    editor: Callable[[Path], None],
    *,
    project: str | None = None,
    everywhere: bool = False,
) -> Edited:
    """``editor`` gets a file, and raises if it fails. A new name starts a note, with its line."""
    opened = _open_everywhere(session, note) if everywhere else _open(session, note, project)
    start = _template(opened.note) if opened.data is None else opened.data
    copy = Path(tempfile.mkdtemp(prefix="memsync-"), Path(opened.note).name)
    copy.write_bytes(start)
    try:
        editor(copy)
        saved = _read(copy)
        result = Edited(opened.note) if saved == start else _save(session, opened, saved)
    except (MemsyncError, OSError) as error:
        known = (
            error if isinstance(error, MemsyncError) else MemsyncError(f"That failed ({error}).")
        )
        if copy.is_file() and copy.stat().st_size and copy.read_bytes() != start:
            safe = f"{known.safe} What you saved is in {copy}".lstrip()
            raise MemsyncError(known.message, safe=safe, fix=known.fix) from None
        shutil.rmtree(copy.parent)
        raise known from None
    shutil.rmtree(copy.parent)
    return result


def draft(session: Session, note: str, project: str) -> Draft:
    """The text to edit. A new name starts a note."""
    opened = _open(session, note, project)
    assert opened.project is not None
    data = _template(opened.note) if opened.data is None else opened.data
    if (text := text_of(data)) is None:
        raise MemsyncError(f"{opened.note} is not text, so it cannot be edited here.")
    is_held = opened.folder is not None
    shown = (text_of(redacted(data)) or "") if is_held else text
    base = "" if opened.data is None else blob_id(opened.data)
    fate = "" if base else _fate(select_recorded(session, opened.project).only(), opened.note)
    return Draft(opened.project, opened.note, base, shown, shown != text, fate)


def _fate(history: History, name: str) -> str:
    for past in history.notes({name}):
        return "renamed" if past.blob else "moved" if past.events[-1].move else "deleted"
    return ""


def save(session: Session, edited: Draft) -> Edited:
    """A draft with a new text. The note keeps its encoding and its line endings."""
    chosen = select_recorded(session, edited.project)
    history, base = chosen.only(), None
    require_writable(chosen, history.project)
    if edited.note not in history.journal.titles:
        editing.require_name(edited.note)
    if edited.base:
        if not history.store.has(edited.base):
            message = f"The version of {edited.note} that you started from is no longer here."
            raise MemsyncError(message, safe=NOTHING_CHANGED)
        base = history.read(edited.base)
        if edited.text == text_of(base):
            return Edited(edited.note)
    saved = retyped(base or b"", edited.text)
    _require_content(edited.note, saved)
    return _save(session, _Opened(edited.project, edited.note, base, None), saved)


def _open_everywhere(session: Session, wanted: str) -> _Opened:
    trust.require_own_machine(session.load()[1], "change what is for every project")
    chosen = select_recorded(session, None, everywhere=True)
    if found := lookup.everywhere(chosen.catalog, chosen.registry):
        return _open(session, wanted, found.branch.key)
    folder, name = session.own_paths.everywhere, editing.new_name(chosen, wanted)
    return _Opened(None, name, editing.read_from_folder(folder, name), folder)


def _open(session: Session, wanted: str, project: str | None) -> _Opened:
    chosen, root = select(session, project, wanted), root_of(session.directory)
    if not chosen.is_one and (root / ".git").exists():
        folder, name = folder_at(session.load()[0], root), editing.new_name(chosen, wanted)
        return _Opened(None, name, editing.read_from_folder(folder, name), folder)
    try:
        history, name = editing.find_to_change(chosen, chosen.name_of(wanted))
    except UnknownNote as unknown:
        if not chosen.is_one:
            advice = "To start a new one, name its project with --project."
            raise MemsyncError([*unknown.lines, advice], fix="memsync projects") from None
        history, name = chosen.only(), editing.new_name(chosen, wanted)
        editing.require_free_on_disk(chosen, history, name)
        for line in (*unknown.lines, f"So this starts {name}."):
            session.on_notice(line)
    require_writable(chosen, history.project)
    return _Opened(history.project.branch.key, name, *_as_it_is(chosen, history, name))


def _as_it_is(chosen: Selection, history: History, note: str) -> tuple[bytes | None, Path | None]:
    """A note's content, and its folder if it is held there."""
    if folders := held_notes(history, chosen.places(history)).get(note):
        return editing.read_from_folder(folders[0], note), folders[0]
    blob = history.files.get(note)
    return history.read(blob) if blob else None, None


def _template(note: str) -> bytes:
    name = front_matter.as_value(links.stem(note))
    return f"---\nname: {name}\ndescription: \ntype: project\n---\n\n".encode()


def _read(copy: Path) -> bytes:
    with copy.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    _require_content(copy.name, data)
    return data


def _require_content(note: str, data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise MemsyncError(f"{note} is not recorded: {TOO_LARGE}.", safe=NOTHING_CHANGED)
    if not data.strip():
        message = f"{note} was saved empty. To delete a note, use `memsync rm`."
        raise MemsyncError(message, safe=NOTHING_CHANGED)


def _save(session: Session, opened: _Opened, saved: bytes) -> Edited:
    note, folder, shared = opened.note, opened.folder, None
    with session.changing() as tx:
        if opened.project is None:
            assert folder is not None
            now = editing.read_from_folder(folder, note)
            editing.write_to_folder(folder, note, now, data := _merged(tx, opened, saved, now))
        else:
            chosen = select_recorded(session, opened.project)
            history = chosen.only()
            note = _name_now(history, opened)
            now, folder = _as_it_is(chosen, history, note)
            shared = history.files.get(note)
            if now is None and opened.data is not None:
                _require_it_may_come_back(history, note)
            data = _merged(tx, opened, saved, now)
            if folder := folder or _folder_for_secrets(chosen, note, now, data):
                editing.write_to_folder(folder, note, now, data)
            else:
                plan = _plan(chosen, note, now, data)
                commit = plan.commit(tx.writer())
    if folder:
        return _after_pass(session, opened.project, folder, note, data, shared)
    return Edited(note, outcome(chosen, plan, commit))


def _name_now(history: History, opened: _Opened) -> str:
    """It may have been renamed while the editor was open."""
    if opened.data is None or history.files.get(opened.note):
        return opened.note
    blob = blob_id(opened.data)
    heirs = (one for one in history.notes({opened.note}) if one.blob)
    return next((one.name for one in heirs if any(e.blob == blob for e in one.events)), opened.note)


def _require_it_may_come_back(history: History, note: str) -> None:
    """Not if it was erased, nor if it was moved, which may have been to keep it off this remote."""
    if not (past := history.notes({note})):
        message = f"{redact(note)} was erased meanwhile, and saving would bring it back."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    if any(not one.blob and one.events[-1].cause == "mv" for one in past):
        message = f"{note} was moved to another project meanwhile. Put your text in it there."
        raise MemsyncError(message, safe=NOTHING_CHANGED)


def _merged(tx: Transaction, opened: _Opened, saved: bytes, now: bytes | None) -> bytes:
    if now is None:
        return saved
    arrived = Version(now, "another writer", time.time() - 1)
    own = Version(saved, tx.settings.machine_name, time.time())
    if (merged := merge_note(opened.note, opened.data, arrived, own)) is None:
        message = f"{opened.note} is not text, and changed while it was being edited."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    return merged


def _folder_for_secrets(chosen: Selection, note: str, old: bytes | None, new: bytes) -> Path | None:
    """Only a pass may let into a project's history what may have to be held."""
    known = {cause.fingerprint for cause in sure_causes_in(note, old)} if old else set()
    if all(cause.fingerprint in known for cause in sure_causes_in(note, new)):
        return None
    folders = chosen.places(chosen.only()).of(note)
    if folder := next((one for one in folders if not old or (one / note).is_file()), None):
        return folder
    message = f"{note} seems to hold a secret or is suspect, and has no folder here to be held in."
    raise MemsyncError(message, safe=NOTHING_CHANGED)


def _plan(chosen: Selection, note: str, old: bytes | None, new: bytes) -> Plan:
    plan = Plan(chosen.only(), f"{'Add' if old is None else 'Change'} {note}", "edit")
    if old is None:
        editing.require_free_on_disk(chosen, chosen.only(), note)
        editing.add(plan, note, new)
    else:
        plan.put(note, new)
        follow_descriptions(plan)
    return plan


def _after_pass(
    session: Session, project: str | None, folder: Path, note: str, data: bytes, shared: str | None
) -> Edited:
    """What became of a note that was written into its folder, where the project had ``shared``."""
    chosen = select_recorded(session, project, str(folder / note))
    if not chosen.is_one:
        return Edited(redact(note), unrecorded=folder)
    history = chosen.only()
    if note in held_notes(history, chosen.places(history)):
        return Edited(redact(note), unrecorded=folder, is_held=True)
    if shared == blob_id(data):
        return Edited(note, is_released=True)
    events = [one for one in history.journal.events({note}) if one.blob == blob_id(data)]
    if not events:
        return Edited(note, unrecorded=folder)
    return Edited(note, recorded(chosen, history, events[-1]))
