"""A commit's identity, which it keeps when an erasure rewrites it and so changes its hash.

A new commit has a random one in its trailer ``Identity``. A merge derives its own from those of its
parents, so that every machine still makes the same merge. A commit without the trailer, which an
older release or a person made, derives one from its parents and from what it says of itself. That
never depends on the text of a note, so an identity cannot confirm a guess at erased text.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable

import pygit2

from memsync.store import messages
from memsync.store.repository import Store

DIGITS = 12  # by which a list of commits names each one

_STAMP = re.compile(rf"\n{messages.IDENTITY}: ([0-9a-f]{{40}})\n")
_REMEMBERED = 1024


def new() -> str:
    return os.urandom(20).hex()


def derived(*parts: object) -> str:
    return hashlib.sha1(json.dumps(parts).encode()).hexdigest()


def stamp_of(commit: pygit2.Commit) -> str | None:
    found = _STAMP.search(commit.message)
    return found[1] if found else None


def of(store: Store, commit: pygit2.Commit) -> str:
    known, pending = store.derived_identities, [commit]

    def at_hand(one: pygit2.Commit) -> str | None:
        return known.get(str(one.id)) or stamp_of(one)

    while (identity := at_hand(commit)) is None:
        parents = pending[-1].parents
        if unknown := [parent for parent in parents if at_hand(parent) is None]:
            pending += unknown
        else:
            last = pending.pop()
            known[str(last.id)] = _derive(last, [at_hand(parent) or "" for parent in parents])
    return identity


def short(store: Store, commit: pygit2.Commit) -> str:
    return of(store, commit)[:DIGITS]


def of_merge(parents: Iterable[str]) -> str:
    return derived("merge", sorted(parents))


def replaced_by(commit: pygit2.Commit) -> frozenset[str]:
    """The commits that a cut has folded into this root. Any other commit has none."""
    if commit.parent_ids:
        return frozenset()
    return frozenset(messages.trailers(commit.message).get(messages.REPLACES, "").split())


def stands_for(store: Store, commit: pygit2.Commit) -> frozenset[str]:
    return replaced_by(commit) or frozenset([short(store, commit)])


def includes(store: Store, tip: str, commit: str) -> bool:
    """Whether the history of ``tip`` has the commit: itself, rewritten, or folded into a root."""
    if store.contains(tip, commit):
        return True
    wanted = stands_for(store, store.commit(commit))
    return any(wanted <= stands_for(store, one) for one in store.commits(tip, commit))


def base_name(store: Store, commit: str) -> str:
    """What a marker calls the commit that a file on disk came from.

    It is the identity, until a replay gives the commit other notes. The file would then look like
    an edit that undoes the difference, so the name changes too, and the file has no base.
    """
    found = store.commit(commit)
    identity, replays = of(store, found), messages.trailers(found.message).get(messages.REPLAYED)
    return derived(identity, replays) if replays else identity


def find_bases(store: Store, tip: str, names: Collection[str]) -> dict[str, str]:
    """The commits that these names mean in a history. A hash is a name too."""
    last = store.found_bases
    likely = {name: last.get(name, name) for name in names}
    found = {name: one for name, one in likely.items() if store.contains(tip, one)}
    missing = set(names) - found.keys()
    if missing:
        for commit in store.commits(tip):
            if (name := base_name(store, str(commit.id))) in missing:
                found[name] = str(commit.id)
                missing.remove(name)
                if not missing:
                    break
    if len(last) > _REMEMBERED:
        last.clear()
    last.update(found)
    return found


def find_base(store: Store, tip: str, name: str | None) -> str | None:
    return find_bases(store, tip, [name]).get(name) if name else None


def _derive(commit: pygit2.Commit, parents: list[str]) -> str:
    if len(parents) > 1:
        return of_merge(parents)
    times = commit.author.time, commit.commit_time
    return derived(parents, commit.author.name, times, messages.without_hashes(commit.message))
