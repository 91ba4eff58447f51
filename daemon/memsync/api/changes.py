"""Changing notes. Each change is one new commit, reaches every machine, and can be undone."""

import stat
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync.errors import NOTHING_CHANGED, ChangedMeanwhile, MemsyncError
from memsync.folder.scan import differing_on_disk
from memsync.history import editing, events, moves, restoring, undoing
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.selection import Selection, held_notes, select
from memsync.history.texts import lines_of, text_of
from memsync.history.when import Revision, When
from memsync.merge.disagreements import Keep, Rivals, disputes_in
from memsync.merge.note import Version, merge_note
from memsync.notes.front_matter import modified
from memsync.notes.guards import guard_of
from memsync.notes.index import INDEX, is_index
from memsync.notes.markup import remarks
from memsync.notes.names import EVERYWHERE, MAX_BYTES
from memsync.notes.secrets import redact
from memsync.notes.text import decode
from memsync.projects.lookup import handle
from memsync.projects.registry import IN_GIT
from memsync.review.answers import resolution
from memsync.review.rivals import Choice, choose_remarks, describe_rivals
from memsync.session import Session
from memsync.store import records
from memsync.store.catalog import Project
from memsync.sync import trust
from memsync.sync.transaction import Transaction
from memsync.system import disk

__all__ = [
    "Changed",
    "Confirm",
    "Keep",
    "NoteChange",
    "Rivals",
    "describe_rivals",
    "empty",
    "merge_file",
    "resolve",
    "restore",
    "reverse",
    "settle",
    "undelete",
]


class NoteChange(NamedTuple):
    note: str
    action: str
    renamed_from: str | None
    old: bytes
    new: bytes


class Changed(NamedTuple):
    project: str
    steps: list[NoteChange]  # none if there was nothing to do
    commit: str | None = None  # None until it is done
    undo: str | None = None  # the command that reverses it
    disputed: Sequence[tuple[str, str]] = ()  # notes that disagree now, with a command for each
    unwritten: Sequence[str] = ()  # files that are recorded, and could not be written so
    dead_links: Sequence[tuple[str, str]] = ()  # each note that links to one that went, and that
    project_label: str = ""
    project_key: str = ""
    only: Sequence[str] = ()  # if the commit has other changes too, the notes that are meant
    held: Sequence[NoteChange] = ()  # to files that are held, which no commit has
    is_done: bool = False  # though no command reverses it
    unguarded: Sequence[str] = ()  # the notes whose guard goes along


Confirm = Callable[[Changed], None]


class Planned(NamedTuple):
    chosen: Selection
    plans: list[Plan]  # one for each project, in the order of their commits
    terms: object = None  # what the user is asked about, and so must not change meanwhile
    along: Callable[[Transaction], None] = lambda tx: None  # what else goes with the commits


def restore(
    session: Session,
    notes: Sequence[str] = (),
    *,
    at: When | None = None,
    undo: Sequence[Revision] = (),
    project: str | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
) -> Changed:
    """Bring back notes, or with only ``at`` the whole folder, or ``undo`` a commit or a range."""

    def make(chosen: Selection) -> Plan:
        chosen = chosen.holding(at, *undo)
        found = [chosen.find(note) for note in notes]
        if len({history for history, _ in found}) > 1:
            raise MemsyncError("Those notes are in different projects. Restore one at a time.")
        history = found[0][0] if found else chosen.only()
        wanted = list({note.name: note for _, note in found}.values())
        if undo:
            return _restorable(chosen, undoing.undo(history, undo[0], undo[-1], wanted))
        if wanted or at is None:
            return _restorable(chosen, restoring.restore_notes(history, wanted, at), wanted)
        return _restorable(chosen, restoring.restore_folder(history, at))

    return carry_out(session, make, project, next(iter(notes), None), dry_run, confirm)


def undelete(session: Session, note: str, *, project: str | None = None) -> Changed:
    """As it last was. ``restore`` would take a note that is back already to its version before."""

    def make(chosen: Selection) -> Plan:
        history, found = chosen.find(note)
        if found.blob:
            raise MemsyncError(f"{found.name} is back already.", safe=NOTHING_CHANGED)
        return _restorable(chosen, restoring.restore_notes(history, [found]))

    return carry_out(session, make, project, note)


def _restorable(chosen: Selection, plan: Plan, named: Sequence[events.Note] = ()) -> Plan:
    """Raises if only the other machines would change."""
    history = plan.history
    wanted = {*plan.edits, *(note.name for note in named)} - {INDEX}
    if note := min(wanted & held_notes(history, chosen.places(history)).keys(), default=None):
        edit = chosen.command(history.project, "edit", note)
        raise MemsyncError(
            f"{redact(note)} is held here, so this machine would keep its text while the others "
            "changed. First take out what it is held for, or allow it.",
            safe=NOTHING_CHANGED,
            fix=edit if redact(note) == note else "memsync status",
        )
    return plan


