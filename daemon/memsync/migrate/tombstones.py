"""Reading tombstones: what ``forget`` and ``home`` of older releases left for a project. Pure.

A tombstone is the file ``retired.json`` on the branch ``retired/<id>``.
``{"successor": null}`` says that the project is erased. With ``--keep-notes`` the successor is the
id of a new project that starts from its notes, and which may itself have been forgotten since.
With ``--note`` the successor has the past too, without the note that ``erased`` describes.

One with ``moved`` erases nothing on any machine: the project went to another remote.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import astuple

from memsync.notes.text import blob_id
from memsync.store import layout, records
from memsync.store.catalog import follow_joins
from memsync.store.entries import END, MOVE, LogEntry
from memsync.store.layout import Branch
from memsync.store.records import Apart, CheckoutRecord, Record, of_kind
from memsync.store.repository import Store
from memsync.system.stored import JsonObject

RETIRED = "refs/heads/retired/"
FILE = "retired.json"
DIGITS = 12  # by which a tombstone names a commit

Tombstones = Mapping[str, JsonObject]  # by the id of the forgotten project


class Erasure(NamedTuple):
    """Lets a machine that still has an erased note recognise it.

    It is pushed, so it holds only salted digests, and neither the note's name nor its text.
    """

    salt: str
    names: frozenset[str]
    texts: frozenset[str]
    starts: frozenset[str]  # each commit that gave it a name, with that name

    def starts_at(self, commit: str, path: str) -> bool:
        return _digest(self.salt, f"{commit} {path}") in self.starts

    def has_name(self, path: str) -> bool:
        return _digest(self.salt, path) in self.names

    def has_text(self, blob: str) -> bool:
        return _digest(self.salt, blob) in self.texts

    def has_version(self, path: str, blob: str) -> bool:
        return self.has_name(path) and self.has_text(blob)


class Legacy(NamedTuple):
    """What a successor gets. By default that is today's notes, and none of their past."""

    erased: tuple[Erasure, ...] = ()  # but for these notes
    keeps_past: bool = False
    lacks_local_files: bool = False  # release 0.1.0 drops them


class Fate(NamedTuple):
    successor: str | None  # the id of the project that has the notes now; None if they are erased
    known: set[str]  # the commits whose changes the successor has
    is_kept_back: bool  # it will not be pushed, so each machine goes on from its own notes
    legacy: Legacy
    has_moved: bool  # to another remote than the one that has this tombstone


def as_entry(project_id: str, tombstone: JsonObject) -> LogEntry | None:
    """Its entry in the project's log, which comes before any that this release makes.

    None if it cannot be understood, so that nothing is erased.
    """
    entry_id = _digest(project_id, json.dumps(tombstone, sort_keys=True))
    if isinstance(tombstone.get("moved"), str):
        erases = bool(tombstone.get("erase"))
        return LogEntry(MOVE, entry_id, time=int(erases), erases_copy=erases, carried=tombstone)
    successor, others = tombstone.get("successor", ""), tombstone.get("apart")
    apart = frozenset(map(str, others if isinstance(others, list) else ()))
    if successor is None:
        return LogEntry(END, entry_id, apart=apart)
    return LogEntry(END, entry_id, carried=tombstone) if layout.is_id(str(successor)) else None


def in_logs(logs: Mapping[str, Mapping[str, LogEntry]]) -> dict[str, JsonObject]:
    """The tombstone of each project that has ended. Of several, the one that says the most."""
    found = {}
    for project_id, log in logs.items():
        ends = [one for one in log.values() if one.kind == END]
        stones = [one.carried for one in sorted(ends, key=lambda one: one.id) if one.carried]
        if len(stones) < len(ends):
            found[project_id] = {"successor": None}
        elif stones:
            found[project_id] = max(stones, key=len)
    return found


def heir_of(moved: Branch) -> Branch:
    """Its id is derived, so that no tombstone can merge a project into another of its choosing."""
    return Branch(moved.key_with(blob_id(f"moved {moved.id}".encode())[:12]))


