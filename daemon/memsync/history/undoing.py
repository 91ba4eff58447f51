"""Planning to undo commits, while keeping what was written since."""

from collections.abc import Collection, Sequence

from pygit2.enums import SortMode

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history.events import Note
from memsync.history.plans import (
    Plan,
    follow,
    follow_descriptions,
    renames_so_far,
    retargeted,
    with_lines,
)
from memsync.history.project import History
from memsync.history.restoring import bring_lines_back
from memsync.history.when import Revision
from memsync.merge.folder import Side, merge_folder
from memsync.notes.index import (
    INDEX,
    targets,
    without_entries,
)
from memsync.notes.links import Renames
from memsync.store import ancestry, identities, merging, overrulings, records


def undo(history: History, one: Revision, other: Revision, only: Sequence[Note] = ()) -> Plan:
    """Undo two commits, given in either order, and those between them but for what was merged."""
    if one == other and not history.find_commit(one) and (found := overruling(history, one)):
        commits = [found]
    else:
        commits = _between(history, history.commit(one), history.commit(other))
        commits = _without_bystanders(history, commits)
    plan = Plan(history, overrulings.undo_subject(commits[-1], commits[0]), "restore")
    for commit in commits:
        revert(plan, commit)
    if only:
        names = {name for note in only for name in note.names}
        others = {path: blob for path, blob in plan.before.items() if path not in names}
        plan.files = others | {path: blob for path, blob in plan.files.items() if path in names}
    gone, back = plan.before.keys() - plan.files.keys(), plan.files.keys() - plan.before.keys()
    plan.renames = {old: new for old, new in plan.renames.items() if old in gone and new in back}
    mend_index(plan)
    return plan


def overruling(history: History, revision: Revision) -> str | None:
    """A commit that ``status`` offers to undo, though it is not in the project's history."""
    return overrulings.find(history.store, history.project.branch, revision.prefix)


def _between(history: History, first: str, last: str) -> list[str]:
    """The commits that lead from one to the other, newest first and without merges."""
    store = history.store
    if not store.contains(last, first):
        first, last = last, first
    if not store.contains(last, first):
        raise MemsyncError(
            f"{first[:7]} and {last[:7]} were made side by side, so nothing lies between them. "
            "Undo each on its own.",
            safe=NOTHING_CHANGED,
        )
    path = {first: len(store.commit(first).parent_ids)}
    for commit in store.commits(last, first, SortMode.TOPOLOGICAL | SortMode.REVERSE):
        if any(str(parent) in path for parent in commit.parent_ids):
            path[str(commit.id)] = len(commit.parent_ids)
    if own := [commit for commit, parents in reversed(path.items()) if parents < 2]:
        return own
    raise MemsyncError(
        f"{last[:7]} only merged two machines' changes. Undo one of those instead.",
        safe=NOTHING_CHANGED,
        fix="memsync log",
    )


def _without_bystanders(history: History, commits: list[str]) -> list[str]:
    """The range that ``status`` gives for a mass deletion means those deletions and no more."""
    for record in history.project.of_kind(records.MassDeletion):
        store, tip = history.store, history.tip
        ends = [identities.find_base(store, tip, end) for end in (record.last, record.first)]
        if ends == [commits[0], commits[-1]]:
            deleting = {e.commit for e in history.journal.events(set(record.notes)) if not e.blob}
            return [c for c in commits if c in deleting or c in (commits[0], commits[-1])]
    return commits


def revert(plan: Plan, commit: str, only: Collection[str] | None = None) -> None:
    """Take out what a commit did, or what it did to these paths."""
    store, tip = plan.history.store, plan.history.tip
    made = store.commit(commit)
    parent = next(iter(made.parents), None)
    every = ancestry.changed(parent, made)
    if not (changes := {path: two for path, two in every.items() if only is None or path in only}):
        return
    undone = [one for one in merging.renames_in(store, made, changes) if one.new in changes]
    for old, new, is_guess in undone:
        present = next((name for name, back in plan.renames.items() if back == new), new)
        plan.renames[present] = old
        if is_guess:
            plan.guesses.add(present)

    def earlier_change(path: str) -> tuple[float, str]:
        return ancestry.last_change(store, str(parent.id), path) if parent else (0, "")

    def later_change(path: str) -> tuple[float, str]:
        return float("inf"), ancestry.last_change(store, tip, path)[1]  # so it wins a clash

    back = {new: old for old, new, _ in undone}
    without = {**store.files(commit), **{path: old for path, (old, _) in changes.items()}}
    earlier = Side({path: blob for path, blob in without.items() if blob}, earlier_change, back)
    later = Side(plan.files, later_change)
    merged = merge_folder(store.files(commit), earlier, later, plan.read).files
    plan.files = {path: blob for path, blob in merged.items() if isinstance(blob, str)}
    for path, data in merged.items():
        if isinstance(data, bytes):
            plan.put(path, data)


def mend_index(plan: Plan) -> None:
    """Notes and their lines are often committed apart, but must come and go together."""
    before, history = plan.before, plan.history
    gone = before.keys() - plan.files.keys() - plan.renames.keys() - {INDEX}
    back = plan.files.keys() - before.keys() - set(plan.renames.values()) - {INDEX}
    follow_descriptions(plan)
    if not (gone or back or plan.renames):
        return
    earlier = renames_so_far(history)
    new_names = {old: new for old, new in earlier.new_names.items() if old not in plan.files}
    follow(plan, earlier._replace(new_names=new_names), {note: note for note in back})
    if plan.renames:  # for the links that were written since
        undone = Renames(plan.renames, history.link_targets({*plan.renames, *plan.files}))
        follow(plan, undone, {note: note for note in plan.files.keys() - {INDEX}})
    if INDEX in plan.files:
        index, current = plan.read(plan.files[INDEX]), plan.read(before.get(INDEX))
        for old, new in plan.renames.items():
            index = retargeted(index, old, new)
        unlisted = (before.keys() & plan.files.keys()) - targets(index)
        plan.put(INDEX, without_entries(with_lines(index, current, unlisted), gone))
    unlisted = back - targets(plan.read(plan.files.get(INDEX)))
    notes = [note for note in history.notes(unlisted) if note.name in unlisted]
    last = {note.name: event for note in notes for event in note.events if event.blob}
    bring_lines_back(plan, [(note, last[note.name]) for note in notes if note.name in last])