def _require_no_copy(chosen: Selection, plan: Plan) -> None:
    """A note may have been moved to keep it off this project's remote."""
    back = plan.files.keys() - plan.before.keys()
    if plan.action != "restore" or not back:
        return
    for past in plan.history.notes(back):
        if past.name in back and (now := moves.whereabouts(plan.history, past)):
            way_back = now.note.name, "--to", handle(chosen.catalog, plan.history.project)
            raise MemsyncError(
                f"{past.name} was moved to {now.history.project.label}, so this would make a "
                "second copy. To move it back:",
                safe=NOTHING_CHANGED,
                fix=chosen.command(now.history.project, "mv", *way_back),
            )


def reverse(session: Session, changed: Changed) -> Changed:
    """Do what ``changed.undo`` says."""
    commits = [Revision(changed.commit or "")]
    return restore(session, changed.only, undo=commits, project=changed.project_key)


def empty(
    session: Session, project: str, *, dry_run: bool = False, confirm: Confirm | None = None
) -> Changed:
    """Delete a project's notes on every machine. Its history stays."""
    return carry_out(
        session, lambda chosen: restoring.empty(chosen.only()), project, None, dry_run, confirm
    )


def resolve(
    session: Session,
    note: str,
    keep: Keep,
    *,
    project: str | None = None,
    dry_run: bool = False,
    machine: str | None = None,
    numbers: Collection[int] = (),
    ask: Callable[[Rivals], int] | None = None,
) -> Changed:
    """Settle all of a note's disagreements.

    Where several remarks are about one text, "older" keeps one: that with one of these ``numbers``,
    that of this ``machine``, or that whose number ``ask`` returns. Failing that, it raises.
    """
    choice = Choice(machine, numbers)
    decided: dict[str, list[int]] = {}  # by the version of the note that the numbers count in

    def make(chosen: Selection) -> Plan:
        history, found = chosen.find(note)
        if found.blob is None:
            fix = chosen.command(history.project, "restore", found.name)
            raise MemsyncError(f"{found.name} is deleted.", fix=fix)
        if keep != "older":
            return resolution(history, found.name, keep)

        def command(*options: str) -> str:
            line = chosen.command(history.project, "resolve", found.name, "--keep", keep, *options)
            return session.own_paths.for_profile(line)

        if found.blob not in decided:
            if any(decided.values()):
                raise ChangedMeanwhile(found.name)
            data = history.read(found.blob)
            decided[found.blob] = choose_remarks(found.name, data, choice, ask, command)
        return resolution(history, found.name, keep, decided[found.blob])

    return carry_out(session, make, project, note, dry_run)


def settle(
    session: Session, note: str, blob: str, remark: int, keep: Keep, *, project: str | None = None
) -> Changed:
    """Settle one disagreement: that with this remark, as numbered in the version ``blob``."""

    def make(chosen: Selection) -> Plan:
        history, found = chosen.find(note)
        disputes = disputes_in(history.read(blob)) if found.blob == blob else []
        for dispute in disputes:
            if remark in dispute.remarks:
                return resolution(history, found.name, keep, [remark], only=dispute.remarks)
        message = f"{found.name} changed meanwhile. Look at it again."
        raise MemsyncError(message, safe=NOTHING_CHANGED)

    return carry_out(session, make, project, note)


def merge_file(
    base: Path, ours: Path, theirs: Path, *, name: str | None = None, write: bool = True
) -> bytes:
    """Merge three versions of a note that is in no project, into ``ours`` if ``write`` is true."""
    before, own, other = map(_read, (base, ours, theirs))
    name = name or ours.name
    own_stamp, other_stamp = (modified(decode(data) or "") for data in (own, other))
    own_time = own_stamp or time.time()
    is_stamped = own_stamp and other_stamp and own_stamp != other_stamp
    other_time = other_stamp if other_stamp and is_stamped else own_time + 1
    merged = merge_note(
        name, before or None, Version(own, "ours", own_time), Version(other, "theirs", other_time)
    )
    if merged is None:
        message = f"{name} is not text, and both sides changed it. Choose one of them."
        raise MemsyncError(message, safe="No file was changed.")
    if write and merged != own:
        target = ours.resolve()
        disk.replace_file(target, merged, mode=stat.S_IMODE(target.stat().st_mode))
    return merged


def commit_plan(
    session: Session,
    make: Callable[[Session, Transaction | None], Planned],
    ask: Callable[[list[Changed]], bool],
) -> list[Changed]:
    """Plan, ask, and plan again under the lock, since the notes may have changed meanwhile.

    ``make`` gets the transaction the second time. ``ask`` returns False to leave it at the plan, as
    for ``--dry-run``. ``edit`` does without this, since it merges with what has changed.
    """
    first = make(session, None)
    for plan in first.plans:
        require_writable(first.chosen, plan.history.project)
        _require_no_copy(first.chosen, plan)
    if not ask(planned := [outcome(first.chosen, plan, None) for plan in first.plans]):
        return planned
    with session.changing() as tx:
        chosen, plans, terms, along = make(session.without_recording(), tx)
        if terms != first.terms:
            raise ChangedMeanwhile
        along(tx)
        commits = [plan.commit(tx.writer()) for plan in plans]
    return [outcome(chosen, plan, commit) for plan, commit in zip(plans, commits, strict=True)]


