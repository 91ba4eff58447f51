"""Erasing for good: a project, its past, or one note.

    forgetting.forget_note(session, "shop", "db-password")

Each fetches before it asks, so that the question is about all there is. It pushes only when it is
done, or it would upload what it is about to erase.
"""

import os
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from memsync.api import remains
from memsync.api.changes import require_writable
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history import editing, naming, texts
from memsync.history.selection import Selection, places_of, select_recorded
from memsync.notes.index import INDEX, is_index
from memsync.notes.names import as_argument, is_local
from memsync.notes.secrets import redact
from memsync.projects import handoffs
from memsync.projects.lookup import find_project, handle
from memsync.session import Session
from memsync.store import records
from memsync.store.catalog import Project
from memsync.store.erasure import listed_in
from memsync.store.layout import Branch
from memsync.store.repository import Files
from memsync.store.tracing import MOVE_MARK, SHARED_MARK
from memsync.store.upkeep import kept_aside
from memsync.sync import forgetting, maintenance, rewriting, scrubbing, trust
from memsync.sync.attention import command
from memsync.sync.cycle import sync_folders, sync_now
from memsync.sync.machine import Machine
from memsync.sync.scrubbing import Notes, Target
from memsync.sync.transaction import Transaction
from memsync.system.disk import real

__all__ = ["ErasedNote", "Forgetting", "forget", "forget_note", "forget_without_project"]


class ErasedNote(NamedTuple):
    project: str  # its label
    name: str  # now, or the last that it had
    former_names: list[str]
    versions: int
    is_shared: bool  # if not, all its versions were held on this machine
    is_present: bool
    command: str  # that erases it


class Forgetting(NamedTuple):
    project: Project
    has_remote: bool
    remote_error: MemsyncError | None = None  # then the remote has it until the next sync
    damaged_stores: list[Path] = []  # noqa: RUF012 (they were kept aside, and may still hold it)
    # The note that was named, and then what is the same note in other projects or by other names.
    notes: tuple[ErasedNote, ...] = ()
    spared: tuple[ErasedNote, ...] = ()  # those that may be the same note, and are left alone
    local_files: tuple[str, ...] = ()  # the project's, which lie in its checkouts
    left: tuple[Path, ...] = ()  # files with erased text that could not be removed here
    keeps_past_aside: bool = False  # in the store, until the remote has accepted the cut
    unreached: tuple[str, ...] = ()  # remotes that have it, and that this machine lacks
    foreign_copies: tuple[str, ...] = ()  # remotes that have it, and never had it from here
    user_files: tuple[str, ...] = ()  # the project's, which lie in the client's own directory
    was_in_unseen_project: bool = False  # the note moved from or to one that this machine lacks
    # The projects that it was unlinked from, each with the command that erases that one's past.
    once_part_of: tuple[tuple[str, str], ...] = ()
    rules: tuple[Path, ...] = ()  # that have the note's name, as those that `promote` makes do


class _Erasing(NamedTuple):
    """What is looked at afterwards, so that nothing is called erased that is not."""

    branches: list[Branch]
    folders: set[Path]
    remotes: set[str]  # that may have it
    files: list[Path]  # that must go
    originals: list[Path]  # beside which an editor may have left a copy


def forget(
    session: Session,
    project: str,
    *,
    keep_notes: bool = False,
    confirm: Callable[[Forgetting], None] = lambda _: None,
) -> Forgetting:
    """Erase a project's history, and unless they are to be kept its notes, on every machine."""
    machine = session.machine()
    plan = _prepare(session, machine, project)
    with machine.locked() as tx:
        plan = plan._replace(once_part_of=tuple(remains.once_part_of(tx, plan.project.branch)))
    if keep_notes:
        chosen = select_recorded(session, plan.project.branch.key)
        editing.require_nothing_waiting(chosen, chosen.only())
    confirm(plan)
    machine = _current(session, machine)
    _record(machine, [plan.project.branch])
    with machine.locked() as tx:
        branch = _project(session, tx, plan.project.branch.key).branch
        files = [] if keep_notes else _files(tx, branch, remains.all_names(tx, branch))
        erasing = _Erasing(
            [branch], _folders(tx, [branch]), remains.holders(tx, [branch]), files, files
        )
        forgetting.forget(tx, branch, keep_notes=keep_notes)
    return _finish(session, machine, plan, erasing)


