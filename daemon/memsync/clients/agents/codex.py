"""Codex CLI. Its own memory is one text for all projects, so none of that is brought in."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from memsync.clients import events
from memsync.clients.agents.agent import Agent, Given, Hook, Installed
from memsync.config.paths import Paths

_TAIL = 1_000_000  # bytes of a transcript in which the command that just ended is looked for
# For a command whose status is not in the transcript.
_SIGNS_OF_FAILURE = r"(?i)(?<!\b0 )(?<!no )(?:error|fail|fatal|panic|exception|denied|not found)"


def _directory(environment: Mapping[str, str], paths: Paths) -> Path:
    return Path(environment.get("CODEX_HOME") or paths.home / ".codex")


def _translate(given: Given) -> Given:
    """It reads files with its shell, and changes them with patches."""
    if given.get("tool_name") == "apply_patch":
        patch = given["tool_input"]["command"]
        patched = re.findall(
            r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch
        )
        return _on_files(given, "Edit", *patched) if patched else given | {"tool_input": {}}
    if given.get("tool_name") != events.SHELL_TOOL or given.get("hook_event_name") == events.USING:
        return given
    record, output = _record_of(given), str(given.get("tool_response", ""))
    if record.get("exit_code", re.search(_SIGNS_OF_FAILURE, output[-3000:])):
        return given | {"error": output or "(empty)"}
    parts = record.get("parsed_cmd", [])
    files = [part["path"] for part in parts if part["type"] == "read"]
    if files and all(part["type"] != "unknown" for part in parts):
        return _on_files(given, events.READING_TOOL, files[0])
    return given


def _on_files(given: Given, tool: str, *files: str) -> Given:
    first, *more = (os.path.normpath(Path(given["cwd"], file.strip())) for file in files)
    arguments = {"file_path": first} | ({events.MORE_FILES: more} if more else {})
    return given | {"tool_name": tool, "tool_input": arguments}


def _record_of(given: Given) -> Given:
    """Only the transcript has a command's status, and what it read. There may be none."""
    with (
        contextlib.suppress(OSError, ValueError, LookupError, TypeError),
        Path(given["transcript_path"]).open("rb") as transcript,
    ):
        transcript.seek(max(0, transcript.seek(0, os.SEEK_END) - _TAIL))
        for line in reversed(transcript.readlines()):
            if b'"exit_code":' in line and f'"{given["tool_use_id"]}"'.encode() in line:
                return dict(json.loads(line)["payload"]["item"])
    return {}


def _switched_off(ours: Installed) -> Iterator[str]:
    name = "codex_hooks" if ours.get("features", "hooks") is None else "hooks"  # the former name
    if ours.get("features", name) is False:
        yield f"turns hooks off with features.{name}"
    if ours.get("mcp_servers", ours.server, "enabled") is False:
        yield f"turns the MCP server off with mcp_servers.{ours.server}.enabled"


AGENT = Agent(
    name="codex",
    title="Codex",
    directory=_directory,
    files=lambda paths, directory: (directory / "hooks.json", directory / "config.toml"),
    hooks={
        "SessionStart": Hook(events.START, 20),
        "UserPromptSubmit": Hook(events.PROMPT, 10),
        "PreToolUse": Hook(events.USING, 10, "Bash|apply_patch"),
        "PostToolUse": Hook(events.WRITTEN, 10, "Bash|apply_patch"),
        "Stop": Hook(events.TURN_END, 10),
        "SessionEnd": Hook(events.END, 3),  # the most that it allows
    },
    translate=_translate,
    can_ask=False,  # it takes "ask" for an error, and runs the tool
    switched_off=_switched_off,
    servers_key="mcp_servers",
    allows_comments=False,
    room=events.Room(9_900, "utf-8"),  # it cuts the middle out of more than 2,500 × 4 bytes
    reviews_hooks=True,
    approvals=(
        "Start `codex` once and approve the hooks when it says that they need review.",
        "Until then it skips them without a word, as `codex exec` does.",
    ),
)
