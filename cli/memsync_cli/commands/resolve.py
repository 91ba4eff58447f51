"""``memsync resolve``."""

import contextlib
import sys

import click

from memsync.api import changes
from memsync.api.changes import Keep, Rivals
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync_cli import terminal
from memsync_cli.rendering.committing import report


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
    terminal.say(*changes.describe(rivals))
    answers = (*map(str, rivals.remarks), "quit")
    answer = terminal.choose("Keep which?", answers, default="quit", interrupted="quit")
    if answer == "quit":
        raise MemsyncError("Stopped, as you asked.", safe=NOTHING_CHANGED)
    return int(answer)