def fate(retired: Tombstones, project_id: str) -> Fate:
    """What became of a forgotten project, following its heirs if they were forgotten too."""
    chain = [retired[project_id]]
    for _ in retired:
        if (successor := str(chain[-1].get("successor"))) in retired:
            chain.append(retired[successor])
    has_moved = any(one.get("elsewhere") for one in chain)
    is_kept_back = has_moved or any(one.get("kept_back") for one in chain)
    known = set(map(str, chain[0].get("known") or ()))
    erased = tuple(erasure for one in chain for erasure in _erasures(one))
    is_by_old_release = not all("made_by" in one for one in chain)
    legacy = Legacy(erased, all(one.get("keeps_past") is True for one in chain), is_by_old_release)
    return Fate(chain[-1]["successor"], known, is_kept_back, legacy, has_moved)


def _erasures(tombstone: JsonObject) -> Iterator[Erasure]:
    """It comes from a remote, so whatever has the wrong shape is left out."""
    listed = tombstone.get("erased")
    if not isinstance(listed, list):
        return
    for one in listed:
        match one:
            case [str(salt), list(names), list(texts), list(starts)]:
                yield Erasure(salt, *(frozenset(map(str, it)) for it in (names, texts, starts)))


def _digest(salt: str, text: str) -> str:
    return hashlib.sha256(json.dumps([salt, text]).encode()).hexdigest()[:DIGITS]


# Telling memsync's branches from those that people made of them, such as backups.
#
# Older releases put no record of its own key on a branch, so this has to guess.
#
# A copy has the records of the project that it was made from. Taken for a project, it would claim
# that one's checkouts, and roll their folders back.


def repeats(
    store: Store, new: Branch, tips: Mapping[Branch, str], known: Collection[Branch]
) -> bool:
    """Whether a remote's new branch is named just as memsync would, and only repeats another.

    Of two with the same tip, the one that this machine already has is the project.
    """
    return any(
        (other in known or tip != tips[new])
        and store.contains(tip, tips[new])
        and not any(new.key in astuple(one) for one in store.records(tip))  # as after a join
        for other, tip in tips.items()
        if other != new and other.key_with(new.id) == new.key and not _is_heir(new, [other])
        if not _is_heir(other, [new])
    )


def find_copies(store: Store, tips: Mapping[Branch, str]) -> dict[Branch, Branch | None]:
    """Each branch that is not memsync's, with the project that it is a copy of, if that is here."""
    branches = {branch: store.records(tip) for branch, tip in tips.items()}
    joined = follow_joins(branches)
    holders = defaultdict(set)
    for branch, known in branches.items():
        for record in of_kind(known, CheckoutRecord):
            holders[record].add(branch)
    copies: dict[Branch, Branch | None] = {b: None for b in branches if not layout.is_id(b.id)}
    # memsync itself puts one record on two branches when it joins them, and when two machines each
    # start an heir for one project.
    for sharing in (sharing for sharing in holders.values() if len(sharing) > 1):
        claims = {branch: _claim(branch, branches[branch]) for branch in sharing}
        best = max(sharing, key=lambda branch: (claims[branch], branch))
        if not layout.is_id(best.id):
            continue
        for branch in sharing:
            is_joined = branch in joined or branch in joined.values()
            has_moved = _is_heir(branch, sharing) or any(_is_heir(one, [branch]) for one in sharing)
            is_ours = is_joined or has_moved or _names_itself(branch, branches[branch])
            if claims[branch] < claims[best] and (branch in copies or not is_ours):
                copies[branch] = best
    return copies


def _names_itself(branch: Branch, known: Collection[Record]) -> bool:
    """An heir's first records have its own key. Those of a copy have the key of the original."""
    is_named = branch.key in records.project_keys(known)
    return is_named or any(one.project == branch.key for one in of_kind(known, Apart))


def _is_heir(branch: Branch, others: Collection[Branch]) -> bool:
    """Whether one of the others went on as this branch when it was moved."""
    return branch in map(heir_of, others)


def _claim(branch: Branch, known: Collection[Record]) -> tuple[bool, bool, bool]:
    """How much its key looks like one of memsync's: a checkout's name and an id that is no date."""
    names = (record.name for record in of_kind(known, CheckoutRecord))
    fits = any(layout.key_for(name, branch.id) == branch.key for name in names)
    return layout.is_id(branch.id), fits, not branch.id.isdigit()
