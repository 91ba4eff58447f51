"""Codex CLI. Its own memory is one text for all projects, so none of that is brought in."""

import re
from collections.abc import Mapping
from pathlib import Path

from memsync.client import events
from memsync.client.agents.agent import Agent, Given, Hook


def _directory(environment: Mapping[str, str], home: Path) -> Path:
    return Path(environment.get("CODEX_HOME") or home / ".codex")


def _translate(given: Given) -> Given:
    """It does not say whether a command failed, so the output has to."""
    if given.get("tool_name") == "apply_patch":
        patched = re.search(r"\*\*\* (?:Add|Update) File: (.+)", given["tool_input"]["command"])
        file = str(Path(given["cwd"], patched[1])) if patched else ""
        return given | {"tool_name": "Edit", "tool_input": {"file_path": file}}
    output = given.get("tool_response")
    has_failed = isinstance(output, str) and re.search(events.SIGNS_OF_FAILURE, output[-3000:])
    return given | {"error": output} if has_failed else given


AGENT = Agent(
    "codex",
    "Codex",
    _directory,
    "hooks.json",
    "config.toml",
    {
        "SessionStart": Hook(events.START, 20),
        "UserPromptSubmit": Hook(events.PROMPT, 10),
        "PostToolUse": Hook(events.WRITTEN, 10, "Bash|apply_patch"),
        "SessionEnd": Hook(events.END, 3),  # the most that it allows
    },
    _translate,
)
