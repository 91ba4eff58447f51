"""Times as people say them. Each form is also understood as a WHEN."""

import time

from memsync_cli import terminal

_MINUTE, _WEEK = 60, 7 * 86_400


def short(moment: float) -> str:
    age = time.time() - moment
    if -_MINUTE < age < _MINUTE:
        return "just now"
    if 0 < age < _WEEK:
        return terminal.ago(moment)
    then = time.localtime(moment)
    year = "" if then.tm_year == time.localtime().tm_year else f" {then.tm_year}"
    return f"{then.tm_mday} {time.strftime('%b', then)}{year}"


def exact(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def full(moment: float) -> str:
    return time.strftime("%A %Y-%m-%d %H:%M:%S %Z", time.localtime(moment))
