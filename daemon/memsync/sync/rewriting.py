"""Applying a project's log to its history, and taking in another history by one rule.

The rule: record the disk, apply to each side the entries that it has not had, make the commits that
both have the same commits, and merge. It is the same for a fetched branch and for a joined project,
and on the machine that ran ``forget`` as on those that hear of it later.

Everything here can be interrupted and run again. A branch is moved last, and until it has had every
entry, it is not pushed.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product

from memsync.merge.encodings import with_lines_added
from memsync.notes import index
from memsync.notes.text import decode
from memsync.projects import stored_homes
from memsync.projects.registry import StoredHome
from memsync.store import ancestry, entries, erasure, grafts, identities, layout, records
from memsync.store.entries import CUT, ERASE, LogEntry
from memsync.store.layout import Branch
from memsync.store.merging import merge, merge_into
from memsync.store.messages import FORGET, Author
from memsync.store.records import Record
from memsync.store.repository import Files, Store, difference
from memsync.store.tracing import MOVE_MARK, SHARED_MARK, Lineage, Trace, Traced, lineage_of
from memsync.store.writer import Writer
from memsync.sync import aside, forgetting, missed_unlink, news, scrubbing, trust
from memsync.sync.rewritten_folders import folders_of, note_outdated, record_folders
from memsync.sync.transaction import Transaction

Entries = Mapping[str, LogEntry]  # by id

_ATTEMPTS = 5  # at finding the folders at rest; each takes only what was written meanwhile


def due(tx: Transaction, branch: Branch) -> dict[str, LogEntry]:
    """The erasures and cuts that every branch of the project must have had.

    If it was linked to a project that has been forgotten, that is an erasure of that one's notes.
    """
    catalog = tx.catalog
    members = (catalog.projects[one] for one in catalog.family(branch) if one in catalog.projects)
    had = (entry for member in members for entry in entries.applied(member.records).values())
    erasures = {entry.id: entry for entry in had if entry.kind == ERASE}
    log = catalog.log_of(branch)
    erasures |= {one.id: one._replace(kind=ERASE) for one in log if one.names_its_notes}
    return erasures | entries.rewriting(log)


def missing(tx: Transaction, commit: str, wanted: Entries) -> list[LogEntry]:
    """Those of these entries that a history has not had, in order."""
    had = entries.applied(tx.store.records(commit)) if wanted else {}
    return sorted((one for one in wanted.values() if one.id not in had), key=lambda one: one.order)


def behind(tx: Transaction) -> list[Branch]:
    """The store's branches that lack an entry."""
    catalog = tx.catalog
    known = (*catalog.projects, *catalog.joined)
    logged = {catalog.resolve(branch) for branch in known if branch.id in catalog.logs}
    return [
        member
        for branch in sorted(logged)
        for member in tx.snapshot.family(branch)
        if member.id not in catalog.ended
        if due(tx, branch).keys() - entries.applied(catalog.projects[member].records).keys()
    ]


def apply_entries(tx: Transaction, branch: Branch, wanted: Entries) -> None:
    """Apply these entries to a branch, its folders, and what this machine keeps beside it."""
    store = tx.store
    if not (lacking := missing(tx, tx.catalog.projects[branch].tip, wanted)):
        return
    tx.registry.set_erasing(True)
    tx.registry.save()
    tx.erase_handoffs(branch)
    record_folders(tx, branch)
    for entry in lacking:
        news.note_erasure(tx, branch, entry)
    _apply_to_what_is_aside(tx, branch, lacking)
    rewrite, start = _Rewrite(tx, lacking), tx.catalog.projects[branch].tip
    cuts_it = any(concerns(tx, entry, start) for entry in lacking)
    new = _with_folders(tx, branch, rewrite)
    if rewrite.found:
        _follow_moves(tx, branch, rewrite.erased, lacking)
        scrubbing.scrub(tx, branch, rewrite.found, is_named=rewrite.is_named)
        if uncut := store.tip(branch.uncut_ref):
            store.move(branch.uncut_ref, brought_up(tx, uncut, _erasures(wanted)))
    if rewrite.erased or cuts_it:
        scrubbing.drop_copies(tx, branch)
    if cuts_it:
        scrubbing.drop_the_past(tx, branch)
    tx.registry.save()
    store.move(branch.ref, rewrite.with_records(new))


