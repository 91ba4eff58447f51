"""``memsync sync``."""

import sys

import click

from memsync.errors import MemsyncError
from memsync.remote.url import without_credentials
from memsync.sync.rounds import sync_now
from memsync_cli import context, terminal


@click.command()
@terminal.json_option
def sync(as_json: bool) -> None:
    """Run one full round now: record, fetch, merge, write, push.

    With the remote down, it records first and then exits with 1.
    """
    machine = context.machine()
    result = sync_now(machine)
    errors = [MemsyncError(item.message, fix=item.fix) for item in result.failed]
    errors += filter(None, [result.error])
    remote = machine.settings.remote and without_credentials(machine.settings.remote)
    if as_json:
        synced = bool(remote) and result.error is None
        terminal.show_json(
            {"remote": remote, "synced": synced, "errors": [e.message for e in errors]}
        )
    elif not errors:
        alone = f"Recorded. There is no remote; `{terminal.with_profile('memsync init REMOTE')}`"
        terminal.say(f"Synced with {remote}." if remote else f"{alone} adds one.")
    for error in errors:
        terminal.show_error(error)
    sys.exit(1 if errors else 0)
