"""Merging another history into a project's, by one rule for a fetched branch and a joined project.

The rule: record the disk, apply to each side the entries of the log that it has not had, make the
commits that both have the same commits, and merge. It can be interrupted and run again.
"""

from functools import partial
from itertools import product

from memsync.merge.renames import find_renames
from memsync.projects import stored_homes
from memsync.projects.registry import StoredHome
from memsync.store import ancestry, entries, grafts, identities, records
from memsync.store.entries import CUT, LogEntry
from memsync.store.layout import Branch
from memsync.store.merging import merge, merge_into
from memsync.store.tracing import lineage_of
from memsync.sync import forgetting, missed_unlink
from memsync.sync.rewriting import (
    Entries,
    apply_entries,
    brought_up,
    due,
    erasures_among,
    missing,
    rewrite_branch,
)
from memsync.sync.transaction import Transaction


def take_in(tx: Transaction, branch: Branch, commit: str, *, theirs_win: bool) -> None:
    """Merge a history into a branch. ``theirs_win`` is for the commits that both have rewritten."""
    store, ours = tx.store, tx.store.tip(branch.ref)
    if not (wanted := _due_with(tx, branch, commit)):
        merge_into(store, branch.ref, commit)
        return
    if missing(tx, commit, wanted):
        tx.registry.set_erasing(True)  # it has brought the erased text into the store
        if ours and has_taken_in(tx, ours, commit):
            return
    if ours is None:
        store.move(branch.ref, brought_up(tx, commit, wanted))
        return
    survivor = tx.catalog.resolve(branch)
    if survivor != branch and _has_rival_cut(tx, survivor, commit):
        take_in(tx, survivor, commit, theirs_win=False)  # only it has the base for that merge
        ours, wanted = tx.catalog.projects[branch].tip, _due_with(tx, branch, commit)
    if parted := missed_unlink.hand_over(tx, branch, late=ours, other=commit):
        rewrite_branch(tx, branch, parted)
    elif parted := missed_unlink.hand_over(tx, branch, late=commit, other=ours):
        commit = parted(commit)
    if _has_rival_cut(tx, branch, commit):
        both = _merged_as_if_uncut(tx, branch, commit, wanted)
        forgetting.cut(tx, branch, both)
        commit, wanted = both, wanted | due(tx, branch)
    apply_entries(tx, branch, wanted)
    theirs = brought_up(tx, commit, wanted)

    def agreed(tip: str) -> tuple[str, str]:
        """Our history and theirs."""
        if theirs_win:
            return grafts.agree(store, theirs, tip)[::-1]
        return grafts.agree(store, tip, theirs)

    sides = tx.catalog.projects[branch].tip, theirs
    rewrite_branch(tx, branch, lambda tip: agreed(tip)[0])
    merge_into(store, branch.ref, agreed(tx.catalog.projects[branch].tip)[1])
    if any(entry.kind == CUT for entry in wanted.values()) and not ancestry.merge_bases(
        store, *sides
    ):
        _note_revived(tx, branch, sides)


def absorb(tx: Transaction, joined: Branch) -> None:
    """Merge a project into the one that it was joined to."""
    catalog, survivor = tx.catalog, tx.catalog.resolve(joined)
    wanted = due(tx, survivor)
    apply_entries(tx, joined, wanted)
    take_in(tx, survivor, catalog.projects[joined].tip, theirs_win=False)
    if wanted:  # after a cut, its own last notes are part of the past
        winner = catalog.projects[survivor].tip
        rewrite_branch(tx, joined, lambda tip: grafts.agree(tx.store, winner, tip)[1])


def leave_to_survivors(tx: Transaction) -> None:
    """Finish a ``forget`` of a project that another machine had linked to a second one meanwhile.

    Nobody was asked about the second, so it goes on, with all the checkouts and without the
    forgotten notes.
    """
    registry = tx.registry
    for branch in filter(tx.catalog.is_outlived, list(tx.catalog.projects)):
        survivor = tx.catalog.resolve(branch)
        absorb(tx, branch)
        if home := registry.homes.get(branch.id):
            stored_homes.inherit(registry, survivor.id, StoredHome(home.remote, home.kept))
        for note, fingerprints in registry.drop_allowed(branch.id).items():
            if note in tx.notes(survivor):
                registry.allow(survivor.id, note, fingerprints)
        for path in [path for path, one in registry.folders.items() if one.branch == branch]:
            registry.put_folder(path, registry.folders[path]._replace(branch=survivor))
        for checkout in [one for one in registry.checkouts.values() if one.branch == branch]:
            registry.put(checkout._replace(project=survivor.key))
        forgetting.drop_refs(tx, [branch], {})


