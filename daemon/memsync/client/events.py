"""What the client tells a hook, and how a hook answers."""

import json
from collections.abc import Mapping
from typing import NamedTuple

CONTEXT_LIMIT = 10_000  # UTF-16 units of an answer; a longer one is replaced by a preview
WITHOUT_INDEX = ("Explore", "Plan")  # the subagents that start without the index
OFF_VARIABLE = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


class Event(NamedTuple):
    """A field that an event does not have is ""."""

    name: str
    conversation: str
    directory: str  # where the client started, if it says so; else where it is now
    cause: str  # of a start or an end: "startup", "resume", "compact", "clear", ...
    prompt: str
    file: str  # that a tool wrote
    subagent: str


def parse_event(data: bytes, environment: Mapping[str, str]) -> Event:
    given = json.loads(data.decode(errors="replace"))
    if not isinstance(given, dict):
        raise ValueError("a hook's input must be a JSON object")
    tool = given.get("tool_input")
    values = (
        given.get("hook_event_name"),
        given.get("session_id"),
        environment.get("CLAUDE_PROJECT_DIR") or given.get("cwd"),
        given.get("source") or given.get("reason"),
        given.get("prompt"),
        tool.get("file_path") if isinstance(tool, dict) else None,
        given.get("agent_type"),
    )
    return Event(*(value if isinstance(value, str) else "" for value in values))


def answer(event: Event, for_model: str, for_user: str = "") -> str:
    """What to print; nothing when there is nothing to say."""
    parts: dict[str, object] = {"systemMessage": for_user} if for_user else {}
    if for_model:
        parts["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": for_model}
    return json.dumps(parts) if parts else ""


def is_turned_off(environment: Mapping[str, str]) -> bool:
    return environment.get(OFF_VARIABLE, "").lower() in ("1", "true", "yes", "on")


def length(text: str) -> int:
    """As the client counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
