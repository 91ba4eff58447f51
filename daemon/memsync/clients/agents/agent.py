"""What memsync must know of a coding agent."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memsync.clients.events import ROOM, Room, deny
from memsync.config.paths import Paths

Given = dict[str, Any]  # a hook's input


class Hook(NamedTuple):
    moment: str  # Claude Code's name for it
    timeout: int  # in the agent's own unit
    matcher: str | None = None  # the tools that it is limited to


class Agent(NamedTuple):
    name: str  # also that of its program
    title: str
    directory: Callable[[Mapping[str, str], Paths], Path]  # from the environment
    # From that directory, the file that has its hooks and the one that has its MCP servers.
    files: Callable[[Paths, Path], tuple[Path, Path]]
    hooks: Mapping[str, Hook]  # by its own name for each event
    # A hook's input with Claude Code's fields and names for tools. None if it is to be ignored.
    translate: Callable[[Given], Given | None]
    # What its settings turn off of memsync, in words: "turns hooks off with ...".
    switched_off: Callable[["Installed"], Iterable[str]]
    # The folders in which it may have saved notes by itself, from its directory and a checkout.
    own_folders: Callable[[Path, Path], list[Path]] = lambda directory, checkout: []
    has_facts_in_index: bool = False  # or else its index only lists its notes
    # On a throw-away machine, these take the place of those above, and wait for a push.
    throwaway_hooks: Mapping[str, Hook] = {}
    servers_key: str = "mcpServers"
    server_fields: Mapping[str, object] = {}  # that a new entry has, beside its command
    allows_comments: bool = True  # in its JSON
    units_a_second: int = 1  # of its timeouts
    room: Room = ROOM
    deny: Callable[[str], str] = deny  # its answer that stops a tool, from the reason
    can_ask: bool = True  # a hook can have the user asked
    reviews_hooks: bool = False  # the user approves each, and it is then known by its position
    approvals: tuple[str, ...] = ()  # what the user must allow; {server} is the MCP server's name


class Installed(NamedTuple):
    """memsync's parts in one agent."""

    settings: Mapping[str, Any]  # one of its files
    server: str  # the name of the MCP server
    command: str  # of the hooks

    def get(self, *keys: str) -> Any:
        value: Any = self.settings
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def listed(self, *keys: str) -> list[str]:
        value = self.get(*keys)
        return list(map(str, value)) if isinstance(value, list) else []


def run_in(directory: object, arguments: Given) -> Given:
    """For a shell tool that can be told where to run its command."""
    if not (directory and isinstance(arguments.get("command"), str)):
        return arguments
    return arguments | {"command": f"cd {shlex.quote(str(directory))}\n{arguments['command']}"}
