"""Projects: what there is, where each goes, and correcting what belongs to which.

A project is named by its name, its id or a path. A relative path starts at the session's directory.
"""

import contextlib
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync.api.forgetting import Forgetting, forget
from memsync.client import events, loading
from memsync.client.folders import checkout_folder, real
from memsync.client.loading import Loaded
from memsync.client.roots import root_of
from memsync.conversation.identify import identify
from memsync.errors import MemsyncError
from memsync.folder.scan import read_file
from memsync.history.catalog import open_catalog
from memsync.history.selection import select, select_recorded
from memsync.history.summaries import WEEKS, Summary, summarise
from memsync.homes import Home
from memsync.identity.finder import folder_at
from memsync.identity.patterns import read_patterns
from memsync.identity.registry import IN_GIT, SHARED_SLUG, Checkout, Registry
from memsync.identity.tracker import Tracker
from memsync.notes import index
from memsync.notes.text import decode
from memsync.remote.url import without_credentials
from memsync.session import Session
from memsync.settings import HERE
from memsync.store.catalog import Catalog, Project
from memsync.store.repository import Store
from memsync.sync import allowing, linking, moving, suggesting, unlinking
from memsync.sync.attention import command
from memsync.sync.lookup import find_project, handle, project_at
from memsync.sync.machine import Machine
from memsync.sync.observing import take_snapshot
from memsync.sync.rounds import sync_now
from memsync.sync.snapshot import Snapshot
from memsync.sync.transaction import Transaction
from memsync.system import lock

__all__ = [
    "HERE", "WEEKS", "Forgetting", "Home", "Homed", "Link", "Suggestion", "Summary", "Unlink",
    "Where", "allow", "forget", "home", "keep_apart", "link", "projects", "suggestions", "track",
    "unlink", "untrack", "where",
]  # fmt: skip

_LOCK_WAIT = 2
_ALONE = {
    SHARED_SLUG: "a checkout of another project has the same folder",
    IN_GIT: "the checkout's own git tracks the folder",
}


class Where(NamedTuple):
    checkout: Path
    folder: Path
    project: Project | None
    home: Home | None
    standing: str  # in a few words, what is done with the folder
    turned_off_by: str | None  # the variable or the file that turns the client's memory off
    untrusted_folder: Path | None  # the checkout's settings ask for it, and are not trusted
    loads: list[Loaded]
    unloaded_entries: int  # of the index, past the client's limit


class Homed(NamedTuple):
    project: Project
    home: Home
    url: str | None  # of that remote, or of the one that has had the project
    undo: str | None = None  # after a change, the command that reverses it
    copies: tuple[str, ...] = ()  # the addresses of other remotes that have it
    error: MemsyncError | None = None  # after a move, what kept a remote from hearing of it


class Link(NamedTuple):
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


def projects(session: Session, only: str | None = None) -> list[Summary]:
    """Every project by name, or ``only`` one, with its home, its places and its activity."""
    chosen = select(session, only, everywhere=True)
    now = snapshot_for_showing(session.machine(), chosen.catalog, chosen.registry)
    return summarise(chosen.histories, now, chosen.registry, time.time())


def where(session: Session, path: Path = Path()) -> Where:
    """A directory's folder, project and home, and which files the client loads there."""
    machine, directory = session.machine(), real(session.directory / path)
    paths, root = machine.paths, root_of(directory)
    if paths.store.exists():  # the checkout may have been moved or cloned a moment ago
        machine.patience = _LOCK_WAIT
        with contextlib.suppress(lock.Busy):
            identify(machine, directory)
    folder, switch = folder_at(paths, root), loading.turned_off_by(paths, root)
    off = (
        events.OFF_VARIABLE
        if events.is_turned_off(session.environment)
        else str(switch)
        if switch
        else None
    )
    loads = loading.instruction_files(paths, directory)
    if not off:
        loads += [Loaded(folder / index.INDEX, "index")] * (folder / index.INDEX).is_file()
        loads += loading.agent_indexes(paths, root)
    asked, unloaded = checkout_folder(paths, root), 0
    with contextlib.suppress(OSError):
        unloaded = len(index.unloaded_entries(decode(read_file(folder / index.INDEX)[0]) or ""))
    untrusted = asked if asked != folder else None
    return Where(root, folder, *_standing(machine, root, folder), off, untrusted, loads, unloaded)


