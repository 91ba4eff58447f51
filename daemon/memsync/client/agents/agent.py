"""What memsync must know of a coding agent."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

Given = dict[str, Any]  # a hook's input


class Hook(NamedTuple):
    moment: str  # Claude Code's name for it
    timeout: int  # in the agent's own unit
    matcher: str | None = None  # the tools that it is limited to


class Agent(NamedTuple):
    name: str  # also that of its program
    title: str
    directory: Callable[[Mapping[str, str], Path], Path]  # from the environment and the home
    hooks_file: str  # in that directory, like the next
    servers_file: str
    hooks: Mapping[str, Hook]  # by its own name for each event
    # A hook's input with Claude Code's fields and names for tools. None if it is to be ignored.
    translate: Callable[[Given], Given | None]
    # The folders in which it may have saved notes by itself, from its directory and a checkout.
    own_folders: Callable[[Path, Path], list[Path]] = lambda directory, checkout: []
    has_facts_in_index: bool = False  # or else its index only lists its notes
    servers_key: str = "mcpServers"
    allows_comments: bool = True  # in its JSON
    off_switch: tuple[str, bool] = ("disableAllHooks", True)  # the setting that stops all hooks
    reviews_hooks: bool = False  # the user approves each, and it is then known by its position
    approvals: tuple[str, ...] = ()  # what the user must allow; {server} is the MCP server's name

    def has_hooks_off(self, settings: Mapping[str, Any]) -> bool:
        value: Any = settings
        for key in self.off_switch[0].split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value is self.off_switch[1]
