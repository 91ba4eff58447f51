"""What a forgotten project leaves to its *heir*: the project that goes on in its place.

After ``forget --keep-notes`` the heir starts from today's notes. After ``forget --note`` it has the
whole history, without that note. A ``Legacy`` says which. Either way, each machine then carries
over what it has and the machine that forgot had not seen.
"""

import contextlib
from collections.abc import Iterator
from functools import partial, reduce

from memsync.homes import combined
from memsync.identity.registry import EARLIER, MOVED, StoredHome
from memsync.merge.renames import find_renames
from memsync.notes.names import is_local
from memsync.store import ancestry, messages, reasons, records, rewriting
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.store.merging import merge, merge_into, merge_notes
from memsync.store.records import Record
from memsync.store.repository import Store, difference
from memsync.store.tombstones import DIGITS, Legacy
from memsync.sync import returns
from memsync.sync.transaction import Transaction
from memsync.system import durable

_CARRIED = f"{returns.CARRY_OVER}, up to "  # and then a commit, which is not carried again


def start(tx: Transaction, old: Branch, heir: Branch, legacy: Legacy, action: str | None) -> None:
    """Make the heir's first commits: today's notes, or the history without an erased note."""
    store, project = tx.store, tx.catalog.projects[old]
    pass_home_on(tx, {member.id for member in tx.snapshot.family(old)}, heir)
    tip, facts = _without_erased(store, project.tip, legacy)[project.tip], _facts(tx, project, heir)
    if legacy.keeps_past:
        facts += _about_the_past(project, legacy)
        store.move(heir.ref, tx.writer().commit(tip, "Go on without an erased note", facts=facts))
        return
    files, subject = store.files(tip), "Start from today's notes"
    written = ancestry.written_times(store, tip, files.keys()) if tip else {}
    tx.writer().append(heir.ref, subject, files, facts=facts, written=written, action=action)


def carry_over(tx: Transaction, old: Branch, heir: Branch, legacy: Legacy, known: set[str]) -> None:
    """Give the heir the changes to the old project that the machine that forgot had not seen.

    ``known`` are the old project's commits whose changes the heir has already.
    """
    store, own = tx.store, tx.catalog.projects[old].tip
    copies = _without_erased(store, own, legacy)
    if (tip := copies[own]) is None:
        return
    if legacy.keeps_past:
        _merge_past(tx, own, tip, heir, legacy)
    else:
        seen = {copy[:DIGITS] for one, copy in copies.items() if copy and one[:DIGITS] in known}
        _add_as_one_change(tx, tip, heir, seen, legacy)


def pass_private_on(tx: Transaction, old: Branch, heir: Branch) -> None:
    """Give the heir what is never pushed: held versions, prompts, and answers in reviews."""
    store = tx.store
    if held := store.tip(old.held_ref):
        merge_into(store, heir.held_ref, held)
    if prompts := list(reasons.stored(store, old.key)):
        last = store.tip(reasons.WHY + heir.key)
        reasons.write(tx.writer(), heir.key, prompts, "Keep the earlier reasons", after=last)
    answers = [tx.paths.kept / branch.id for branch in (old, heir)]
    with contextlib.suppress(FileNotFoundError):
        later = answers[1].read_bytes() if answers[1].exists() else b""
        durable.replace(answers[1], answers[0].read_bytes() + later)


def is_stand_in(tx: Transaction, heir: Branch) -> bool:
    """Whether the heir was started only by machines other than the one that forgot.

    They do that when the real heir is never pushed. Such an heir may lack some of its notes.
    """
    past = ancestry.commits(tx.store, tx.catalog.projects[heir].tip)
    roots = (messages.trailers(commit.message) for commit in past if not commit.parent_ids)
    return all(trailers.get("Action") == returns.STAND_IN for trailers in roots)


def home_of(tx: Transaction, ids: set[str]) -> StoredHome:
    homes = {one: tx.registry.homes.get(one, StoredHome(kept=EARLIER)) for one in ids}
    moved = _moved_away(tx)
    return combined(StoredHome(kept=h.kept) if one in moved else h for one, h in homes.items())


def pass_home_on(tx: Transaction, ids: set[str], heir: Branch) -> None:
    """Give the heir the home of the projects with these ids, and save the registry.

    Call this before the heir gets any note, so that a crash cannot let out notes that stayed here.
    """
    own = tx.registry.homes.get(heir.id, StoredHome())
    held = StoredHome(kept=EARLIER if _has_covered_notes(tx, ids) else None)
    home = combined([own, home_of(tx, ids), held])
    if not (home.remote or home.kept) and not ids.isdisjoint(_moved_away(tx)):
        home = home._replace(kept=MOVED)  # until it is fetched from where it lives now
    tx.registry.put_home(heir.id, home)
    tx.registry.save()


