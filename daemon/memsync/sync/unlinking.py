"""Taking checkouts out of a project, each side with the notes that it wrote.

The old project says which checkouts have left, and for which project. That is enough for every
other machine to follow, even if the new project has gone to a remote that it lacks.
"""

from collections.abc import Collection, Mapping, Sequence, Set
from itertools import islice
from typing import NamedTuple

from memsync.merge.note import Version, merge_note
from memsync.notes.index import INDEX, is_index
from memsync.projects import outgoing, stored_homes
from memsync.projects.decisions import checkout_record
from memsync.projects.evidence import Evidence
from memsync.projects.matching import same_projects
from memsync.projects.registry import EARLIER, MOVED, Checkout, StoredHome, new_id
from memsync.store import ancestry, identities, layout, messages, records
from memsync.store.ancestry import divide
from memsync.store.catalog import Project
from memsync.store.layout import Branch, id_of, key_for
from memsync.store.messages import UNLINK, Author
from memsync.store.records import Apart, CheckoutRecord
from memsync.store.repository import Edits, Files, Store, difference
from memsync.store.tracing import lineage_of, move_mark, shared_mark
from memsync.store.writer import Writer
from memsync.sync import scrubbing, strays
from memsync.sync.transaction import Transaction

_UNLINKED = "Unlinked"  # a trailer: the id of the checkout that the user named


class Parting(NamedTuple):
    project: Project
    leaving: list[Evidence]  # the checkout that was named comes first
    taken: Files
    left: Files


def plan_unlink(tx: Transaction, checkout: Checkout) -> Parting | None:
    """What an ``unlink`` of this checkout would do. None if it has its project to itself."""
    project = tx.catalog.projects.get(checkout.branch) if checkout.branch else None
    members = [one for one, branch in tx.snapshot.everyone.items() if branch == checkout.branch]
    if project is None or len(members) < 2:
        return None
    own = tx.registry.evidence(checkout)
    # Its clones go along, unless the rules say that all are its clones: unlink outranks them.
    clones = next(group for group in same_projects(dict.fromkeys(members)) if own in group)
    leaving = [own, *(clones - {own} if len(clones) < len(members) else ())]
    return Parting(project, leaving, *divide(tx.store, project.tip, {e.checkout for e in leaving}))


def unlink(tx: Transaction, parting: Parting) -> None:
    """Start a project for the leaving checkouts, and move the notes that they wrote into it.

    Both projects get a record that keeps the rules from joining them again.
    """
    old, named = parting.project, parting.leaving[0]
    fresh = Branch(key_for(named.name, new_id()))
    checkouts = _next_records(tx, parting.leaving)
    left = Apart(fresh.key, old.branch.key, {one.checkout: one.sequence for one in checkouts})
    marks = _marks(tx, old.tip, parting.taken.keys(), parting.left)
    parted = tx.writer().commit(
        old.tip,
        f"Take out the notes that {named.name} wrote",
        difference(tx.store.files(old.tip), parting.left),
        facts=[left],
        action=UNLINK,
        trailers=[(_UNLINKED, named.checkout), *marks],
    )
    _inherit_home(tx, fresh, old.branch)
    _start_apart(tx, left, parted, checkouts)
    tx.store.move(old.branch.ref, parted)


def complete(tx: Transaction, branch: Branch) -> None:
    """Do this machine's part of each ``unlink`` that the project has had.

    That comes before any folder is written or anything is pushed.
    """
    project = tx.catalog.projects[branch]
    gone = records.departed(project.records)
    for apart in project.of_kind(Apart):
        if (checkouts := gone.intersection(apart.left)) and layout.KEY.fullmatch(apart.project):
            _start_if_missing(tx, project, apart, checkouts)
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
                record = _start_alone(tx, old, fresh, checkout, checkout.sequence + 2, left)
            _hand_over_held(tx, old, fresh, {checkout.id})
            for path, folder in list(tx.registry.folders.items()):
                if folder.checkout == checkout.id and folder.branch and not folder.alone:
                    strays.change_hands(tx, path, checkout, None)
            tx.registry.put(checkout._replace(project=fresh.key, sequence=record.sequence))
            tx.registry.save()


def _take_later_versions(tx: Transaction, old: Branch, fresh: Branch, checkout: Checkout) -> None:
    """With no commit in common, only the times tell which of its versions the new project lacks."""
    store, tip = tx.store, tx.catalog.projects[old].tip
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
    if paths and (news := _applied(store, paths | {INDEX}, {}, {**own, **taken}, tx.notes(fresh))):
        _keep_with(tx, old, fresh)
        tx.writer().append(fresh.ref, "Take in what was written meanwhile", news)