def _apply_to_what_is_aside(tx: Transaction, branch: Branch, lacking: list[LogEntry]) -> None:
    """What the user erases goes from there too. After a cut of theirs, no past is wanted."""
    trusted = {one.id: one for one in lacking if not trust.doubt_about_entry(tx.registry, one)}
    for ref, tip in aside.refs_of(tx, branch).items():
        if any(entry.kind == CUT for entry in trusted.values()):
            aside.drop(tx, ref)
        else:
            tx.store.move(ref, brought_up(tx, tip, trusted))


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
    if parted := missed_unlink.hand_over(tx, branch, late=ours, other=commit):
        _replace(tx, branch, parted)
    elif parted := missed_unlink.hand_over(tx, branch, late=commit, other=ours):
        commit = parted(commit)
    if both := _with_rival_cut(tx, branch, commit, wanted):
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
    _replace(tx, branch, lambda tip: agreed(tip)[0])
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
        _replace(tx, joined, lambda tip: grafts.agree(tx.store, winner, tip)[1])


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


def brought_up(tx: Transaction, commit: str, wanted: Entries) -> str:
    """A history that is no branch of the store, once it has had these entries."""
    if not (lacking := missing(tx, commit, wanted)):
        return commit
    rewrite = _Rewrite(tx, lacking)
    return rewrite.with_records(rewrite(commit))


def has_taken_in(tx: Transaction, ours: str, theirs: str) -> bool:
    """Whether nothing would be lost if ``ours`` took the place of ``theirs``."""
    if tx.store.contains(ours, theirs):
        return True
    had = entries.rewriting(entries.applied(tx.store.records(theirs)).values())
    return not missing(tx, ours, had) and identities.includes(tx.store, ours, theirs)


def concerns(tx: Transaction, entry: LogEntry, tip: str) -> bool:
    """Whether this is a cut of that history, and not only of one that it was joined with."""
    return entry.kind == CUT and not entry.known.isdisjoint(grafts.past_of(tx.store, tip))


def drop_uncut(tx: Transaction) -> None:
    """Let go of the history before each cut that no other machine's can get ahead of any more."""
    for key in tx.store.refs(layout.UNCUT):
        if _is_accepted(tx, tx.catalog.resolve(Branch(key))):
            tx.registry.set_erasing(True)
            tx.registry.save()
            tx.store.move(layout.UNCUT + key, None)


