"""``memsync hook``, which the client runs. It is reached without click, as every prompt waits.

The first of three places that can answer does so, and all three call ``api.hooks.answer``:

1. the running service;
2. this process, if the answer takes no syncing;
3. a process of its own, which goes on syncing once it has answered. The client waits for this one
   to end, and macOS does not survive a fork with SQLite.

What the next place needs is imported only when its turn has come.
"""

import os
import sys

from memsync import relay
from memsync.errors import MemsyncError
from memsync_cli import context

MAX_INPUT = 64 << 20


def run(client: str = "") -> None:
    """A hook never fails a conversation, not even for a closed pipe or a profile's bad name."""
    try:
        event = sys.stdin.buffer.read(MAX_INPUT)
        text = relay.ask(context.profile(), client, event)
        if text is None:
            text = _answer_here(client, event, may_sync=False)
        if text is None:
            text = _answer_apart(client, event)
        if text:
            print(text, flush=True)
    except (MemsyncError, OSError, KeyboardInterrupt):
        pass


def _answer_here(client: str, event: bytes, *, may_sync: bool) -> str | None:
    from memsync.api import hooks

    return hooks.answer(context.session(), event, client, may_sync=may_sync)


def _answer_apart(client: str, event: bytes) -> str:
    """It has a session of its own, since a client ends the process group of a slow hook."""
    import subprocess

    flags = ["-X", "utf8", "-EP" if sys.flags.ignore_environment else "-P"]
    process = subprocess.Popen(
        [sys.executable, *flags, "-m", __name__, context.profile() or "", client],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    with process.stdin:
        process.stdin.write(event)
    return process.stdout.read().decode()


def _be_apart(profile: str, client: str) -> None:
    from memsync.api import hooks

    context.use_profile(profile)
    try:
        text = _answer_here(client, sys.stdin.buffer.read(), may_sync=True)
        print(text, end="", flush=True)
    finally:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # which ends the hook's reading
        os.chdir("/")
        hooks.finish_syncing()


if __name__ == "__main__":
    _be_apart(*sys.argv[1:])
