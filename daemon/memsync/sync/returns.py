"""Noticing that an erased note has come back from a machine on release 0.1.0.

That release knows nothing of erased notes. If it had edited one, it carries the edit over to the
heir, as it would any other. The first later machine to fetch that adds a record, by which every
machine's ``status`` gives the command that erases the note again.
"""

import posixpath
from collections.abc import Iterator, Sequence

import pygit2

from memsync.notes.index import INDEX, is_index, targets
from memsync.store import ancestry, messages, records, tombstones
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.store.records import Record
from memsync.store.repository import Store
from memsync.store.tombstones import Erasure
from memsync.sync.transaction import Transaction

# How release 0.1.0 brings its own notes to an heir: a commit's whole subject, or its action.
CARRY_OVER = "Carry over edits that were not synced"
STAND_IN = "stand-in"  # it starts an heir in the place of one that is kept back

SUBJECT = "Note that an erased note seems to be back"


def with_warnings(tx: Transaction, branch: Branch, fetched: str) -> str:
    """The fetched commit, or a child of it with a record for each note that has come back."""
    store, family = tx.store, {member.id for member in tx.catalog.family(branch)}
    if not (erasures := tombstones.erased_from(tx.catalog.retired, family)):
        return fetched
    known = store.records(fetched)
    facts = [
        fact
        for commit in ancestry.commits(store, fetched, since=store.tip(branch.ref))
        if _is_from_the_old_project(commit.message)
        for note in sorted(set(_erased_in(store, commit, erasures)))
        if (fact := record(note, commit.author.name, commit.commit_time)) not in known
    ]
    return tx.writer().commit(fetched, SUBJECT, facts=facts) if facts else fetched


def listed_again(tx: Transaction, project: Project) -> list[str]:
    """The erased notes that the index has a line for, as a conversation that was open may write."""
    family = {member.id for member in tx.catalog.family(project.branch)}
    erasures, files = tombstones.erased_from(tx.catalog.retired, family), tx.notes(project.branch)
    if not (erasures and INDEX in files):
        return []
    missing = targets(tx.store.read_note(files[INDEX])) - files.keys()
    return sorted(name for name in missing if any(one.has_name(name) for one in erasures))


def record(note: str, machine: str, time: float) -> Record:
    return {"kind": records.RETURNED, "note": note, "machine": machine, "time": int(time)}


def _is_from_the_old_project(message: str) -> bool:
    is_stand_in = messages.trailers(message).get("Action") == STAND_IN
    return is_stand_in or message.partition("\n")[0] == CARRY_OVER


def _erased_in(store: Store, commit: pygit2.Commit, erasures: Sequence[Erasure]) -> Iterator[str]:
    """The erased notes that a commit brings back: by name, by text, or as a line in an index."""
    for path, (old, new) in ancestry.changed(next(iter(commit.parents), None), commit).items():
        if new and any(one.has_name(path) or one.has_text(new) for one in erasures):
            yield path
        if new and is_index(path):
            added = targets(store.read_note(new)) - targets(store.read_note(old) if old else b"")
            listed = (posixpath.join(posixpath.dirname(path), target) for target in added)
            yield from (name for name in listed if any(one.has_name(name) for one in erasures))
