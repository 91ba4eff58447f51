"""Handling a note directly: ``edit``, ``remove``, ``rename`` and ``move``.

    notes.rename(session, "deploy", "release-steps")

A change is one commit in each project that it touches, keeps the index right, reaches every machine
and can be undone.
"""

import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from memsync.api import projects
from memsync.api.changes import (
    Changed,
    Planned,
    carry_out,
    commit_plan,
    outcome,
    recorded,
    require_writable,
)
from memsync.api.projects import Home, Homed
from memsync.clients.checkout import root_of
from memsync.errors import NOTHING_CHANGED, ChangedMeanwhile, MemsyncError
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
from memsync.notes.names import EVERYWHERE, MAX_BYTES, as_argument
from memsync.notes.secrets import redact, secrets_in
from memsync.notes.text import blob_id
from memsync.projects import lookup
from memsync.projects.finder import folder_at
from memsync.projects.lookup import handle
from memsync.projects.registry import new_id
from memsync.remote.url import without_credentials
from memsync.session import Session
from memsync.store import layout
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.store.records import of_project, placeholder
from memsync.store.tracing import move_mark
from memsync.sync import applying, trust
from memsync.sync.transaction import Transaction
from memsync.system.refs import read_refs
from memsync.system.work_tree import has_file_named

__all__ = [
    "EVERYWHERE",
    "Changed",
    "Draft",
    "Edited",
    "Homed",
    "Moved",
    "Moving",
    "Removed",
    "draft",
    "edit",
    "move",
    "remove",
    "rename",
    "save",
]


_NOT_STARTED = Branch(f"{EVERYWHERE}-new")


class Removed(NamedTuple):
    changes: list[Changed]  # one for each project
    held: list[str]  # possible secrets: no undo brings back what they said last


class Moving(NamedTuple):
    """A note that is about to go to a project with another home."""

    note: str
    source: Homed
    target: Homed


class Moved(NamedTuple):
    source: Changed
    target: Changed
    undo: str | None = None  # None until it is done


def remove(
    session: Session,
    notes: Sequence[str],
    *,
    project: str | None = None,
    in_all: bool = False,
    dry_run: bool = False,
    confirm: Callable[[Removed], None] = lambda _: None,
) -> Removed:
    """Delete notes and their index lines; with ``in_all``, in every project that has them.

    ``confirm`` is asked for that, and for a note that is held as a possible secret.
    """
    held: list[str] = []

    def make(session: Session, tx: Transaction | None) -> Planned:
        chosen = select(session, project, next(iter(notes), None), everywhere=in_all)
        plans, private = _removal(chosen, notes, in_all)
        held[:] = [redact(note) for _, note in private]
        terms = [plan.before.keys() - plan.files.keys() for plan in plans], private
        return Planned(chosen, plans, terms, lambda tx: _delete_held(tx, chosen, private))

    def ask(changes: list[Changed]) -> bool:
        if not dry_run and (in_all or held):
            confirm(Removed(changes, held))
        return not dry_run

    return Removed(commit_plan(session, make, ask), held)


def rename(
    session: Session, note: str, name: str, *, project: str | None = None, dry_run: bool = False
) -> Changed:
    """Give a note another name in its project. Index lines and links follow."""

    def make(chosen: Selection) -> Plan:
        history, old = editing.find_shared(chosen, note)
        new = editing.new_name(chosen, name, old)
        plan = Plan(history, f"Rename {old} to {new}", "mv")
        if new != old:
            editing.require_free_on_disk(chosen, history, new, but=old)
            checkouts = chosen.places(history).checkouts
            has_namesake = any(has_file_named(top, session.environment, old) for top in checkouts)
            editing.rename(plan, old, new, has_namesake=has_namesake)
        return plan

    def keep_allowed(tx: Transaction, plan: Plan) -> None:
        for old, new in plan.renames.items():
            _carry_allowed(tx, plan.history.project.branch, old, plan.history.project.branch, new)

    return carry_out(session, make, project, note, dry_run, along=keep_allowed)


