"""Reading one event and answering it. Whatever goes wrong is logged, and the exit status is 0."""

import os
import sys

from memsync.client import events
from memsync.paths import Paths
from memsync_cli import context
from memsync_cli.hooks import folder

MAX_INPUT = 64 << 20


def run() -> None:
    try:
        event = events.parse_event(sys.stdin.buffer.read(MAX_INPUT), os.environ)
        if text := _answer(context.own_paths(), event):
            print(text, flush=True)
    except (Exception, KeyboardInterrupt) as error:
        from memsync_cli.hooks.failures import log

        log(error)


def _answer(paths: Paths, event: events.Event) -> str:
    if not os.path.isabs(event.directory) or events.is_turned_off(os.environ):
        return ""
    if event.name == "UserPromptSubmit":
        from memsync_cli.hooks.prompt import submitted

        return submitted(paths, event)
    if event.name == "PostToolUse" and not folder.was_written_in(paths, event):
        return ""
    if event.name == "SubagentStart" and event.subagent not in events.WITHOUT_INDEX:
        return ""
    from memsync_cli.hooks.handlers import HANDLERS

    return HANDLERS[event.name](paths, event) if event.name in HANDLERS else ""
