"""What a remote would get and bring, found by a rehearsal of the real cycle on a copy of the store.

The list is read from the push that the rehearsal would make, so it cannot differ from the real
one. Nothing is pushed, and nothing is written outside a scratch directory.
"""

import contextlib
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from memsync.clients.checkout import root_of
from memsync.config.paths import DEFAULT, Paths
from memsync.config.settings import Settings
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.folder.scan import list_folder
from memsync.health import remote_states
from memsync.notes.index import INDEX
from memsync.notes.names import is_local
from memsync.projects.origin import owner_of
from memsync.projects.patterns import covering_nothing, pattern_for
from memsync.remote.interface import Update
from memsync.setup import keyfile
from memsync.setup.plan import InitPlan
from memsync.store import ancestry, layout
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.sync import linking, local_files, machines, maintenance, moving, remotes, vetting
from memsync.sync.cycle import Cycle, fetch_only
from memsync.sync.exchange import Left
from memsync.sync.machine import Machine
from memsync.sync.transaction import Transaction
from memsync.system import disk, lock, scratch

UPLOADED, THERE, STAYS, EXCLUDED = "uploaded", "there", "stays", "excluded"
USER_MEMORY, LOCAL_FILES = "--user-memory", "--local-files"

_OTHERS_WAIT = 10  # seconds for a remote that is only asked what it has


@dataclass(frozen=True)
class Previewed:
    name: str
    owner: str | None  # of its origin, such as github.com/acme
    notes: int
    fate: str  # THERE is for a project that syncs, and of which the remote has every note
    held: int = 0  # notes that seem to hold a secret
    doubt: str | None = None  # why it stays, if `status` will ask about that
    key: str | None = None  # of a project that gets this remote as its home in the place of another
    moves_from: str | None = None  # that other, if the project was ever pushed there
    local_files: int = 0
    patterns: tuple[str, ...] = ()  # that would keep it on this machine
    is_known: bool = False  # the remote has the project, and lacks only its latest changes


@dataclass(frozen=True)
class Preview:
    items: list[Previewed]
    idle_patterns: list[str]  # those that keep notes back, and cover nothing
    arriving: list[Previewed]
    namesake: str | None  # the id of another machine that has this one's name
    was_left: bool  # some machine has left word there
    former_trouble: MemsyncError | None  # what the address that is given up has answered
    lacking: dict[str, str]  # the named remotes that this machine lacks, each with one that has it
    unused: list[str]  # the options without which something that arrives is not written here


def preview(paths: Paths, old: Settings, plan: InitPlan, like: Machine, cwd: Path) -> Preview:
    """``like`` lends its git, its reader and its way to report progress."""
    with scratch.directory() as place:
        copy, name = _copy(paths, old, place), plan.name

        def rehearsal(settings: Settings) -> Machine:
            machine = Machine(copy, settings, like.git, reader=like.reader, rehearsal_of=like.paths)
            machine.on_progress = like.on_progress
            return machine

        maintenance.repair_if_damaged(rehearsal(old))
        former_trouble = fetch_only(rehearsal(old), name) if plan.former else None
        machine = rehearsal(plan.settings)
        if plan.key:
            keyfile.save_key(copy.key_of(name), plan.key, 0)
        for other in remote_states(paths, plan.settings):  # one may know that a project has moved
            if other.name != name and not other.error:
                fetch_only(machine, other.name, _OTHERS_WAIT)
        with machine.locked() as tx:
            before, mirror = set(tx.catalog.projects), layout.mirror_of(name)
            if plan.former:
                remotes.take_along(tx, name, plan.former.url)
            is_new = plan.create or plan.remote.url != old.entry_for(name).url
            if is_new:
                for branch in tx.store.refs(mirror):
                    tx.store.move(mirror + branch, None)
        with contextlib.closing(Cycle(machine, name=name)) as cycle:
            list(cycle.steps(None, push=False, sleep=time.sleep))
            if isinstance(cycle.error, remotes.NotTheDefault):
                raise cycle.error
            with machine.locked() as tx:
                if plan.is_checked:
                    tx.tracker.follow(root_of(cwd), unless_blank=True)
                    _require_no_origin(tx, plan)
                moves = _move(tx, name)
                updates = cycle.exchange.prepare_push(tx) if cycle.exchange else []
                namesake = machines.namesake(tx)
                return Preview(
                    list(_items(tx, name, updates, moves)),
                    covering_nothing(tx.patterns, tx.registry.checkouts.values()),
                    list(_arriving(tx, name, before)),
                    namesake and namesake.id,
                    isinstance(cycle.error, Left),
                    former_trouble,
                    {
                        one.remote: one.machine
                        for one in tx.snapshot.heard.lacking
                        if one.remote and not one.is_set_up
                    },
                    list(_options_unused(tx)),
                )


