"""Where the client's own directory is, and what is where inside it."""

import os
from collections.abc import Mapping
from pathlib import Path

VARIABLE = "CLAUDE_CONFIG_DIR"
REMOTE_FOLDERS = "CLAUDE_CODE_REMOTE_MEMORY_DIR"  # it takes the folders, and not the transcripts


def usual(home: Path) -> Path:
    return home / ".claude"


def chosen_by(environment: Mapping[str, str]) -> str | None:
    return environment.get(VARIABLE) or None


def locate(home: Path, chosen: str | None) -> tuple[Path, Path]:
    """The directory, and the file in which the client lists its projects and MCP servers."""
    if chosen is None:
        return usual(home), home / ".claude.json"
    is_in_home = chosen.partition("/")[0] == "~"
    directory = Path(f"{home}{chosen[1:]}" if is_in_home else os.path.expanduser(chosen)).absolute()
    return directory, directory / ".claude.json"


def projects_in(directory: Path) -> Path:
    return directory / "projects"


def settings_in(directory: Path) -> Path:
    return directory / "settings.json"
