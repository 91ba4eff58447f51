"""Cutting off a history's past, and putting commits on top of another version of their parents.

A cut folds the commits that its entry lists into one *root*, which has the notes as they left them
and says which commits it replaces. A machine that lacks some of those commits makes a root of the
ones that it has. When two roots meet, the one that replaces all that the other does takes its
place. So no machine has to wait for the one that made the cut.

No function here moves a ref.
"""

from collections.abc import Collection, Iterator, Mapping, Set

import pygit2

from memsync.store import ancestry, identities, layout, merging, messages, records
from memsync.store.entries import LogEntry
from memsync.store.repository import Files, Store, difference, in_memory
from memsync.store.tracing import lineage_of
from memsync.system.git import Git

_COVER = "cover"


def past_of(store: Store, tip: str) -> frozenset[str]:
    """All that a cut of this history has to list."""
    past = (identities.stands_for(store, commit) for commit in store.commits(tip))
    return frozenset().union(*past)


def newest_known(store: Store, tip: str, known: Set[str]) -> list[str]:
    """The commits with these identities that lead to no other such commit."""
    below: set[str] = set()
    newest: list[str] = []
    for commit in reversed(list(ancestry.oldest_first(store, tip))):
        name = str(commit.id)
        if name not in below and identities.stands_for(store, commit) <= known:
            newest.append(name)
            below.add(name)
        if name in below:
            below.update(map(str, commit.parent_ids))
    return sorted(newest)


def cut(store: Store, git: Git, tip: str, entry: LogEntry) -> str:
    """The history, with the commits that the entry lists and their ancestors folded into a root."""
    if not (newest := newest_known(store, tip, entry.known)):
        return tip
    last = merging.merge_all(store, newest)
    if identities.replaced_by(store.commit(last)):
        return tip
    replaced = frozenset().union(*(past_of(store, commit) for commit in newest))
    root = _root(store, git, last, replaced, entry)
    folded = (str(commit.id) for one in newest for commit in store.commits(one))
    return replayed(store, tip, dict.fromkeys(folded, root))


def agree(store: Store, winner: str, loser: str) -> tuple[str, str]:
    """Two histories, changed so that what they have in common are the very same commits.

    Where both have a commit of one identity, the winner's stays. The later root stays in any case.
    """
    winner = _onto(store, winner, loser, only_roots=True)
    return winner, _onto(store, loser, winner, only_roots=False)


def roots(store: Store, tip: str) -> dict[str, frozenset[str]]:
    """The roots that cuts have left in a history, each with the commits that it replaces."""
    found = {str(one.id): identities.replaced_by(one) for one in store.commits(tip)}
    return {commit: replaced for commit, replaced in found.items() if replaced}


def replayed(store: Store, tip: str, swapped: Mapping[str, str]) -> str:
    """The history with some commits swapped for others, and the rest put on top of those."""
    copies = dict(swapped)
    if copies and tip not in copies:
        for commit in ancestry.oldest_first(store, tip):
            name, parents = str(commit.id), list(map(str, commit.parent_ids))
            if name not in copies and not copies.keys().isdisjoint(parents):
                parents = [copies.get(one, one) for one in parents]
                copies[name] = _replay(store, commit, parents, swapped.values())
    return copies.get(tip, tip)


def cover(store: Store, new: str, old: str) -> str:
    """For a host that refuses to let ``new`` take the place of ``old``: a commit that has both.

    The host keeps the erased text, and the project goes on syncing all the same.
    """
    message = messages.compose("Go on from a rewritten history", [("Action", _COVER)])
    time = store.commit(new).commit_time
    return store.add_commit([new, old], {}, message, machine="memsync", written=time, recorded=time)


def uncovered(store: Store, commit: str) -> str:
    """The history that a remote's tip stands for."""
    found = store.commit(commit)
    is_cover = found.parent_ids and messages.trailers(found.message).get("Action") == _COVER
    return str(found.parent_ids[0]) if is_cover else commit


