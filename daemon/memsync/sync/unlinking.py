"""Taking checkouts out of a project, each side with the notes that it wrote."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from memsync.merge.note import Version, merge_note
from memsync.notes.index import INDEX
from memsync.projects import outgoing, stored_homes
from memsync.projects.decisions import checkout_record
from memsync.projects.evidence import Evidence
from memsync.projects.matching import same_projects
from memsync.projects.registry import Checkout, StoredHome, new_id
from memsync.store import ancestry, messages, records
from memsync.store.ancestry import divide
from memsync.store.catalog import Project
from memsync.store.layout import Branch, id_of, key_for
from memsync.store.messages import UNLINK, Trailers
from memsync.store.records import Apart, CheckoutRecord, Record
from memsync.store.repository import Edits, Files, Store, difference
from memsync.store.tracing import move_mark
from memsync.sync.transaction import Transaction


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
    old = parting.project
    fresh = Branch(key_for(parting.leaving[0].name, new_id()))
    apart = Apart(fresh.key, old.branch.key)
    moved = parting.taken.keys() - parting.left.keys() - {INDEX}
    marks = list(messages.of_marks((path, move_mark(new_id())) for path in sorted(moved)))
    sequences = _start(tx, fresh, old, parting.leaving, parting.taken, [apart], marks)
    edits = difference(tx.store.files(old.tip), parting.left)
    subject = f"Take out the notes that {parting.leaving[0].name} wrote"
    facts = [Apart(apart.project, apart.other, left=sequences)]
    tx.writer().append(old.branch.ref, subject, edits, facts=facts, action=UNLINK, trailers=marks)


def part_ways(tx: Transaction, checkout: Checkout) -> None:
    """Give a checkout whose origin has changed a new project, with the notes that it wrote.

    Unlike ``unlink``, this takes nothing out of the old project, since the repository may only have
    been renamed. ``status`` asks about that.
    """
    assert checkout.branch is not None
    old, evidence = tx.catalog.projects[checkout.branch], tx.registry.evidence(checkout)
    fresh = Branch(key_for(checkout.name, new_id()))
    taken, _ = divide(tx.store, old.tip, {checkout.id})
    sequence = _start(tx, fresh, old, [evidence], taken, [])[checkout.id]
    tx.registry.put(
        checkout._replace(
            project=fresh.key, sequence=sequence, recorded=evidence, parted_from=old.branch.key
        )
    )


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


def _start(
    tx: Transaction,
    fresh: Branch,
    old: Project,
    leaving: Sequence[Evidence],
    notes: Files,
    more: list[Record],
    trailers: Trailers = (),
) -> dict[str, int]:
    """Returns the sequence that each checkout has in its new project, which keeps the home."""
    now = tx.snapshot
    stored = now.stored_home(old.branch) or StoredHome()
    stored_homes.inherit(tx.registry, fresh.id, StoredHome(stored.remote, now.why_kept(old.branch)))
    tx.registry.save()
    facts = []
    for evidence in leaving:
        _, last = now.on_record.get(evidence.checkout, (None, None))
        machine, sequence = (last.machine, last.sequence) if last else ("", 0)
        facts.append(checkout_record(evidence, machine, sequence + 1))
    written = ancestry.written_times(tx.store, old.tip, notes.keys() & tx.store.files(old.tip))
    writer = tx.writer(tx.registry.checkouts.get(leaving[0].checkout))
    subject = f"Start with the notes that {leaving[0].name} wrote"
    known = [records.of_project(fresh.key, facts), *facts, *more]
    writer.append(fresh.ref, subject, notes, facts=known, written=written, trailers=trailers)
    return {fact.checkout: fact.sequence for fact in facts}


def hand_over(tx: Transaction, project: Project) -> None:
    """Complete an ``unlink`` for what a checkout wrote on a machine that had not heard of it.

    Those notes arrive in the old project by a merge. They move on to the checkout's new project
    before any folder is written or anything is pushed.
    """
    store, tip = tx.store, project.tip
    gone = records.departed(project.records)
    if not gone or len(store.commit(tip).parent_ids) < 2:
        return
    unlinks = [commit for commit in store.commits_by(tip, UNLINK) if commit.parent_ids]
    if not unlinks:
        return
    late = [
        change
        for change in ancestry.changes(store, tip, since=str(unlinks[0].id))
        if not any(store.contains(str(done.id), change.commit) for done in unlinks[1:])
    ]
    files = store.files(tip)
    edits: dict[str, str | None] = {}
    for record in project.of_kind(Apart):
        checkouts = gone.intersection(record.left)
        paths = {change.path for change in late if change.trailers.get("Checkout") in checkouts}
        if paths:
            before, _ = divide(store, str(unlinks[0].parent_ids[0]), checkouts)
            taken, left = divide(store, tip, checkouts)
            edits |= {path: left.get(path) for path in paths if left.get(path) != files.get(path)}
            theirs = tx.catalog.resolve(Branch(record.project))
            # A project that was forgotten since gets nothing.
            if theirs in tx.catalog.projects and theirs.id not in tx.catalog.ended:
                news = _applied(store, paths, before, taken, tx.notes(theirs))
                if news:
                    _keep_with(tx, project.branch, theirs)
                    tx.writer().append(theirs.ref, "Take in what was written meanwhile", news)
    if any(change.trailers.get("Checkout") in gone for change in late):
        subject = "Take out what an unlinked checkout wrote meanwhile"
        tx.writer().append(project.branch.ref, subject, edits, action=UNLINK)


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
