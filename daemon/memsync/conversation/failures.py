"""The log of what went wrong in a hook, which must never tell the conversation."""

import contextlib
import time
from collections.abc import Iterator

from memsync.paths import Paths
from memsync.system.durable import make_private_directory

_MAX_BYTES = 256 << 10


@contextlib.contextmanager
def logged(paths: Paths) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log(paths, error)


def log(paths: Paths, error: BaseException) -> None:
    """As in the service's log, no text of a note or a prompt gets in, to outlive a ``forget``."""
    from memsync.service.logs import trace_of  # most hooks never need it

    with contextlib.suppress(Exception):
        file = paths.state / "hooks.log"
        make_private_directory(file.parent)
        if file.exists() and file.stat().st_size > _MAX_BYTES:
            file.replace(file.with_name("hooks.log.1"))
        with file.open("a", encoding="utf-8", errors="replace") as opened:
            heading = time.strftime("%Y-%m-%d %H:%M:%S A hook failed")
            print(heading, *trace_of(error), sep="\n", file=opened)
