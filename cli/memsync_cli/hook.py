"""``memsync hook``, which the client runs. It is reached without click, as every prompt waits."""

import contextlib
import sys

from memsync.api import MemsyncError, hooks
from memsync_cli import context

MAX_INPUT = 64 << 20


def run(client: str = "claude") -> None:
    """A hook never fails a conversation, not even for a closed pipe or a profile's bad name."""
    with contextlib.suppress(MemsyncError, OSError, KeyboardInterrupt):
        if text := hooks.answer(context.session(), sys.stdin.buffer.read(MAX_INPUT), client):
            print(text, flush=True)