def part_ways(tx: Transaction, checkout: Checkout) -> None:
    """Give a checkout whose origin has changed a new project, with the notes that it wrote.

    Unlike ``unlink``, this takes nothing out of the old project, since the repository may only have
    been renamed. ``status`` asks about that.
    """
    assert checkout.branch is not None
    old, evidence = checkout.branch, tx.registry.evidence(checkout)
    fresh = Branch(key_for(checkout.name, new_id()))
    sequence = _next_records(tx, [evidence])[0].sequence
    _inherit_home(tx, fresh, old)
    _start_alone(tx, old, fresh, checkout, sequence, {checkout.id})
    tx.registry.put(
        checkout._replace(
            project=fresh.key, sequence=sequence, recorded=evidence, parted_from=old.key
        )
    )


def _start_alone(
    tx: Transaction,
    old: Branch,
    fresh: Branch,
    checkout: Checkout,
    sequence: int,
    writers: Set[str],
) -> CheckoutRecord:
    """Start a project for the checkout, with a copy of the notes that these checkouts wrote."""
    tx.registry.save()  # first, or a crash would leave a project that has no home
    tip = tx.catalog.projects[old].tip
    taken, _ = divide(tx.store, tip, set(writers))
    record = checkout_record(tx.registry.evidence(checkout), tx.settings.machine_name, sequence)
    tx.writer(checkout).append(
        fresh.ref,
        f"Start with the notes that {checkout.name} wrote",
        taken,
        facts=[records.of_project(fresh.key, [record]), record],
        written=_written(tx.store, tip, taken),
    )
    return record


def removals(tx: Transaction, remote: str, theirs: Mapping[str, str]) -> dict[str, str]:
    """Commits that carry out an ``unlink`` on a remote which no longer gets the project.

    Say that a wrong link brought private notes into a project, which was pushed, and is kept here
    by now. The other machines would have those notes for good. So this makes a child of the
    remote's own tip that only takes them out. The commits are returned by branch name.
    """
    return {
        branch.name: commit
        for branch in outgoing.left_there(tx.snapshot, remote, theirs)
        if (commit := _removal(tx, tx.catalog.projects[branch], theirs[branch.name], remote))
    }


def _removal(tx: Transaction, project: Project, theirs: str, remote: str) -> str | None:
    if not records.departed(project.records):
        return None
    known, now = tx.store.records(theirs), tx.snapshot
    linked = {record.checkout for record in records.of_kind(known, CheckoutRecord)}
    pending = (records.departed(project.records) & linked) - records.departed(known)
    facts = []
    for record in project.of_kind(Apart):
        # Another machine's checkout can only leave for a project that it will get.
        is_sent = now.home(Branch(record.project)).remote == remote
        left = {
            checkout: sequence
            for checkout, sequence in record.left.items()
            if checkout in pending and (is_sent or checkout in now.checkouts)
        }
        if left:
            fresh = record.project if is_sent else key_for("", id_of(record.project))
            facts.append(Apart(fresh, project.branch.key, left))
    if not facts:
        return None
    _, rest = divide(tx.store, theirs, {checkout for fact in facts for checkout in fact.left})
    edits = difference(tx.store.files(theirs), rest)
    subject = "Take out the notes that an unlinked checkout wrote"
    return tx.writer().commit(theirs, subject, edits, facts=facts, action=UNLINK)


def _next_records(tx: Transaction, leaving: Sequence[Evidence]) -> list[CheckoutRecord]:
    found = []
    for evidence in leaving:
        _, last = tx.snapshot.on_record.get(evidence.checkout, (None, None))
        machine, sequence = (last.machine, last.sequence) if last else ("", 0)
        found.append(checkout_record(evidence, machine, sequence + 1))
    return found


def _inherit_home(tx: Transaction, fresh: Branch, old: Branch) -> None:
    now = tx.snapshot
    stored = now.stored_home(old) or StoredHome()
    stored_homes.inherit(tx.registry, fresh.id, StoredHome(stored.remote, now.why_kept(old)))
    tx.registry.save()


def _written(store: Store, tip: str, notes: Files) -> dict[str, float]:
    return ancestry.written_times(store, tip, notes.keys() & store.files(tip))


def _marks(tx: Transaction, tip: str, taken: Set[str], left: Files) -> list[tuple[str, str | None]]:
    """Trailers for both histories, by which ``forget`` finds these notes in the other."""
    notes = sorted(path for path in taken if not is_index(path))
    earlier = lineage_of(tx.store, tx.git, tip).marks_of_moves()
    marks = [(path, (shared_mark if path in left else move_mark)(new_id())) for path in notes]
    marks += ((path, mark) for path in notes if path not in left for mark in earlier.get(path, ()))
    return list(messages.of_marks(marks))


def _start_apart(
    tx: Transaction, apart: Apart, parted: str | None, checkouts: list[CheckoutRecord]
) -> None:
    """``parted`` is the commit that took the notes out of the old project, if that still has it."""
    fresh = Branch(apart.project)
    first = _first_commit(tx.store, parted, apart.left.keys()) if parted else None
    facts: list[records.Record] = [records.of_project(fresh.key, checkouts), *checkouts]
    facts.append(Apart(fresh.key, apart.other))
    tx.store.move(fresh.ref, tx.writer().commit(first, f"Part from {apart.other}", facts=facts))


