"""Handling a note directly: ``edit``, ``remove``, ``rename`` and ``move``.

    notes.rename(session, "deploy", "release-steps")

A change is one commit in each project that it touches, keeps the index right, reaches every machine
and can be undone.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from memsync.api import projects
from memsync.api.changes import Changed, carry_out, outcome, require_writable
from memsync.api.editing import Draft, Edited, draft, edit, save
from memsync.api.projects import Home, Homed
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history import editing, handling, in_folder
from memsync.history.places import held_notes
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.selection import Selection, select, select_recorded
from memsync.identity.registry import new_id
from memsync.notes.blobs import blob_id
from memsync.notes.names import as_argument
from memsync.notes.scopes import EVERYWHERE, place_of
from memsync.notes.secrets import redact, secrets_in
from memsync.remote.url import without_credentials
from memsync.session import Session
from memsync.store import layout
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.store.records import CHECKOUT, of_project
from memsync.store.tracing import move_mark
from memsync.sync import everywhere, lookup
from memsync.sync.lookup import handle
from memsync.sync.transaction import Transaction
from memsync.system.refs import read_refs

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
    first = next(iter(notes), None)
    chosen = select(session, project, first, everywhere=in_all)
    plans, held = _removal(chosen, notes, in_all)
    planned = Removed([outcome(chosen, plan, None) for plan in plans], [redact(n) for _, n in held])
    if dry_run:
        return planned
    if in_all or held:
        confirm(planned)
    with session.changing() as tx:
        agreed = [plan.before.keys() - plan.files.keys() for plan in plans], held
        chosen = select_recorded(session, project, first, everywhere=in_all)
        plans, held = _removal(chosen, notes, in_all)
        if agreed != ([plan.before.keys() - plan.files.keys() for plan in plans], held):
            raise _changed_meanwhile()
        for branch, note in held:
            _delete_held(tx, chosen, branch, note)
        commits = [plan.commit(tx.writer()) for plan in plans]
    done = [outcome(chosen, plan, commit) for plan, commit in zip(plans, commits, strict=True)]
    return planned._replace(changes=done)


def rename(
    session: Session, note: str, name: str, *, project: str | None = None, dry_run: bool = False
) -> Changed:
    """Give a note another name in its project. Index lines and links follow."""

    def make(chosen: Selection) -> Plan:
        history, old = handling.find_shared(chosen, note)
        new = handling.new_name(chosen, name, old)
        plan = Plan(history, f"Rename {old} to {new}", "mv")
        if new != old:
            handling.require_free(chosen, history, new, but=old)
            editing.rename(plan, old, new)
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
    chosen, target = select(session, project, note), _target(session, to)
    leaving, arriving, old, new = _transfer(chosen, note, target, name)
    source, end = (plan.history.project for plan in (leaving, arriving))
    is_new = end.branch == _NOT_STARTED
    homes = projects.home(session, source.branch.key), _home_of_target(session, end)
    if _audience(homes[0].home) != _audience(homes[1].home):
        if homes[1].home.remote or not homes[1].home.is_kept:
            _require_no_secret(chosen, leaving.history, old, arriving)
        if not dry_run:
            confirm(Moving(old, *homes))
    if dry_run:
        return Moved(outcome(chosen, leaving, None), outcome(target, arriving, None))
    with session.changing() as tx:
        agreed = arriving.files[new], *(_audience(one.home) for one in homes)
        ends = source.branch, everywhere.start(tx) if is_new else end.branch
        chosen, target = (select_recorded(session, branch.key) for branch in ends)
        leaving, arriving, old, new = _transfer(chosen, old, target, name)
        if agreed != (arriving.files[new], *(_audience(tx.snapshot.home(end)) for end in ends)):
            raise _changed_meanwhile()
        _carry_allowed(tx, ends[0], old, ends[1], new)
        # In this order, a crash leaves two copies and never none.
        arrived, left = arriving.commit(tx.writer()), leaving.commit(tx.writer())
    way_back = (
        ["--everywhere"] if source.scope == EVERYWHERE else ["--to", handle(chosen.catalog, source)]
    )
    if new != old:
        way_back.insert(0, as_argument(old))
    undo = target.command(arriving.history.project, "mv", new, *way_back)
    return Moved(outcome(chosen, leaving, left), outcome(target, arriving, arrived), undo)


def _target(session: Session, to: str | None) -> Selection:
    """Until ``everywhere`` has its first note, an empty project stands in for it."""
    every = select_recorded(session, None, everywhere=True)
    if to is not None and (to != EVERYWHERE or any(one.name == to for one in every.projects)):
        return select(session, to)
    if found := lookup.everywhere(every.catalog, every.registry):
        return select(session, found.branch.key)
    empty = read_refs(session.own_paths.store, layout.HEADS)[layout.FORMAT_BRANCH]
    record = {
        "kind": CHECKOUT,
        "checkout": "",
        "sequence": 0,
        "name": EVERYWHERE,
        "place": place_of(EVERYWHERE),
    }
    known = of_project(_NOT_STARTED.key, [record]), record
    return replace(every, projects=[Project(_NOT_STARTED, empty, known, 0)], is_one=True)


def _home_of_target(session: Session, project: Project) -> Homed:
    if project.branch != _NOT_STARTED:
        return projects.home(session, project.branch.key)
    with session.machine().locked() as tx:
        home = everywhere.home_to_be(tx)
        url = without_credentials(tx.settings.entry_for(home.remote).url) if home.remote else None
    return Homed(project, home, url)


def _removal(
    chosen: Selection, wanted: Sequence[str], in_all: bool
) -> tuple[list[Plan], list[tuple[Branch, str]]]:
    """A plan for each project, and those of the notes that are held."""
    found: dict[History, list[str]] = {}
    for history, note in dict.fromkeys(
        pair for one in wanted for pair in handling.find(chosen, one, in_all=in_all)
    ):
        found.setdefault(history, []).append(note)
    plans, held = [], []
    for history, notes in found.items():
        recorded = [note for note in notes if history.store.blob_at(history.project.tip, note)]
        what = recorded[0] if len(recorded) == 1 else f"{len(recorded)} notes"
        plans.append(plan := Plan(history, f"Delete {what}", "rm"))
        require_writable(chosen, plan)
        for note in recorded:
            editing.remove(plan, note)
        private = held_notes(history, chosen.places(history))
        held += [(history.project.branch, note) for note in notes if note in private]
    return plans, held


def _delete_held(tx: Transaction, chosen: Selection, branch: Branch, note: str) -> None:
    """Only a version that the store has, so that nothing is lost."""
    history = chosen.history_of(chosen.catalog.projects[branch])
    for folder in held_notes(history, chosen.places(history)).get(note, ()):
        data = in_folder.read(folder, note)
        if data is None or not tx.store.has(blob_id(data)):
            raise _changed_meanwhile()
        in_folder.delete(folder, note, data)


def _transfer(
    chosen: Selection, wanted: str, target: Selection, name: str | None
) -> tuple[Plan, Plan, str, str]:
    """The plans of both projects, and the note's name in each."""
    (history, old), other = handling.find_shared(chosen, wanted), target.only()
    if other.project.branch == history.project.branch:
        raise MemsyncError(f"{old} is in {other.project.label} already.", safe=NOTHING_CHANGED)
    new = old if name is None else handling.new_name(target, name, old)
    handling.require_free(target, other, new)
    renamed = Plan(history, "")  # never committed: it gives the note and its line as they arrive
    if new != old:
        editing.rename(renamed, old, new)
    leaving = Plan(history, f"Move {old} to another project", "mv")
    arriving = Plan(other, f"Move {new} here from another project", "mv")
    editing.add(arriving, new, renamed.read(renamed.files[new]), editing.entry_of(renamed, new))
    editing.remove(leaving, old)
    leaving.marks[old] = arriving.marks[new] = move_mark(new_id())  # by which `forget` finds both
    require_writable(chosen, leaving)
    require_writable(target, arriving)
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


def _changed_meanwhile() -> MemsyncError:
    return MemsyncError("The notes changed meanwhile. Run the command again.", safe=NOTHING_CHANGED)
