"""One desktop notification for each spell of trouble."""

import contextlib
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from memsync.paths import Paths
from memsync.system.durable import make_private_directory

_FAILURES, _WITHIN = 3, 900  # so many failures within so many seconds are not bad luck
_APPLESCRIPT = (
    *("-e", "on run argv"),
    *("-e", 'display notification (item 1 of argv) with title "memsync"'),
    *("-e", "end run"),
)


def announce(paths: Paths, kind: str, text: str, environment: Mapping[str, str]) -> None:
    """Show the text, unless this kind of trouble has been shown and has not passed since."""
    mark = _mark(paths, kind)
    if not mark.exists() and _show(text, environment):
        with contextlib.suppress(OSError):
            make_private_directory(mark.parent)
            mark.touch(0o600)


def passed(paths: Paths, kind: str) -> None:
    with contextlib.suppress(OSError):
        _mark(paths, kind).unlink()


def keeps_failing(paths: Paths, now: float) -> bool:
    """Count one more failure of the service. After a single one it restarts, and all is well."""
    file = paths.state / "failures"
    earlier = file.read_text(errors="replace").split() if file.exists() else []
    recent = [when for when in earlier if when.isdecimal() and 0 <= now - int(when) < _WITHIN]
    make_private_directory(paths.state)
    file.write_text(" ".join([*recent[-_FAILURES:], str(int(now))]))
    return len(recent) + 1 >= _FAILURES


def _mark(paths: Paths, kind: str) -> Path:
    return paths.state / f"announced-{kind}"


def _show(text: str, environment: Mapping[str, str]) -> bool:
    if sys.platform == "darwin":
        command = ["osascript", *_APPLESCRIPT, text]
    else:
        command = ["notify-send", "--app-name=memsync", "--", "memsync", text]
    if shutil.which(command[0], path=environment.get("PATH")) is None:
        return False
    try:
        shown = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return shown.returncode == 0
