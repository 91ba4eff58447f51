"""Upgrading a store and a registry to format 3.

The registry is written first. Its new format makes an older release refuse the store, and its
``migrating`` says that the rest is still to do. Every later step can be repeated, so a kill at any
moment loses nothing.
"""

import shutil

from memsync import databases
from memsync.config import installation
from memsync.folder.scan import ANY_NOTE
from memsync.migrate import heirs, tombstones
from memsync.migrate.tombstones import RETIRED, find_copies
from memsync.notes.secrets import secrets_in
from memsync.projects import profiles, stored_homes
from memsync.projects.registry import ALONE, DEFAULT, EARLIER, StoredHome
from memsync.store import layout, records
from memsync.store.format import REF, first_commit, format_of
from memsync.store.layout import Branch
from memsync.store.merging import merge_into
from memsync.store.writer import Writer, add_entry
from memsync.sync.transaction import Transaction


def upgrade(tx: Transaction) -> None:
    store, registry = tx.store, tx.registry
    if not registry.migrating and format_of(store, str(store.tip(REF))) == layout.FORMAT:
        return
    has_registry = registry.format is not None  # a lost one must go on looking lost
    if has_registry:
        registry.set_migrating(registry.migrating or {"format": layout.FORMAT})
    from_format_1(tx)  # which saves the registry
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


# Opening a store and a registry of release 0.1.0, which kept a project's home in its ref's name.
#
# The registry is written before any ref is moved. Release 0.1.0 would otherwise push what has just
# been moved among the ordinary branches.


# Where it had what stayed on a machine.
_AREAS = tuple(f"refs/local/{name}/" for name in ("projects", "folders", "retired", "withheld"))
_KEPT, _ALONE, _RETIRED, _ = _AREAS


def from_format_1(tx: Transaction) -> None:
    store, registry = tx.store, tx.registry
    old = {prefix: store.refs(prefix) for prefix in _AREAS}
    if registry.format == 1:
        _store_homes_of_shared_projects(tx)
        _narrow_what_was_allowed(tx, {**old[_KEPT], **old[_ALONE]})
        _leave_other_profiles_alone(tx)
        _remove_caches(tx)
        installation.store_inferred_choices(tx.paths)
    for key, commit in old[_KEPT].items():
        # Its twin among the branches was what the remote had when a pattern came to cover it.
        twin = store.tip(layout.PROJECTS + key)
        if not (twin and store.contains(twin, commit)):
            stored_homes.inherit(tx.registry, layout.id_of(key), StoredHome(kept=EARLIER))
    for key in old[_ALONE]:
        stored_homes.inherit(tx.registry, layout.id_of(key), StoredHome(kept=ALONE))
    registry.save()

    for prefix, refs in old.items():
        for name, commit in refs.items():
            if prefix in (_KEPT, _ALONE):
                merge_into(store, layout.PROJECTS + name, commit)
            elif prefix == _RETIRED and not store.tip(RETIRED + name):
                store.move(RETIRED + name, commit)
            store.move(prefix + name, None)


def _store_homes_of_shared_projects(tx: Transaction) -> None:
    theirs, held_by = tx.store.refs(layout.MIRROR), (DEFAULT,)
    for branch in tx.catalog.copies:  # no branch names itself yet
        stored_homes.inherit(
            tx.registry,
            branch.id,
            StoredHome(DEFAULT, None, held_by) if branch.name in theirs else StoredHome(),
        )
    if theirs or tx.settings.remote:
        for project_id in tx.store.refs(RETIRED):
            stored_homes.inherit(tx.registry, project_id, StoredHome(held_by=held_by))


def _narrow_what_was_allowed(tx: Transaction, local_tips: dict[str, str]) -> None:
    """Release 0.1.0 allowed a token in every project. Keep that only where a note has it now."""
    allowed = set((tx.registry.migrating or {})["allowed"])
    shared_tips = {branch.key: p.tip for branch, p in tx.catalog.copies.items() if not p.problem}
    if not allowed:
        return
    for key, tip in (*shared_tips.items(), *local_tips.items()):
        for note, blob in tx.store.files(tip).items():
            found = {secret.fingerprint for secret in secrets_in(note, tx.store.read_note(blob))}
            if found & allowed:
                tx.registry.allow(layout.id_of(key), ANY_NOTE, found & allowed)


def _leave_other_profiles_alone(tx: Transaction) -> None:
    """0.1.0 could take up another profile's folders, which a ``forget`` would then empty."""
    for path, folder in list(tx.registry.folders.items()):
        if profiles.is_anothers(tx.paths, path):
            tx.registry.put_folder(path, folder._replace(untracked=True))


def _remove_caches(tx: Transaction) -> None:
    """Delete the caches of release 0.1.0. They hold note text that ``forget`` would not find."""
    for path in [*tx.paths.derived.glob("*"), tx.paths.cache / "findings.json"]:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif not path.name.startswith(databases.CACHE.file_of(tx.paths).name):
            path.unlink(missing_ok=True)
