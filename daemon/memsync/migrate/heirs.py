"""Acting on the tombstones of releases 0.1.0 and 0.2.0, and on the heirs that they name.

Those releases never rewrote a branch. To erase a note or the past, or to move a project, they ended
the project and went on in a new one, its *heir*. A machine that is upgraded late may still have the
old project, with edits that the heir lacks, or an heir that no other machine has heard of.

After a move, the two simply become one project. After an erasure, the edits are carried over, and
the old project goes. An heir that is missing is made again, so nothing waits for another machine.
"""

import contextlib
import logging
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.health import Attention
from memsync.migrate import succession, tombstones
from memsync.migrate.tombstones import Fate, Tombstones
from memsync.notes.names import is_local
from memsync.projects import decisions, stored_homes
from memsync.projects.registry import EARLIER, MOVED, Folder, StoredHome
from memsync.store import entries, grafts, identities, layout, reasons, records
from memsync.store.entries import CUT, END, ERASE, LogEntry
from memsync.store.layout import Branch
from memsync.store.merging import merge_into
from memsync.store.tracing import Traced, lineage_of
from memsync.store.writer import add_entry
from memsync.sync import forgetting, moving, rewritten_folders, scrubbing
from memsync.sync.applying import apply
from memsync.sync.transaction import Transaction
from memsync.system import disk

log = logging.getLogger(__name__)


def catch_up(tx: Transaction) -> list[Attention]:
    """It can be interrupted and run again. Returns what could not be done."""
    failed: dict[str, Attention] = {}
    version = None
    while version != tx.catalog.version:  # an heir that was made again may have a tombstone too
        version = tx.catalog.version
        for project_id, known in sorted(tx.catalog.logs.items()):
            if project_id not in failed and any(entry.carried for entry in known.values()):
                try:
                    _act_on(tx, project_id)
                except Exception as error:  # one bad project never stops the others
                    log.exception("The project %s could not be upgraded", project_id)
                    message = (
                        f"What an older memsync did to the project {project_id} could not be "
                        f"carried out ({type(error).__name__}). To try again:"
                    )
                    failed[project_id] = Attention("failed", None, message, "memsync sync")
    return list(failed.values())


def _act_on(tx: Transaction, project_id: str) -> None:
    end = tx.catalog.ended.get(project_id)
    if end is None:
        _join_with_heir(tx, project_id)
    elif end.carried:
        retired = tombstones.in_logs(tx.catalog.logs)
        fate = tombstones.fate(retired, project_id)
        if project_id in forgetting.still_here(tx):
            _hand_on(tx, project_id, fate)
        _settle_rivals(tx, project_id, retired)
        if heir := _with_id(tx, fate.successor):
            _pass_move_on(tx, project_id, heir)


def _pass_move_on(tx: Transaction, project_id: str, heir: Branch) -> None:
    """If this release has moved the project, its heir goes there too, and nowhere else before."""
    own = (entry for entry in tx.catalog.logs[project_id].values() if not entry.carried)
    if not (move := entries.last_move(own)):
        return
    if move.id not in tx.catalog.logs.get(heir.id, {}):
        add_entry(tx.store, heir.id, move)
    old, new = (tx.registry.homes.get(one, StoredHome()) for one in (project_id, heir.id))
    is_due = move == tx.snapshot.moves.get(heir.id) and new.move != move.id
    if is_due and old.move == move.id and old.remote:
        kept = None if new.kept == MOVED else new.kept
        moving.settle(tx, heir, move)
        stored_homes.send(tx.registry, heir.id, old.remote, old.despite)
        stored_homes.inherit(tx.registry, heir.id, StoredHome(kept=kept))


def _join_with_heir(tx: Transaction, project_id: str) -> None:
    """A project that was moved. It gets the home that its heir has, once that has one."""
    catalog, homes = tx.catalog, tx.registry.homes
    if not (old := _with_id(tx, project_id)):
        return
    moves = [entry for entry in catalog.logs[project_id].values() if entry.carried]
    last = entries.last_move(moves)
    assert last and last.carried
    first = Branch(last.carried["moved"])
    heir = tombstones.heir_of(first if first in catalog.family(old) else old)
    if heir not in catalog.projects:
        if heir.id not in homes:
            stored_homes.inherit(tx.registry, heir.id, StoredHome(kept=MOVED))
            tx.registry.save()
        own = records.of_project(heir.key, catalog.projects[old].records)
        tip = tx.writer().commit(catalog.projects[old].tip, "Move to another remote", facts=[own])
        tx.store.move(heir.ref, tip)
    apply(tx, [decisions.Join(old, heir)])
    home, stored = homes.get(heir.id), homes.get(project_id, StoredHome())
    if last == tx.snapshot.moves.get(project_id) and stored.move != last.id:
        move = tx.snapshot.moves.get(heir.id)
        if home and home.remote and home.move == (move and move.id):
            moving.settle(tx, old, last)
            stored_homes.send(tx.registry, old.id, home.remote, home.despite)
            stored_homes.inherit(tx.registry, old.id, StoredHome(kept=stored.kept or home.kept))


