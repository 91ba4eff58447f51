"""``memsync restore`` and ``memsync empty``."""

import click

from memsync.errors import MemsyncError
from memsync.history import restore as restoring
from memsync.history.plans import Plan
from memsync.history.undo import undo as undoing
from memsync.history.when import Revision, parse_revision
from memsync_cli import reading, terminal
from memsync_cli.committing import carry_out


@click.command()
@click.argument("notes", metavar="[NOTE]...", nargs=-1)
@click.option("--at", metavar="WHEN", help="As of that time or commit. Alone: the whole folder.")
@click.option(
    "--undo",
    metavar="COMMIT[..COMMIT]",
    help="Reverse a change, or all from one to the other, both included.",
)
@terminal.dry_run_option
@terminal.yes_option
@terminal.project_option
@terminal.json_option
def restore(
    notes: tuple[str, ...],
    at: str | None,
    undo: str | None,
    dry_run: bool,
    yes: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Bring back notes, or the whole folder, as a new commit on every machine.

    A NOTE alone means its previous version, or its last if it was deleted. Its index line comes
    back with it. Notes added since are kept, and every restore can be reversed.
    """
    if at is not None and undo is not None:
        raise click.UsageError("Give either --at or --undo.")
    if not notes and at is None and undo is None:
        raise click.UsageError("Say what to restore: a NOTE, --at WHEN or --undo COMMIT.")
    when = reading.understand(at, "--at")
    ends = [] if undo is None else _range(undo)

    def make(scope: reading.Scope) -> Plan:
        scope = scope.holding(when, *ends)
        found = [scope.find(note) for note in notes]
        if len({history for history, _ in found}) > 1:
            raise MemsyncError("Those notes are in different projects. Restore one at a time.")
        history = found[0][0] if found else scope.only()
        chosen = list({note.name: note for _, note in found}.values())
        if ends:
            return undoing(history, ends[0], ends[-1], chosen)
        if chosen or when is None:
            return restoring.restore_notes(history, chosen, when)
        return restoring.restore_folder(history, when)

    carry_out(
        make,
        project,
        notes[0] if notes else None,
        done="Undone in {project}" if ends else "Restored in {project}",
        nothing=(
            "Nothing to undo: that changed no note, is undone already, or was overwritten since."
            if ends
            else "Nothing to restore: that is how it is now."
            + " Notes added since are always kept." * (not notes)
        ),
        question=None if notes or ends else "Restore the folder of {project} on every machine?",
        yes=yes,
        dry_run=dry_run,
        as_json=as_json,
    )


@click.command()
@click.argument("project")
@terminal.dry_run_option
@terminal.yes_option
@terminal.json_option
def empty(project: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Delete a project's notes on every machine. Its history stays, so this can be reversed."""
    carry_out(
        lambda scope: restoring.empty(scope.only()),
        project,
        None,
        done="Emptied {project}, and kept its history",
        nothing="{project} has no notes.",
        question="Delete the notes of {project} on every machine?",
        yes=yes,
        dry_run=dry_run,
        as_json=as_json,
    )


def _range(text: str) -> list[Revision]:
    ends = [parse_revision(part) for part in text.split("..")]
    if len(ends) > 2 or None in ends:
        message = (
            f"--undo takes a commit id from `memsync log`, or two joined by '..', not {text!r}."
        )
        raise click.UsageError(message)
    return [end for end in ends if end]
