"""What every machine does once a project has had an ``unlink``, whichever machine ran it.

The checkouts leave, and their held versions go along. So do the notes that they wrote on a machine
that had not heard of it yet.
"""

from collections.abc import Collection, Mapping, Sequence, Set
from posixpath import dirname
from typing import NamedTuple

from memsync.merge.folder import Side, merge_folder
from memsync.merge.note import Version, merge_note
from memsync.merge.renames import find_renames
from memsync.notes.index import INDEX, is_index, without_entries
from memsync.projects import stored_homes
from memsync.projects.decisions import checkout_record
from memsync.projects.registry import EARLIER, MOVED, Checkout, StoredHome, new_id
from memsync.store import ancestry, layout, messages, records
from memsync.store.catalog import Project
from memsync.store.dividing import Members, divide
from memsync.store.layout import Branch, key_for
from memsync.store.merging import marked_renames, merge_all
from memsync.store.messages import UNLINK, Author
from memsync.store.records import Apart
from memsync.store.repository import Edits, Files, Store, difference
from memsync.store.tracing import SHARED_MARK, Traced, lineage_of, origin_of
from memsync.store.writer import Writer
from memsync.sync import scrubbing, strays
from memsync.sync.transaction import Transaction
from memsync.sync.unlinking import marks_for_both, start_alone, start_apart, with_its_past

TAKE_OUT = "Take out what an unlinked checkout wrote meanwhile"

_Mark = tuple[str, str | None]  # a trailer


def follow(tx: Transaction, branch: Branch) -> None:
    """Do this machine's part of each ``unlink`` that the project has had.

    That comes before any folder is written or anything is pushed.
    """
    project = tx.catalog.projects[branch]
    gone = records.departed(project.records)
    for apart in project.of_kind(Apart):
        if (checkouts := gone.intersection(apart.left)) and layout.KEY.fullmatch(apart.project):
            start_if_missing(tx, project, apart, checkouts)
            _hand_over_held(tx, branch, tx.catalog.resolve(Branch(apart.project)), checkouts)
    _hand_over(tx, project)


def leave_forgotten(tx: Transaction) -> None:
    """Take this machine's checkouts out of a project that was forgotten after they were unlinked.

    What they wrote meanwhile was not named by that ``forget``, and goes along. If their new project
    has not come to this machine, they get one of their own, which stays here and is asked about.
    """
    ended = tx.catalog.ended
    whole = tx.catalog.projects.keys() - tx.catalog.joined.keys() if ended else ()
    for old in [one for one in whole if one.id in ended and ended[one.id].left]:
        successors = set(map(tx.snapshot.present_id, ended))
        if successors.issuperset(map(tx.snapshot.present_id, ended[old.id].apart)):
            continue  # whatever they left for was forgotten too
        for checkout in tx.snapshot.checkouts_in(old):
            if checkout.id not in (left := ended[old.id].left):
                continue
            fresh, record = tx.snapshot.on_record.get(checkout.id, (old, None))
            if record and fresh.id not in ended and fresh != old:
                _take_later_versions(tx, old, fresh, checkout)
            else:
                fresh = Branch(key_for(checkout.name, new_id()))
                stored_homes.inherit(tx.registry, fresh.id, StoredHome(kept=EARLIER))
                # One above the record that the `unlink` gave it, which may yet arrive.
                record = start_alone(tx, old, fresh, checkout, checkout.sequence + 2, left)
            _hand_over_held(tx, old, fresh, {checkout.id})
            moved = checkout._replace(project=fresh.key, sequence=record.sequence)
            for path, folder in list(tx.registry.folders.items()):
                if folder.checkout == checkout.id and folder.branch and not folder.alone:
                    strays.change_hands(tx, path, moved, None)
            tx.registry.put(moved)
            tx.registry.save()


def _take_later_versions(tx: Transaction, old: Branch, fresh: Branch, checkout: Checkout) -> None:
    """With no commit in common, only the times tell which of its versions the new project lacks."""
    store, tip = tx.store, with_its_past(tx, old, tx.catalog.projects[old].tip)
    taken, _ = divide(store, tip, set(tx.catalog.ended[old.id].left))
    known: dict[str, float] = {}
    for change in ancestry.changes(store, tx.catalog.projects[fresh].tip):
        known.setdefault(change.path, change.time)
    paths = {
        change.path
        for change in ancestry.changes(store, tip)
        if change.trailers.get("Checkout") == checkout.id
        if change.time > known.get(change.path, 0)
    }
    own = {path: blob for path, blob in store.files(tip).items() if not is_index(path)}
    if paths:
        hand_to(tx, old, fresh, _added(store, paths | {INDEX}, {**own, **taken}, tx.notes(fresh)))


