"""Desktop notifications. Each kind of trouble is shown once, and again only after it has passed."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from memsync.paths import Paths
from memsync.system.durable import make_private_directory
from memsync.system.platform import notify

_FAILURES, _WITHIN = 3, 900  # so many failures within so many seconds are not bad luck


def announce(paths: Paths, kind: str, text: str, environment: Mapping[str, str]) -> None:
    """Show the text, unless this kind of trouble has been shown and has not passed since."""
    mark = _mark(paths, kind)
    if not mark.exists() and notify(text, environment):
        with contextlib.suppress(OSError):
            make_private_directory(mark.parent)
            mark.touch(0o600)


def passed(paths: Paths, kind: str) -> None:
    """Note that this kind of trouble is over, so that it is shown if it comes back."""
    with contextlib.suppress(OSError):
        _mark(paths, kind).unlink()


def keeps_failing(paths: Paths, now: float) -> bool:
    """Count one more failure of the service. Returns whether that makes three in 15 minutes.

    A single failure is not worth a notification, since the service is restarted.
    """
    file = paths.state / "failures"
    earlier = file.read_text(errors="replace").split() if file.exists() else []
    recent = [when for when in earlier if when.isdecimal() and 0 <= now - int(when) < _WITHIN]
    make_private_directory(paths.state)
    file.write_text(" ".join([*recent[-_FAILURES:], str(int(now))]))
    return len(recent) + 1 >= _FAILURES


def _mark(paths: Paths, kind: str) -> Path:
    return paths.state / f"announced-{kind}"
