"""How hooks and an MCP server are written in a client's files. Pure."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from memsync.clients.agents import AGENTS
from memsync.clients.agents.agent import Agent, Hook
from memsync.clients.editing import Document

# All that installing fills, in any client.
FILLED_KEYS = ("hooks", *dict.fromkeys(agent.servers_key for agent in AGENTS.values()))

# The line in memsync's launcher that says that only other agents use it. Release 0.1.0 wrote the
# script only for Claude Code, so the exception is what is marked. Users' disks hold these bytes.
AGENTS_ONLY_MARK = b"# Claude Code is not among the clients that were set up.\n"

IsOurs = Callable[[str], bool]  # of a hook's command
Position = tuple[str, int, int]  # of a hook: its event, its group there, and its place in the group


def can_hold_hooks(settings: Document, names: Iterable[str]) -> bool:
    hooks = settings.get("hooks") or {}
    return isinstance(hooks, dict) and all(isinstance(hooks.get(e) or [], list) for e in names)


def can_hold_servers(record: Document, key: str) -> bool:
    return isinstance(record.get(key) or {}, dict)


def with_hooks(
    settings: Document, command: str, is_ours: IsOurs, wanted: Mapping[str, Hook]
) -> Document:
    """With this command for each event. No hook moves, and what the user added to ours stays."""
    hooks = dict(settings.get("hooks") or {})
    found = {event: (group, place) for event, group, place in positions_of(settings, is_ours)}
    for event, (_, timeout, matcher) in wanted.items():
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


def with_server(record: Document, name: str, command: list[str], agent: Agent) -> Document:
    """All else in the server's entry stays, such as the trust that the user has given it."""
    servers = record.get(agent.servers_key) or {}
    server = servers[name] if isinstance(servers.get(name), dict) else dict(agent.server_fields)
    server = server | {"command": command[0], "args": command[1:]}
    return record | {agent.servers_key: servers | {name: server}}


def without_server(record: Document, name: str, key: str) -> Document:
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


# Which hooks the user has approved, in an agent that asks for each. Only the user may.


def count_unapproved(config: Document, file: Path, positions: list[Position]) -> int:
    """Count the hooks in Codex's ``file`` that its ``config`` does not trust, or turns off.

    An entry is named like ``/home/me/.codex/hooks.json:session_start:0:0``. Only Codex can tell
    whether the hash in it still fits.
    """
    approved = set()
    for key, entry in _table(_table(config, "hooks"), "state").items():
        path, *position = key.rsplit(":", 3)
        is_on = isinstance(entry, dict) and entry.get("trusted_hash") and entry.get("enabled", True)
        if is_on and os.path.realpath(path) == os.path.realpath(file):
            approved.add(":".join(position))
    return sum(
        f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{hook}" not in approved
        for event, group, hook in positions
    )


def _table(parent: Document, key: str) -> Document:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}
