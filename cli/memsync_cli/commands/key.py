"""``memsync key``."""

import click

from memsync.errors import MemsyncError
from memsync.setup.keyfile import read_key
from memsync_cli import context


@click.group()
def key() -> None:
    """The key of an encrypted remote."""


@key.command()
def export() -> None:
    """Print the encryption key, to back it up or to carry it to the next machine.

    There, give it to `memsync init REMOTE --key-file FILE`.
    """
    paths = context.own_paths()
    if not paths.key.exists():
        raise MemsyncError(
            "This machine has no encryption key.", fix="memsync init EMPTY_REMOTE --encrypt"
        )
    click.echo(read_key(paths.key))
