"""Correcting what belongs to which project: ``link``, ``unlink``, ``track`` and ``untrack``."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.history.selection import select_recorded
from memsync.notes import index
from memsync.projects.lookup import find_project, handle
from memsync.projects.registry import Checkout
from memsync.session import Session
from memsync.store.catalog import Project
from memsync.sync import linking, reporting, unlinking
from memsync.sync.attention import command
from memsync.sync.cycle import fetch_only
from memsync.sync.transaction import Transaction

_FETCH_WAIT = 10  # seconds


class Linked(NamedTuple):
    project: Project
    checkout: str  # as a person would say where it is
    notes: int  # the checkout's
    differing: list[str]  # notes that both have, which are merged
    is_linked_already: bool
    own: Sequence[str] = ()  # the names of the checkout's notes
    theirs: Sequence[str] = ()  # and of the project's
    joined: Project | None = None  # once it is done, the one project that they are


class Unlink(NamedTuple):
    checkout: str
    project: str | None = None  # the one that it leaves; None if only its origin had changed
    clones: int = 0  # that go along
    taken: int = 0
    left: int = 0
    undo: str | None = None


class Suggestion(NamedTuple):
    message: str
    project: str  # its key
    checkout: Path
    command: str


def link(
    session: Session,
    project: str,
    path: Path = Path(),
    *,
    dry_run: bool = False,
    confirm: Callable[[Linked], None] = lambda _: None,
) -> Linked:
    """Join the checkout or folder at ``path`` to a project. Notes and histories become one."""
    path = session.directory / path
    with session.recorded().locked() as tx:
        found, checkout = project_named(session, tx, project), linking.checkout_at(tx, path)
        theirs, own = tx.notes(found.branch), dict(tx.notes(checkout.branch))
        own.pop(index.INDEX, None)
        differing = sorted(name for name in own if theirs.get(name, own[name]) != own[name])
        is_linked, names = checkout.branch == found.branch, sorted(theirs.keys() - {index.INDEX})
        plan = Linked(
            found, _where(tx, checkout), len(own), differing, is_linked, sorted(own), names
        )
        if plan.is_linked_already:
            return plan
        linking.check_link(tx, found, checkout)
    if not dry_run:
        confirm(plan)
        with session.changing() as tx:
            linking.link(
                tx, project_named(session, tx, found.branch.key), linking.checkout_at(tx, path)
            )
        plan = plan._replace(joined=select_recorded(session, found.branch.key).projects[0])
    return plan


def suggestions(session: Session) -> list[Suggestion]:
    """The links that are likely, but that only the user can make."""
    with session.recorded().locked() as tx:
        return [
            Suggestion(
                one.message,
                one.project.branch.key,
                one.checkout,
                str(reporting.as_attention(tx, one).fix),
            )
            for one in reporting.suggestions(tx)
        ]


def keep_apart(session: Session, suggestion: Suggestion) -> None:
    """Answer a suggestion with no, on every machine."""
    with session.changing() as tx:
        linking.keep_apart(tx, suggestion.project, linking.checkout_at(tx, suggestion.checkout))


def unlink(
    session: Session,
    path: Path = Path(),
    *,
    dry_run: bool = False,
    confirm: Callable[[Unlink], None] = lambda _: None,
) -> Unlink:
    """Give the checkout at ``path`` a project of its own, with the notes that it wrote."""
    machine, path = session.recorded(), session.directory / path
    if not dry_run:  # so that it knows of every clone, and of all that they wrote
        for remote in machine.settings.all_remotes:
            fetch_only(machine, remote, _FETCH_WAIT)
    with machine.locked() as tx:
        checkout = linking.checkout_at(tx, path)
        parting, plan = unlinking.plan_unlink(tx, checkout), Unlink(_where(tx, checkout))
    if parting:
        taken, left = (len(side.keys() - {index.INDEX}) for side in (parting.taken, parting.left))
        plan = Unlink(plan.checkout, parting.project.label, len(parting.leaving) - 1, taken, left)
    elif not checkout.parted_from:
        raise MemsyncError(f"{plan.checkout} shares its project with no other checkout.")
    if dry_run:
        return plan
    confirm(plan)
    with session.changing() as tx:
        checkout = linking.checkout_at(tx, path)
        if parting := unlinking.plan_unlink(tx, checkout):
            unlinking.unlink(tx, parting)
            old = project_named(session, tx, parting.project.branch.key)
            return plan._replace(undo=command("link", handle(tx.catalog, old), str(path)))
        if checkout.parted_from:
            linking.keep_apart(tx, checkout.parted_from, checkout)
    return plan


def track(session: Session, folder: Path, checkout: Path | None = None) -> str:
    """Record a folder wherever it is. Returns the name of the checkout whose notes it has."""
    here = session.directory
    with session.changing() as tx:
        return linking.track(tx, here / folder, checkout and here / checkout).name


def untrack(session: Session, folder: Path) -> None:
    """Stop recording and writing a folder. Its notes and their history stay."""
    with session.changing() as tx:
        linking.untrack(tx, session.directory / folder)


def project_named(session: Session, tx: Transaction, project: str) -> Project:
    return find_project(tx.catalog, tx.registry, project, session.directory)


def _where(tx: Transaction, checkout: Checkout) -> str:
    return tx.paths.shorten(checkout.path) if checkout.path else checkout.name