def forget_note(
    session: Session,
    project: str,
    note: str,
    *,
    is_same: Callable[[ErasedNote, ErasedNote], bool] = lambda named, other: False,
    confirm: Callable[[Forgetting], None] = lambda _: None,
) -> Forgetting:
    """Erase every version of one note, its index lines and its prompts, on every machine.

    The other notes keep their history. A part of a name is not enough. ``is_same`` is asked about
    each note that only seems to be this one under another name.
    """
    machine = session.machine()
    plan = _prepare(session, machine, project)
    key, answers = plan.project.branch.key, dict[tuple[Branch, str], bool]()
    while True:  # nobody is asked while the lock is held
        with machine.locked() as tx:
            erased, spared = _reach(session, tx, key, note, answers)
            notes, others = (tuple(_describe(tx, one) for one in some) for some in (erased, spared))
            shared = [one.branch for one in erased if one.is_shared]
            is_held_by_one = any(remains.has_remote(tx, branch) for branch in shared)
            unreached, foreign = remains.unreached(tx, shared), remains.foreign_copies(tx, shared)
            rules = remains.rules_like(tx, erased)
        unasked = [
            pair for pair in zip(spared, others, strict=True) if _key(pair[0]) not in answers
        ]
        if not unasked:
            break
        answers |= {_key(target): is_same(notes[0], other) for target, other in unasked}
    plan = plan._replace(notes=notes, spared=others, has_remote=is_held_by_one, unreached=unreached)
    plan = plan._replace(rules=rules, was_in_unseen_project=remains.was_in_unseen_project(erased))
    confirm(plan := plan._replace(foreign_copies=foreign))

    machine, agreed = _current(session, machine), [(one.branch, one.names) for one in erased]
    _record(machine, [one.branch for one in erased])
    with machine.locked() as tx:
        erased, spared = _reach(session, tx, key, note, answers)
        if [(one.branch, one.names) for one in erased] != agreed:
            message = f"{notes[0].name} was renamed meanwhile. Run the command again."
            raise MemsyncError(message, safe=NOTHING_CHANGED)
        branches = list(dict.fromkeys(one.branch for one in erased))
        files = [
            file
            for one in erased
            if _is_present(tx, one)
            for file in _files(tx, one.branch, [one.name])
        ]
        former = [file for one in erased for file in _files(tx, one.branch, sorted(one.names))]
        erasing = _Erasing(
            branches, _folders(tx, branches), remains.holders(tx, branches), files, former
        )
        left_alone = {mark for one in spared for mark in one.marks}
        for branch in branches:
            targets = [one for one in erased if one.branch == branch]
            forgetting.forget_notes(tx, branch, targets, spared=left_alone)
    return _finish(session, machine, plan, erasing)


def forget_without_project(session: Session, wanted: str, confirm: Callable[[str], None]) -> bool:
    """Erase the handoffs of a checkout that has no notes, if that is what is named."""
    chosen = select_recorded(session, None, everywhere=True)
    path = real(session.directory / os.path.expanduser(wanted))
    found = handoffs.own(session.own_paths, chosen.catalog, chosen.registry, time.time())
    checkouts = (one.checkout for one in found if one.checkout and not one.checkout.branch)
    named = {one.id for one in checkouts if one.path == path or one.name == wanted}
    if not named or any(project.name == wanted for project in chosen.projects):
        return False
    confirm(wanted)
    with (machine := session.machine()).locked() as tx:
        tx.registry.set_erasing(True)
        handoffs.erase(tx.paths, named)
    maintenance.erase_if_needed(machine)
    return True


def _prepare(session: Session, machine: Machine, project: str) -> Forgetting:
    session.require_store()
    trust.require_own_machine(machine.settings, "erase")
    try:
        with machine.locked() as tx:
            folders = _folders(tx, [_project(session, tx, project).branch])
    except MemsyncError:
        sync_now(machine, push=False)  # it may be one that has not been recorded or fetched yet
    else:
        sync_folders(machine, folders, push=False)
    with machine.locked() as tx:
        found = _project(session, tx, project)
        local = tuple(sorted(filter(is_local, tx.notes(found.branch))))
        return Forgetting(
            found,
            remains.has_remote(tx, found.branch),
            local_files=local,
            unreached=remains.unreached(tx, [found.branch]),
            foreign_copies=remains.foreign_copies(tx, [found.branch]),
            user_files=tuple(sorted(tx.notes(found.branch))) if found.is_user_memory else (),
        )


def _finish(session: Session, machine: Machine, plan: Forgetting, erasing: _Erasing) -> Forgetting:
    with session.working("Erasing"):
        synced = sync_folders(machine, erasing.folders)
    with machine.locked() as tx:
        for branch in map(tx.catalog.resolve, rewriting.behind(tx)):
            if branch in map(tx.catalog.resolve, erasing.branches):
                raise MemsyncError(
                    f"The history of {tx.catalog.projects[branch].label} could not be rewritten.",
                    safe="It is not erased. Each sync tries again, and `memsync status` says why.",
                    fix="memsync sync",
                )
        is_aside = tx.store.tip(plan.project.branch.uncut_ref) is not None
        holders = erasing.remotes | remains.holders(tx, erasing.branches)
    errors = synced.uncleared | synced.errors
    return plan._replace(
        remote_error=next((errors[name] for name in errors if name in holders), None),
        damaged_stores=kept_aside(machine.paths.store),
        left=(*filter(os.path.exists, erasing.files), *remains.copies_beside(erasing.originals)),
        keeps_past_aside=is_aside,
    )


def _files(tx: Transaction, branch: Branch, names: Collection[str]) -> list[Path]:
    places = places_of(tx.catalog, tx.registry, branch)
    return [folder / name for name in names for folder in places.of(name)]