def _hand_on(tx: Transaction, project_id: str, fate: Fate) -> None:
    """A project from which a note or the past was erased."""
    family = forgetting.family_with_id(tx, project_id)
    ids = {project_id, *(member.id for member in family)}
    if fate.successor is None:
        add_entry(tx.store, project_id, LogEntry(END, identities.derived(project_id)[:12]))
        return
    for member in family:
        if member.id not in tx.catalog.ended:
            add_entry(tx.store, member.id, tx.catalog.ended[project_id])
        rewritten_folders.record_folders(tx, member)
    for member in family[1:]:
        merge_into(tx.store, family[0].ref, tx.catalog.projects[member].tip)

    heir = _with_id(tx, fate.successor)
    is_wanted = family and (not fate.is_kept_back or tx.snapshot.ever_in(family[0]))
    if family and (heir or is_wanted):
        is_missing, heir = heir is None, heir or Branch(family[0].key_with(fate.successor))
        _pass_home_on(tx, family[0], heir, has_moved=fate.has_moved)
        if is_missing:
            succession.start(tx, family[0], heir, fate)
        succession.carry_over(tx, family[0], tx.catalog.resolve(heir), fate)
    for member in family:
        for erasure in fate.legacy.erased:
            tip = tx.catalog.projects[family[0]].tip
            found = succession.trace(tx.store, tip, erasure).as_trace()
            scrubbing.scrub(tx, member, found, held_as=found.paths[tip])
        if heir and fate.legacy.keeps_past:
            _pass_private_on(tx, member, heir)
    _pass_checkouts_on(tx, ids, family, heir)


def _pass_checkouts_on(
    tx: Transaction, ids: set[str], family: list[Branch], heir: Branch | None
) -> None:
    registry = tx.registry
    folders = {
        path: _release(tx, path, folder, heir)
        for path, folder in list(registry.folders.items())
        if folder.branch and folder.branch.id in ids
    }
    for path, folder in folders.items():
        registry.put_folder(path, folder)
    for checkout in list(registry.checkouts.values()):
        if checkout.branch and checkout.branch.id in ids:
            registry.put(checkout._replace(project=heir.key if heir else None, recorded=None))
    for branch in family:
        for note, fingerprints in registry.drop_allowed(branch.id).items():
            if heir:
                registry.allow(heir.id, note, fingerprints)
        if branch.id in registry.homes:  # a late commit must not pass that on once more
            stored_homes.drop_reason(registry, branch.id)
    forgetting.drop_refs(tx, family, folders if family else {})


def _release(tx: Transaction, path: Path, folder: Folder, heir: Branch | None) -> Folder:
    """Whatever the folder has of the old project becomes strays, which the heir's notes replace."""
    assert folder.branch is not None
    notes = tx.notes(tx.catalog.resolve(folder.branch))
    is_left_alone = folder.untracked or tx.snapshot.is_excluded(
        tx.registry.checkouts[folder.checkout]
    )
    if notes and not is_left_alone:
        with contextlib.suppress(OSError, MemsyncError):  # one bad folder never stops the rest
            notes = tx.passes.leave(tx.replica(path))
    notes = {name: blob for name, blob in notes.items() if not is_local(name)}
    return folder.with_strays(notes, folder.checkout, is_recorded=bool(heir))._replace(branch=heir)


def _pass_home_on(tx: Transaction, old: Branch, heir: Branch, *, has_moved: bool) -> None:
    """Call this before the heir gets any note, so that a crash cannot let out notes that stayed."""
    now, own = tx.snapshot, tx.registry.homes.get(heir.id, StoredHome())
    home = (now.stored_home(old) or StoredHome(kept=EARLIER))._replace(move=None)
    if has_moved or home.kept == MOVED or heir.id in now.moves:
        home = StoredHome(kept=None if home.kept == MOVED else home.kept)
        if not (own.remote or own.kept or home.kept or heir.id in now.moves):
            home = home._replace(kept=MOVED)  # until it is fetched from where it lives now
    elif old.id in now.moves and not now.moves[old.id].carried:
        home = home._replace(remote=None)  # see `_pass_move_on`
    # The heir has no record of checkouts that have gone, so no pattern would keep their notes here.
    members = now.ever_in(old) - records.departed(now.records[old])
    is_covered = any(now.coverage[one].local_only or now.coverage[one].exclude for one in members)
    held = StoredHome(kept=EARLIER if is_covered and now.home(old).pattern else None)
    stored_homes.inherit(tx.registry, heir.id, home, held)
    tx.registry.save()


