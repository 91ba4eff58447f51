"""``memsync resolve``."""

import click

from memsync.errors import MemsyncError
from memsync.history.plans import Plan
from memsync.merge.resolve import Keep
from memsync.review.remedies import resolution
from memsync_cli import reading, terminal
from memsync_cli.committing import carry_out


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
@terminal.dry_run_option
@terminal.project_option
@terminal.json_option
def resolve(note: str, keep: Keep, dry_run: bool, project: str | None, as_json: bool) -> None:
    """Settle all of a note's disagreements, on every machine.

    To settle them one by one, edit the note and delete each quoted remark.
    """

    def make(scope: reading.Scope) -> Plan:
        history, found = scope.find(note)
        if found.blob is None:
            fix = scope.command(history, "restore", reading.argument(found.name))
            raise MemsyncError(f"{found.name} is deleted.", fix=fix)
        return resolution(history, found.name, keep)

    carry_out(
        make,
        project,
        note,
        done="Settled in {project}",
        nothing="That note has no disagreements.",
        dry_run=dry_run,
        as_json=as_json,
    )