def home(
    session: Session,
    project: str,
    place: str | None = None,
    *,
    confirm: Callable[[Homed], None] = lambda _: None,
    erase: Callable[[Homed], bool] = lambda _: False,
) -> Homed:
    """A project's home and the reason. With ``place``, a remote's name or "here", change it first.

    ``confirm`` is asked only if notes will go to a remote. If another remote has the project,
    ``erase`` is then asked whether that one should lose its copy. No machine loses a note.
    """
    machine, remote = session.recorded(), None if place == HERE else place
    with machine.locked() as tx:
        before = _homed(tx, _find(session, tx, project))
        if remote:
            linking.check_home(tx, before.project, remote)
            holders = moving.holders(tx, before.project.branch) - {remote}
            leaves = holders | moving.left_behind(tx, before.project.branch).keys()
            plan = before._replace(url=_urls(tx, [remote])[0], copies=_urls(tx, leaves))
    if place is None:
        return before
    if remote and remote != before.home.remote:
        confirm(plan)
    is_erased = bool(remote and plan.copies and erase(plan))
    is_move = bool(remote and plan.copies)
    if is_move:  # so that it takes all that the old remote has
        sync_now(machine)
    with session.changing(share=not is_move) as tx:
        found = _find(session, tx, before.project.branch.key)
        linking.choose_home(tx, found, remote, erase=is_erased)
    error = sync_now(machine).error if is_move else None
    with machine.locked() as tx:
        after = _homed(tx, _find(session, tx, found.branch.key))
        undo = command("home", handle(tx.catalog, after.project), before.home.remote or HERE)
    return after._replace(
        undo=undo if after.home.remote != before.home.remote else None, error=error
    )


def link(
    session: Session,
    project: str,
    path: Path = Path(),
    *,
    dry_run: bool = False,
    confirm: Callable[[Link], None] = lambda _: None,
) -> Link:
    """Join the checkout or folder at ``path`` to a project. Notes and histories become one."""
    path = session.directory / path
    with session.recorded().locked() as tx:
        found, checkout = _find(session, tx, project), linking.checkout_at(tx, path)
        theirs, own = tx.notes(found.branch), dict(tx.notes(checkout.branch))
        own.pop(index.INDEX, None)
        differing = sorted(name for name in own if theirs.get(name, own[name]) != own[name])
        is_linked, names = checkout.branch == found.branch, sorted(theirs.keys() - {index.INDEX})
        plan = Link(found, _where(tx, checkout), len(own), differing, is_linked, sorted(own), names)
        if plan.is_linked_already:
            return plan
        linking.check_link(tx, found, checkout)
    if not dry_run:
        confirm(plan)
        with session.changing() as tx:
            linking.link(tx, _find(session, tx, found.branch.key), linking.checkout_at(tx, path))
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
                str(suggesting.as_attention(tx, one).fix),
            )
            for one in suggesting.suggestions(tx)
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
            old = _find(session, tx, parting.project.branch.key)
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


def allow(session: Session, note: str, *, project: str | None = None) -> str:
    """Let through what one held note of one project has now. Returns that note's name."""
    here = session.directory
    with session.changing() as tx:
        named = (
            _find(session, tx, project) if project else project_at(tx.catalog, tx.registry, here)
        )
        held = allowing.find_held(tx, note, named, here)
        tx.registry.allow(
            held.branch.id, held.note, [secret.fingerprint for secret in held.secrets]
        )
    return held.note


def _find(session: Session, tx: Transaction, project: str) -> Project:
    return find_project(tx.catalog, tx.registry, project, session.directory)


def _where(tx: Transaction, checkout: Checkout) -> str:
    return tx.paths.shorten(checkout.path) if checkout.path else checkout.name


def _homed(tx: Transaction, project: Project) -> Homed:
    found = tx.snapshot.home(project.branch)
    urls = _urls(tx, [found.remote] if found.remote else moving.holders(tx, project.branch))
    copies = _urls(tx, moving.left_behind(tx, project.branch))
    return Homed(project, found, next(iter(urls), None), copies=copies)


def _urls(tx: Transaction, names: Collection[str]) -> tuple[str, ...]:
    remotes = tx.settings.all_remotes.values()
    return tuple(without_credentials(remote.url) for remote in remotes if remote.name in names)


def snapshot_for_showing(machine: Machine, catalog: Catalog, registry: Registry) -> Snapshot:
    """It is taken without the lock."""
    user_home, settings = machine.paths.home, machine.settings
    tracker = Tracker(registry, machine.reader, user_home)
    store = Store(machine.paths.store) if catalog.projects else None
    return take_snapshot(store, catalog, tracker, settings, read_patterns(settings, user_home))


def _standing(
    machine: Machine, root: Path, folder: Path
) -> tuple[Project | None, Home | None, str]:
    paths = machine.paths
    if not paths.store.exists():
        return None, None, f"nothing is recorded until `{paths.for_profile('memsync init')}`"
    catalog, registry = open_catalog(paths), Registry(paths.registry)
    now, entry, checkout = (
        snapshot_for_showing(machine, catalog, registry),
        registry.folders.get(folder),
        registry.at(root),
    )
    project = project_at(catalog, registry, folder if entry and entry.branch else root)
    found = now.home(project.branch) if project else None
    if checkout and now.is_excluded(checkout):
        return project, found, "excluded by the settings"
    if entry and entry.untracked:
        return project, found, "untracked"
    if found is None:
        return None, None, "no note has been recorded here yet"
    if entry and entry.alone:
        return project, found, f"recorded on this machine alone: {_ALONE[entry.alone]}"
    return project, found, "syncs with the remote" if found.remote else "recorded on this machine"
