"""What Claude Code's own files say: its records, whether its memory is on, and what it loads."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memsync.clients.checkout import root_of
from memsync.clients.directory import REMOTE_FOLDERS, settings_in
from memsync.config.paths import Paths
from memsync.notes import front_matter
from memsync.notes.text import decode
from memsync.system import IS_MAC

# What the client has on record. A broken or half-written record is skipped.


MAX_JSON_BYTES = 64 << 20
MAX_TRANSCRIPT_BYTES = 16 << 20  # a transcript with no `cwd` by then has none
MAX_TRANSCRIPTS = 20
_CHUNK = 1 << 16


def read_json(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file() or path.stat().st_size > MAX_JSON_BYTES:
            return {}
        value = json.loads(decode(path.read_bytes()) or "")
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def listed_paths(paths: Paths) -> dict[str, bool]:
    """Each directory in the client's lists, and whether the user has trusted it there."""
    listed = dict.fromkeys(
        _values(paths.client / "history.jsonl", "project", MAX_JSON_BYTES), False
    )
    return listed | _projects(paths)


def is_trusted(paths: Paths) -> set[Path]:
    return {Path(path) for path, is_trusted in _projects(paths).items() if is_trusted}


def _projects(paths: Paths) -> dict[str, bool]:
    projects = read_json(paths.client_record).get("projects")
    if not isinstance(projects, dict):
        return {}
    return {
        path: isinstance(about, dict) and about.get("hasTrustDialogAccepted") is True
        for path, about in projects.items()
        if _is_path(path)
    }


def transcript_paths(slug_directory: Path) -> set[str]:
    """Where the latest conversations under this slug started."""
    try:
        with os.scandir(slug_directory) as entries:
            transcripts = sorted(
                (entry.stat().st_mtime, entry.path)
                for entry in entries
                if entry.name.endswith(".jsonl")
            )
    except OSError:
        return set()
    firsts = (
        next(_values(Path(path), "cwd", MAX_TRANSCRIPT_BYTES), None)
        for _, path in transcripts[-MAX_TRANSCRIPTS:]
    )
    return {path for path in firsts if path}


def _values(file: Path, key: str, limit: int) -> Iterator[str]:
    """The key's values in a file of JSON lines, read in pieces, as one line can be huge."""
    pattern = re.compile(rb'(?<!\\)"%s": ?("(?:[^"\\\n]|\\.){1,4096}")' % key.encode())
    try:
        if not file.is_file():
            return
        with file.open("rb") as opened:
            window = b""
            while opened.tell() < limit and (chunk := opened.read(_CHUNK)):
                window = window[-8192:] + chunk
                for found in pattern.finditer(window):
                    try:
                        path = json.loads(found[1])
                    except ValueError:
                        continue
                    if _is_path(path):
                        yield path
    except OSError:
        return


def _is_path(text: str) -> bool:
    try:
        return text.startswith("/") and b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def index_loaded(transcript: str) -> str | None:
    """The index as a conversation's first request had it. None until that has been answered."""
    loaded = ""
    with (
        contextlib.suppress(OSError, ValueError, LookupError, TypeError),
        open(transcript, "rb") as file,
    ):
        for line in file.readlines(MAX_TRANSCRIPT_BYTES):
            record = json.loads(line)
            if record["type"] == "assistant":
                return loaded
            if record["type"] == "attachment" and record["attachment"]["type"] == "instructions":
                files = record["attachment"]["files"]
                loaded += "\n".join(one["content"] for one in files if one["type"] == "AutoMem")
    return None


# Whether the client's memory is on, read from its variables and settings as it reads them.
#
# A hook is not told. It cannot see the client's command line either, so it does not know of a
# ``--settings`` that turns the memory off.


MANAGED = Path("/Library/Application Support/ClaudeCode" if IS_MAC else "/etc/claude-code")
ENABLED_KEY = "autoMemoryEnabled"
OFF_VARIABLE = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
REMOTE_VARIABLE = "CLAUDE_CODE_REMOTE"

_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def turned_off_by(client: Path, started: Path, environment: Mapping[str, str]) -> str | Path | None:
    """The variable or the file that turns it off, for a client that started in that directory."""
    disabled = environment.get(OFF_VARIABLE, "").strip().lower()
    if disabled in _YES:
        return OFF_VARIABLE
    if disabled in _NO:
        return None
    is_remote = environment.get(REMOTE_VARIABLE, "").strip().lower() in _YES
    if is_remote and not environment.get(REMOTE_FOLDERS):
        return REMOTE_VARIABLE
    for file in (*managed_files(), *checkout_files(started), settings_in(client)):
        enabled = read_json(file).get(ENABLED_KEY)
        if isinstance(enabled, bool):
            return None if enabled else file
    return None


def managed_files() -> list[Path]:
    """They outrank a checkout's, and those the user's. In each list, the strongest comes first."""
    parts = (MANAGED / "managed-settings.d").glob("[!.]*.json")
    return [*sorted(parts, reverse=True), MANAGED / "managed-settings.json"]


def checkout_files(started: Path, root: Path | None = None) -> list[Path]:
    local = ".claude/settings.local.json"
    files = ((root or root_of(started)) / local, started / local, started / ".claude/settings.json")
    return list(dict.fromkeys(files))


# Which files the client loads in a directory.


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


# The client's skills, commands, subagents and rules, which notes name as they name other notes.


# The path of one, or of an instruction file.
PATH_OF_ONE = r"^\.claude/(?!.*memory)|(?:^|/)(?:SKILL|CLAUDE|AGENTS)(?:\.md)?$"


def is_skill(client: Path, checkouts: Iterable[Path], name: str) -> bool:
    directories = [client, *(checkout / ".claude" for checkout in checkouts)]
    files = [f"skills/{name}", *(f"{kind}/{name}.md" for kind in ("commands", "agents", "rules"))]
    return any(os.path.exists(f"{directory}/{file}") for directory in directories for file in files)
