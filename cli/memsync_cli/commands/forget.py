"""``memsync forget``."""

from collections.abc import Sequence

import click

from memsync.api import forgetting, undoing
from memsync.api.changes import Changed
from memsync.api.forgetting import ErasedNote, Forgetting
from memsync.errors import MemsyncError
from memsync_cli import terminal
from memsync_cli.terminal import count, say

_RETAINED = (
    "A git host may keep erased commits for a time, and its backups and forks for longer. "
    "So change any password that was in {what}."
)


@click.command()
@click.argument("project")
@click.option("--note", metavar="NOTE", help="Erase only this note; the others keep their history.")
@click.option("--keep-notes", is_flag=True, help="Erase only the past; today's notes stay.")
@click.option("--kept-aside", is_flag=True, help="Erase what an untrusted machine has erased.")
@terminal.yes_option
def forget(project: str, note: str | None, keep_notes: bool, kept_aside: bool, yes: bool) -> None:
    """Erase PROJECT's notes and history, on every machine and the remote. There is no way back."""

    def confirm(plan: Forgetting) -> None:
        name, notes = plan.project.label, count(plan.project.notes, "note")
        if plan.notes:
            say(*_describe(plan.notes))
            name = plan.notes[0].name
        elif keep_notes:
            say(f"This erases the history of {name}, and keeps its {notes} as of today.")
        else:
            say(f"This erases {name}: its {notes} and all their history.")
            if plan.local_files:
                listed = ", ".join(plan.local_files)
                say(f"It also deletes these from its checkouts, with their history: {listed}")
            if plan.user_files:
                say(f"It deletes these from Claude Code's directory: {', '.join(plan.user_files)}")
        if plan.has_remote:
            say("That goes for this machine, the remote and every other machine.")
        say("It cannot be undone.")
        what = f"the past of {name}" if keep_notes else name
        terminal.confirm(f"Forget {what}?", yes=yes)

    def is_same(named: ErasedNote, other: ErasedNote) -> bool:
        if yes or not terminal.is_interactive():
            return False  # nothing is erased on a guess
        state = "is still in use" if other.is_present else "was deleted"
        if other.project == named.project:
            say(f"{other.name} reads like {named.name}, so it may be the same note. It {state}.")
        else:
            say(f"{other.name} of {other.project} may have its text in its history. It {state}.")
        return terminal.agrees(f"Erase {other.name} too?", yes=False)

    if kept_aside:
        if note is not None or keep_notes:
            raise click.UsageError("Give --kept-aside alone.")
        _forget_kept_aside(project, yes)
        return
    if note is None and forgetting.forget_without_project(
        terminal.session(),
        project,
        lambda name: terminal.confirm(f"{name} has only handoffs. Erase them?", yes=yes),
    ):
        say("Erased on this machine, which alone had them.")
        return
    if note is None:
        done = forgetting.forget(
            terminal.session(), project, keep_notes=keep_notes, confirm=confirm
        )
    elif keep_notes:
        raise click.UsageError("Give either --note or --keep-notes.")
    else:
        done = forgetting.forget_note(
            terminal.session(), project, note, is_same=is_same, confirm=confirm
        )
    _report(done)


def _forget_kept_aside(project: str, yes: bool) -> None:
    def confirm(plan: Changed) -> None:
        notes = f", with {', '.join(step.note for step in plan.steps)}" if plan.steps else ""
        say(f"This erases the history of {project} that this machine has kept aside{notes}.")
        say("It cannot be undone.")
        terminal.confirm("Forget it?", yes=yes)

    undoing.erase_kept_aside(terminal.session(), project, confirm)
    say("Erased on this machine. Each of your other machines asks for itself.")


def _describe(notes: Sequence[ErasedNote]) -> list[str]:
    first, *others = notes
    lines = [
        f"This erases {_with_names(first)}: its {count(first.versions, 'version')}, its index "
        "lines and the prompts behind it. The other notes keep their history."
    ]
    lines += (f"It also erases {_with_names(one)}, which is the same note." for one in others)
    return lines


def _with_names(note: ErasedNote) -> str:
    former = f" (once {', '.join(note.former_names)})" if note.former_names else ""
    return f"{note.name}{former} from {note.project}"


def _report(done: Forgetting) -> None:
    was_held = bool(done.notes) and not any(note.is_shared for note in done.notes)
    if done.left:
        files = ", ".join(map(str, done.left))
        say("Erased from this machine's history.")
        say(f"memsync does not write these, so delete them yourself: {files}")
    elif done.keeps_past_aside:
        say("No command shows the past any more. It stays on disk until the remote has erased it.")
    elif was_held:
        say("Erased on this machine, which it never left.")
    else:
        say("Erased on this machine.")
    for note in done.spared:
        why = "reads like it"
        if note.project != done.project.label:
            why = f"of {note.project} may have its text in its history"
        say(f"{note.name} {why}, and was left alone. To erase that too:")
        say(f"  {terminal.with_profile(note.command)}")
    for label, command in done.once_part_of:
        say(f"The history of {label} still has what it wrote before `unlink`. To erase that:")
        say(f"  {terminal.with_profile(command)}")
    for rule in done.rules:
        say(f"A rule has its name, and may be a copy of it. It was left alone: {rule}")
    if done.was_in_unseen_project:
        say(
            "It has also been in another project, and was not found there. If this machine cannot "
            "see that project, the note stays in it until a machine that has both syncs."
        )
    for damaged in done.damaged_stores:
        say(f"The damaged history that was kept aside may still hold it: {damaged}")
    if done.remote_error and not was_held:
        message = f"The remote still has it. {done.remote_error.message}"
        safe = "It will be erased there at the next sync that succeeds."
        raise MemsyncError(message, safe=safe, fix=done.remote_error.fix or "memsync sync")
    if done.unreached:
        raise MemsyncError(
            f"It is still on {' and '.join(done.unreached)}, which this machine does not have.",
            safe="It is erased there once that remote is added here, or once a machine that has "
            "it has heard of this and synced.",
            fix="memsync remote list",
        )
    if done.foreign_copies:
        raise MemsyncError(
            f"A copy is still on {' and '.join(done.foreign_copies)}, which this machine has never "
            "synced the project with.",
            safe="It is erased there once a machine that has done so has heard of this and synced. "
            "Or delete the project's branch there.",
            fix="memsync status",
        )
    if done.has_remote:
        say("Erased on the remote. The other machines follow when they next sync.")
        say(_RETAINED.format(what="it" if done.notes else "the notes"))
