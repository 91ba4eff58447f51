"""``memsync restore`` and ``memsync empty``."""

import click

from memsync.api import changes
from memsync.api.history import Revision, parse_revision
from memsync_cli import terminal
from memsync_cli.rendering import times
from memsync_cli.rendering.committing import asking, report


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
    when, ends = times.understand(at, "--at"), [] if undo is None else _range(undo)
    question = "Restore the folder of {project} on every machine?"
    confirm = None if notes or ends or yes else asking(question, as_json=as_json)
    result = changes.restore(
        terminal.session(),
        notes,
        at=when,
        undo=ends,
        project=project,
        dry_run=dry_run,
        confirm=confirm,
    )
    if ends:
        done = "Undone in {project}"
        nothing = (
            "Nothing to undo: that changed no note, is undone already, or was overwritten since."
        )
    else:
        done, nothing = "Restored in {project}", "Nothing to restore: that is how it is now."
        if not notes:
            nothing += " Notes added since are always kept."
    report(result, done=done, nothing=nothing, was_shown=bool(confirm), as_json=as_json)


@click.command()
@click.argument("project")
@terminal.dry_run_option
@terminal.yes_option
@terminal.json_option
def empty(project: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Delete a project's notes on every machine. Its history stays, so this can be reversed."""
    question = "Delete the notes of {project} on every machine?"
    confirm = None if yes else asking(question, as_json=as_json)
    result = changes.empty(terminal.session(), project, dry_run=dry_run, confirm=confirm)
    done, nothing = "Emptied {project}, and kept its history", "{project} has no notes."
    report(result, done=done, nothing=nothing, was_shown=not yes, as_json=as_json)


def _range(text: str) -> list[Revision]:
    ends = [parse_revision(part) for part in text.split("..")]
    if len(ends) > 2 or None in ends:
        message = (
            f"--undo takes a commit id from `memsync log`, or two joined by '..', not {text!r}."
        )
        raise click.UsageError(message)
    return [end for end in ends if end]
