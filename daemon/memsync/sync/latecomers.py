"""Completing an ``unlink``: what a checkout wrote on a machine that had not heard of it yet."""

from collections.abc import Collection

from memsync.merge.note import Version, merge_note
from memsync.store import ancestry, records
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.store.merging import UNLINK
from memsync.store.repository import Edits, Files, Store
from memsync.sync.splitting import divide
from memsync.sync.state import State


def hand_over(state: State, project: Project) -> None:
    """Such notes arrive by a merge. This runs after each, before any folder or remote sees it."""
    store, tip = state.store, project.tip
    gone = records.departed(project.records)
    if not gone or len(store.commit(tip).parent_ids) < 2:
        return
    unlinks = [commit for commit in ancestry.commits_by(store, tip, UNLINK) if commit.parent_ids]
    if not unlinks:
        return
    late = [
        change
        for change in ancestry.changes(store, tip, since=str(unlinks[0].id))
        if not any(ancestry.contains(store, str(done.id), change.commit) for done in unlinks[1:])
    ]
    files = store.files(tip)
    edits: dict[str, str | None] = {}
    for record in project.of_kind(records.APART):
        checkouts = gone.intersection(records.left_by(record))
        paths = {change.path for change in late if change.trailers.get("Checkout") in checkouts}
        if paths:
            before, _ = divide(store, str(unlinks[0].parent_ids[0]), checkouts)
            taken, left = divide(store, tip, checkouts)
            edits |= {path: left.get(path) for path in paths if left.get(path) != files.get(path)}
            theirs = state.catalog.resolve(Branch(project.branch.area, record["project"]))
            # A project that was forgotten since gets nothing.
            if theirs in state.catalog.projects and theirs.id not in state.catalog.retired:
                news = _applied(store, paths, before, taken, state.notes(theirs))
                if news:
                    state.writer().append(theirs.ref, "Take in what was written meanwhile", news)
    if any(change.trailers.get("Checkout") in gone for change in late):
        subject = "Take out what an unlinked checkout wrote meanwhile"
        state.writer().append(project.branch.ref, subject, edits, action=UNLINK)
        state.catalog.refresh()


def _applied(
    store: Store, paths: Collection[str], before: Files, after: Files, present: Files
) -> Edits:
    """The step from ``before`` to ``after``, as edits of the notes that are present."""
    edits = {}
    for path in paths:
        old, new, here = before.get(path), after.get(path), present.get(path)
        if new in (old, here):
            continue
        if here is None or here == old:
            edits[path] = new
        elif new:
            sides = Version(store.read_note(here), "", 0), Version(store.read_note(new), "", 1)
            merged = merge_note(path, store.read_note(old) if old else b"", *sides)
            edits[path] = new if merged is None else store.add_blob(merged)
    return edits