class _Rewrite:
    """What some entries make of a history. It can be given a longer one afterwards."""

    def __init__(self, tx: Transaction, lacking: list[LogEntry]) -> None:
        self.erased: list[Traced] = []
        self.found: Trace | None = None  # if any entry is an erasure
        self._tx, self._lacking = tx, lacking
        self._erasures = [entry for entry in lacking if entry.kind == ERASE]
        self._eraser = erasure.Eraser(tx.store, tx.git, self.is_named)
        self._doubts: list[Record] = []
        self._put_back: dict[str, str] = {}  # the notes that had been merged into an erased one

    def __call__(self, tip: str) -> str:
        store, git = self._tx.store, self._tx.git
        if self._erasures:
            lineage = lineage_of(store, git, tip)
            marks = {mark for one in self._erasures for mark in one.marks}
            self.erased = lineage.marked(marks)
            places = {place for note in self.erased for place in note.versions}
            for note in self.erased:
                for part in lineage.unmarked_parts(note, marks):
                    places -= part.versions.keys()
                    if note.is_present:
                        self._put_back[note.name] = list(part.versions.values())[-1]
            self.found = lineage.trace_versions(places)
            self._doubts = [doubt for one in self._erasures for doubt in self._left(lineage, one)]
            tip = self._eraser.rewrite(lineage.steps, self.found)
        for entry in self._lacking:
            if entry.kind == CUT:
                tip = grafts.cut(store, git, tip, entry)
        return tip

    def is_named(self, path: str) -> bool:
        return any(entry.has_name(path) for entry in self._erasures)

    def with_records(self, tip: str) -> str:
        """A child that says which entries it has had. Every machine would make the same."""
        store = self._tx.store
        writer = Writer(store, Author("memsync"), max(entry.time for entry in self._lacking))
        facts = [*(entry.as_record() for entry in self._lacking), *self._doubts]
        identity = identities.derived(
            identities.of(store, store.commit(tip)), list(map(records.as_object, facts))
        )
        notes = _with_index_lines(store, tip, self._put_back)
        return writer.commit(tip, "Note what was erased", notes, facts=facts, identity=identity)

    def _left(self, lineage: Lineage, entry: LogEntry) -> Iterator[Record]:
        """For ``status``: the notes that may be the erased one, and that nobody was asked about.

        Such a note seems to be it under another name. Or it has its name, in a history that began
        apart from the one that it was erased from, or that a merge brought to it.
        """
        own = lineage.marked(entry.marks)
        alike = [other for note in own for other in note.guessed]
        for note in own:
            parts = lineage.unmarked_parts(note, entry.marks)
            alike += (part for part in parts if note.name in self._put_back)
        if not own:
            alike = [note for note in lineage.notes if entry.has_name(note.name)]
        guessed_before_a_cut = lineage.guessed_to_be(entry.marks)
        for note in dict.fromkeys([*alike, *guessed_before_a_cut]):
            author = self._tx.store.commit(next(iter(note.versions))[0]).author
            is_earlier = (
                bool(own or guessed_before_a_cut) or note.started(self._tx.store) <= entry.time
            )
            if is_earlier and note not in self.erased and note.marks.isdisjoint(entry.spared):
                yield records.Returned(note.name, author.name, entry.time)


def _with_index_lines(store: Store, tip: str, notes: Files) -> Files:
    """Those of these notes that the history lacks, and its index with the last line of each."""
    files = store.files(tip)
    found = {path: blob for path, blob in notes.items() if path not in files}
    text = decode(store.read_note(files[index.INDEX])) if index.INDEX in files else ""
    unlisted, lines = found.keys() - index.targets((text or "").encode()), []
    if unlisted:
        for commit in store.commits(tip):
            blob = store.blob_at(str(commit.id), index.INDEX)
            if not blob:
                continue
            for entry in index.entries(decode(store.read_note(blob)) or ""):
                if entry.target in unlisted:
                    unlisted.remove(entry.target)
                    lines.append(entry.text)
    if lines and text is not None:
        old = store.read_note(files[index.INDEX]) if index.INDEX in files else b""
        found[index.INDEX] = store.add_blob(with_lines_added(old, lines))
    return found


def _note_revived(tx: Transaction, branch: Branch, sides: tuple[str, str]) -> None:
    """For ``status``: the notes that were deleted before a cut, and that an edit brought back."""
    store = tx.store
    roots = [grafts.roots(store, side) for side in sides]
    gone: set[str] = set()
    for side, late, own, others in zip(sides, sides[::-1], roots, roots[::-1], strict=True):
        for root, other in product(own, others):
            if others[other] < own[root]:
                lost = store.files(other).keys() - {*store.files(root), *store.files(side)}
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


def _replace(tx: Transaction, branch: Branch, rewrite: Callable[[str], str]) -> None:
    tip = tx.catalog.projects[branch].tip
    if rewrite(tip) != tip:
        tx.registry.set_erasing(True)
        record_folders(tx, branch)
        new = _with_folders(tx, branch, rewrite)
        before, after = (set(grafts.roots(tx.store, one).values()) for one in (tip, new))
        if before != after:  # a fuller root has come, so more of what was here is the past
            scrubbing.drop_the_past(tx, branch)
        tx.registry.save()
        tx.store.move(branch.ref, new)


