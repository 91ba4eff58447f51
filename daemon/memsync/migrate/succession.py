"""Making an heir's commits just as release 0.2.0 did, so that they meet those that it made."""

from collections.abc import Collection, Mapping
from functools import partial, reduce

import pygit2

from memsync.migrate import old_erasure
from memsync.migrate.tombstones import DIGITS, Fate, Legacy
from memsync.notes.names import is_local
from memsync.store import ancestry, entries, grafts, identities, messages, records
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.store.merging import merge, merge_into, merge_notes
from memsync.store.records import Record
from memsync.store.repository import Store, difference
from memsync.sync import forgetting, rewriting
from memsync.sync.transaction import Transaction

_CARRIED = "Carry over edits that were not synced, up to "  # a commit, which is not carried again
_STAND_IN = "stand-in"  # the action by which an older release started an heir in another's place
_PROVISIONAL = "provisional"  # likewise this one. That commit has nothing that the real heir lacks


def start(tx: Transaction, old: Branch, heir: Branch, fate: Fate) -> None:
    """Make an heir's first commits: the history without an erased note, or the last known notes."""
    store, project = tx.store, tx.catalog.projects[old]
    copies, facts = _without_erased(store, project.tip, fate.legacy), _facts(tx, project, heir)
    if fate.legacy.keeps_past:
        facts += filter(records.left_by, project.records)
        subject = "Go on without an erased note"
        store.move(heir.ref, tx.writer().commit(copies[project.tip], subject, facts=facts))
        return
    tip = copies[project.tip]
    bases = _last_known(store, tip, _known_copies(copies, fate.known)) if tip else []
    base = reduce(partial(merge, store), bases) if bases else None
    files = store.files(base)
    written = ancestry.written_times(store, base, files.keys()) if base else {}
    subject = _CARRIED + " ".join(one[:DIGITS] for one in bases)
    tx.writer().append(heir.ref, subject, files, facts=facts, written=written, action=_PROVISIONAL)


def meet(tx: Transaction, heir: Branch, theirs: str) -> str:
    """Before a fetched heir is merged: let the real first commit replace any provisional one.

    The two have no base, so a merge would bring back what was removed before ``--keep-notes``. The
    real one gets a child with the other's identity, and a cut folds them. Returns their history.
    """
    store, ours = tx.store, tx.catalog.projects[heir].tip
    for real, other in ((ours, theirs), (theirs, ours)):
        first = [
            one for one in _roots(store, real) if _action(one) not in (_STAND_IN, _PROVISIONAL)
        ]
        standing_in = [one for one in _roots(store, other) if _action(one) == _PROVISIONAL]
        if not first:
            continue
        for root in standing_in:
            identity = identities.of(store, root)
            if not identities.includes(store, real, str(root.id)):
                known = identities.stands_for(store, first[0]) | {identities.short(store, root)}
                forgetting.log(tx, heir, entries.CUT, known=known)
                own = [records.of_project(heir.key, store.records(ours))]
                twin = tx.writer().commit(
                    str(first[0].id), "Replace a stand-in", facts=own, identity=identity
                )
                if real == ours:
                    merge_into(store, heir.ref, twin)
                else:
                    theirs = merge(store, theirs, twin)
    return theirs


def carry_over(tx: Transaction, old: Branch, heir: Branch, fate: Fate) -> None:
    """Give the heir the changes to the old project that the machine that forgot had not seen."""
    store, own = tx.store, tx.catalog.projects[old].tip
    known = set() if _is_stand_in(tx, heir) else fate.known
    if own[:DIGITS] in known:
        return
    copies = _without_erased(store, own, fate.legacy)
    if (tip := copies[own]) is None:
        return
    if fate.legacy.keeps_past and (base := _base_before_cut(tx, old, heir)):
        project = tx.catalog.projects[heir]
        merged = merge_notes(store, store.files(base), tip, project.tip).files
        edits = difference(store.files(project.tip), merged)
        if edits:
            tx.writer().append(heir.ref, _CARRIED + tip[:DIGITS], edits)
    elif fate.legacy.keeps_past:
        rewriting.take_in(tx, heir, tip, theirs_win=False)
    else:
        _add_as_one_change(tx, tip, heir, _known_copies(copies, known), fate.legacy)


