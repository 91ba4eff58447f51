"""Looking after the store: repair, packing and erasing."""

import glob
import logging
import os
from collections.abc import Sequence
from functools import cache

from memsync import databases
from memsync.health import Attention
from memsync.store import layout, upkeep
from memsync.store.format import open_store
from memsync.store.layout import Branch
from memsync.sync import moving, rewriting
from memsync.sync.machine import Machine
from memsync.sync.remotes import all_quiet
from memsync.sync.transaction import Transaction
from memsync.system import lock, scratch
from memsync.units import DAY

log = logging.getLogger(__name__)


def repair_if_damaged(machine: Machine) -> bool:
    """Put a damaged store aside. The next fetch and look fill the new one."""
    paths, git = machine.paths, machine.git
    machine.may_be_damaged = False
    if not paths.store.exists() or upkeep.find_damage(git, paths.store) is None:
        return False
    with all_quiet(paths, machine.settings), lock.hold(paths.store_lock):
        damage = upkeep.find_damage(git, paths.store)  # again, now that nothing is being written
        if damage is None:
            return False
        aside = upkeep.set_aside(paths.store, machine.clock())
        open_store(paths.store)
        upkeep.salvage(git, aside, paths.store)
        _erase_what_was_derived(machine)
    log.warning("The store was damaged (%s), and is kept at %s", damage, aside)
    message = (
        f"The history was damaged, and has been rebuilt. The old one is kept at {aside}. "
        "Delete it once `memsync log` shows that you miss nothing"
    )
    until = machine.clock() + 7 * DAY
    news = Attention("store", None, message, until=until, about=glob.escape(str(aside)))
    machine.report.note("store", [news])
    return True


def pack_if_needed(machine: Machine) -> bool:
    """Returns whether objects were packed."""
    paths = machine.paths
    packing = upkeep.needs_packing(paths.store)
    with all_quiet(paths, machine.settings):
        if packing:
            upkeep.pack_objects(machine.git, paths.store)
        with machine.locked():
            upkeep.pack_refs(machine.git, paths.store)
    return packing


def erase_if_needed(machine: Machine) -> None:
    """Remove the objects of what was forgotten, and all that was derived from them."""
    with machine.locked() as tx:
        rewriting.drop_uncut(tx)
        if not tx.registry.erasing:
            return
    with all_quiet(machine.paths, machine.settings), machine.locked() as tx:
        # The next fetch shows the remote's copy again, if it is still there to be replaced.
        for prefix in (layout.MIRROR, layout.MIRRORS):
            for name, commit in tx.store.refs(prefix).items():
                branch = name if prefix == layout.MIRROR else name.partition("/")[2]
                if moving.holds_erased(tx, branch, commit):
                    tx.store.move(prefix + name, None)
        upkeep.erase_unreachable(machine.git, machine.paths.store)
        tx.store.reopen()  # or the erased packs would stay open, and so on the disk
        _erase_what_was_derived(machine)
        _erase_activity(tx)
        tx.registry.set_erasing(False)


def _erase_activity(tx: Transaction) -> None:
    """The uses of the notes that are still there stay, or they would all seem unused."""

    @cache
    def names_of(key: str) -> set[str]:
        branch = tx.catalog.resolve(Branch(key))
        is_readable = branch in tx.catalog.projects and not tx.catalog.projects[branch].problem
        return {"", *tx.notes(branch)} if is_readable else set()  # "" is the project itself

    def stays(row: Sequence[bytes]) -> bool:
        owner, note = (text.decode(errors="surrogatepass") for text in row[:2])
        return (
            note in names_of(owner)
            if layout.KEY.fullmatch(owner)
            else os.path.isfile(f"{owner}/{note}")
        )

    databases.ACTIVITY.erase_text(tx.paths, {"reached": stays, "counts": stays})


def _erase_what_was_derived(machine: Machine) -> None:
    with lock.hold(machine.paths.search_lock):
        databases.CACHE.erase_text(machine.paths)
    scratch.sweep()
