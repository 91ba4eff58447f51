"""Which files the client loads in a directory."""

from pathlib import Path
from typing import NamedTuple

from memsync.client.switch import MANAGED
from memsync.notes import front_matter
from memsync.notes.text import decode
from memsync.paths import Paths

_RULE_HEAD = 1 << 16


class Loaded(NamedTuple):
    path: Path
    kind: str  # "instructions", "rule", "index" or "agent index"
    when: str | None = None  # None: when a conversation starts


def instruction_files(paths: Paths, directory: Path) -> list[Loaded]:
    """From the most general to the nearest. What they import with ``@`` is not listed."""
    general = [*_files(MANAGED, "CLAUDE.md"), *_files(paths.client, "CLAUDE.md")]
    general += _rules(paths.client / "rules")
    upwards = [*reversed(directory.parents), directory]
    own = []
    for up in upwards:
        own += _files(up, "CLAUDE.md", ".claude/CLAUDE.md")
        own += _rules(up / ".claude" / "rules") + _files(up, "CLAUDE.local.md")
    own = [file for file in own if file not in general]
    if not any(file.kind == "instructions" for file in own):
        own += (file for up in upwards for file in _files(up, "AGENTS.md"))
    return general + own


def agent_indexes(paths: Paths, checkout: Path) -> list[Loaded]:
    homes = (
        paths.client / "agent-memory",
        checkout / ".claude" / "agent-memory",
        checkout / ".claude" / "agent-memory-local",
    )
    return [
        Loaded(index, "agent index", f"when the subagent {index.parent.name} starts")
        for home in dict.fromkeys(homes)
        for index in sorted(home.glob("*/MEMORY.md"))
    ]


def _files(directory: Path, *names: str) -> list[Loaded]:
    return [Loaded(directory / name, "instructions") for name in names if _head(directory / name)]


def _rules(directory: Path) -> list[Loaded]:
    try:
        files = sorted(directory.rglob("*.md"))
    except OSError:
        return []
    return [
        Loaded(file, "rule", "with the files that it names" if _names_files(text) else None)
        for file in files
        if (text := _head(file))
    ]


def _names_files(rule: str) -> bool:
    return bool(front_matter.fields(rule).get("paths"))


def _head(file: Path) -> str:
    """Nothing for a file that is missing, empty or forbidden: the client passes over those."""
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as opened:
            return (decode(opened.read(_RULE_HEAD)) or "").strip()
    except OSError:
        return ""