def _pass_private_on(tx: Transaction, old: Branch, heir: Branch) -> None:
    """Give the heir what is never pushed: held versions, prompts, and answers in reviews."""
    store = tx.store
    if held := store.tip(old.held_ref):
        merge_into(store, heir.held_ref, held)
    if why := store.tip(layout.WHY + old.key):
        prompts = list(reasons.stored(store, why))
        last = store.tip(layout.WHY + heir.key)
        reasons.write(tx.writer(), heir.key, prompts, "Keep the earlier reasons", after=last)
    answers = [tx.paths.kept / branch.id for branch in (old, heir)]
    with contextlib.suppress(FileNotFoundError):
        later = answers[1].read_bytes() if answers[1].exists() else b""
        disk.replace_file(answers[1], answers[0].read_bytes() + later)


def _settle_rivals(tx: Transaction, project_id: str, retired: Tombstones) -> None:
    """Give each heir of a project what was done to the project without its machine knowing.

    That is another machine's tombstone, with another heir, or a ``forget`` of this release.
    """
    known = tx.catalog.logs[project_id].values()
    stones = (entry.carried for entry in known if entry.kind == END and entry.carried)
    fates = [tombstones.fate({**retired, project_id: stone}, project_id) for stone in stones]
    heirs = {fate.successor: fate for fate in fates if _with_id(tx, fate.successor)}
    for heir_id in heirs:
        heir = tx.catalog.resolve(_with_id(tx, heir_id) or Branch(""))
        rivals = [fate for other, fate in heirs.items() if other != heir_id]
        for entry in _missed(tx, heir, rivals, list(entries.rewriting(known).values())):
            forgetting.add_to_log(tx, heir, **entry._asdict())
    for one, other in permutations(filter(None, (_with_id(tx, heir_id) for heir_id in heirs)), 2):
        apply(tx, [decisions.Join(one, other)])


def _missed(
    tx: Transaction, heir: Branch, rivals: list[Fate], newer: list[LogEntry]
) -> Iterator[LogEntry]:
    """The entries that the heir has yet to get. Their ids are the same on every machine."""
    store, tip = tx.store, tx.catalog.projects[heir].tip
    had = {entry.id for entry in tx.catalog.log_of(heir)}

    def fresh(kind: str, cause: object) -> LogEntry | None:
        entry = LogEntry(kind, identities.derived(heir.id, cause)[:12], time=int(tx.clock()))
        return None if entry.id in had else entry._replace(machine=tx.settings.machine_name)

    def erasing(entry: LogEntry, notes: list[Traced]) -> LogEntry:
        names = frozenset(entry.digest(name) for note in notes for name in note.names)
        return entry._replace(
            marks=frozenset(mark for one in notes for mark in one.marks), names=names
        )

    for erasure in (erasure for fate in rivals for erasure in fate.legacy.erased):
        if entry := fresh(ERASE, erasure.salt):
            versions = succession.trace(store, tip, erasure).versions
            notes = lineage_of(store, tx.git, tip).notes
            yield erasing(entry, [note for note in notes if _has_any(note, versions)])
    for original in newer:
        if original.kind == ERASE and (entry := fresh(ERASE, original.id)):
            notes = [
                note
                for note in lineage_of(store, tx.git, tip).notes
                if original.has_name(note.name)
            ]
            yield erasing(entry, [one for one in notes if one.started(store) <= original.time])
    cuts = [fate.successor for fate in rivals if not fate.legacy.keeps_past]
    for cause in (*cuts, *(original.id for original in newer if original.kind == CUT)):
        if entry := fresh(CUT, cause):
            yield entry._replace(known=grafts.past_of(store, tip))


def _has_any(note: Traced, versions: set[tuple[str, str]]) -> bool:
    return any((path, blob) in versions for (_, path), blob in note.versions.items())


def _with_id(tx: Transaction, project_id: str | None) -> Branch | None:
    return next((branch for branch in tx.catalog.projects if branch.id == project_id), None)