def _first_commit(store: Store, parted: str, checkouts: Set[str]) -> str:
    """Every machine makes the same, so that their later changes to the new project have a base."""
    commit = store.commit(parted)
    before, said = str(commit.parent_ids[0]), commit.message
    taken, _ = divide(store, before, set(checkouts))
    machine_id, time = messages.machine_of(said) or (None, commit.commit_time)
    named = messages.trailers(said).get(_UNLINKED, min(checkouts))
    return Writer(store, Author(commit.author.name, named, machine_id=machine_id), time).commit(
        None,
        "Start with the notes that an unlinked checkout wrote",
        taken,
        written=_written(store, before, taken),
        trailers=messages.of_marks(messages.marks(said)),
        identity=identities.derived(UNLINK, identities.of(store, commit)),
    )


def _start_if_missing(tx: Transaction, old: Project, apart: Apart, gone: Set[str]) -> None:
    """This machine's checkouts leave even for a project that has not come to it.

    That was moved or kept back before its first push. So it stays here, until a remote brings it.
    """
    now, store, fresh = tx.snapshot, tx.store, Branch(apart.project)
    own = [one for one in now.checkouts_in(old.branch) if one.id in gone]
    is_known = any(branch.id == fresh.id for branch in tx.catalog.projects) or fresh.id in now.ended
    if not own or is_known:
        return
    stored_homes.inherit(tx.registry, fresh.id, StoredHome(kept=now.why_kept(old.branch) or MOVED))
    tx.registry.save()
    unlinks = (str(one.id) for one in store.commits_by(old.tip, UNLINK) if one.parent_ids)
    having = [commit for commit in unlinks if apart in store.records(commit)]
    checkouts = [
        checkout_record(now.evidence(one), now.machine_name, max(apart.left[one.id], one.sequence))
        for one in own
    ]
    _start_apart(tx, apart, having[-1] if having else None, checkouts)


def _hand_over_held(tx: Transaction, old: Branch, fresh: Branch, gone: Set[str]) -> None:
    """Move the versions that were held from those checkouts, so that ``forget`` finds them."""
    store = tx.store
    if fresh == old or not (fresh in tx.catalog.projects or fresh.id in tx.catalog.ended):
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
    """Move on what a checkout wrote on a machine that had not heard of its ``unlink``.

    Those notes arrive in the old project by a merge, and belong in the checkout's new one.
    """
    store, tip = tx.store, project.tip
    gone = records.departed(project.records)
    # After a merge with a cut history, `rewriting.py` may have added one commit.
    if not gone or all(len(one.parent_ids) < 2 for one in islice(store.commits(tip), 2)):
        return
    unlinks = [commit for commit in store.commits_by(tip, UNLINK) if commit.parent_ids]
    last = unlinks[0] if unlinks else None  # a cut leaves none
    late = [
        change
        for commit in store.commits(tip, since=str(last.id) if last else None)
        if messages.trailers(commit.message).get("Checkout") in gone
        if not any(store.contains(str(done.id), str(commit.id)) for done in unlinks[1:])
        for change in ancestry.changes_in(commit)
    ]
    files = store.files(tip)
    edits: dict[str, str | None] = {}
    marks: list[tuple[str, str | None]] = []
    for record in project.of_kind(Apart):
        checkouts = gone.intersection(record.left)
        paths = {change.path for change in late if change.trailers.get("Checkout") in checkouts}
        if not paths:
            continue
        theirs = tx.catalog.resolve(Branch(record.project))
        is_forgotten = theirs.id in tx.catalog.ended  # then it gets nothing
        if not (is_forgotten or theirs in tx.catalog.projects):
            return  # they stay, until a machine that has the new project moves them
        before = divide(store, str(last.parent_ids[0]), checkouts)[0] if last else {}
        taken, left = divide(store, tip, checkouts)
        edits |= {path: left.get(path) for path in paths if left.get(path) != files.get(path)}
        if not is_forgotten and (news := _applied(store, paths, before, taken, tx.notes(theirs))):
            marks += (own := _marks(tx, tip, news.keys() & files.keys(), left))
            _keep_with(tx, project.branch, theirs)
            tx.writer().append(theirs.ref, "Take in what was written meanwhile", news, trailers=own)
    if late:
        subject = "Take out what an unlinked checkout wrote meanwhile"
        tx.writer().append(project.branch.ref, subject, edits, action=UNLINK, trailers=marks)


def _keep_with(tx: Transaction, source: Branch, target: Branch) -> None:
    """A project that gets text from one that stays here stays too."""
    if kept := tx.snapshot.why_kept(source):
        stored_homes.inherit(tx.registry, target.id, StoredHome(kept=kept))
        tx.registry.save()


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
