"""Forgetting a project: a tombstone takes its place, and each machine that sees it erases."""

from memsync.identity.registry import new_id
from memsync.store import ancestry, layout, messages, records
from memsync.store.layout import Branch
from memsync.store.records import Record
from memsync.sync import areas, erasing, grouping, tombstones
from memsync.sync.state import State

_STAND_IN = "stand-in"  # the action that starts a successor in the place of one that is kept back


def forget(state: State, branch: Branch, *, keep_notes: bool) -> None:
    """Write the tombstones. The next look carries them out."""
    family = _family(state, branch.id)
    # Projects that were linked while they stayed here are not linked on the remote.
    while more := {m for member in family for m in _family(state, member.id)} - {*family}:
        family += more
    tombstone: Record = {"successor": None}
    if keep_notes:
        successor, sources = new_id(), _sources(state, family)
        for source in sources:
            _start_afresh(state, source, Branch(source.area, branch.key_with(successor)))
        past = (ancestry.commits(state.store, state.catalog.projects[b].tip) for b in sources)
        known = sorted(
            {str(commit.id)[: tombstones.DIGITS] for commits in past for commit in commits}
        )
        tombstone = {"successor": successor, "known": known}
    if others := grouping.apart_from(state, family, {member.id for member in family}):
        tombstone["apart"] = sorted(others)
    _retire(state, family, tombstones.commit(state, tombstone))


def carry_out_tombstones(state: State) -> None:
    """Can be interrupted and run again: a project's branches go last."""
    catalog, registry = state.catalog, state.registry
    if not catalog.retired:
        return
    named = {folder.branch for folder in registry.folders.values() if folder.branch}
    named |= {checkout.branch for checkout in registry.checkouts.values() if checkout.branch}
    for project_id in sorted({b.id for b in named | catalog.projects.keys()} & {*catalog.retired}):
        fate, family = tombstones.fate(state, project_id), _family(state, project_id)
        ids, known = {project_id, *(b.id for b in family)}, fate.known
        successors, in_use = _successors(state, fate), any(b.id in ids for b in named)
        if fate.successor is not None and not successors:
            if not (fate.successor and fate.is_kept_back):
                continue  # it is on its way, or the tombstone is unreadable
            if in_use and not family:
                continue  # the store was lost, and without a successor its folders would be emptied
            for source in _sources(state, family) if in_use else ():
                fresh = Branch(source.area, source.key_with(fate.successor))
                _start_afresh(state, source, fresh, action=_STAND_IN)
            catalog.refresh()
            successors = _successors(state, fate)
        elif all(_is_stand_in(state, successor) for successor in successors.values()):
            known = set()  # the machine that started it may have missed some of those commits
        _retire(state, family, catalog.retired[project_id])
        erasing.erase(state, ids, successors, known)


def _is_stand_in(state: State, successor: Branch) -> bool:
    """Whether it lacks the notes of the machine that forgot."""
    past = ancestry.commits(state.store, state.catalog.projects[successor].tip)
    roots = (messages.trailers(commit.message) for commit in past if not commit.parent_ids)
    return all(trailers.get("Action") == _STAND_IN for trailers in roots)


def _successors(state: State, fate: tombstones.Fate) -> dict[str, Branch]:
    """By area."""
    return {b.area: b for b in state.catalog.projects if b.id == fate.successor}


def _sources(state: State, family: list[Branch]) -> list[Branch]:
    """For each area in which the project goes on, the branch that has today's notes."""
    idle = state.catalog.joined.keys() | areas.withheld(state.catalog, state.registry)
    return list({b.area: b for b in sorted(family, reverse=True) if b not in idle}.values())


def _start_afresh(state: State, old: Branch, fresh: Branch, action: str | None = None) -> None:
    tip = state.catalog.projects[old].tip
    files = state.store.files(tip)
    facts = [
        record | {"sequence": record["sequence"] + 1}
        for branch, record in state.catalog.checkouts(old.area).values()
        if branch == old
    ]
    others = {
        r[end]
        for r in state.catalog.projects[old].of_kind(records.APART)
        for end in ("project", "other")
    }
    facts += [
        {"kind": records.APART, "project": fresh.key, "other": key} for key in others | {old.key}
    ]
    written = ancestry.written_times(state.store, tip, files.keys())
    state.writer().append(
        fresh.ref, "Start from today's notes", files, facts=facts, written=written, action=action
    )


def _retire(state: State, family: list[Branch], commit: str) -> None:
    for branch in sorted(family):
        area = layout.RETIRED if branch.area == layout.SHARED else layout.LOCAL_RETIRED
        if branch.id not in state.catalog.retired:
            state.store.move(area + branch.id, commit)
    state.catalog.refresh()


def _family(state: State, project_id: str) -> list[Branch]:
    projects = state.catalog.projects
    members = {
        m for branch in projects if branch.id == project_id for m in state.catalog.family(branch)
    }
    return sorted(members & projects.keys())
