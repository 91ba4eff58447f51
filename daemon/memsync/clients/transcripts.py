"""What no hook tells of a conversation of Claude Code's: what it has read, and its open tasks.

The transcript has each call by the time that the call's hooks run. A subagent's calls are in a file
of its own.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memsync.clients.settings import read_json

MOST = 20  # sources; the latest are kept

_SIGNS = (b'"WebFetch"', b'"WebSearch"', b'"mcp__', b"curl ", b"wget ")
_OWN_SERVER = r"mcp__(?:plugin_memsync_)?memsync(?:-[\w-]+)?__"
_FETCHING = (
    r"(?:^|[;&|(\n]) ?(?:curl|wget) [^;&|\n]{0,500}?(https?://(?!localhost\b|127\.)[^\s'\"]+)"
)


def sources_in(transcript: str) -> list[str]:
    """Addresses without their queries, searches, and other servers' tools. Not yet redacted."""
    found: dict[str, None] = {}
    main = Path(transcript)
    for file in (main, *sorted(main.parent.glob(f"{main.stem}/subagents/*.jsonl"))):
        with contextlib.suppress(OSError, ValueError), file.open("rb") as lines:
            for line in lines:
                if b'"tool_use"' in line and any(sign in line for sign in _SIGNS):
                    found |= dict.fromkeys(_in_line(line))
    return list(found)[-MOST:]


def open_tasks(client: Path, conversation: str) -> list[str]:
    files = (client / "tasks" / Path(conversation).name).glob("*.json")
    tasks = map(read_json, sorted(files, key=lambda file: (len(file.name), file.name)))
    is_open = ("pending", "in_progress")
    return [str(task.get("subject", "")) for task in tasks if task.get("status") in is_open]


def _in_line(line: bytes) -> Iterator[str]:
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        for block in json.loads(line)["message"]["content"]:
            if block.get("type") == "tool_use":
                yield from _of_call(block["name"], block["input"])


def _of_call(tool: str, given: dict[str, Any]) -> Iterator[str]:
    if tool == "WebFetch":
        yield _address(given["url"])
    elif tool == "WebSearch":
        yield f"search: {given['query']}"
    elif tool == "Bash":
        yield from map(_address, re.findall(_FETCHING, given["command"]))
    elif tool.startswith("mcp__") and not re.match(_OWN_SERVER, tool):
        yield f"tool: {tool}"


def _address(url: str) -> str:
    scheme, slashes, rest = re.split("[?#]", url)[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}{slashes}{host.rpartition('@')[2]}{slash}{path}"
