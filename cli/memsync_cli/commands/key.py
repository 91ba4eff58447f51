"""``memsync key``."""

import click

from memsync.api import setup
from memsync_cli import terminal
from memsync_cli.terminal import say, with_profile


@click.group()
def key() -> None:
    """The key of an encrypted remote."""


@key.command()
@click.argument("remote", default=setup.DEFAULT)
def export(remote: str) -> None:
    """Print a remote's encryption key, to back it up or to carry it to the next machine.

    REMOTE is its name, if it is not the default one. On the next machine, give the key to
    `--key-file` of `init` or `remote add`.
    """
    click.echo(setup.export_key(terminal.session(), remote))


@key.command()
@click.argument("remote", default=setup.DEFAULT)
@terminal.yes_option
def rotate(remote: str, yes: bool) -> None:
    """Encrypt a remote again under a new key, as after losing a machine that had the old one.

    REMOTE is its name, if it is not the default one. Your other machines go on recording, and sync
    again once you have given them the new key.
    """

    def confirm(plan: setup.Rotation) -> None:
        say(f"All that {plan.url} has will be encrypted again, under a new key.")
        if plan.machines:
            names = ", ".join(plan.machines)
            say(f"These go on recording, and sync again once they have that key: {names}")
        terminal.confirm("Go ahead?", yes=yes)

    done = setup.rotate_key(terminal.session(), remote, confirm=confirm)
    say(f"✓ {done.url} is encrypted under a new key")
    if done.old_key:
        say(f"The old key is kept at {done.old_key}. It still opens backups from before now.")
    export = with_profile(f"{done.export} > key.txt")
    say(f"Run `{export}`, and back that up. Then, on each other machine:")
    say(f"  {with_profile(done.join)}")
    if done.error:
        raise done.error
