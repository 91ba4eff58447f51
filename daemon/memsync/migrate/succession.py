"""Making an heir's commits just as release 0.2.0 did, so that they meet those that it made."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial, reduce
from itertools import permutations

import pygit2
from msgspec import structs

from memsync.merge.renames import find_renames
from memsync.migrate.tombstones import DIGITS, Erasure, Fate, Legacy
from memsync.notes.index import is_index, links_from
from memsync.notes.names import is_local
from memsync.notes.text import blob_id, decode
from memsync.store import ancestry, entries, grafts, identities, layout, messages, records, tracing
from memsync.store.catalog import Project
from memsync.store.erasure import without_lines
from memsync.store.layout import Branch
from memsync.store.merging import merge, merge_into, merge_notes
from memsync.store.records import Record
from memsync.store.repository import Store, difference
from memsync.sync import forgetting, taking_in
from memsync.sync.transaction import Transaction

_CARRIED = "Carry over edits that were not synced, up to "  # a commit, which is not carried again
_STAND_IN = "stand-in"  # the action by which an older release started an heir in another's place
_PROVISIONAL = "provisional"  # likewise this one. That commit has nothing that the real heir lacks


def start(tx: Transaction, old: Branch, heir: Branch, fate: Fate) -> None:
    """Make an heir's first commits: the history without an erased note, or the last known notes."""
    store, project = tx.store, tx.catalog.projects[old]
    copies, facts = _without_erased(store, project.tip, fate.legacy), _facts(tx, project, heir)
    if fate.legacy.keeps_past:
        facts += (one for one in project.of_kind(records.Apart) if one.left)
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
                forgetting.add_to_log(tx, heir, entries.CUT, known=known)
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
        taking_in.take_in(tx, heir, tip, theirs_win=False)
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
    facts: list[Record] = [
        structs.replace(record, sequence=record.sequence + 1)
        for branch, record in tx.snapshot.on_record.values()
        if branch == project.branch
    ]
    facts.append(records.of_project(heir.key, project.records))
    if records.last_named(project.records):
        facts.append(project.naming(1))
    others = {key for one in project.of_kind(records.Apart) for key in (one.project, one.other)}
    others.add(project.branch.key)
    return facts + [records.Apart(heir.key, key) for key in others]


def _without_erased(store: Store, tip: str, legacy: Legacy) -> dict[str, str | None]:
    """For each commit, what is left of it after every erasure, in the order in which they came."""
    copies: dict[str, str | None] = {str(c.id): str(c.id) for c in store.commits(tip)}
    for erasure in legacy.erased:
        if last := copies[tip]:
            step = copy_without(store, trace(store, last, erasure))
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


# How release 0.2.0 copied a history without one note. It must stay just so.
#
# Every other change keeps its machine, its time and its place among the others. The copy of a
# commit depends only on that commit's past, so all machines make the same one. A machine that was
# offline copies its own history, and gets commits that continue those of the machine that erased.


_EMPTY = blob_id(b"")
_MOSTLY = 0.7  # of the words of a file that was renamed and changed at once

IsVersion = Callable[[str, str, str], bool]  # of a commit, a path and a blob


@dataclass
class FormerTrace:
    """Where one note is in a history."""

    tip: str
    paths: dict[str, set[str]] = field(default_factory=dict)  # by commit, oldest first
    touching: set[str] = field(default_factory=set)  # the commits that change it
    versions: set[tuple[str, str]] = field(default_factory=set)  # each a path and a blob
    indexes: set[tuple[str, str]] = field(default_factory=set)  # likewise, of every index
    names: set[str] = field(default_factory=set)  # also those that only an index has had

    def own_names(self, store: Store, commit: str) -> set[str]:
        """Its names, less those that another note has in this commit."""
        own = self.paths[commit]
        return {name for name in self.names if name in own or not store.blob_at(commit, name)}

    def as_trace(self) -> tracing.Trace:
        paths = {commit: frozenset(own) for commit, own in self.paths.items()}
        return tracing.Trace(self.tip, paths, self.versions, self.names)


def trace(store: Store, tip: str, erasure: Erasure) -> FormerTrace:
    """Find the erased note in a history: from the commits that began it, through all its names."""
    found = _follow(store, tip, lambda commit, path, _: erasure.starts_at(commit, path))
    if not found.versions:  # a `--keep-notes` lies in between, so only the texts can tell
        found = _follow(
            store, tip, lambda _, path, blob: blob != _EMPTY and erasure.has_version(path, blob)
        )
    lines = {
        (posixpath.dirname(index), line)
        for index, blob in found.indexes
        for line in (decode(store.read_note(blob)) or "").splitlines()
    }
    listed = {link.target for directory, line in lines for link in links_from(directory, line)}
    found.names.update(filter(erasure.has_name, listed))
    return found


def _follow(store: Store, tip: str, is_it: IsVersion) -> FormerTrace:
    """Trace a note from the versions that ``is_it`` accepts, through edits, renames and merges.

    A new note that takes a name which this one had given up is another note, and is not traced.
    """
    found, merged_in = _follow_forward(store, tip, is_it, set()), set[tuple[str, str]]()
    while more := set(_merged_in(store, found)) - merged_in:
        merged_in |= more
        found = _follow_forward(store, tip, is_it, merged_in)
    return found


