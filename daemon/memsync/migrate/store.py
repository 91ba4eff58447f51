"""Upgrading a store and a registry to format 3.

The registry is written first. Its new format makes an older release refuse the store, and its
``migrating`` says that the rest is still to do. Every later step can be repeated, so a kill at any
moment loses nothing.
"""

from memsync.identity.registry import StoredHome
from memsync.migrate import format_1, heirs, tombstones
from memsync.migrate.copies import find_copies
from memsync.store import layout, records
from memsync.store.format import REF, first_commit, format_of
from memsync.store.layout import Branch
from memsync.store.merging import merge_into
from memsync.store.writer import Writer, add_entry
from memsync.sync import stored_homes
from memsync.sync.transaction import Transaction


def upgrade(tx: Transaction) -> None:
    store, registry = tx.store, tx.registry
    if not registry.migrating and format_of(store, str(store.tip(REF))) == layout.FORMAT:
        return
    has_registry = registry.format is not None  # a lost one must go on looking lost
    if has_registry:
        registry.set_migrating(registry.migrating or {"format": layout.FORMAT})
    format_1.migrate(tx)  # which saves the registry
    _name_projects(tx)
    for project_id, commit in store.refs(tombstones.RETIRED).items():
        if entry := tombstones.as_entry(project_id, store.document(commit, tombstones.FILE)):
            add_entry(store, project_id, entry)
        store.move(tombstones.RETIRED + project_id, None)
    heirs.catch_up(tx)
    store.move(REF, first_commit(store))
    if has_registry:
        registry.set_migrating(None)
        registry.save()


def named(writer: Writer, branch: Branch, commit: str) -> str:
    """A child with the record that makes the branch a project."""
    fact = records.of_project(branch.key, writer.store.records(commit))
    return writer.commit(commit, "Upgrade to format 3", facts=[fact])


def _name_projects(tx: Transaction) -> None:
    catalog = tx.catalog
    tips = {branch: one.tip for branch, one in (catalog.projects | catalog.copies).items()}
    copies = find_copies(tx.store, tips)
    for copy in copies.keys() & tx.registry.branches_in_use() & catalog.copies.keys():
        _leave(tx, copy, copies[copy])
    for branch in sorted(catalog.copies.keys() - copies.keys()):
        tx.store.move(branch.ref, named(tx.writer(), branch, catalog.copies[branch].tip))


def _leave(tx: Transaction, copy: Branch, original: Branch | None) -> None:
    """Release 0.1.0 could move checkouts onto a copy of their project. Move them back.

    What was recorded on the copy is merged into the project.
    """
    registry, tip = tx.registry, tx.store.tip(copy.ref)
    kept = StoredHome(kept=registry.homes.get(copy.id, StoredHome()).kept)
    if original and tip:
        if original.id in registry.homes:
            stored_homes.inherit(registry, original.id, kept)
        registry.save()  # before its notes are in a project that may be pushed
        merge_into(tx.store, original.ref, tip)
    for checkout in list(registry.checkouts.values()):
        if checkout.branch == copy:
            project = original.key if original else None
            registry.put(checkout._replace(project=project, recorded=None))
            stored_homes.bring(registry, checkout.id, kept if kept.kept else None)
    for path, folder in list(registry.folders.items()):
        if folder.branch == copy:
            own = tuple(stray for stray in folder.strays if stray.checkout != folder.checkout)
            registry.put_folder(path, folder._replace(branch=original, strays=own))
