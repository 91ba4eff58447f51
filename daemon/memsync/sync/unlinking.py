"""Taking checkouts out of a project, each side with the notes that it wrote.

The old project says which checkouts have left, and for which project. That is enough for every
other machine to follow, even if the new project has gone to a remote that it lacks.
"""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from memsync.notes.index import is_index
from memsync.projects import outgoing, stored_homes
from memsync.projects.decisions import checkout_record
from memsync.projects.evidence import Evidence
from memsync.projects.matching import same_projects
from memsync.projects.registry import Checkout, StoredHome, new_id
from memsync.store import ancestry, grafts, identities, messages, records
from memsync.store.catalog import Project
from memsync.store.dividing import divide
from memsync.store.layout import Branch, id_of, key_for
from memsync.store.messages import UNLINK, Author
from memsync.store.records import Apart, CheckoutRecord
from memsync.store.repository import Files, Store, difference
from memsync.store.tracing import MOVE_MARK, SHARED_MARK, lineage_of, move_mark
from memsync.store.writer import Writer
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
    marks = marks_for_both(tx, old.tip, parting.taken.keys(), parting.left)
    parted = tx.writer().commit(
        old.tip,
        f"Take out the notes that {named.name} wrote",
        difference(tx.store.files(old.tip), parting.left),
        facts=[left],
        action=UNLINK,
        trailers=[(_UNLINKED, named.checkout), *marks],
    )
    _inherit_home(tx, fresh, old.branch)
    start_apart(tx, left, parted, checkouts)
    tx.store.move(old.branch.ref, parted)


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
    start_alone(tx, old, fresh, checkout, sequence, {checkout.id})
    tx.registry.put(
        checkout._replace(
            project=fresh.key, sequence=sequence, recorded=evidence, parted_from=old.key
        )
    )


def start_alone(
    tx: Transaction,
    old: Branch,
    fresh: Branch,
    checkout: Checkout,
    sequence: int,
    writers: Set[str],
) -> CheckoutRecord:
    """Start a project for the checkout, with a copy of the notes that these checkouts wrote."""
    tx.registry.save()  # first, or a crash would leave a project that has no home
    tip = with_its_past(tx, old, tx.catalog.projects[old].tip)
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


def with_its_past(tx: Transaction, branch: Branch, tip: str) -> str:
    """The history as if uncut, while this machine has what it cut off. That says who wrote what."""
    if not (uncut := tx.store.tip(branch.uncut_ref)):
        return tip
    past = grafts.past_of(tx.store, uncut)
    own = [root for root, replaced in grafts.roots(tx.store, tip).items() if replaced == past]
    return grafts.replayed(tx.store, tip, dict.fromkeys(own, uncut))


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


def _written(store: Store, tip: str, notes: Files) -> dict[str, float]:
    return ancestry.written_times(store, tip, notes.keys() & store.files(tip))


def marks_for_both(
    tx: Transaction, tip: str, taken: Set[str], left: Files
) -> list[tuple[str, str | None]]:
    """Trailers for both histories, by which ``forget`` finds these notes in the other."""
    notes = sorted(path for path in taken if not is_index(path))
    earlier = lineage_of(tx.store, tx.git, tip).present_marks()
    marks = [
        (path, move_mark(new_id(), SHARED_MARK if path in left else MOVE_MARK)) for path in notes
    ]
    marks += ((path, mark) for path in notes if path not in left for mark in earlier.get(path, ()))
    return list(messages.of_marks(marks))


def start_apart(
    tx: Transaction, apart: Apart, parted: str | None, checkouts: list[CheckoutRecord]
) -> None:
    """``parted`` is the commit that took the notes out of the old project, if that still has it."""
    tx.registry.save()  # first, or a crash would leave a project that has no home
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