def _require_no_origin(tx: Transaction, plan: InitPlan) -> None:
    try:
        vetting.require_no_origin(tx, plan.remote)
    except vetting.Unfit as error:
        error.safe = NOTHING_CHANGED
        raise remotes.reword(error, plan.remote) from None


def _copy(paths: Paths, settings: Settings, place: Path) -> Paths:
    copy = paths._replace(data=place, cache=place / "cache", runtime=None)
    with contextlib.ExitStack() as stack:
        stack.enter_context(remotes.holding(set(paths.data.glob("network*.lock"))))
        if paths.store_lock.exists():
            stack.enter_context(lock.hold(paths.store_lock))
        if paths.store.exists():
            shutil.copytree(paths.store, copy.store, symlinks=True)
        files = [(paths.key_of(name), copy.key_of(name)) for name in settings.all_remotes]
        for source, target in [(paths.registry, copy.registry), *files]:
            if source.exists():
                disk.make_private_directory(target.parent)
                shutil.copyfile(source, target)
    return copy


def _move(tx: Transaction, remote: str) -> dict[Branch, str | None]:
    """Returns each project that was moved there, with the remote that it had."""
    moves = {}
    if remote != DEFAULT:
        for project in linking.meant_for(tx, remote):
            moves[project.branch] = min(moving.holders(tx, project.branch), default=None)
            linking.choose_home(tx, project, remote)
    return moves


def _arriving(tx: Transaction, remote: str, before: set[Branch]) -> Iterator[Previewed]:
    theirs = tx.store.refs(layout.mirror_of(remote))
    for project in tx.catalog.living():
        if any(
            one.name in theirs and one not in before for one in tx.catalog.family(project.branch)
        ):
            yield _item(tx, project, THERE)


def _options_unused(tx: Transaction) -> Iterator[str]:
    projects = tx.catalog.living()
    if not tx.settings.user_memory and any(project.is_user_memory for project in projects):
        yield USER_MEMORY
    notes = (note for project in projects for note in tx.notes(project.branch))
    if not tx.settings.local_files and any(map(is_local, notes)):
        yield LOCAL_FILES


def _items(
    tx: Transaction, remote: str, updates: list[Update], moves: dict[Branch, str | None]
) -> Iterator[Previewed]:
    now, registry = tx.snapshot, tx.registry
    leaving = {
        now.resolve(branch)
        for update in updates
        if (branch := layout.branch_named(update.branch)) and update.new
        if now.home(branch).remote == remote
        if update.old is None or any(ancestry.changes(tx.store, update.new, since=update.old))
    }
    excluded = set()
    for folder, entry in registry.folders.items():
        owner = registry.checkouts[entry.checkout]
        with contextlib.suppress(OSError, MemsyncError):
            if now.is_excluded(owner) and (
                notes := list_folder(folder, registry.only(entry)).notes
            ):
                excluded.add(owner.branch)
                origin = owner.seen.origin if owner.seen else None
                yield Previewed(owner.name, owner_of(origin), len(notes.keys() - {INDEX}), EXCLUDED)
    moved = {now.resolve(branch): (branch, source) for branch, source in moves.items()}
    for project in tx.catalog.living():
        home = now.home(project.branch).remote
        if home is None:
            if project.branch not in excluded:
                yield _item(tx, project, STAYS)
        elif project.branch in moved:
            branch, source = moved[project.branch]
            yield replace(_item(tx, project, UPLOADED), key=branch.key, moves_from=source)
        elif project.branch in leaving:
            is_known = tx.store.tip(layout.mirror_of(remote) + project.branch.name) is not None
            yield replace(_item(tx, project, UPLOADED), is_known=is_known)
        elif home == remote and now.checkouts_in(project.branch):
            yield _item(tx, project, THERE)


def _item(tx: Transaction, project: Project, fate: str) -> Previewed:
    held: set[str] = set()
    if tx.store.tip(project.branch.held_ref):
        for folder, entry in tx.registry.folders.items():
            if entry.branch == project.branch and not entry.untracked:
                with contextlib.suppress(OSError, MemsyncError):
                    for replica in (tx.replica(folder), local_files.replica_of(tx, folder)):
                        held.update(tx.passes.held(replica) if replica else ())
    home, notes = (
        tx.snapshot.home(project.branch),
        (held | tx.notes(project.branch).keys()) - {INDEX},
    )
    local = sum(map(is_local, notes))
    patterns = (pattern_for(one, tx.paths) for one in tx.snapshot.checkouts_in(project.branch))
    return Previewed(
        project.name,
        owner_of(project.origin),
        len(notes) - local,
        fate,
        0 if fate == STAYS else len(held),
        home.reason if home.asks else None,
        local_files=local,
        patterns=() if project.is_user_memory else tuple(filter(None, patterns)),
    )
