"""``memsync restore``, ``empty``, ``resolve`` and ``merge-file``."""

import contextlib
import sys
from pathlib import Path

import click

from memsync.api import changes, undoing
from memsync.api.changes import Keep, Rivals
from memsync.api.history import Revision, parse_revision
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync_cli import terminal
from memsync_cli.rendering import times
from memsync_cli.rendering.committing import asking, report

# ``memsync restore`` and ``memsync empty``.


@click.command()
@click.argument("notes", metavar="[NOTE]...", nargs=-1)
@click.option("--at", metavar="WHEN", help="As of that time or commit. Alone: the whole folder.")
@click.option(
    "--undo",
    metavar="COMMIT[..COMMIT]",
    help="Reverse a change, or all from one to the other, both included.",
)
@click.option("--conversation", metavar="ID", help="Reverse all that this conversation changed.")
@terminal.dry_run_option
@terminal.yes_option
@terminal.project_option
@terminal.json_option
def restore(
    notes: tuple[str, ...],
    at: str | None,
    undo: str | None,
    conversation: str | None,
    dry_run: bool,
    yes: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Bring back notes, or the whole folder, as a new commit on every machine.

    A NOTE alone means its previous version, or its last if it was deleted. Its index line comes
    back with it. Notes added since are kept, and every restore can be reversed.
    """
    session = terminal.session()
    if conversation is not None:
        if notes or at is not None or undo is not None:
            raise click.UsageError(
                "--conversation undoes all of it, so give no NOTE, --at or --undo."
            )
        asked = (
            None if yes else asking("Undo that in {project}, on every machine?", as_json=as_json)
        )
        result = undoing.undo_conversation(
            session, conversation, project=project, dry_run=dry_run, confirm=asked
        )
        nothing = "Nothing to undo: that is undone already, or was overwritten since."
        report(
            result, done="Undone in {project}", nothing=nothing, was_shown=not yes, as_json=as_json
        )
        return
    if at is not None and undo is not None:
        raise click.UsageError("Give either --at or --undo.")
    if not notes and at is None and undo is None:
        raise click.UsageError(
            "Say what to restore: a NOTE, --at WHEN, --undo COMMIT or --conversation ID."
        )
    when, ends = times.understand(at, "--at"), [] if undo is None else _range(undo)
    if len(ends) == 1 and not notes and undoing.is_kept_aside(session, ends[0]):
        result = undoing.bring_back(session, ends[0], dry_run=dry_run)
        done, nothing = (
            "Brought back in {project}, with the history",
            "Only its past would be back.",
        )
        report(result, done=done, nothing=nothing, as_json=as_json)
        return
    question = "Restore the folder of {project} on every machine?"
    confirm = None if notes or ends or yes else asking(question, as_json=as_json)
    result = changes.restore(
        session,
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


# ``memsync resolve``.


class _Sides(click.Choice[str]):
    def get_missing_message(self, param: click.Parameter, ctx: click.Context | None) -> str:
        return (
            "`memsync show NOTE` has both texts.\n"
            "  --keep newer   the text in the note\n"
            "  --keep older   the text that is quoted below it\n"
            "  --keep both    one after the other"
        )


@click.command()
@click.argument("note")
@click.option(
    "--keep",
    required=True,
    type=_Sides(["newer", "older", "both"]),
    help="The text in the note, the quoted one, or one after the other.",
)
@click.option("--machine", metavar="NAME", help="Of several quoted texts, keep this machine's.")
@click.option(
    "--remark",
    "numbers",
    multiple=True,
    type=int,
    metavar="N",
    help="Of several quoted texts, keep the note's Nth. Can be repeated.",
)
@terminal.dry_run_option
@terminal.project_option
@terminal.json_option
def resolve(
    note: str,
    keep: Keep,
    machine: str | None,
    numbers: tuple[int, ...],
    dry_run: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Settle all of a note's disagreements, on every machine.

    Where several texts are quoted against one, `--keep older` asks which to keep. Without a
    terminal, say so with --machine or --remark.

    To settle them one by one, edit the note and delete each quoted remark.
    """
    if keep != "older" and (machine is not None or numbers):
        raise click.UsageError("--machine and --remark choose a quoted text, with --keep older.")
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = changes.resolve(
            terminal.session(),
            note,
            keep,
            project=project,
            dry_run=dry_run,
            machine=machine,
            numbers=numbers,
            ask=_ask if terminal.is_interactive() else None,
        )
    report(
        result,
        done="Settled in {project}",
        nothing="That note has no disagreements.",
        as_json=as_json,
    )


def _ask(rivals: Rivals) -> int:
    terminal.say(*changes.describe_rivals(rivals))
    answers = (*map(str, rivals.remarks), "quit")
    answer = terminal.choose("Keep which?", answers, default="quit", interrupted="quit")
    if answer == "quit":
        raise MemsyncError("Stopped, as you asked.", safe=NOTHING_CHANGED)
    return int(answer)


# ``memsync merge-file``.


_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("merge-file")
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.option("--name", metavar="PATH", help="The note's real path, which tells if it is an index.")
@click.option("--stdout", "-p", "to_stdout", is_flag=True, help="Print it; leave OURS alone.")
def merge_file(base: Path, ours: Path, theirs: Path, name: str | None, to_stdout: bool) -> None:
    """Merge three versions of a note into OURS, as a git merge driver.

    THEIRS is the newer, unless the `modified` stamps say otherwise. An empty BASE means that there
    is none. To have git use it:

    \b
      git config merge.memsync.driver 'memsync merge-file %O %A %B --name %P'
      echo '.memory/**/*.md merge=memsync' >> .gitattributes
    """
    merged = changes.merge_file(base, ours, theirs, name=name, write=not to_stdout)
    if to_stdout:
        click.echo(merged, nl=False)