def start_if_missing(tx: Transaction, old: Project, apart: Apart, gone: Set[str]) -> None:
    """This machine's checkouts leave even for a project that has not come to it.

    That was moved or kept back before its first push. So it stays here, until a remote brings it.
    """
    now, store, fresh = tx.snapshot, tx.store, Branch(apart.project)
    own = [one for one in now.checkouts_in(old.branch) if one.id in gone]
    if not own or fresh.id in now.ended or any(one.id == fresh.id for one in tx.catalog.projects):
        return
    stored_homes.inherit(tx.registry, fresh.id, StoredHome(kept=now.why_kept(old.branch) or MOVED))
    unlinks = (str(one.id) for one in store.commits_by(old.tip, UNLINK) if one.parent_ids)
    having = [commit for commit in unlinks if apart in store.records(commit)]
    checkouts = [
        checkout_record(now.evidence(one), now.machine_name, max(apart.left[one.id], one.sequence))
        for one in own
    ]
    start_apart(tx, apart, having[-1] if having else None, checkouts)


def _hand_over_held(tx: Transaction, old: Branch, fresh: Branch, gone: Set[str]) -> None:
    """Move the versions that were held from those checkouts, so that ``forget`` finds them."""
    store = tx.store
    if fresh == old or not is_known(tx, fresh):
        return
    for member in tx.snapshot.family(old):
        theirs = []
        for version in scrubbing.held_versions(tx, member, tx.catalog.projects[old].tip):
            commit = store.commit(version.commit)
            if (checkout := messages.trailers(commit.message).get("Checkout")) in gone:
                theirs.append(version)
                if fresh.id not in tx.catalog.ended:
                    writer = Writer(store, Author(commit.author.name, checkout), commit.author.time)
                    held = {version.path: version.blob}
                    writer.append(fresh.held_ref, f"Hold {version.path}", held, action="hold")
        if theirs:
            scrubbing.drop_held(tx, member, theirs)


def _hand_over(tx: Transaction, project: Project) -> None:
    """Move on what was done to unlinked checkouts' notes on a machine that had not heard of that.

    It arrives in the old project by a merge, and belongs in their new one.
    """
    store, tip = tx.store, project.tip
    if not (gone := records.departed(project.records)):
        return
    unlinks = [str(one.id) for one in store.commits_by(tip, UNLINK) if one.parent_ids]
    leaving = [
        (theirs, checkouts)
        for record in project.of_kind(Apart)
        if (checkouts := gone.intersection(record.left))
        if (theirs := tx.catalog.resolve(Branch(record.project))) != project.branch  # linked again
    ]
    late: dict[Branch, list[Late]] = {}  # checkouts that left one by one may share a project now
    for theirs, checkouts in leaving:
        if changes := _late_changes(tx, tip, checkouts, theirs, unlinks):
            late.setdefault(theirs, []).extend(changes)
    if not (late or (unlinks and _was_replayed(store, unlinks[0]))):
        return
    if not all(is_known(tx, theirs) for theirs in late):
        return  # they stay, until a machine that has the new projects moves them
    ended, files = tx.catalog.ended, store.files(tip)
    every = (change for changes in late.values() for change in changes)
    touched = {path for change in every for path in difference(change.before, change.after)}
    left = divide(store, tip, gone)[1] if touched else files
    news = {one: merged_in(tx, one, late[one]) for one in late if one.id not in ended}
    for theirs in {theirs for theirs, _ in leaving} - {tx.catalog.resolve(project.branch)}:
        handed = [news.get(theirs, {}), *(one.after for one in late.get(theirs, ()))]
        left = _without_notes(store, left, _copies(tx, tip, left, theirs, handed))
    touched |= {path for path in files if is_index(path) or path not in left}
    marks: list[_Mark] = []
    for theirs, own_news in news.items():
        marks += (own := marks_for_both(tx, tip, own_news.keys() & files.keys(), left))
        hand_to(tx, project.branch, theirs, own_news, own)
    edits = {path: left.get(path) for path in touched if left.get(path) != files.get(path)}
    tx.writer().append(project.branch.ref, TAKE_OUT, edits, action=UNLINK, trailers=marks)


def _was_replayed(store: Store, commit: str) -> bool:
    """A cut has put it on top of other edits, so notes that it took out may be back."""
    return messages.REPLAYED in messages.trailers(store.commit(commit).message)


def _copies(
    tx: Transaction,
    tip: str,
    left: Files,
    theirs: Branch,
    handed: Sequence[Mapping[str, str | None]],
) -> set[str]:
    """The notes among those ``left`` that are that project's, and would bring it no new line.

    It is being ``handed`` some versions now. A note that the user has brought back since the
    ``unlink`` is wanted here.
    """
    if theirs not in tx.catalog.projects:
        return set()
    store = tx.store
    by_mark = {
        origin_of(mark): note
        for note in lineage_of(store, tx.git, tx.catalog.projects[theirs].tip).notes
        if note.is_present and not any(SHARED_MARK in mark for mark in note.lasting_marks)
        for mark in note.lasting_marks
    }
    here, unlinks = lineage_of(store, tx.git, tip), store.commits_by(tip, UNLINK)
    commands = (step.commit for step in here.steps if step.action in ("restore", "mv"))
    since = {one for one in commands if any(store.contains(one, str(it.id)) for it in unlinks)}

    def lines(*blobs: str | None) -> set[bytes]:
        texts = map(store.read_note, filter(None, blobs))
        return {line.removeprefix(b"> ") for text in texts for line in text.splitlines()}

    def adds_nothing(name: str, other: Traced) -> bool:
        now = (files.get(path) for files in handed for path in (name, other.name))
        return lines(left[name]) <= lines(*other.versions.values(), *now)

    return {
        note.name
        for note in here.notes
        if note.is_present and note.name in left
        if since.isdisjoint(commit for commit, _ in note.versions)
        if any(adds_nothing(note.name, by_mark[it]) for it in note.marks & by_mark.keys())
    }


