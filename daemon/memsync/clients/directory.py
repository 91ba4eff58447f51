"""Claude Code's own directory, and the names that it uses there and in a note."""

import os
from collections.abc import Mapping
from pathlib import Path

from memsync.notes.front_matter import STAMP

# Where the client's own directory is, and what is where inside it.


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


# What Claude Code writes in a note's front matter for its own use.


CONVERSATION = "originSessionId"
IN_EVERY_NOTE = {"node_type": "memory"}
BOOKKEEPING = (CONVERSATION, STAMP, *IN_EVERY_NOTE)  # these keys tell a reader nothing
