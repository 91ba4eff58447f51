"""``memsync service``."""

import os
import sys
import time
from pathlib import Path

import click

from memsync.paths import Paths
from memsync.service import desktop, logs
from memsync.setup.control import Control
from memsync_cli import context, terminal


def control_of(paths: Paths) -> Control:
    return Control(paths, sys.executable, os.environ)


def describe(control: Control) -> str:
    """How a running service is run."""
    manager = control.manager
    if manager.file:
        return f"The service runs under {manager.name}, and starts at each login"
    return (
        "The service runs, but with no service manager here it will not survive a restart of "
        f"this machine. After one, run `{terminal.with_profile('memsync service start')}`"
    )


@click.group()
def service() -> None:
    """Install, start, stop or read the user service."""


@service.command()
def install() -> None:
    """Install the service, and start it."""
    control = control_of(context.load()[0])
    control.install()
    terminal.say(f"{describe(control)}.")


@service.command()
def uninstall() -> None:
    """Stop the service, and remove it."""
    found = control_of(context.own_paths()).uninstall()
    terminal.say("Removed the service." if found else "There was no service.")


@service.command()
def start() -> None:
    """Start the service, unless it is running."""
    control = control_of(context.load()[0])
    control.start()
    terminal.say("The service is running.")


@service.command()
def stop() -> None:
    """Stop the service, until `start` or the next login."""
    control_of(context.own_paths()).stop()
    terminal.say(
        "The service is stopped. Changes are recorded when it starts, or by `memsync sync`."
    )


@service.command()
def restart() -> None:
    """Stop the service, and start it again."""
    control_of(context.load()[0]).restart()
    terminal.say("The service is running.")


@service.command("logs")
@click.option(
    "-n", "--lines", default=50, type=click.IntRange(1), metavar="N", help="How many. Default: 50."
)
@click.option("-f", "--follow", is_flag=True, help="Go on showing new lines, until Ctrl-C.")
def show_logs(lines: int, follow: bool) -> None:
    """Show the end of the service's log."""
    older, present = logs.log_files(context.own_paths())
    shown = _read(present)
    for line in (_read(older) + shown).splitlines()[-lines:] or ["The log is empty."]:
        click.echo(terminal.plain(line))
    while follow:
        time.sleep(0.5)
        before, shown = shown, _read(present)
        for line in shown.removeprefix(before).splitlines():
            click.echo(terminal.plain(line))


@service.command(hidden=True)
def ended() -> None:
    """systemd runs this whenever the service has ended, since a dead service cannot speak."""
    if os.environ.get("SERVICE_RESULT", "success") == "success":
        return
    paths = context.own_paths()
    if desktop.keeps_failing(paths, time.time()):
        text = f"The service keeps stopping. Run: {terminal.with_profile('memsync doctor')}"
        desktop.announce(paths, "service", text, os.environ)


def _read(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.exists() else ""
