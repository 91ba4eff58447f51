"""Times as people say them. Each form is also understood as a WHEN."""

import time
from typing import TYPE_CHECKING

import click

from memsync.errors import MemsyncError
from memsync.units import WEEK
from memsync_cli import terminal

if TYPE_CHECKING:
    from memsync.api.history import When

_MINUTE = 60


def short(moment: float) -> str:
    age = time.time() - moment
    if -_MINUTE < age < _MINUTE:
        return "just now"
    if 0 < age < WEEK:
        return terminal.ago(moment)
    then = time.localtime(moment)
    year = "" if then.tm_year == time.localtime().tm_year else f" {then.tm_year}"
    return f"{then.tm_mday} {time.strftime('%b', then)}{year}"


def exact(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def full(moment: float) -> str:
    return time.strftime("%A %Y-%m-%d %H:%M:%S %Z", time.localtime(moment))


def understand(text: str | None, option: str, *, start: bool = False) -> "When | None":
    """A WHEN from the command line. The time that it was taken for is echoed."""
    from memsync.api import history

    if text is None:
        return None
    try:
        when = history.understand(text, start=start)
    except MemsyncError as error:
        raise click.UsageError(f"{option}: {error.message}".replace(" Try ", "\nTry ")) from None
    if isinstance(when, history.Period):
        terminal.say(f"{option} {text} is {full(when.end)}", err=True)
    return when
