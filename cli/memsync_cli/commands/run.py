"""``memsync run``. A running service imports this module, to see that an upgrade is whole."""

import click

from memsync.api import service
from memsync_cli import context


@click.command()
@click.option(
    "--managed",
    is_flag=True,
    help="As the service: log only to the file, wait out wrong settings, restart after an upgrade.",
)
def run(managed: bool) -> None:
    """Run the service loop in the foreground, until SIGTERM or Ctrl-C."""
    service.run(context.session(), managed=managed)
