"""Dealing with copies of a project's branch, such as a backup that someone made on the remote.

A copy has the same records as the project, so it could pass for it (``store/copies.py``). Release
0.1.0 could move a machine's checkouts onto one. ``leave_copies`` moves them back.
"""

from collections.abc import Mapping

from memsync.homes import combined
from memsync.identity.registry import StoredHome
from memsync.store import ancestry
from memsync.store.layout import Branch, branch_named
from memsync.store.merging import merge_into
from memsync.sync.transaction import Transaction


def new_copies(tx: Transaction, theirs: Mapping[str, str]) -> dict[Branch, Branch]:
    """The remote's new branches that are named just as memsync would, and only repeat another.

    Of two with the same tip, the one that this machine already has is the project.
    """
    store, known = tx.store, tx.catalog.projects
    tips = {branch: tip for name, tip in theirs.items() if (branch := branch_named(name))}
    return {
        new: other
        for new in tips.keys() - known.keys()
        for other, tip in tips.items()
        if other != new and other.key.removesuffix(other.id) == new.key.removesuffix(new.id)
        if (other in known or tip != tips[new]) and ancestry.contains(store, tip, tips[new])
        if not any(new.key in record.values() for record in store.records(tip))  # as after a join
    }


def leave_copies(tx: Transaction) -> None:
    """Move this machine's checkouts and folders off any copy, and back to the real project.

    What was recorded on the copy is merged into the project. The copy itself is left alone.
    """
    if not tx.catalog.copies:
        return
    in_use = {checkout.branch for checkout in tx.registry.checkouts.values()}
    in_use |= {folder.branch for folder in tx.registry.folders.values()}
    for copy, original in list(tx.catalog.copies.items()):
        if copy in in_use:
            _leave(tx, copy, original and tx.catalog.resolve(original))


def _leave(tx: Transaction, copy: Branch, original: Branch | None) -> None:
    registry, tip = tx.registry, tx.store.tip(copy.ref)
    kept = StoredHome(kept=registry.homes.get(copy.id, StoredHome()).kept)
    if original and tip:
        if original.id in registry.homes:
            registry.put_home(original.id, combined([registry.homes[original.id], kept]))
        registry.save()  # before its notes are in a project that may be pushed
        merge_into(tx.store, original.ref, tip)
    for checkout in list(registry.checkouts.values()):
        if checkout.branch == copy:
            project, brings = original.key if original else None, kept if kept.kept else None
            registry.put(checkout._replace(project=project, recorded=None, brings=brings))
    for path, folder in list(registry.folders.items()):
        if folder.branch == copy:
            own = tuple(stray for stray in folder.strays if stray.checkout != folder.checkout)
            registry.put_folder(path, folder._replace(branch=original, strays=own))
