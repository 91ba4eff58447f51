"""``memsync machines``."""

import time
from collections import Counter

import click

from memsync.api import remotes
from memsync.units import DAY
from memsync_cli import terminal
from memsync_cli.rendering.page import cells, pad
from memsync_cli.terminal import say


@click.command()
@click.option("--retire", metavar="NAME", help="Say that this one is no longer in use.")
@terminal.yes_option
@terminal.json_option
def machines(retire: str | None, yes: bool, as_json: bool) -> None:
    """List the machines: when each last synced, its version and its remotes.

    It shows what was heard at the last sync. Another machine tells its time once a day.
    """

    def confirm(machine: remotes.Machine) -> None:
        message = (
            f"`status` will no longer wait for {machine.name}. Its notes stay, and it is back "
        )
        say(f"{message}if it syncs again.", err=as_json)
        terminal.confirm(f"Retire {machine.name}?", yes=yes)

    session = terminal.session()
    retired = None if retire is None else remotes.retire(session, retire, confirm=confirm)
    if as_json:
        terminal.show_json([_document(one) for one in remotes.machines(session)])
    elif retired:
        say(f"Retired {retired.name}.")
        _show_what_is_left([one for one in remotes.remotes(session) if one.name in retired.remotes])
    else:
        _show(remotes.machines(session))


def _show_what_is_left(reached: list[remotes.Remote]) -> None:
    if reached:
        say("That does not shut it out. If it was lost, or is someone else's now:")
    for remote in reached:
        say(f"  - Revoke its ssh key or token for {remote.url}, at the host.")
        if remote.is_encrypted:
            rotate = terminal.with_profile(remotes.key_command("rotate", remote.name))
            say(f"  - Then run `{rotate}`, since it has the key of that remote.")
    if reached:
        say("  - Change any password that is in your notes, since it has a copy of them.")


def _show(found: list[remotes.Machine]) -> None:
    namesakes = Counter(one.name for one in found)
    rows = [("machine", "last sync", "version", "remotes", "")]
    rows += [
        (
            terminal.on_one_line(f"{one.name} ({one.id})" if namesakes[one.name] > 1 else one.name),
            last_sync(one),
            terminal.on_one_line(one.version or "unknown"),
            ", ".join(one.remotes) or "none",
            _remark(one),
        )
        for one in found
    ]
    widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(pad, row, widths)).rstrip())


def _remark(machine: remotes.Machine) -> str:
    if machine.is_this:
        return "this one"
    if machine.is_retired:
        return "retired"
    return "needs the upgrade" if machine.is_waiting else ""


def last_sync(machine: remotes.Machine) -> str:
    if machine.last_sync is None:
        return "never" if machine.is_this else "unknown"
    is_recent = not machine.is_this and time.time() - machine.last_sync < DAY
    return "within a day" if is_recent else terminal.ago(machine.last_sync)


def _document(machine: remotes.Machine) -> dict[str, object]:
    return {
        "id": machine.id,
        "name": machine.name,
        "this": machine.is_this,
        "last_sync": machine.last_sync and terminal.iso_time(machine.last_sync),
        "version": machine.version,
        "remotes": machine.remotes,
        "retired": machine.is_retired,
    }