def _with_folders(tx: Transaction, branch: Branch, rewrite: Callable[[str], str]) -> str:
    """Rewrite a branch's history, and bring its folders to the notes that this ends with.

    They get those by an ordinary commit on the old history and an ordinary pass, which loses
    nothing to a racing writer. The rewrite leaves that commit empty and keeps its identity. So a
    folder's base has the same notes in both histories, whenever the caller moves the branch.
    """
    store, start = tx.store, tx.catalog.projects[branch].tip
    tip, new = start, rewrite(start)
    if new == start:
        return new
    first, passed = new, folders_of(tx, branch)
    attempts = _ATTEMPTS if passed else 0  # with no folder to follow, there is nothing to wait for
    for _ in range(attempts):
        edits = difference(store.files(tip), store.files(new))
        tx.writer().append(branch.ref, "Bring the folders up to date", edits, action=FORGET)
        passed = record_folders(tx, branch)
        tip = tx.catalog.projects[branch].tip
        new = rewrite(tip)
        if store.files(new) == store.files(tip):
            break
    note_outdated(tx, branch, passed, start, first)
    return new


def _follow_moves(
    tx: Transaction, branch: Branch, erased: list[Traced], applied: list[LogEntry]
) -> None:
    """Erase the notes in the projects that they were moved to or from, if no machine has yet.

    If this history lacks an erased note, as after a cut, the marks that it took along find it.
    """
    erased_marks = {mark for note in erased for mark in note.marks}
    wanted = {mark for mark in erased_marks if mark.startswith(MOVE_MARK)}
    by_note = {entry.id for entry in tx.catalog.log_of(branch) if entry.kind == ERASE}
    for entry in applied:
        if entry.id in by_note and entry.marks.isdisjoint(erased_marks):
            certain = (mark for mark in entry.marks if not mark.startswith(SHARED_MARK))
            wanted |= set(certain) - entry.spared
    for target in scrubbing.marked_in_other_projects(tx, wanted, but=branch):
        has_moved = any(mark.startswith(MOVE_MARK) for mark in target.marks)
        log = tx.catalog.log_of(target.branch)
        if has_moved and all(entry.marks.isdisjoint(target.marks) for entry in log):
            own = [part for note in target.notes for part in _marked_parts(note, wanted)]
            forgetting.forget_notes(tx, target.branch, [replace(target, notes=own)])


def _marked_parts(note: Traced, marks: set[str]) -> list[Traced]:
    """Nobody was asked about a namesake that it has been merged with since."""
    return [part for part in note.parts if part.marks & marks] or [note]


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


def _erasures(wanted: Entries) -> dict[str, LogEntry]:
    return {key: entry for key, entry in wanted.items() if entry.kind == ERASE}


def _with_rival_cut(tx: Transaction, branch: Branch, commit: str, wanted: Entries) -> str | None:
    """If another machine's cut got ahead of this one's: both histories, merged as if uncut here.

    The two roots have no base, so merging those would bring back whatever either had removed.
    """
    store, uncut = tx.store, tx.store.tip(branch.uncut_ref)
    if uncut is None:
        return None
    own = grafts.past_of(store, uncut)
    rivals = grafts.roots(store, commit).values()
    if not any(own & other and own - other and other - own for other in rivals):
        return None
    erased = partial(brought_up, tx, wanted=_erasures(wanted))
    return merge(store, *grafts.agree(store, erased(commit), erased(uncut)))


def _is_accepted(tx: Transaction, branch: Branch) -> bool:
    project, stored = tx.catalog.projects.get(branch), tx.snapshot.stored_home(branch)
    if not (project and stored and stored.remote in tx.settings.all_remotes):
        return True
    theirs = tx.store.refs(layout.mirror_of(str(stored.remote)))
    cuts = {key: entry for key, entry in due(tx, branch).items() if entry.kind == CUT}
    if tx.snapshot.home(branch).remote != stored.remote:
        return cuts.keys() <= {layout.id_of(name) for name in theirs}
    there = theirs.get(branch.name)
    there = there and grafts.uncovered(tx.store, there)
    return bool(there and tx.store.contains(project.tip, there)) and not missing(
        tx, str(there), cuts
    )