def has_taken_in(tx: Transaction, ours: str, theirs: str) -> bool:
    """Whether nothing would be lost if ``ours`` took the place of ``theirs``."""
    if tx.store.contains(ours, theirs):
        return True
    had = entries.rewriting(entries.applied(tx.store.records(theirs)).values())
    return not missing(tx, ours, had) and identities.includes(tx.store, ours, theirs)


def _due_with(tx: Transaction, branch: Branch, commit: str) -> dict[str, LogEntry]:
    """A history may arrive before an entry that it has had, and so may our own have done.

    Its root then says what a cut lists.
    """
    wanted, own = due(tx, branch), tx.catalog.projects.get(branch)
    sides = [(own.tip, own.records)] if own else []
    for tip, known in (*sides, (commit, tx.store.records(commit))):
        for entry in entries.rewriting(entries.applied(known).values()).values():
            if entry.kind == CUT and entry.id not in wanted:
                listed = frozenset[str]().union(*grafts.roots(tx.store, tip).values())
                entry = entry._replace(known=listed)
            wanted.setdefault(entry.id, entry)
    return wanted


def _has_rival_cut(tx: Transaction, branch: Branch, commit: str) -> bool:
    """Whether another machine's cut, which that history has had, got ahead of this one's."""
    if (uncut := tx.store.tip(branch.uncut_ref)) is None:
        return False
    own, rivals = grafts.past_of(tx.store, uncut), grafts.roots(tx.store, commit).values()
    return any(own & other and own - other and other - own for other in rivals)


def _merged_as_if_uncut(tx: Transaction, branch: Branch, commit: str, wanted: Entries) -> str:
    """Rival roots have no base, so merging those would bring back whatever either had removed."""
    store, uncut = tx.store, tx.store.tip(branch.uncut_ref)
    assert uncut is not None
    erased = partial(brought_up, tx, wanted=erasures_among(wanted))
    return merge(store, *grafts.agree(store, erased(commit), erased(uncut)))


def _note_revived(tx: Transaction, branch: Branch, sides: tuple[str, str]) -> None:
    """For ``status``: the notes that were deleted before a cut, and that an edit brought back."""
    store = tx.store
    roots = [grafts.roots(store, side) for side in sides]
    gone: set[str] = set()
    for side, late, own, others in zip(sides, sides[::-1], roots, roots[::-1], strict=True):
        for root, other in product(own, others):
            if others[other] < own[root]:
                before, kept = store.files(other), store.files(root)
                renamed = find_renames(before, kept, store.read_note)
                lost = before.keys() - {*kept, *renamed, *store.files(side)}
                gone |= _later_names(tx, late, {(other, path) for path in lost})
    projects = tx.catalog.projects
    for apart in projects[branch].of_kind(records.Apart):
        if apart.left and (theirs := projects.get(Branch(apart.project))):
            gone -= store.files(theirs.tip).keys()  # nobody deleted what an `unlink` took out
    tip = projects[branch].tip
    facts = [
        records.Returned(note, machine, int(tx.clock()))
        for note in sorted(gone & store.files(tip).keys())
        for machine in [ancestry.last_change(store, tip, note)[1]]
    ]
    if facts:
        tx.writer().append(branch.ref, "Note what came back", facts=facts)


def _later_names(tx: Transaction, tip: str, places: set[tuple[str, str]]) -> set[str]:
    """Those of the notes that have one of these versions, and of any that seem renamed from one."""
    notes = lineage_of(tx.store, tx.git, tip).notes if places else []
    own = (note for note in notes if not places.isdisjoint(note.versions))
    renamed = {one.name for note in own for one in (note, *note.guessed)}
    return renamed | {path for _, path in places}
