"""Undoing what a conversation did, and what a machine that is not trusted has erased."""

from memsync.api.changes import Changed, Confirm, NoteChange, Planned, commit_plan
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history import conversations, editing, events, plans
from memsync.history.log import HOLD
from memsync.history.selection import Selection, select, select_recorded
from memsync.history.texts import text_of
from memsync.history.when import Revision
from memsync.notes.index import INDEX
from memsync.notes.secrets import redact
from memsync.session import Session
from memsync.store import layout
from memsync.sync import aside, trust
from memsync.sync.cycle import sync_folders
from memsync.sync.transaction import Transaction
from memsync.system.refs import read_refs

__all__ = ["bring_back", "erase_kept_aside", "is_kept_aside", "undo_conversation"]


def undo_conversation(
    session: Session,
    conversation: str,
    *,
    project: str | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
) -> Changed:
    """Take out all that it wrote, also of held notes. What others wrote since stays."""
    held: list[conversations.HeldVersion] = []

    def make(session: Session, tx: Transaction | None) -> Planned:
        chosen = select(session, project, everywhere=project is None)
        history, whole_id = conversations.find(chosen, conversation)
        held[:] = conversations.held_versions(chosen, history, whole_id)
        plan = conversations.undo(history, conversations.events_of(chosen, history, whole_id))
        return Planned(chosen, [plan], (plan.edits, list(held)), lambda tx: _put_back(held))

    def with_held(change: Changed) -> Changed:
        actions = {one.note: events.CHANGED if one.before else events.DELETED for one in held}
        return change._replace(
            held=[NoteChange(redact(n), how, None, b"", b"") for n, how in actions.items()]
        )

    def ask(changes: list[Changed]) -> bool:
        is_wanted = bool(changes[0].steps or held) and not dry_run
        if is_wanted and confirm:
            confirm(with_held(changes[0]))
        return is_wanted

    done = with_held(commit_plan(session, make, ask)[0])
    return done._replace(is_done=bool(held) and not dry_run)


def _put_back(held: list[conversations.HeldVersion]) -> None:
    for folder, note, now, before in held:
        if before is None:
            editing.delete_from_folder(folder, note, now)
        else:
            editing.write_to_folder(folder, note, now, before)


def is_kept_aside(session: Session, revision: Revision) -> bool:
    names = read_refs(session.own_paths.store, layout.ASIDE)
    return any(layout.id_of(name) == revision.prefix for name in names)


def bring_back(session: Session, revision: Revision, *, dry_run: bool = False) -> Changed:
    """Bring back notes and their history, for every machine."""
    with session.changing(share=False) as tx:
        kept = [one for one in aside.listed(tx) if one.handle == revision.prefix]
        steps = [step for one in kept for step in _missing(tx, one)]
        if not kept:
            raise MemsyncError("That is no longer kept aside.", fix="memsync status")
        if dry_run:
            return Changed(kept[0].name, steps, project_label=kept[0].name)
        branches = [aside.bring_back(tx, one) for one in kept]
    with session.changing(share=False) as tx:
        for one, branch in zip(kept, branches, strict=True):
            chosen = select_recorded(session, tx.catalog.resolve(branch).key)
            _bring_the_rest_back(tx, chosen, one)
            aside.drop(tx, one.ref)
    if error := sync_folders(session.machine(), None).error:
        session.on_notice(f"The other machines get this at the next sync. {error.message}")
    project = chosen.only().project
    return Changed(project.name, steps, project.tip, project_label=project.label, is_done=True)


def _missing(tx: Transaction, one: aside.Aside) -> list[NoteChange]:
    present = tx.notes(tx.catalog.resolve(one.branch))
    lost = sorted((tx.store.files(one.history).keys() | one.held.keys()) - present.keys())
    return [NoteChange(redact(note), events.RESTORED, None, b"", b"") for note in lost]


def _bring_the_rest_back(tx: Transaction, chosen: Selection, one: aside.Aside) -> None:
    """The notes' lines in the index, and the notes that were held, which the next pass holds."""
    history, before = chosen.only(), tx.store.files(one.history)
    plan = plans.Plan(history, "Bring index lines back", "restore")
    if (
        INDEX in before
        and INDEX in plan.files
        and text_of(plan.read(plan.files[INDEX])) is not None
    ):
        unlisted = {note for note in plan.files if not editing.entry_of(plan, note)}
        donor = tx.store.read_note(before[INDEX])
        plan.put(INDEX, plans.with_lines(plan.read(plan.files[INDEX]), donor, unlisted))
        plan.commit(tx.writer())
    for note, blob in one.held.items():
        held_ref = history.project.branch.held_ref  # the version may have no other place
        tx.writer().append(held_ref, f"Hold {note}", {note: blob}, action=HOLD)
        for folder in chosen.places(history).of(note)[:1]:
            now = editing.read_from_folder(folder, note)
            is_unedited = now is None or (note in before and now == tx.store.read(before[note]))
            if is_unedited:
                editing.write_to_folder(folder, note, now, tx.store.read(blob))


def erase_kept_aside(session: Session, project: str, confirm: Confirm) -> None:
    machine = session.recorded()
    trust.require_own_machine(machine.settings, "erase")
    with machine.locked() as tx:
        kept = [one for one in aside.listed(tx) if project in (one.name, one.branch.key)]
        steps = [step for one in kept for step in _missing(tx, one)]
    if not kept:
        message = f"Nothing of {project} is kept aside."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync status")
    confirm(Changed(project, steps, project_label=project))
    with machine.locked() as tx:
        for one in kept:
            aside.drop(tx, one.ref)
    sync_folders(machine, None)
