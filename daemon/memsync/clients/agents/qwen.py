"""Qwen Code."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from memsync.clients import events
from memsync.clients.agents.agent import Agent, Given, Hook, Installed, run_in
from memsync.clients.checkout import worktrees_of
from memsync.config.paths import Paths

_TOOLS = {
    "read_file": events.READING_TOOL,
    "run_shell_command": events.SHELL_TOOL,
    "write_file": "Write",
    "edit": "Edit",
}


def _directory(environment: Mapping[str, str], paths: Paths) -> Path:
    return Path(environment.get("QWEN_HOME") or paths.home / ".qwen")


def _translate(given: Given) -> Given | None:
    """It submits an empty prompt after each tool's result."""
    if given.get("prompt") == "":
        return None
    error = given.get("error", "")
    reported = error.partition("\nOutput: ")[2].rpartition("\nError: ")[0]  # among other labels
    arguments = given.get("tool_input", {})
    return given | {
        "tool_input": run_in(arguments.get("directory"), arguments),
        "prompt": given.get("submitted_prompt") or given.get("prompt"),
        "tool_name": _TOOLS.get(given.get("tool_name", "")),
        "error": reported or error or None,
    }


def _own_folders(directory: Path, checkout: Path) -> list[Path]:
    slugs = (re.sub("[^A-Za-z0-9]", "-", str(top)) for top in (checkout, *worktrees_of(checkout)))
    return [directory / "projects" / slug / "memory" for slug in slugs]


def _switched_off(ours: Installed) -> Iterator[str]:
    def lists_the_server(key: str) -> bool:
        return any(fnmatchcase(ours.server, pattern) for pattern in ours.listed("mcp", key))

    if ours.get("disableAllHooks") is True:
        yield "turns hooks off with disableAllHooks"
    if ours.listed("mcp", "allowed") and not lists_the_server("allowed"):
        yield f"turns the MCP server off, since mcp.allowed lacks {ours.server}"
    if lists_the_server("excluded"):
        yield "turns the MCP server off with mcp.excluded"


AGENT = Agent(
    name="qwen",
    title="Qwen Code",
    directory=_directory,
    files=lambda paths, directory: (directory / "settings.json", directory / "settings.json"),
    hooks={
        "SessionStart": Hook(events.START, 20),
        "UserPromptSubmit": Hook(events.PROMPT, 10),
        "PreToolUse": Hook(events.USING, 10, "^(run_shell_command|write_file|edit)$"),
        "PostToolUse": Hook(events.WRITTEN, 10, f"^({'|'.join(_TOOLS)})$"),
        "PostToolUseFailure": Hook(events.FAILED, 10, "run_shell_command"),
        "Stop": Hook(events.TURN_END, 10),
        "SessionEnd": Hook(events.END, 10),
    },
    translate=_translate,
    switched_off=_switched_off,
    own_folders=_own_folders,
    approvals=(
        "Qwen Code may ask before an MCP tool, and `qwen -p` may refuse it, unless you add"
        ' "trust": true to mcpServers.{server} in that file.',
    ),
)