def _base_before_cut(tx: Transaction, old: Branch, heir: Branch) -> str | None:
    """If the old project's past was cut off and the heir still has it: what both have known.

    The heir's copies of those commits have other identities, so it goes by each machine's times.
    """
    store, tip = tx.store, tx.catalog.projects[heir].tip
    if grafts.roots(store, tip) or not grafts.roots(store, tx.catalog.projects[old].tip):
        return None
    said = (one.partition(" ") for entry in tx.catalog.log_of(old) for one in entry.latest)
    latest = dict(sorted((machine, int(time)) for time, _, machine in said if time.isdecimal()))
    known: set[str] = set()
    for commit in ancestry.oldest_first(store, tip):
        is_early = commit.commit_time <= latest.get(commit.author.name, -1)
        if (is_early or len(commit.parents) > 1) and known >= {
            str(parent)[:DIGITS] for parent in commit.parent_ids
        }:
            known.add(str(commit.id)[:DIGITS])
    bases = _last_known(store, tip, known)
    return reduce(partial(merge, store), bases) if bases else None


def _is_stand_in(tx: Transaction, heir: Branch) -> bool:
    """Whether only other machines than the one that forgot started it. It may then lack notes."""
    roots = _roots(tx.store, tx.catalog.projects[heir].tip)
    return all(_action(root) in (_STAND_IN, _PROVISIONAL) for root in roots)


def _roots(store: Store, tip: str) -> list[pygit2.Commit]:
    return [commit for commit in store.commits(tip) if not commit.parent_ids]


def _action(commit: pygit2.Commit) -> str | None:
    return messages.trailers(commit.message).get("Action")


def _known_copies(copies: Mapping[str, str | None], known: Collection[str]) -> set[str]:
    return {copy[:DIGITS] for one, copy in copies.items() if copy and one[:DIGITS] in known}


def _last_known(store: Store, tip: str, known: Collection[str]) -> list[str]:
    """The first known commit on each way back from the tip."""
    bases, seen, pending = set(), set(), [tip]
    while pending:
        if (commit := pending.pop())[:DIGITS] in known:
            bases.add(commit)
        elif commit not in seen:
            seen.add(commit)
            pending += map(str, store.commit(commit).parent_ids)
    return sorted(bases)


def _facts(tx: Transaction, project: Project, heir: Branch) -> list[Record]:
    """The heir's first records: its checkouts, its name, and what it must stay apart from."""
    facts = [
        record | {"sequence": record["sequence"] + 1}
        for branch, record in tx.snapshot.on_record.values()
        if branch == project.branch
    ]
    facts.append(records.of_project(heir.key, project.records))
    if records.last_named(project.records):
        facts.append(project.naming(1))
    others = {r[end] for r in project.of_kind(records.APART) for end in ("project", "other")}
    others.add(project.branch.key)
    return facts + [{"kind": records.APART, "project": heir.key, "other": key} for key in others]


def _without_erased(store: Store, tip: str, legacy: Legacy) -> dict[str, str | None]:
    """For each commit, what is left of it after every erasure, in the order in which they came."""
    copies: dict[str, str | None] = {str(c.id): str(c.id) for c in store.commits(tip)}
    for erasure in legacy.erased:
        if last := copies[tip]:
            step = old_erasure.copy_without(store, old_erasure.trace(store, last, erasure))
            copies = {old: copy and step.get(copy) for old, copy in copies.items()}
    return copies


def _add_as_one_change(
    tx: Transaction, tip: str, heir: Branch, known: set[str], legacy: Legacy
) -> None:
    store, project = tx.store, tx.catalog.projects[heir]
    subjects = (messages.subject_of(one.message) for one in store.commits(project.tip))
    carried = (one.removeprefix(_CARRIED).split() for one in subjects if one.startswith(_CARRIED))
    bases = _last_known(store, tip, known.union(*carried))
    base = reduce(partial(merge, store), bases) if bases else None
    given, present = store.files(base), store.files(project.tip)
    if legacy.lacks_local_files:
        given = {path: blob for path, blob in given.items() if not is_local(path)}
    erased = [*entries.applied(project.records).values(), *tx.catalog.log_of(heir)]
    edits = {
        path: blob
        for path, blob in difference(
            present, merge_notes(store, given, tip, project.tip).files
        ).items()
        if path in present or path not in given or not any(one.has_name(path) for one in erased)
    }
    if edits:
        tx.writer().append(heir.ref, _CARRIED + tip[:DIGITS], edits)
