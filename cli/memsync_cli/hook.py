"""``memsync hook``, which the client runs. It is reached without click, as every prompt waits.

Nothing else is imported until it is known that no standby will answer.
"""

import os
import sys

from memsync.api import MemsyncError, relay
from memsync_cli import context

MAX_INPUT = 64 << 20


def run(client: str = "") -> None:
    """A hook never fails a conversation, not even for a closed pipe or a profile's bad name."""
    try:
        data = sys.stdin.buffer.read(MAX_INPUT)
        if (text := relay.answer(os.environ, context.profile(), data, client)) is not None:
            _print(text)
            return
        from memsync.api import hooks, standby

        session = context.session()
        _print(hooks.answer(session, data, client))
        standby.start(session)
    except (MemsyncError, OSError, KeyboardInterrupt):
        pass


def _print(text: str) -> None:
    if text:
        print(text, flush=True)
