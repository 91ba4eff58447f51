"""How hooks and an MCP server are written in a client's files. Pure."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from memsync.client import events
from memsync.client.editing import Document

WRITING_TOOLS = "Write|Edit|MultiEdit"
SERVERS_KEY = "mcpServers"
HOOKS_OFF_KEY = "disableAllHooks"
FILLED_KEYS = ("hooks", SERVERS_KEY, "mcp_servers")  # all that installing fills, in any client

# The line in memsync's launcher that says that only other agents use it. Release 0.1.0 wrote the
# script only for Claude Code, so the exception is what is marked. Users' disks hold these bytes.
AGENTS_ONLY_MARK = b"# Claude Code is not among the clients that were set up.\n"

# An event, the tools that it is limited to, and the seconds after which the client gives up.
EVENTS: dict[str, tuple[str | None, int]] = {
    event: (tools, events.timeout_of(event))
    for event, tools in {
        events.START: None,
        events.PROMPT: None,
        events.SUBAGENT_START: None,
        events.USING: f"{events.READING_TOOL}|{events.SHELL_TOOL}",
        events.WRITTEN: WRITING_TOOLS,
        events.FAILED: events.SHELL_TOOL,
        events.END: None,
    }.items()
}
# On a throw-away machine, these wait for a push. The client gives an end no more than a minute.
THROWAWAY_EVENTS = EVENTS | {
    events.WRITTEN: (WRITING_TOOLS, 60),
    events.TURN_END: (None, 60),
    events.END: (None, 60),
}

IsOurs = Callable[[str], bool]  # of a hook's command
Position = tuple[str, int, int]  # of a hook: its event, its group there, and its place in the group


def can_hold_hooks(settings: Document, names: Iterable[str] = EVENTS) -> bool:
    hooks = settings.get("hooks") or {}
    return isinstance(hooks, dict) and all(isinstance(hooks.get(e) or [], list) for e in names)


def has_hooks_off(settings: Document) -> bool:
    return settings.get(HOOKS_OFF_KEY) is True


def can_hold_servers(record: Document, key: str = SERVERS_KEY) -> bool:
    return isinstance(record.get(key) or {}, dict)


def with_hooks(
    settings: Document, command: str, is_ours: IsOurs, *, throwaway: bool = False
) -> Document:
    """Return the settings with this command once for each event, replacing earlier ones of ours."""
    hooks = dict(settings.get("hooks") or {})
    for event, (matcher, timeout) in (THROWAWAY_EVENTS if throwaway else EVENTS).items():
        hook = {"type": "command", "command": command, "timeout": timeout}
        group = {"matcher": matcher, "hooks": [hook]} if matcher else {"hooks": [hook]}
        groups = hooks.get(event) or []
        if [g for g in groups if _ours_in(g, is_ours)] != [group]:
            hooks[event] = [*_without(groups, is_ours), group]
    return settings | {"hooks": hooks}


def with_hooks_in_place(
    settings: Document, command: str, is_ours: IsOurs, wanted: Mapping[str, tuple[str | None, int]]
) -> Document:
    """Like ``with_hooks``, but no hook moves, and what the user added to one of ours stays."""
    hooks = dict(settings.get("hooks") or {})
    found = {event: (group, place) for event, group, place in positions_of(settings, is_ours)}
    for event, (matcher, timeout) in wanted.items():
        groups = list(hooks.get(event) or [])
        if event not in found:
            groups.append({"hooks": [{}]})
        at, place = found.get(event, (-1, 0))
        members = list(groups[at]["hooks"])
        members[place] = members[place] | {
            "type": "command",
            "command": command,
            "timeout": timeout,
        }
        groups[at] = groups[at] | {"hooks": members}
        if matcher and len(members) == 1:  # a shared group's matcher is the user's
            groups[at]["matcher"] = matcher
        hooks[event] = groups
    return settings | {"hooks": hooks}


def positions_of(settings: Document, is_ours: IsOurs) -> list[Position]:
    return [
        (event, at, group["hooks"].index(hook))
        for event, groups in (settings.get("hooks") or {}).items()
        if isinstance(groups, list)
        for at, group in enumerate(groups)
        for hook in _ours_in(group, is_ours)
    ]


def without_hooks(settings: Document, is_ours: IsOurs, *, keep_positions: bool = False) -> Document:
    """With ``keep_positions``, an empty group stays where other groups would move up."""
    hooks = settings.get("hooks")
    if not isinstance(hooks, dict):
        return settings
    kept = dict(hooks)
    for event, groups in hooks.items():
        if isinstance(groups, list):
            kept = _put(kept, event, _without(groups, is_ours, keep_positions))
    return _put(settings, "hooks", kept)


def with_server(record: Document, name: str, command: list[str]) -> Document:
    server = {"type": "stdio", "command": command[0], "args": command[1:], "env": {}}
    return record | {SERVERS_KEY: (record.get(SERVERS_KEY) or {}) | {name: server}}


def with_server_command(record: Document, name: str, command: list[str], key: str) -> Document:
    """All else in the server's entry stays, such as the trust that the user has given it."""
    servers = record.get(key) or {}
    server = servers[name] if isinstance(servers.get(name), dict) else {}
    return record | {key: servers | {name: server | {"command": command[0], "args": command[1:]}}}


def without_server(record: Document, name: str, key: str = SERVERS_KEY) -> Document:
    servers = record.get(key)
    if not isinstance(servers, dict):
        return record
    return _put(record, key, {other: it for other, it in servers.items() if other != name})


def _put(parent: Document, key: str, value: Any) -> Document:
    """Set a key, or remove it if its value has become empty, so that removing undoes adding."""
    if value or value == parent[key]:
        return parent | {key: value}
    return {name: other for name, other in parent.items() if name != key}


def _without(groups: list[Any], is_ours: IsOurs, keep_positions: bool = False) -> list[Any]:
    kept: list[Any] = []
    for group in reversed(groups):
        if not (ours := _ours_in(group, is_ours)):
            kept.insert(0, group)
        elif others := [hook for hook in group["hooks"] if hook not in ours]:
            kept.insert(0, group | {"hooks": others})
        elif keep_positions and kept:
            kept.insert(0, {"hooks": []})
    return kept


def _ours_in(group: Any, is_ours: IsOurs) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(hooks, list):
        return []
    return [hook for hook in hooks if isinstance(hook, dict) and is_ours(str(hook.get("command")))]
