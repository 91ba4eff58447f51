"""How the service tells of trouble: in its log, and by a desktop notification."""

import contextlib
import copy
import logging
import logging.handlers
import traceback
from collections.abc import Mapping
from pathlib import Path

from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.notes.secrets import redact
from memsync.system.disk import make_private_directory
from memsync.system.platform import notify

# The service's log. It is bounded, and holds names and causes but never a note's text.


MAX_BYTES = 512 << 10  # for each of the two files
_MAX_MESSAGE = 2000


def log_files(paths: Paths) -> tuple[Path, Path]:
    """The older and the present one."""
    return paths.state / "service.log.1", paths.state / "service.log"


def file_handler(paths: Paths) -> logging.Handler:
    make_private_directory(paths.state)
    handler = logging.handlers.RotatingFileHandler(
        log_files(paths)[1], maxBytes=MAX_BYTES, backupCount=1, encoding="utf-8", errors="replace"
    )
    handler.setFormatter(Discreet())
    return handler


class Discreet(logging.Formatter):
    """An unforeseen error may quote the text that it failed on, so only its type is logged."""

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        if isinstance(record.args, tuple):
            record.args = tuple(_cause(a) if isinstance(a, Exception) else a for a in record.args)
        message = " ".join(redact(record.getMessage())[:_MAX_MESSAGE].splitlines())
        lines = [f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {message}"]
        if record.exc_info and (error := record.exc_info[1]):
            lines += trace_of(error)
        return "\n".join(lines)


def trace_of(error: BaseException) -> list[str]:
    """Where it was raised and what it is, without any text that it quotes."""
    frames = traceback.extract_tb(error.__traceback__)[-12:]
    places = (f"    {frame.filename}:{frame.lineno} in {frame.name}" for frame in frames)
    return [*places, f"    {redact(_cause(error))}"]


def _cause(error: BaseException) -> str:
    if isinstance(error, MemsyncError):
        return error.message
    return str(error) if isinstance(error, OSError) and error.errno else type(error).__name__


# Desktop notifications. Each kind of trouble is shown once, and again only after it has passed.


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
