"""``memsync run``."""

import logging
import signal
import threading

import click

from memsync.service.loop import Service, only_instance
from memsync_cli import context

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}


@click.command()
def run() -> None:
    """Run the service loop in the foreground, until SIGTERM or Ctrl-C."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    logging.getLogger("memsync").setLevel(logging.INFO)
    machine = context.machine()
    with only_instance(machine.paths):
        while _serve(Service(machine)):
            logging.getLogger("memsync").info("The settings changed")
            machine = context.machine()


def _serve(service: Service) -> bool:
    for number in _STOP_SIGNALS:
        # From a thread, since the handler can interrupt the loop while it holds the agenda's lock.
        signal.signal(number, lambda *_: threading.Thread(target=service.stop).start())
    return service.run()
