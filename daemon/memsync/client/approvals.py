"""What each agent wants its user to allow before it runs hooks and tools. Only the user may."""

import os
import re
from pathlib import Path

from memsync.client import extensions
from memsync.client.editing import Document

_STILL_NEEDED = {
    "codex": [
        "Start `codex` once and approve the hooks when it says that they need review.",
        "Until then it skips them without a word, as `codex exec` does.",
    ],
    "gemini": [
        "Gemini CLI uses hooks and MCP servers only in a folder that you have trusted.",
        'It asks before each MCP tool, and `gemini -p` has none, unless you add "trust": true'
        " to mcpServers.{server} in that file.",
    ],
    "qwen": [
        "Qwen Code may ask before an MCP tool, and `qwen -p` may refuse it, unless you add"
        ' "trust": true to mcpServers.{server} in that file.'
    ],
}


def still_needed(agent: str, server: str) -> list[str]:
    return [line.format(server=server) for line in _STILL_NEEDED.get(agent, [])]


def count_unapproved(config: Document, file: Path, positions: list[extensions.Position]) -> int:
    """Of these hooks in Codex's ``file``, those that its ``config`` does not trust, or turns off.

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


def switch_against_hooks(agent: str, settings: Document) -> str | None:
    """The setting with which the user has turned all of this agent's hooks off."""
    if agent == "codex" and _table(settings, "features").get("hooks") is False:
        return "features.hooks"
    if agent == "gemini" and _table(settings, "hooksConfig").get("enabled") is False:
        return "hooksConfig.enabled"
    if agent == "qwen" and extensions.has_hooks_off(settings):
        return "disableAllHooks"
    return None


def _table(parent: Document, key: str) -> Document:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}