def move(
    session: Session,
    note: str,
    to: str | None,
    *,
    name: str | None = None,
    project: str | None = None,
    dry_run: bool = False,
    confirm: Callable[[Moving], None] = lambda _: None,
) -> Moved:
    """Move a note and its index line to the project ``to``, perhaps under a new ``name``.

    None is the project ``everywhere``, which is made with its first note.

    Its past stays behind, and neither project's history names the other. ``confirm`` is asked if
    the two have different homes.
    """
    target = _target(session, to)
    leaving, arriving, old, new = _transfer(select(session, project, note), note, target, name)
    source, end = leaving.history.project, arriving.history.project
    homes = projects.home(session, source.branch.key), _home_of_target(session, end)

    def make(session: Session, tx: Transaction | None) -> Planned:
        ends, goes_to, present = [source.branch, end.branch], target, [one.home for one in homes]
        if tx:
            ends[1] = applying.start_everywhere(tx) if end.branch == _NOT_STARTED else end.branch
            goes_to, present = select(session, ends[1].key), list(map(tx.snapshot.home, ends))
        chosen = select(session, source.branch.key)
        leaving, arriving, *_ = _transfer(chosen, old, goes_to, name)
        is_shown_to_others = _audience(present[0]) != _audience(present[1])
        if is_shown_to_others and (present[1].remote or not present[1].is_kept):
            _require_no_secret(chosen, leaving.history, old, arriving)
        terms = arriving.files[new], *map(_audience, present)
        # In this order, a crash leaves two copies and never none.
        plans = [arriving, leaving]
        return Planned(
            chosen, plans, terms, lambda tx: _carry_allowed(tx, ends[0], old, ends[1], new)
        )

    def ask(changes: list[Changed]) -> bool:
        if not dry_run and _audience(homes[0].home) != _audience(homes[1].home):
            confirm(Moving(old, *homes))
        return not dry_run

    arrived, left = commit_plan(session, make, ask)
    if dry_run:
        return Moved(left, arrived)
    now = select_recorded(session, arrived.project_key)
    way_back = ["--to", handle(now.catalog, source)]
    if source.scope == EVERYWHERE:
        way_back = ["--everywhere"]
    if new != old:
        way_back.insert(0, as_argument(old))
    return Moved(left, arrived, now.command(now.projects[0], "mv", new, *way_back))


def _target(session: Session, to: str | None) -> Selection:
    """Until ``everywhere`` has its first note, an empty project stands in for it."""
    every = select_recorded(session, None, everywhere=True)
    if to is not None and (to != EVERYWHERE or any(one.name == to for one in every.projects)):
        return select(session, to)
    if found := lookup.everywhere(every.catalog, every.registry):
        return select(session, found.branch.key)
    empty = read_refs(session.own_paths.store, layout.HEADS)[layout.FORMAT_BRANCH]
    record = placeholder(EVERYWHERE, EVERYWHERE)
    known = of_project(_NOT_STARTED.key, [record]), record
    return replace(every, projects=[Project(_NOT_STARTED, empty, known, 0)], is_one=True)


def _home_of_target(session: Session, project: Project) -> Homed:
    if project.branch != _NOT_STARTED:
        return projects.home(session, project.branch.key)
    with session.machine().locked() as tx:
        home = applying.home_of_everywhere(tx)
        url = without_credentials(tx.settings.entry_for(home.remote).url) if home.remote else None
    return Homed(project, home, url)


def _removal(
    chosen: Selection, wanted: Sequence[str], in_all: bool
) -> tuple[list[Plan], list[tuple[Branch, str]]]:
    """A plan for each project, and those of the notes that are held."""
    found: dict[History, list[str]] = {}
    for history, note in dict.fromkeys(
        pair for one in wanted for pair in editing.find_notes(chosen, one, in_all=in_all)
    ):
        found.setdefault(history, []).append(note)
    plans, held = [], []
    for history, notes in found.items():
        recorded = [note for note in notes if history.files.get(note)]
        what = recorded[0] if len(recorded) == 1 else f"{len(recorded)} notes"
        plans.append(plan := Plan(history, f"Delete {what}", "rm"))
        for note in recorded:
            editing.remove(plan, note)
        private = held_notes(history, chosen.places(history))
        held += [(history.project.branch, note) for note in notes if note in private]
    return plans, held


def _delete_held(tx: Transaction, chosen: Selection, held: list[tuple[Branch, str]]) -> None:
    """Only a version that the store has, so that nothing is lost."""
    for branch, note in held:
        history = chosen.history_of(chosen.catalog.projects[branch])
        for folder in held_notes(history, chosen.places(history)).get(note, ()):
            data = editing.read_from_folder(folder, note)
            if data is None or not tx.store.has(blob_id(data)):
                raise ChangedMeanwhile(redact(note))
            editing.delete_from_folder(folder, note, data)