def _without_notes(store: Store, files: Files, notes: Set[str]) -> Files:
    """A folder without these notes and their index lines."""
    rest = {path: blob for path, blob in files.items() if path not in notes}
    for path in filter(is_index, list(rest)):
        text = without_entries(store.read_note(rest[path]), notes, dirname(path))
        rest[path] = store.add_blob(text)
    return rest


def is_known(tx: Transaction, branch: Branch) -> bool:
    """Whether this machine has the project, or knows that it was forgotten."""
    return branch in tx.catalog.projects or branch.id in tx.catalog.ended


class Late(NamedTuple):
    """One machine's changes to the unlinked checkouts' notes."""

    commit: str  # the last
    before: Files
    after: Files


def _late_changes(
    tx: Transaction, tip: str, checkouts: Set[str], theirs: Branch, unlinks: list[str]
) -> list[Late]:
    """``unlinks`` have dealt with all that led to them. The latest is first; a cut leaves none."""
    store, last = tx.store, next(iter(unlinks), None)
    members, found = Members(store), list[Late]()
    for commit in reversed(list(ancestry.oldest_first(store, tip, since=last))):
        name, writer = str(commit.id), messages.trailers(commit.message).get("Checkout")
        is_late = writer in checkouts or not checkouts.isdisjoint(members.at(name))
        done = (*unlinks, *(one.commit for one in found))
        if is_late and not any(store.contains(one, name) for one in done):
            bases = ancestry.merge_bases(store, name, last) if last else []
            marks = marks_ever_had(tx, theirs)
            before = divide(store, merge_all(store, bases), checkouts, marks)[0] if bases else {}
            found.append(Late(name, before, divide(store, name, checkouts, marks)[0]))
    return found


def marks_ever_had(tx: Transaction, branch: Branch) -> set[str]:
    """Of all the notes that it has had. They tell those in a history that has been cut."""
    if branch.id in tx.catalog.ended:
        return set(tx.catalog.ended[branch.id].marks)
    project = tx.catalog.projects.get(branch)
    notes = lineage_of(tx.store, tx.git, project.tip).notes if project else []
    return {mark for note in notes for mark in note.marks}


def merged_in(tx: Transaction, branch: Branch, late: list[Late]) -> Edits:
    """The edits that give a project those changes."""
    store, files = tx.store, tx.notes(branch)
    last_change = ancestry.LastChanges(store, tx.catalog.projects[branch].tip).of
    for one in late:
        after = dict(one.after)
        if INDEX in one.before:  # with its last line gone, it is empty and not deleted
            after.setdefault(INDEX, store.add_blob(b""))
        theirs = Side(after, ancestry.LastChanges(store, one.commit).of)
        merged = merge_folder(one.before, Side(files, last_change), theirs, store.read_note).files
        files = {
            path: it if isinstance(it, str) else store.add_blob(it) for path, it in merged.items()
        }
    return difference(tx.notes(branch), files)


def hand_to(
    tx: Transaction, source: Branch, target: Branch, news: Edits, marks: Sequence[_Mark] = ()
) -> None:
    """A project that gets text from one that stays here stays too."""
    if not news:
        return
    if kept := tx.snapshot.why_kept(source):
        stored_homes.inherit(tx.registry, target.id, StoredHome(kept=kept))
        tx.registry.save()
    before = tx.notes(target)
    gone = {path: before[path] for path, blob in news.items() if not blob and path in before}
    come = {path: blob for path, blob in news.items() if blob and path not in before}
    renames = marked_renames(find_renames(gone, come, tx.store.read_note), gone, come)
    said = [*marks, *messages.of_renames(renames)]
    tx.writer().append(target.ref, "Take in what was written meanwhile", news, trailers=said)


def _added(store: Store, paths: Collection[str], versions: Files, present: Files) -> Edits:
    """The edits that add these versions' text to the notes that are present."""
    edits = {}
    for path in paths:
        new, here = versions.get(path), present.get(path)
        if new and here and new != here:
            sides = Version(store.read_note(here), "", 0), Version(store.read_note(new), "", 1)
            merged = merge_note(path, b"", *sides)
            edits[path] = new if merged is None else store.add_blob(merged)
        elif new and not here:
            edits[path] = new
    return edits
