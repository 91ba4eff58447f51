"""``memsync uninstall``."""

import shlex
import sys

import click

from memsync.api import purging, setup
from memsync_cli import terminal


@click.command()
@click.option("--purge", is_flag=True, help="Also remove the history, keys, caches and settings.")
@terminal.yes_option
def uninstall(purge: bool, yes: bool) -> None:
    """Remove the service, and every client's hooks and MCP entry. Notes and history stay.

    Nothing is erased, so it asks nothing; `memsync init` and `hooks install` bring it all back.

    --purge is for a machine that is being handed back. It syncs a last time, names what was never
    pushed, and asks. Then it retires the machine, and removes all of memsync's own files.
    """

    def confirm(plan: purging.Purge) -> None:
        terminal.say("This removes memsync's history, keys, caches and settings from this machine.")
        if plan.never_pushed:
            terminal.say("This was never pushed, and goes for good:")
        elif not plan.unchecked:
            terminal.say("Everything has been pushed.")
        for what in plan.never_pushed:
            terminal.say(f"! {what}")
        for why in plan.unchecked:
            terminal.say(f"! The remote could not be checked, so it may lack history. {why}")
        if plan.keys:
            terminal.say(f"! Without a copy of its key, nobody can read: {', '.join(plan.keys)}.")
        terminal.say(
            f"The notes themselves stay in {plan.notes}; delete them afterwards if need be."
        )
        terminal.confirm("Purge this machine?", yes=yes)

    purged = purging.purge(terminal.session(), confirm=confirm) if purge else None
    done, errors, places, profiles = (
        purged.uninstalled if purged else setup.uninstall(terminal.session())
    )
    if purged:
        done += (f"Removed {directory}." for directory in purged.removed)
        for remote in purged.unreached:
            done.append(
                f"! {remote} could not be told. On another machine, run: "
                f"{shlex.join(['memsync', 'machines', '--retire', purged.name])}"
            )
    for line in done:
        terminal.say(line)
    if places:
        terminal.say("", "These are kept:")
    width = max([9, *map(len, places)])
    for what, place in places.items():
        terminal.say(f"  {what:{width}} {place}")
    for profile in profiles:
        option = f" --profile {profile}" if profile else ""
        terminal.say(f"Another profile is left as it is. To remove it: memsync{option} uninstall")
    for failure in errors:
        terminal.show_error(failure)
    sys.exit(1 if errors else 0)
