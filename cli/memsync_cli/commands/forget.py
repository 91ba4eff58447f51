"""``memsync forget``."""

import click

from memsync.errors import MemsyncError
from memsync.sync import forgetting
from memsync.sync.lookup import find_project
from memsync.sync.rounds import sync_now
from memsync_cli import context, terminal
from memsync_cli.terminal import count, say

_RETAINED = (
    "A git host may keep erased commits for a time, and its backups and forks for longer. "
    "So change any password that was in the notes."
)


@click.command()
@click.argument("project")
@click.option("--keep-notes", is_flag=True, help="Erase only the past; today's notes stay.")
@terminal.yes_option
def forget(project: str, keep_notes: bool, yes: bool) -> None:
    """Erase PROJECT's notes and history, on every machine and the remote. There is no way back."""
    machine, here = context.machine(), context.current_directory()
    context.require_store(machine.paths)
    sync_now(machine)
    with machine.locked() as state:
        found = find_project(state.catalog, state.registry, project, here)
    notes = count(found.notes, "note")
    what = (
        f"the history of {found.name}, and keeps its {notes} as of today"
        if keep_notes
        else f"{found.name}: its {notes} and all their history"
    )
    say(f"This erases {what}.")
    if machine.settings.remote:
        say("That goes for this machine, the remote and every other machine.")
    say("It cannot be undone.")
    terminal.confirm(f"Forget {'the past of ' * keep_notes}{found.name}?", yes=yes)

    with context.changing(machine, share=False) as state:
        found = find_project(state.catalog, state.registry, found.branch.key, here)
        forgetting.forget(state, found.branch, keep_notes=keep_notes)
    error = sync_now(machine).error
    say("Erased on this machine.")
    for damaged in sorted(machine.paths.data.glob("damaged-*.git")):
        say(f"The damaged store that was kept aside may still hold it: {damaged}")
    if error:
        safe = "It will be erased there at the next sync."
        raise MemsyncError(
            f"The remote still has it. {error.message}", safe=safe, fix="memsync sync"
        )
    if machine.settings.remote:
        say(f"Erased on the remote. The other machines follow when they next sync.\n{_RETAINED}")