def _moved_away(tx: Transaction) -> set[str]:
    """The ids that projects had on a remote which they have left, known to us or not."""
    unheard = (one for one, tombstone in tx.catalog.retired.items() if tombstone.get("elsewhere"))
    return {branch.id for branch in tx.catalog.superseded}.union(unheard)


def _has_covered_notes(tx: Transaction, ids: set[str]) -> bool:
    """Whether these projects have notes of a checkout that ``local_only`` or ``exclude`` covers.

    The heir has no record of checkouts that have gone, so no pattern would keep their notes here.
    One that was unlinked does not count, since it took its notes along.
    """
    now = tx.snapshot
    return any(
        now.coverage[checkout].local_only or now.coverage[checkout].exclude
        for branch in now.records
        if branch.id in ids and now.home(branch).pattern
        for checkout in now.ever_in(branch) - records.departed(now.records[now.resolve(branch)])
    )


def _facts(tx: Transaction, project: Project, heir: Branch) -> list[Record]:
    """The heir's first records: its checkouts, its name, and what it must stay apart from."""
    facts = [
        record | {"sequence": record["sequence"] + 1}
        for branch, record in tx.snapshot.on_record.values()
        if branch == project.branch
    ]
    facts += [project.naming(1)] if records.last_named(project.records) else []
    others = {r[end] for r in project.of_kind(records.APART) for end in ("project", "other")}
    others.add(project.branch.key)
    return facts + [{"kind": records.APART, "project": heir.key, "other": key} for key in others]


def _about_the_past(project: Project, legacy: Legacy) -> Iterator[Record]:
    """The records that still hold: who was unlinked, and which other notes have come back."""
    yield from filter(records.left_by, project.records)
    for record in project.of_kind(records.RETURNED):
        if not any(erasure.has_name(record["note"]) for erasure in legacy.erased):
            yield record


def _without_erased(store: Store, tip: str, legacy: Legacy) -> dict[str, str | None]:
    """For each commit, what is left of it after every erasure, in the order in which they came."""
    copies: dict[str, str | None] = {str(c.id): str(c.id) for c in ancestry.commits(store, tip)}
    for erasure in legacy.erased:
        if last := copies[tip]:
            step = rewriting.copy_without(store, rewriting.trace(store, last, erasure))
            copies = {old: copy and step.get(copy) for old, copy in copies.items()}
    return copies


def _merge_past(tx: Transaction, own: str, copy: str, heir: Branch, legacy: Legacy) -> None:
    """Merge ``copy``, this machine's history without the erased notes, into the heir.

    That may add a note which reads like an erased one. It may be that note under a new name, since
    the client renames by writing one file and deleting another later. Nothing is erased on a guess,
    so a record is left that makes ``status`` ask.
    """
    store, before = tx.store, tx.notes(heir)
    merge_into(store, heir.ref, copy)
    added = {path: blob for path, blob in tx.notes(heir).items() if path not in before}
    alike: set[str] = set()
    for erasure in legacy.erased if added else ():
        versions = dict(sorted(rewriting.trace(store, own, erasure).versions))
        alike.update(find_renames(versions, added, store.read_note).values())
    if facts := [returns.record(note, tx.settings.machine_name, tx.clock()) for note in alike]:
        tx.writer().append(heir.ref, returns.SUBJECT, facts=facts)


def _add_as_one_change(
    tx: Transaction, tip: str, heir: Branch, known: set[str], legacy: Legacy
) -> None:
    store, heir_tip = tx.store, tx.catalog.projects[heir].tip
    subjects = (commit.message.partition("\n")[0] for commit in ancestry.commits(store, heir_tip))
    known = known | {one.removeprefix(_CARRIED) for one in subjects if one.startswith(_CARRIED)}
    bases, seen, pending = set(), set(), [tip]
    while pending:
        if (commit := pending.pop())[:DIGITS] in known:
            bases.add(commit)
        elif commit not in seen:
            seen.add(commit)
            pending += map(str, store.commit(commit).parent_ids)
    base = reduce(partial(merge, store), sorted(bases)) if bases else None
    given = store.files(base)
    if legacy.lacks_local_files:
        given = {path: blob for path, blob in given.items() if not is_local(path)}
    merged = merge_notes(store, given, tip, heir_tip)
    if edits := difference(store.files(heir_tip), merged):
        tx.writer().append(heir.ref, _CARRIED + tip[:DIGITS], edits)