def _transfer(
    chosen: Selection, wanted: str, target: Selection, name: str | None
) -> tuple[Plan, Plan, str, str]:
    """The plans of both projects, and the note's name in each."""
    (history, old), other = editing.find_shared(chosen, wanted), target.only()
    if other.project.branch == history.project.branch:
        raise MemsyncError(f"{old} is in {other.project.label} already.", safe=NOTHING_CHANGED)
    new = old if name is None else editing.new_name(target, name, old)
    editing.require_free_on_disk(target, other, new)
    renamed = Plan(history, "", "")  # never committed: it gives the note and line as they arrive
    if new != old:
        editing.rename(renamed, old, new)
    leaving = Plan(history, f"Move {old} to another project", "mv")
    arriving = Plan(other, f"Move {new} here from another project", "mv")
    editing.add(arriving, new, renamed.read(renamed.files[new]), editing.entry_of(renamed, new))
    editing.remove(leaving, old)
    leaving.marks[old] = arriving.marks[new] = move_mark(new_id())  # by which `forget` finds both
    return leaving, arriving, old, new


def _audience(home: Home) -> tuple[str | None, bool]:
    """With no remote yet, two homes still differ in whether a first one would get them."""
    return home.remote, home.is_kept


def _require_no_secret(chosen: Selection, source: History, note: str, arriving: Plan) -> None:
    """What was allowed to go to one home is not allowed to go to another."""

    def found(files: Mapping[str, str]) -> set[str]:
        return {
            secret.fingerprint
            for path in arriving.edits.keys() & files.keys()
            for secret in secrets_in(path, arriving.read(files[path]))
        }

    if found(arriving.files) - found(arriving.before):
        raise MemsyncError(
            f"{note} or its index line seems to hold a secret, which was allowed only in "
            f"{source.project.label}. Take that out first.",
            safe=NOTHING_CHANGED,
            fix=chosen.command(source.project, "edit", note),
        )


def _carry_allowed(tx: Transaction, source: Branch, old: str, target: Branch, new: str) -> None:
    for member in tx.catalog.family(source):
        if fingerprints := tx.registry.allowed.get(member.id, {}).get(old):
            tx.registry.allow(target.id, new, fingerprints)


# Editing a note, or starting one.
#
# The editor gets a copy, so one that fails or saves nothing changes nothing. What it saved is
# merged with whatever reached the note meanwhile. If that cannot be recorded, the copy is kept and
# named.
#
# A caller with no editor, such as a web page, takes the text from ``draft`` and gives it to
# ``save``.


class Edited(NamedTuple):
    note: str
    changed: Changed | None = None  # what was recorded, if anything
    unrecorded: Path | None = None  # the folder that has it, if it was saved and not recorded
    is_held: bool = False  # that is because it seems to hold a secret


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
    note, folder = opened.note, opened.folder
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
            if now is None and opened.data is not None:
                _require_not_moved(history, note)
            data = _merged(tx, opened, saved, now)
            if folder := folder or _folder_for_secrets(chosen, note, now, data):
                editing.write_to_folder(folder, note, now, data)
            else:
                plan = _plan(chosen, note, now, data)
                commit = plan.commit(tx.writer())
    if folder:
        return _after_pass(session, opened.project, folder, note, data)
    return Edited(note, outcome(chosen, plan, commit))


def _name_now(history: History, opened: _Opened) -> str:
    """It may have been renamed while the editor was open."""
    if opened.data is None or history.files.get(opened.note):
        return opened.note
    blob = blob_id(opened.data)
    heirs = (one for one in history.notes({opened.note}) if one.blob)
    return next((one.name for one in heirs if any(e.blob == blob for e in one.events)), opened.note)


def _require_not_moved(history: History, note: str) -> None:
    """Saving would bring it back here, though it may have left to stay off this one's remote."""
    if any(not one.blob and one.events[-1].cause == "mv" for one in history.notes({note})):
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
    session: Session, project: str | None, folder: Path, note: str, data: bytes
) -> Edited:
    """What became of a note that was written into its folder."""
    chosen = select_recorded(session, project, str(folder / note))
    if not chosen.is_one:
        return Edited(redact(note), unrecorded=folder)
    history = chosen.only()
    if note in held_notes(history, chosen.places(history)):
        return Edited(redact(note), unrecorded=folder, is_held=True)
    events = [one for one in history.journal.events({note}) if one.blob == blob_id(data)]
    if not events:
        return Edited(note, unrecorded=folder)
    return Edited(note, recorded(chosen, history, events[-1]))
