"""Gemini CLI. It keeps a memory for each directory that it was started in."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from memsync.clients import events
from memsync.clients.agents.agent import Agent, Given, Hook, Installed, run_in
from memsync.clients.checkout import root_of
from memsync.config.paths import Paths

_TOOLS = {
    "read_file": events.READING_TOOL,
    "run_shell_command": events.SHELL_TOOL,
    "write_file": "Write",
    "replace": "Edit",
}
# The status comes last but for details of the process, and only if it is not zero.
_FAILURE = (
    r"(?>(?s:.*?)Output: )((?s:.*))"
    r"\nExit Code: [1-9]\d*(?:\n(?:Signal:|Background|Process|</).*)*\s*$"
)


def _directory(environment: Mapping[str, str], paths: Paths) -> Path:
    return Path(environment.get("GEMINI_CLI_HOME") or paths.home) / ".gemini"


def _translate(given: Given) -> Given | None:
    """Without a terminal, the first prompt starts with what the hooks said at the start."""
    prompt = re.sub(r"(?s)^(?:<hook_context>.*?</hook_context>\s*)+", "", given.get("prompt", ""))
    tool, arguments = _TOOLS.get(given.get("tool_name", "")), given.get("tool_input", {})
    result, failure = given.get("tool_response", {}), None
    if tool == events.SHELL_TOOL:
        failure = re.match(_FAILURE, str(result.get("llmContent")))
        arguments = run_in(arguments.get("dir_path"), arguments)
    elif result.get("error"):
        return None
    elif "file_path" in arguments:  # as the model gave it, so often relative
        path = os.path.normpath(Path(given["cwd"], arguments["file_path"]))
        arguments = (arguments if tool != events.READING_TOOL else {}) | {"file_path": path}
    error = failure[1] if failure else None
    given = given | {"last_assistant_message": given.get("prompt_response"), "error": error}
    return given | {"prompt": prompt, "tool_name": tool, "tool_input": arguments}


def _own_folders(directory: Path, checkout: Path) -> list[Path]:
    found = []
    for marker in sorted(directory.glob("tmp/*/.project_root")):
        with contextlib.suppress(OSError):
            started_in = Path(os.fsdecode(marker.read_bytes().removesuffix(b"\n")))
            if started_in.is_absolute() and started_in.is_dir() and root_of(started_in) == checkout:
                found.append(marker.with_name("memory"))
    return found


def _switched_off(ours: Installed) -> Iterator[str]:
    if ours.get("hooksConfig", "enabled") is False:
        yield "turns hooks off with hooksConfig.enabled"
    if ours.command in ours.listed("hooksConfig", "disabled"):
        yield "turns the hooks off with hooksConfig.disabled"
    if ours.get("mcp", "allowed") is not None and ours.server not in ours.listed("mcp", "allowed"):
        yield f"turns the MCP server off, since mcp.allowed lacks {ours.server}"
    if ours.server in ours.listed("mcp", "excluded"):
        yield "turns the MCP server off with mcp.excluded"


AGENT = Agent(
    name="gemini",
    title="Gemini CLI",
    directory=_directory,
    files=lambda paths, directory: (directory / "settings.json", directory / "settings.json"),
    hooks={
        "SessionStart": Hook(events.START, 20_000),
        "BeforeAgent": Hook(events.PROMPT, 10_000),
        "BeforeTool": Hook(events.USING, 10_000, "^(run_shell_command|write_file|replace)$"),
        "AfterTool": Hook(events.WRITTEN, 10_000, f"^({'|'.join(_TOOLS)})$"),
        "AfterAgent": Hook(events.TURN_END, 10_000),
        "SessionEnd": Hook(events.END, 10_000),
    },
    translate=_translate,
    deny=lambda reason: json.dumps({"decision": "deny", "reason": reason}),
    can_ask=False,  # under -p it would wait for ever
    switched_off=_switched_off,
    own_folders=_own_folders,
    has_facts_in_index=True,
    units_a_second=1000,
    approvals=(
        "Gemini CLI uses hooks and MCP servers only in a folder that you have trusted.",
        'It asks before each MCP tool, and `gemini -p` has none, unless you add "trust": true'
        " to mcpServers.{server} in that file.",
    ),
)
