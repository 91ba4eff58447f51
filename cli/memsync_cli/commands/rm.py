"""``memsync rm``."""

import click

from memsync.api import history
from memsync.api.notes import Removed, remove
from memsync_cli import terminal
from memsync_cli.rendering import committing


@click.command()
@click.argument("notes", metavar="NOTE...", nargs=-1, required=True)
@click.option("--all", "in_all", is_flag=True, help="In every project that has it. It asks first.")
@terminal.dry_run_option
@terminal.yes_option
@terminal.project_option
@terminal.json_option
def rm(
    notes: tuple[str, ...],
    in_all: bool,
    dry_run: bool,
    yes: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Delete notes and their index lines, on every machine.

    History stays, so this can be reversed. To erase a note's past too, use `forget --note`.
    """
    terminal.one_of_all_or_project(in_all, project)

    def confirm(plan: Removed) -> None:
        if yes:
            return
        for change in plan.changes:
            if gone := [step.note for step in change.steps if step.action == history.DELETED]:
                terminal.say(
                    f"This deletes from {change.project_label}: {', '.join(gone)}", err=as_json
                )
        for note in plan.held:
            message = f"{note} is held as a possible secret, so its last text cannot be restored."
            terminal.say(message, err=as_json)
        terminal.confirm("Delete?", yes=False)

    done = remove(
        terminal.session(), notes, project=project, in_all=in_all, dry_run=dry_run, confirm=confirm
    )
    if as_json:
        terminal.show_json(list(map(committing.document, done.changes)))
    for change in done.changes:
        if as_json:
            committing.warn(change)
        elif change.steps:
            committing.report(change, done="Deleted in {project}", nothing="")
    for note in done.held:
        fate = "would be deleted" if dry_run else "is deleted"
        terminal.say(
            f"The held {note} {fate}. This machine's store keeps it until `memsync forget`.",
            err=as_json,
        )
