"""Handling a note directly: ``remove``, ``rename`` and ``move``.

    notes.rename(session, "deploy", "release-steps")

A change is one commit in each project that it touches, keeps the index right, reaches every machine
and can be undone.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from memsync.api import projects
from memsync.api.changes import (
    Changed,
    Planned,
    carry_out,
    commit_plan,
)
from memsync.api.projects import Home, Homed
from memsync.errors import NOTHING_CHANGED, ChangedMeanwhile, MemsyncError
from memsync.history import editing
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.selection import Selection, held_notes, select, select_recorded
from memsync.notes.names import EVERYWHERE, as_argument
from memsync.notes.secrets import redact, secrets_in
from memsync.notes.text import blob_id
from memsync.projects import lookup
from memsync.projects.lookup import handle
from memsync.projects.registry import new_id
from memsync.remote.url import without_credentials
from memsync.session import Session
from memsync.store import layout
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.store.records import of_project, placeholder
from memsync.store.tracing import lineage_of, move_mark
from memsync.sync import applying
from memsync.sync.transaction import Transaction
from memsync.system.refs import read_refs
from memsync.system.work_tree import has_file_named

__all__ = [
    "EVERYWHERE",
    "Changed",
    "Homed",
    "Moved",
    "Moving",
    "Removed",
    "move",
    "remove",
    "rename",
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
        if tx:  # `forget` finds both ends by these
            earlier = lineage_of(tx.store, tx.git, leaving.history.tip).present_marks()
            leaving.marks = [(old, mark := move_mark(new_id()))]
            arriving.marks = [(new, one) for one in (mark, *earlier.get(old, ()))]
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