def _onto(store: Store, tip: str, other: str, *, only_roots: bool) -> str:
    if store.contains(other, tip):
        return tip
    theirs = list(store.commits(other, since=tip))
    twins = {identities.of(store, commit): str(commit.id) for commit in theirs}
    later = {str(commit.id): identities.replaced_by(commit) for commit in theirs}
    later = {root: replaced for root, replaced in later.items() if replaced}
    swapped: dict[str, str] = {}
    if theirs:
        for commit in ancestry.oldest_first(store, tip, since=other):
            if twin := twins.get(identities.of(store, commit)):
                if not only_roots:
                    swapped[str(commit.id)] = twin
                continue
            own, below = identities.stands_for(store, commit), map(str, commit.parent_ids)
            root = next((root for root, replaced in later.items() if own <= replaced), None)
            # A replay may have put the commit on top of something that the root has never had.
            if root and all(swapped.get(parent) == root for parent in below):
                swapped[str(commit.id)] = root
    return replayed(store, tip, swapped)


def _root(store: Store, git: Git, last: str, replaced: Collection[str], entry: LogEntry) -> str:
    notes = [note for note in lineage_of(store, git, last).notes if note.is_present]
    marks = sorted((note.name, mark) for note in notes for mark in note.lasting_marks)
    written = ancestry.written_times(store, last, store.files(last).keys())
    lasting = {**store.beside_notes(last)}
    for file in _records_of_the_past(store, last):
        lasting.pop(f"{layout.RECORDS}/{file}", None)
    trailers = [
        ("Action", "cut"),
        *messages.of_times(dict(sorted(written.items()))),
        *messages.of_marks(marks),
        (messages.REPLACES, " ".join(sorted(replaced))),
        (messages.IDENTITY, identities.derived("root", sorted(replaced))),
    ]
    return store.add_commit(
        [],
        in_memory(store.files(last)) | lasting,
        messages.compose("Start from today's notes", trailers),
        machine=entry.machine,
        written=entry.time,
        recorded=entry.time,
    )


def _records_of_the_past(store: Store, commit: str) -> Iterator[str]:
    """The files of those that tell of notes which are gone, or of checkouts that were unlinked."""
    known, notes = store.record_files(commit), store.files(commit)
    departed = records.departed(known.values())
    for file, record in known.items():
        match record:
            case records.MassDeletion():
                yield file
            case records.Returned() if record.note not in notes:
                yield file
            case records.CheckoutRecord() if record.checkout in departed:
                yield file


def _merged_again(
    store: Store, merge: str, parents: Mapping[str, str], start: str, onto: Collection[str]
) -> Files:
    """The notes of a merge's copy. Mostly they are those of ``start``, its new parents' merge.

    But the old merge may have known that a side's note was one that the other had renamed, from
    commits that a cut has dropped. It is then replayed as a change to that other side.
    """
    files = store.files(start)
    had = {path for parent in parents for path in store.files(parent)}
    if back := (files.keys() & had) - store.files(merge).keys():
        below = [one for one in set(onto) if store.contains(start, one)]
        for old, new in parents.items():
            if back.isdisjoint(store.files(new)) and all(store.contains(new, it) for it in below):
                return merging.merge_notes(store, store.files(old), merge, new).files
    return files


def _replay(store: Store, commit: pygit2.Commit, parents: list[str], onto: Collection[str]) -> str:
    """The commit's change, made to other parents. It keeps its identity, machine and time."""
    name, old = str(commit.id), list(map(str, commit.parent_ids))
    if len(old) > 1:
        start = merging.merge_all(store, parents)
        notes = _merged_again(store, name, dict(zip(old, parents, strict=True)), start, onto)
        edits = dict(in_memory(difference(store.files(start), notes)))
        parents = [one for one in dict.fromkeys(parents) if not _is_behind(store, one, parents)]
    else:
        start = parents[0]
        notes = merging.merge_notes(store, store.files(old[0]), name, start).files
        edits = difference(store.beside_notes(old[0]), store.beside_notes(name))
        edits |= in_memory(difference(store.files(start), notes))
    tree = store.edit_tree(store.commit(start).tree, edits)
    trailers = [(messages.IDENTITY, identities.of(store, commit))]
    message = messages.with_trailers(messages.without_hashes(commit.message), trailers)
    copy = store.copy_commit(commit, parents, tree, message)
    if store.files(copy) == store.files(name):
        return copy
    replays = messages.trailers(message).get(messages.REPLAYED, "")
    count = int(replays) + 1 if replays.isdecimal() else 1
    message = messages.with_trailers(message, [(messages.REPLAYED, str(count))])
    return store.copy_commit(commit, parents, tree, message)


def _is_behind(store: Store, commit: str, others: Collection[str]) -> bool:
    return any(one != commit and store.contains(one, commit) for one in others)
