"""Applying a project's log of erasures and cuts to its history and its folders.

It is the same on the machine that ran ``forget`` as on those that hear of it later. Everything here
can be interrupted and run again. A branch is moved last, and until it has had every entry, it is
not pushed.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from memsync.merge.encodings import with_lines_added
from memsync.notes import index
from memsync.notes.text import decode
from memsync.store import entries, erasure, grafts, identities, layout, records
from memsync.store.entries import CUT, ERASE, LogEntry
from memsync.store.layout import Branch
from memsync.store.messages import FORGET, Author
from memsync.store.records import Record
from memsync.store.repository import Files, Store, difference
from memsync.store.tracing import MOVE_MARK, SHARED_MARK, Lineage, Trace, Traced, lineage_of
from memsync.store.writer import Writer
from memsync.sync import aside, forgetting, news, scrubbing, trust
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
            store.move(branch.uncut_ref, brought_up(tx, uncut, erasures_among(wanted)))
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


def brought_up(tx: Transaction, commit: str, wanted: Entries) -> str:
    """A history that is no branch of the store, once it has had these entries."""
    if not (lacking := missing(tx, commit, wanted)):
        return commit
    rewrite = _Rewrite(tx, lacking)
    return rewrite.with_records(rewrite(commit))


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


def rewrite_branch(tx: Transaction, branch: Branch, rewrite: Callable[[str], str]) -> None:
    """Replace a branch's history, if the rewrite changes it. Its folders follow."""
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


def erasures_among(wanted: Entries) -> dict[str, LogEntry]:
    return {key: entry for key, entry in wanted.items() if entry.kind == ERASE}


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
