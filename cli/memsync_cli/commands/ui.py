"""``memsync ui``."""

import errno
import os
import socket
import threading
import webbrowser

import click

from memsync.errors import MemsyncError
from memsync_cli import context, terminal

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