def copy_without(store: Store, found: FormerTrace) -> dict[str, str | None]:
    """For each commit, what takes its place. One that is left with nothing to say is dropped.

    Records are left out too, since they are about the old project. No ref is moved.
    """

    @cache
    def unlisted(index: str, blob: str, names: frozenset[str]) -> str:
        is_text = store.fits(blob)
        return store.add_blob(without_lines(index, store.read(blob), names)) if is_text else blob

    indexes = {path for path, _ in found.indexes}
    copies: dict[str, str | None] = {}
    for old in found.paths:
        commit, names = store.commit(old), frozenset(found.own_names(store, old))
        notes: dict[str, str | None] = {
            index: unlisted(index, blob, names)
            for index in indexes
            if (blob := store.blob_at(old, index))
        }
        notes |= dict.fromkeys(names)
        edits = {layout.tree_path(path): blob for path, blob in notes.items()}
        parents = dict.fromkeys(filter(None, (copies[str(one)] for one in commit.parent_ids)))
        message = commit.message
        if old in found.touching and len(commit.parent_ids) < 2:
            message = messages.without(message, names)
        copies[old] = _copy(store, commit, [*parents], edits | {layout.RECORDS: None}, message)
    return copies


def _copy(
    store: Store,
    old: pygit2.Commit,
    parents: list[str],
    edits: Mapping[str, str | None],
    message: str,
) -> str | None:
    """If it would change nothing, its parent stands for it, or None where it has no parent."""
    tree = store.edit_tree(old.tree, edits)
    if tree is None and not parents:
        return None
    copy = store.copy_commit(old, parents, tree, message)
    is_empty = len(parents) == 1 and store.commit(parents[0]).tree_id == store.commit(copy).tree_id
    return parents[0] if is_empty else copy


def _follow_forward(
    store: Store, tip: str, is_it: IsVersion, also: set[tuple[str, str]]
) -> FormerTrace:
    """``also`` has commits and paths at which the note starts too."""
    found = FormerTrace(tip)
    for commit in ancestry.oldest_first(store, tip):
        name, parents = str(commit.id), commit.parents
        before = [found.paths[str(parent.id)] for parent in parents] or [set()]
        changes = [ancestry.changed(parent, commit) for parent in parents] or [
            ancestry.changed(None, commit)
        ]
        # What differs from every parent. Anything else is the note if it is in that parent.
        written = {
            p: blob
            for p, (_, blob) in changes[0].items()
            if blob and all(p in one for one in changes)
        }
        action = messages.trailers(commit.message).get("Action")

        own = {path for path in written if (name, path) in also or is_it(name, path, written[path])}
        if action == "restore":
            own |= {path for path in written if (path, written[path]) in found.versions}
        for paths, changed in zip(before, changes, strict=True):
            untouched, edited_here = paths - changed.keys(), paths & written.keys()
            own |= untouched | edited_here | _new_names(store, paths, changed, written, action)
            if not changed.keys().isdisjoint(own | paths):
                found.touching.add(name)

        found.paths[name] = own
        found.names |= own
        found.versions |= {(path, written[path]) for path in own & written.keys()}
        found.indexes |= {(path, blob) for path, blob in written.items() if is_index(path)}
    return found


def _merged_in(store: Store, found: FormerTrace) -> Iterator[tuple[str, str]]:
    """The commits of a file of its name that began apart from it, and that a merge made one."""
    has_had_it: set[str] = set()
    for commit, own in found.paths.items():
        parents = list(map(str, store.commit(commit).parent_ids))
        if own or not has_had_it.isdisjoint(parents):
            has_had_it.add(commit)
        for one, other in permutations(parents, 2):
            for path in found.paths[one] - found.paths[other]:
                if store.blob_at(other, path) and (path in own or other not in has_had_it):
                    changes = ancestry.changes(store, other, since=one)
                    yield from ((c.commit, path) for c in changes if c.path == path and c.blob)


def _new_names(
    store: Store,
    own: set[str],
    changed: Mapping[str, tuple[str | None, str | None]],
    written: Mapping[str, str],
    action: str | None,
) -> set[str]:
    """The paths to which this commit renamed the note.

    A new file with much text of its own does not count, even if the note's text went into it.
    """
    gone = {path: old for path, (old, new) in changed.items() if old and not new}
    if own.isdisjoint(gone):
        return set()
    come = {path: blob for path, blob in written.items() if changed[path][0] is None}
    return {
        new
        for old, new in find_renames(gone, come, store.read_note).items()
        if old in own and (action == "mv" or _is_mostly(store, come[new], gone[old]))
    }


def _is_mostly(store: Store, blob: str, earlier: str) -> bool:
    words, known = (store.read_note(one).split() for one in (blob, earlier))
    return sum(map(set(known).__contains__, words)) >= _MOSTLY * len(words)
