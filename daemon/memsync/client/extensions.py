"""How hooks and an MCP server are written in the client's files. Pure."""

from collections.abc import Callable
from typing import Any

from memsync.client import events
from memsync.client.editing import Document

WRITING_TOOLS = "Write|Edit|MultiEdit"

# An event, the tools that it is limited to, and the seconds after which the client gives up.
EVENTS: dict[str, tuple[str | None, int]] = {
    events.START: (None, 20),
    events.PROMPT: (None, 10),
    events.SUBAGENT_START: (None, 10),
    events.USING: (f"{events.READING_TOOL}|{events.SHELL_TOOL}", 10),
    events.WRITTEN: (WRITING_TOOLS, 10),
    events.FAILED: (events.SHELL_TOOL, 10),
    events.END: (None, 10),
}
# On a throw-away machine, these wait for a push. The client gives an end no more than a minute.
THROWAWAY_EVENTS = EVENTS | {
    events.WRITTEN: (WRITING_TOOLS, 60),
    events.TURN_END: (None, 60),
    events.END: (None, 60),
}

IsOurs = Callable[[str], bool]  # of a hook's command


def can_hold_hooks(settings: Document) -> bool:
    hooks = settings.get("hooks") or {}
    return isinstance(hooks, dict) and all(isinstance(hooks.get(e) or [], list) for e in EVENTS)


def has_hooks_off(settings: Document) -> bool:
    return settings.get("disableAllHooks") is True


def can_hold_servers(record: Document) -> bool:
    return isinstance(record.get("mcpServers") or {}, dict)


def with_hooks(
    settings: Document, command: str, is_ours: IsOurs, *, throwaway: bool = False
) -> Document:
    """With this command once for each event, in the place of any earlier one of ours."""
    hooks = dict(settings.get("hooks") or {})
    for event, (matcher, timeout) in (THROWAWAY_EVENTS if throwaway else EVENTS).items():
        hook = {"type": "command", "command": command, "timeout": timeout}
        group = {"matcher": matcher, "hooks": [hook]} if matcher else {"hooks": [hook]}
        groups = hooks.get(event) or []
        if [g for g in groups if _ours_in(g, is_ours)] != [group]:
            hooks[event] = [*_without(groups, is_ours), group]
    return settings | {"hooks": hooks}


def without_hooks(settings: Document, is_ours: IsOurs) -> Document:
    hooks = settings.get("hooks")
    if not isinstance(hooks, dict):
        return settings
    kept = dict(hooks)
    for event, groups in hooks.items():
        if isinstance(groups, list):
            kept = _put(kept, event, _without(groups, is_ours))
    return _put(settings, "hooks", kept)


def with_server(record: Document, name: str, command: list[str]) -> Document:
    server = {"type": "stdio", "command": command[0], "args": command[1:], "env": {}}
    return record | {"mcpServers": (record.get("mcpServers") or {}) | {name: server}}


def without_server(record: Document, name: str) -> Document:
    servers = record.get("mcpServers")
    if not isinstance(servers, dict):
        return record
    return _put(record, "mcpServers", {key: it for key, it in servers.items() if key != name})


def _put(parent: Document, key: str, value: Any) -> Document:
    """What has become empty goes, so that removing undoes adding."""
    if value or value == parent[key]:
        return parent | {key: value}
    return {name: other for name, other in parent.items() if name != key}


def _without(groups: list[Any], is_ours: IsOurs) -> list[Any]:
    kept = []
    for group in groups:
        if not (ours := _ours_in(group, is_ours)):
            kept.append(group)
        elif others := [hook for hook in group["hooks"] if hook not in ours]:
            kept.append(group | {"hooks": others})
    return kept


def _ours_in(group: Any, is_ours: IsOurs) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(hooks, list):
        return []
    return [hook for hook in hooks if isinstance(hook, dict) and is_ours(str(hook.get("command")))]