def _current(session: Session, machine: Machine) -> Machine:
    """The user may have edited the settings while being asked."""
    return machine if session.load()[1] == machine.settings else session.machine()


def _project(session: Session, tx: Transaction, wanted: str) -> Project:
    return find_project(tx.catalog, tx.registry, wanted, session.directory)


def _folders(tx: Transaction, branches: Collection[Branch]) -> set[Path]:
    return {
        path
        for path, folder in tx.registry.folders.items()
        if folder.branch and tx.catalog.resolve(folder.branch) in branches
    }


def _record(machine: Machine, branches: Collection[Branch]) -> None:
    with machine.locked() as tx:
        machine.look_locked(tx, _folders(tx, branches))


def _reach(
    session: Session,
    tx: Transaction,
    key: str,
    wanted: str,
    answers: dict[tuple[Branch, str], bool],
) -> tuple[list[Target], list[Target]]:
    """What is to be erased, and the guesses that the user has not said to be the same note."""
    chosen = Selection(session, tx.catalog, tx.registry, [_project(session, tx, key)], True, True)
    require_writable(chosen, chosen.only().project)
    erased, spared = [_find(tx, chosen, chosen.name_of(wanted))], dict[tuple[Branch, str], Target]()
    for target in erased:
        guessed = Notes(tx, target.branch).guessed(target)
        guessed += _elsewhere(tx, target, SHARED_MARK)
        spared |= {_key(one): one for one in guessed if not answers.get(_key(one))}
        same = [one for one in guessed if answers.get(_key(one))]
        for other in (*_elsewhere(tx, target, MOVE_MARK), *same):
            if not any(_overlap(other, one) for one in erased):
                erased.append(other)
    return erased, [one for one in spared.values() if not any(_overlap(one, it) for it in erased)]


def _elsewhere(tx: Transaction, target: Target, kind: str) -> list[Target]:
    marks = {mark for mark in target.marks if mark.startswith(kind)}
    return scrubbing.marked_in_other_projects(tx, marks, but=target.branch)


def _key(target: Target) -> tuple[Branch, str]:
    return target.branch, target.name


def _overlap(one: Target, other: Target) -> bool:
    is_same_note = bool(one.marks & other.marks) if one.marks else one.name == other.name
    return one.branch == other.branch and is_same_note


def _find(tx: Transaction, chosen: Selection, wanted: str) -> Target:
    """A name means the note that has it now, before any that once had it."""
    history = chosen.only()
    notes = Notes(tx, history.project.branch)
    blobs = {
        path: blob for note in notes.lineage.notes for (_, path), blob in note.versions.items()
    }
    held = {version.path for version in notes.held}

    def title(path: str) -> str:
        return texts.title(history.read(blobs.get(path)))

    def passing(is_meant: naming.Test, _: bool) -> list[naming.NamedNote]:
        if is_meant(INDEX, title):
            raise MemsyncError(
                f"{INDEX} is the index, which follows its notes. Take the text out of it, and then "
                "erase the project's past with --keep-notes.",
                safe=NOTHING_CHANGED,
                fix=chosen.command(history.project, "edit", INDEX),
            )
        paths = {path for path in blobs.keys() | held if is_meant(path, title)}
        last = {note.name for note in notes.lineage.notes} | (held - blobs.keys())
        present = {note.name for note in notes.lineage.notes if note.is_present}
        renamed = {note.name for note in notes.lineage.notes if note.names & paths}
        names = (paths & present) or (paths & last) or renamed
        return [naming.NamedNote(history, name, name in present) for name in sorted(names)]

    found = naming.best_match(wanted, passing, whole=True)
    return notes.called(found.name) if found else _only_listed(tx, chosen, wanted)


def _only_listed(tx: Transaction, chosen: Selection, name: str) -> Target:
    """A note that the project does not have, though an index or a record still has its name."""
    history = chosen.only()
    project, store = history.project, tx.store

    def listed(files: Files) -> set[str]:
        indexes = filter(is_index, files)
        return {one for index in indexes for one in listed_in(index, history.read(files[index]))}

    if name in listed(history.files) | {one.note for one in project.of_kind(records.Returned)}:
        return Target(project.branch, name, is_listed=True)
    if name in listed(store.files(store.tip(project.branch.held_ref))):
        return Target(project.branch, name)
    raise naming.unknown(name, [history])


def _is_present(tx: Transaction, target: Target) -> bool:
    is_taken = target.name in tx.notes(target.branch)
    return any(note.is_present for note in target.notes) or (bool(target.held) and not is_taken)


def _describe(tx: Transaction, target: Target) -> ErasedNote:
    project, name = tx.catalog.projects[target.branch], redact(target.name)
    return ErasedNote(
        project.label,
        name,
        sorted(map(redact, target.names - {target.name})),
        len(target.blobs),
        target.is_shared,
        _is_present(tx, target),
        command("forget", handle(tx.catalog, project), "--note", as_argument(name)),
    )
