"""The service's log. It is bounded, and holds names and causes but never a note's text."""

import copy
import logging
import logging.handlers
import traceback
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.notes.secrets import redact
from memsync.paths import Paths
from memsync.system.durable import make_private_directory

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
