"""Tombstones: what ``forget`` leaves in the place of a project, for the other machines to read."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from memsync.notes.blobs import blob_id
from memsync.store import layout, records
from memsync.store.records import Record
from memsync.sync.state import State

FILE = "retired.json"
DIGITS = 12  # by which a tombstone names a commit


class Fate(NamedTuple):
    successor: str | None  # the id of the project that has the notes now; None if they are erased
    known: set[str]  # the commits whose changes the successor has
    is_kept_back: bool  # it will not be pushed, so each machine goes on from its own notes


def commit(state: State, tombstone: Record) -> str:
    store, now = state.store, state.clock()
    blob = store.add_blob(json.dumps(tombstone).encode() + b"\n")
    return store.add_commit(
        [], {FILE: blob}, "Forget a project\n", machine="memsync", written=now, recorded=now
    )


def fate(state: State, project_id: str) -> Fate:
    """After any number of ``--keep-notes``. An unreadable tombstone gives an id that none has."""
    chain = [_read(state, project_id)]
    for _ in state.catalog.retired:
        if (successor := str(chain[-1].get("successor"))) in state.catalog.retired:
            chain.append(_read(state, successor))
    last = chain[-1].get("successor", "")
    if last is not None and not layout.KEY.fullmatch(f"-{last}"):
        last = ""
    is_kept_back = any(tombstone.get("kept_back") for tombstone in chain)
    known = set(map(str, chain[0].get("known") or ()))
    return Fate(last and str(last), known, is_kept_back)


def present_id(state: State, project_id: str) -> str:
    """The id under which a project's checkouts go on, after any number of ``forget``."""
    for _ in state.catalog.retired:
        if project_id not in state.catalog.retired:
            break
        fresh = blob_id(project_id.encode())[:12]  # the same on every machine
        project_id = str(_read(state, project_id).get("successor") or fresh)
    return project_id


def kept_apart(state: State) -> Iterator[tuple[str, str]]:
    """Each forgotten project, with each that it was to be kept apart from."""
    for project_id in state.catalog.retired:
        others = _read(state, project_id).get("apart")
        for other in others if isinstance(others, list) else ():
            yield project_id, str(other)


def admit_kept_successors(state: State) -> None:
    """Before a push. Other machines must not wait for a successor that the settings keep here."""
    store = state.store
    if not state.catalog.retired:
        return
    mirror = store.refs(layout.MIRROR)
    kept = {*map(layout.id_of, store.refs(layout.LOCAL))}
    kept -= {*map(layout.id_of, store.refs(layout.SHARED).keys() - store.refs(layout.WITHHELD))}
    kept -= {*map(layout.id_of, mirror)}
    for project_id in store.refs(layout.RETIRED) if kept else ():
        ref = layout.RETIRED + project_id
        if ref.removeprefix(layout.HEADS) not in mirror:
            found = fate(state, project_id)
            if found.successor in kept and not found.is_kept_back:
                store.move(ref, commit(state, _read(state, project_id) | {"kept_back": True}))


def _read(state: State, project_id: str) -> Record:
    entry = state.store.entry(state.catalog.retired[project_id], FILE)
    return records.read_json(state.store, str(entry.id)) if entry is not None else {}
