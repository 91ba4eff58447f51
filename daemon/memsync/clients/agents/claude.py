"""Claude Code. Its hooks speak the dialect that the others are translated into."""

from collections.abc import Iterator
from pathlib import Path

from memsync.clients import events
from memsync.clients.agents.agent import Agent, Hook, Installed
from memsync.clients.directory import settings_in
from memsync.config.paths import Paths

_WRITING_TOOLS = "Write|Edit|MultiEdit"
_AFTER_TOOLS = f"{_WRITING_TOOLS}|{events.PLANNING_TOOL}"
_TOOLS = {
    events.START: None,
    events.PROMPT: None,
    events.SUBAGENT_START: None,
    events.USING: f"{events.READING_TOOL}|{events.SHELL_TOOL}|{_WRITING_TOOLS}|NotebookEdit",
    events.WRITTEN: _AFTER_TOOLS,
    events.FAILED: events.SHELL_TOOL,
    events.TURN_END: None,
    events.COMPACTED: None,
    events.END: None,
}
_LONGEST_END = 60  # seconds that it gives a conversation's end, at most


def _files(paths: Paths, directory: Path) -> tuple[Path, Path]:
    return settings_in(directory), paths.client_record


def _switched_off(ours: Installed) -> Iterator[str]:
    if ours.get("disableAllHooks") is True:
        yield "turns hooks off with disableAllHooks"


AGENT = Agent(
    name=events.CLAUDE,
    title="Claude Code",
    directory=lambda environment, paths: paths.client,
    files=_files,
    hooks={event: Hook(event, events.timeout_of(event), tools) for event, tools in _TOOLS.items()},
    throwaway_hooks={
        events.WRITTEN: Hook(events.WRITTEN, _LONGEST_END, _AFTER_TOOLS),
        events.TURN_END: Hook(events.TURN_END, _LONGEST_END),
        events.END: Hook(events.END, _LONGEST_END),
    },
    translate=lambda given: given,
    switched_off=_switched_off,
    server_fields={"type": "stdio", "env": {}},
    allows_comments=False,
)
