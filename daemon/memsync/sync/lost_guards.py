"""Naming the guards that went by an edit or a merge, and not by one of the user's commands."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from memsync import databases
from memsync.health import Attention
from memsync.notes.front_matter import expires
from memsync.notes.guards import ACTIONS, Guard, guard_of
from memsync.notes.index import is_index
from memsync.notes.names import as_argument
from memsync.notes.text import decode, with_newlines
from memsync.projects.lookup import handle
from memsync.store import messages, tracing
from memsync.store.catalog import Project
from memsync.store.repository import Store
from memsync.sync.transaction import Transaction
from memsync.system import shell
from memsync.units import WEEK

_MOST_AFRESH = 200  # commits that are read when the cache has none, as after each erasure


class _Seen(NamedTuple):
    part: Guard  # one command or path
    note: str
    time: float  # when a change to its note was last seen


_SEEN = databases.Kind(databases.CACHE, "guards seen", list[_Seen])  # by project, as of a tip


def about_lost_guards(tx: Transaction, project: Project) -> Iterator[Attention]:
    if not (seen := _seen_lately(tx, project)):
        return
    files = tx.store.files(project.tip)
    lost = [one for one in seen if not _has(tx.store, files.get(one.note), one.part)]
    # It may have gone to another note, as in a rename.
    lost = [one for one in lost if not any(_has(tx.store, b, one.part) for b in files.values())]
    for note in dict.fromkeys(one.note for one in lost):
        own = [one for one in lost if one.note == note]
        parts, words = [one.part for one in own], ["restore", as_argument(note)]
        if note in files and expires(_text(tx.store, files[note])) == parts[0].expires:
            action = max((part.action for part in parts), key=ACTIONS.index)
            words = ["guard", as_argument(note), f"--{action}"]
            words += (f"--command={command}" for part in parts for command in part.commands)
            words += (f"--path={path}" for part in parts for path in part.paths)
        named = ", ".join(f"`{text}`" for part in parts for text in (*part.commands, *part.paths))
        message = (
            f"The guard of {note} on {named} was dropped or weakened, and not by `memsync guard`. "
            "To put it back:"
        )
        fix = shell.join("memsync", *words, "--project", handle(tx.catalog, project))
        yield Attention("guard", project.name, message, fix, max(one.time for one in own) + WEEK)


def _seen_lately(tx: Transaction, project: Project) -> list[_Seen]:
    """The guards of the versions that came or went in the last week. Only new commits are read."""
    store, now = tx.store, tx.clock()
    known = _SEEN.latest(tx.paths, project.branch.key)
    if known and store.has(known.stamp) and store.contains(project.tip, known.stamp):
        seen = {one.part: one for one in known.value if one.time > now - WEEK}
        commits = list(store.commits(project.tip, since=known.stamp))
    else:
        seen, every = {}, islice(store.commits(project.tip), _MOST_AFRESH)
        commits = list(takewhile(lambda commit: commit.commit_time > now - WEEK, every))
    plain = {str(one.id): one.parent_ids for one in reversed(commits) if len(one.parent_ids) == 1}
    for commit, changes in tracing.differences(store, tx.git, plain):
        is_by_a_command = "Action" in messages.trailers(store.commit(commit).message)
        for note, blobs in changes.items():
            if is_index(note):  # it has no guard, and may be long
                continue
            old, new = (_parts(store, blob) for blob in blobs)
            seen |= {part: _Seen(part, note, now) for part in old | new}
            if is_by_a_command:
                seen = {part: one for part, one in seen.items() if part not in old - new}
    if commits:
        _SEEN.write(tx.paths, project.branch.key, list(seen.values()), project.tip)
    return list(seen.values())


def _text(store: Store, blob: str) -> str:
    return with_newlines(decode(store.read_note(blob)) or "")


def _parts(store: Store, blob: str | None) -> set[Guard]:
    guard = guard_of(_text(store, blob)) if blob else None
    return set(guard.parts()) if guard else set()


def _has(store: Store, blob: str | None, wanted: Guard) -> bool:
    return any(part.covers(wanted) for part in _parts(store, blob))