def carry_out(
    session: Session,
    make: Callable[[Selection], Plan],
    project: str | None,
    note: str | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
    along: Callable[[Transaction, Plan], None] = lambda tx, plan: None,
) -> Changed:
    """``commit_plan``, for a change to one project."""

    def planned(session: Session, tx: Transaction | None) -> Planned:
        plan = make(chosen := select(session, project, note))
        return Planned(chosen, [plan], confirm and plan.edits, lambda tx: along(tx, plan))

    def ask(changes: list[Changed]) -> bool:
        is_wanted = bool(changes[0].steps) and not dry_run
        if is_wanted and confirm:
            confirm(changes[0])
        return is_wanted

    return commit_plan(session, planned, ask)[0]


def outcome(chosen: Selection, plan: Plan, commit: str | None) -> Changed:
    """What a plan would do; with its commit, and once the folders are written, what it did."""

    def count(data: bytes) -> int:
        return len(remarks(decode(data) or ""))

    project, steps = plan.history.project, list(_steps(plan))
    disputed = [
        (step.note, chosen.command(project, "resolve", step.note, "--keep", "older"))
        for step in steps
        if count(step.new) > count(step.old)
    ]
    undo = commit and chosen.command(project, "restore", None, "--undo", commit[:10])
    unwritten = _not_written(chosen, plan) if commit else []
    others = [one for one in chosen.catalog.living() if one != project and not one.problem]
    dead = editing.dead_links(
        plan, map(chosen.history_of, others if project.scope == EVERYWHERE else ())
    )
    names = project.label, project.branch.key
    changed = Changed(project.name, steps, commit, undo, disputed, unwritten, dead, *names)
    return changed._replace(unguarded=[step.note for step in steps if _drops_a_guard(plan, step)])


def _drops_a_guard(plan: Plan, step: NoteChange) -> bool:
    old, new = (guard_of(decode(data) or "") for data in (step.old, step.new))
    return old is not None and plan.action != "guard" and not (new and new.covers(old))


def recorded(chosen: Selection, history: History, event: events.Event) -> Changed:
    """As ``outcome``, for a change that was written into a folder and recorded by a pass."""
    project, old, new = history.project, history.read(event.before), history.read(event.blob)
    undo = chosen.command(project, "restore", event.note, "--undo", event.commit[:10])
    steps = [NoteChange(event.note, event.action, None, old, new)]
    return Changed(project.name, steps, event.commit, undo)._replace(
        project_label=project.label, project_key=project.branch.key, only=[event.note]
    )


def _steps(plan: Plan) -> Iterator[NoteChange]:
    before, edits = plan.before, plan.edits
    moved = {new: old for old, new in plan.renames.items() if edits.get(old, "") is None}
    for note, blob in sorted(edits.items()):
        if blob or note not in moved.values():
            new = events.RESTORED if plan.action == "restore" else events.ADDED
            written = events.CHANGED if note in before else new
            action = events.RENAMED if note in moved else written if blob else events.DELETED
            old = before.get(moved.get(note, note))
            yield NoteChange(note, action, moved.get(note), plan.read(old), plan.read(blob))


def require_writable(chosen: Selection, project: Project) -> None:
    if records.is_personal(project.records):
        trust.require_own_machine(chosen.session.load()[1], "change what is for every project")
    for path, folder in chosen.registry.folders.items():
        if folder.branch == project.branch and folder.alone == IN_GIT:
            raise MemsyncError(
                f"The checkout's own git tracks {chosen.session.own_paths.shorten(path)}, so "
                "memsync never writes there. Use git, or `memsync show NOTE --at WHEN > FILE`.",
                safe=NOTHING_CHANGED,
            )


def _not_written(chosen: Selection, plan: Plan) -> list[str]:
    """A note that is held or cannot be replaced stays as it is on disk, and the user must know."""
    store, branch = plan.history.store, plan.history.project.branch
    tip = store.tip(branch.ref)
    places = chosen.places(plan.history)
    indexes = set(filter(is_index, plan.edits))  # on disk, they also have the lines of held notes

    def lines(data: bytes | None) -> set[str]:
        return set(filter(str.strip, lines_of(text_of(data or b"") or "")))

    def dropped(index: str) -> set[str]:
        return lines(plan.read(plan.before.get(index))) - lines(plan.read(plan.files.get(index)))

    kept = [
        folder / index
        for index in sorted(indexes)
        for folder in places.of(index)
        if dropped(index) & lines(editing.read_from_folder(folder, index))
    ]
    return list(map(chosen.session.own_paths.shorten, kept)) + [
        chosen.session.own_paths.shorten(path / note)
        for note in sorted(plan.edits.keys() - indexes if tip else ())
        for path in places.of(note)
        if path.is_dir() and differing_on_disk(path, store.files(tip), [note])
    ]


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        message = f"{path} is larger than {MAX_BYTES >> 20} MiB, the most that a note may hold."
        raise MemsyncError(message, safe="No file was changed.")
    return data
