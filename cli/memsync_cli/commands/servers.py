"""The commands for what keeps running: ``memsync service``, ``mcp`` and ``ui``."""

import errno
import os
import socket
import threading
import time
import webbrowser

import click

from memsync.api import service as service_api
from memsync.errors import MemsyncError
from memsync_cli import context, terminal

# ``memsync service``.


@click.group()
def service() -> None:
    """Install, start, stop or read the user service."""


@service.command()
def install() -> None:
    """Install the service, and start it."""
    terminal.say(f"{service_api.install(terminal.session())}.")


@service.command()
def uninstall() -> None:
    """Stop the service, and remove it until `service install`."""
    terminal.say(service_api.uninstall(terminal.session()))


@service.command()
def start() -> None:
    """Start the service, unless it is running."""
    service_api.start(terminal.session())
    terminal.say("The service is running.")


@service.command()
def stop() -> None:
    """Stop the service, until `start` or the next login."""
    service_api.stop(terminal.session())
    terminal.say(
        "The service is stopped. Changes are recorded when it starts, or by `memsync sync`."
    )


@service.command()
def restart() -> None:
    """Stop the service, and start it again."""
    service_api.start(terminal.session(), afresh=True)
    terminal.say("The service is running.")


@service.command("logs")
@click.option(
    "-n", "--lines", default=50, type=click.IntRange(1), metavar="N", help="How many. Default: 50."
)
@click.option("-f", "--follow", is_flag=True, help="Go on showing new lines, until Ctrl-C.")
def show_logs(lines: int, follow: bool) -> None:
    """Show the end of the service's log."""
    older, shown = service_api.read_log(terminal.session())
    for line in (older + shown).splitlines()[-lines:] or ["The log is empty."]:
        click.echo(terminal.plain(line))
    while follow:
        time.sleep(0.5)
        before, shown = shown, service_api.read_log(terminal.session())[1]
        for line in shown.removeprefix(before).splitlines():
            click.echo(terminal.plain(line))


@service.command(hidden=True)
def ended() -> None:
    """systemd runs this whenever the service has ended, since a dead service cannot speak."""
    service_api.note_ended(terminal.session())


# ``memsync mcp``.


@click.command()
def mcp() -> None:
    """Serve this directory's project's history to the model, over standard input and output."""
    if terminal.is_interactive():
        raise click.UsageError("The client runs this. To set that up: memsync hooks install")
    from memsync_cli.mcp_server import make_server

    make_server(context.session()).run()


# ``memsync ui``.


_LOOPBACK = "127.0.0.1"


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one."
)
@click.option("--no-open", is_flag=True, help="Only print the address.")
def ui(port: int, no_open: bool) -> None:
    """See the memory, and tend it, in a browser, until you press Ctrl-C.

    It listens only on this machine. The first line is its address, with the token that lets you in.
    """
    from memsync_cli.web.server import Server

    with _listen(port) as listener:
        server = Server(context.session(), listener)
        click.echo(server.address)
        if "SSH_CONNECTION" in os.environ and "BROWSER" not in os.environ:
            _explain_forwarding(listener.getsockname()[1])
        elif not no_open:
            # Starting some browsers lasts until they are closed.
            threading.Thread(target=_open, args=[server.address], daemon=True).start()
        terminal.say("Press Ctrl-C to stop.", err=True)
        server.run()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        is_taken = error.errno == errno.EADDRINUSE
        problem = "is in use" if is_taken else f"cannot be used ({os.strerror(error.errno or 0)})"
        message = f"Port {port} {problem}. Give another, or let memsync find a free one:"
        raise MemsyncError(message, fix="memsync ui") from None


def _explain_forwarding(port: int) -> None:
    terminal.say(
        "This shell is over ssh, so no browser was opened. Run this on your own machine, "
        "and then open that address there:",
        err=True,
    )
    terminal.say(f"  ssh -N -L {port}:{_LOOPBACK}:{port} {socket.gethostname()}", err=True)


def _open(address: str) -> None:
    if not webbrowser.open(address):
        terminal.say("No browser was found. Open that address in one yourself.", err=True)
