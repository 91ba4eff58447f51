"""The history that a machine which is not trusted has erased, kept until the user decides.

The erasure is carried out like any other. But first the project's history, and the notes that were
held, are kept in a ref that is never pushed. ``status`` then asks: erase that too, or undo it.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

import pygit2

from memsync.folder.scan import read_file
from memsync.notes.index import is_index
from memsync.projects import stored_homes
from memsync.projects.registry import StoredHome
from memsync.store import ancestry, entries, identities, layout, messages, records
from memsync.store.entries import LogEntry
from memsync.store.layout import Branch
from memsync.store.merging import merge_into
from memsync.store.repository import Files, difference
from memsync.sync import trust
from memsync.sync.transaction import Transaction

_ACTION, _ENTRY = "aside", "Entry"


class Aside(NamedTuple):
    ref: str
    branch: Branch  # that was erased from
    name: str  # of that project
    entry: LogEntry  # with only its kind, time and machine
    history: str  # the project's tip before
    held: Files  # the notes that were held in its folders then

    @property
    def handle(self) -> str:
        """What ``restore --undo`` takes. Unlike a commit's id, it outlives a later erasure."""
        return self.entry.id


def keep_if_untrusted(tx: Transaction, branch: Branch, entry: LogEntry) -> None:
    """It comes before the entry is applied, and can be repeated."""
    ref, project = f"{layout.ASIDE}{branch.key}-{entry.id}", tx.catalog.projects[branch]
    if not trust.doubt_about_entry(tx.registry, entry) or tx.store.tip(ref):
        return
    held = {}
    for replica in tx.replicas(branch):
        for note in tx.passes.held(replica):
            held[note] = tx.store.add_blob(read_file(replica.folder / note)[0])
    brief = LogEntry(*entry[:6]).encode()
    said = [(_ENTRY, json.dumps([project.name, brief]))]
    kept = tx.writer().commit(project.tip, "Keep this aside", held, action=_ACTION, trailers=said)
    tx.store.move(ref, kept)


def listed(tx: Transaction) -> Iterator[Aside]:
    store = tx.store
    for name, tip in sorted(store.refs(layout.ASIDE).items()):
        for commit in store.commits_by(tip, _ACTION)[:1]:
            project, stored = json.loads(messages.trailers(commit.message)[_ENTRY])
            if entry := entries.parse(stored):
                changed = ancestry.changed(commit.parents[0], commit)
                held = {note: blob for note, (_, blob) in changed.items() if blob}
                branch, history = Branch(name.rpartition("-")[0]), str(commit.parent_ids[0])
                yield Aside(layout.ASIDE + name, branch, project, entry, history, held)


def refs_of(tx: Transaction, branch: Branch) -> dict[str, str]:
    found = tx.store.refs(layout.ASIDE).items()
    return {layout.ASIDE + name: tip for name, tip in found if name.startswith(f"{branch.key}-")}


def drop(tx: Transaction, ref: str) -> None:
    tx.registry.set_erasing(True)
    tx.registry.save()
    tx.store.move(ref, None)


def drop_the_trusted(tx: Transaction) -> None:
    """A new machine's erasure can arrive a moment before the board that lists it."""
    for one in list(listed(tx)):
        boards = (remote.board for remote in tx.registry.remotes.values())
        was_retired = any(one.entry.machine_id in board.retirements for board in boards)
        if not (was_retired or trust.doubt_about_entry(tx.registry, one.entry)):
            drop(tx, one.ref)


def bring_back(tx: Transaction, one: Aside) -> Branch:
    """Put what was erased into a living project, as new commits. Returns that project."""
    branch = tx.catalog.resolve(one.branch)
    if branch.id in tx.catalog.ended or branch not in tx.catalog.projects:
        return _as_a_new_project(tx, one)
    if replayed := _lost_versions(tx, one.history, tx.catalog.projects[branch].tip):
        merge_into(tx.store, branch.ref, replayed)
    return branch


def _as_a_new_project(tx: Transaction, one: Aside) -> Branch:
    """An id that has ended stays so. The checkouts follow their records to the new one."""
    store, now = tx.store, tx.clock()
    branch = Branch(one.branch.key_with(tx.snapshot.present_id(one.branch.id)))
    known = store.record_files(one.history)
    edits: dict[str, str | None] = {
        f"{layout.RECORDS}/{name}": None
        for name, record in known.items()
        if isinstance(record, records.ProjectRecord | records.Joined)
    }
    blob = store.add_blob(records.encode(records.of_project(branch.key, list(known.values()))))
    edits[f"{layout.RECORDS}/{blob}.json"] = blob
    message = messages.compose("Go on as a new project", [(messages.IDENTITY, identities.new())])
    commit = store.add_commit(
        [one.history], edits, message, machine=tx.settings.machine_name, written=now, recorded=now
    )
    home = tx.registry.homes.get(one.branch.id, StoredHome())
    stored_homes.inherit(tx.registry, branch.id, StoredHome(home.remote, home.kept))
    tx.registry.save()
    merge_into(store, branch.ref, commit)
    return branch


def _lost_versions(tx: Transaction, before: str, tip: str) -> str | None:
    """A history of its own, with every version of each note that has lost one."""
    store = tx.store
    kept = {(change.path, change.blob) for change in ancestry.changes(store, tip)}
    past = [
        (commit, change)
        for commit in ancestry.oldest_first(store, before)
        for change in ancestry.changes_in(commit)
        if not is_index(change.path)
    ]
    lost = {one.path for _, one in past if one.blob and (one.path, one.blob) not in kept}
    replayed = None
    for commit, change in (pair for pair in past if pair[1].path in lost):
        replayed = _again(tx, replayed, commit, change)
    last = {path: blob for path, blob in store.files(before).items() if path in lost}
    if rest := difference(store.files(replayed), last):
        replayed = tx.writer().commit(replayed, "Bring notes back", rest, action="restore")
    return replayed


def _again(
    tx: Transaction, parent: str | None, commit: pygit2.Commit, change: ancestry.PathChange
) -> str:
    """With its first machine and time, and an identity that no erasure names."""
    stamp = messages.MACHINE, change.trailers.get(messages.MACHINE)
    return tx.store.add_commit(
        [parent] if parent else [],
        {layout.tree_path(change.path): change.blob},
        messages.compose(
            f"Bring back {change.path}", [stamp, (messages.IDENTITY, identities.new())]
        ),
        machine=commit.author.name,
        written=change.time,
        recorded=tx.clock(),
    )
