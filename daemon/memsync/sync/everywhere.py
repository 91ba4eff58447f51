"""The project ``everywhere``, whose notes the model gets in each of the user's projects.

It is a project like any other, but its folder is in the data directory and it has no checkout.
It is made with its first note.
"""

from pathlib import Path

from memsync.homes import Facts, Home, Member, home_of
from memsync.identity.owners import find_owners
from memsync.identity.registry import Checkout
from memsync.notes.scopes import EVERYWHERE
from memsync.store.layout import Branch
from memsync.sync import stored_homes
from memsync.sync.applying import start_project
from memsync.sync.transaction import Transaction
from memsync.system.durable import make_private_directory


def unfilled(tx: Transaction) -> set[Path]:
    """The folder of ``everywhere``, if the project has been fetched and has no folder here yet.

    The directory is made if need be. In every other case the set is empty.
    """
    folder = tx.finder.everywhere
    entry = tx.registry.folders.get(folder)
    if tx.is_rehearsal or (entry and (entry.branch or entry.untracked) and folder.is_dir()):
        return set()
    if not any(project.scope == EVERYWHERE for project in tx.catalog.living()):
        return set()
    make_private_directory(folder)
    return {folder}


def start(tx: Transaction) -> Branch:
    """Start the project ``everywhere``. The caller looks afterwards, which fills its folder."""
    make_private_directory(tx.finder.everywhere)
    return tx.catalog.resolve(start_project(tx, _stand_in(tx)))


def home_to_be(tx: Transaction) -> Home:
    """The home that ``everywhere`` would get if it were started now."""
    checkout, now = _stand_in(tx), tx.snapshot
    stored = checkout.brings or stored_homes.first(tx.settings)
    return home_of(Facts(stored, [Member(EVERYWHERE, now.coverage[checkout.id])], now.policy))


def _stand_in(tx: Transaction) -> Checkout:
    """What the registry has in the place of a checkout."""
    (owner,) = find_owners(tx.finder, tx.tracker, tx.finder.everywhere)
    return tx.registry.checkouts[owner]
