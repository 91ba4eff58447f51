"""Opening a store and a registry of release 0.1.0, which kept a project's home in its ref's name.

The registry is written before any ref is moved. Release 0.1.0 would otherwise push what has just
been moved among the ordinary branches.
"""

import shutil

from memsync import choices, profiles, readmodel
from memsync.folder.disposition import ANY_NOTE
from memsync.identity.registry import ALONE, DEFAULT, EARLIER, StoredHome
from memsync.migrate.tombstones import RETIRED
from memsync.notes.secrets import secrets_in
from memsync.store import layout
from memsync.store.merging import merge_into
from memsync.sync import stored_homes
from memsync.sync.transaction import Transaction

# Where it had what stayed on a machine.
_AREAS = tuple(f"refs/local/{name}/" for name in ("projects", "folders", "retired", "withheld"))
_KEPT, _ALONE, _RETIRED, _ = _AREAS


def migrate(tx: Transaction) -> None:
    store, registry = tx.store, tx.registry
    old = {prefix: store.refs(prefix) for prefix in _AREAS}
    if registry.format == 1:
        _store_homes_of_shared_projects(tx)
        _narrow_what_was_allowed(tx, {**old[_KEPT], **old[_ALONE]})
        _leave_other_profiles_alone(tx)
        _remove_caches(tx)
        choices.store_inferred(tx.paths)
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
        elif not path.name.startswith(readmodel.CACHE.file_of(tx.paths).name):
            path.unlink(missing_ok=True)
