"""``memsync uninstall``."""

import os
import sys

import click

from memsync.errors import MemsyncError
from memsync.remote.url import without_credentials
from memsync.settings import Settings
from memsync.setup import profiles
from memsync_cli import context, integration, terminal
from memsync_cli.commands.service import control_of


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Has no effect, as nothing is asked.")
def uninstall(yes: bool) -> None:
    """Remove the service, the hooks and the MCP entry. Notes and history stay.

    Nothing is erased, so it asks nothing; `memsync init` brings it all back.
    """
    try:
        paths, settings = context.load()
    except MemsyncError:  # wrong settings must not bar the way out
        paths, settings = context.own_paths(), Settings()
    errors = []
    try:
        found = control_of(paths).uninstall()
        terminal.say("Removed the service." if found else "There was no service.")
    except MemsyncError as error:
        errors.append(error)
    try:
        for line in integration.uninstall(paths):
            terminal.say(line)
    except MemsyncError as error:
        errors.append(error)

    kept = {
        "notes": paths.projects,
        "history": paths.store,
        "settings": paths.settings,
        "key": paths.key,
    }
    places = {what: paths.shorten(path) for what, path in kept.items() if path.exists()}
    if settings.remote:
        places["remote"] = without_credentials(settings.remote)
    if places:
        terminal.say("\nThese are kept:")
    for what, place in places.items():
        terminal.say(f"  {what:9} {place}")
    for profile in profiles.others(paths, os.environ):
        option = f" --profile {profile}" * bool(profile)
        terminal.say(f"Another profile is left as it is. To remove it: memsync{option} uninstall")
    for failure in errors:
        terminal.show_error(failure)
    sys.exit(1 if errors else 0)
