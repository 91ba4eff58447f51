"""What the client tells a hook, and how a hook answers."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memsync.clients import directory
from memsync.escaping import on_one_line, plain

CLAUDE = "claude"
DEFAULT_CLIENT = CLAUDE  # the one that is meant wherever none is named
VERSION = "AI_AGENT"  # the variable that has it, as in claude-code_2-1-358_harness

# The client's names for the moments that memsync has a hook for.
START, PROMPT, END = "SessionStart", "UserPromptSubmit", "SessionEnd"
SUBAGENT_START, USING, WRITTEN = "SubagentStart", "PreToolUse", "PostToolUse"
FAILED, TURN_END = "PostToolUseFailure", "Stop"

READING_TOOL, SHELL_TOOL = "Read", "Bash"

# The client submits its own messages as prompts, each in a tag: <task-notification>, say. A tag
# that a person pastes, such as <div> or <my-button>, is none of them.
_FROM_A_MACHINE = (
    r"\s*<(?:[a-z_-]+[-_](?:notification|message|reminder|stdout|stderr|caveat)|tick|channel)[\s>]"
)


class Event(NamedTuple):
    """One call of a hook. A field that the event does not have is ""."""

    name: str
    conversation: str
    directory: str  # where the client started, if it says so; else where it is now
    cause: str  # of a start or an end: "startup", "resume", "compact", "clear", ...
    prompt: str
    file: str  # that a tool reads or wrote
    subagent: str
    client: str  # the client's own directory, where that can be told
    transcript: str = ""
    tool: str = ""
    command: str = ""  # that the shell tool runs
    error: str = ""  # the output of one that failed
    subagent_id: str = ""  # of the one that uses the tool
    is_in_part: bool = False  # the tool reads only some lines of the file
    program: str = CLAUDE  # the client's name
    own_name: str = ""  # of the event, where that is not Claude Code's
    version: tuple[int, ...] = ()  # Claude Code's

    @property
    def is_from_a_machine(self) -> bool:
        return re.match(_FROM_A_MACHINE, self.prompt) is not None

    @property
    def goes_on(self) -> bool:
        """Whether a start is that of the same conversation, which has only been compacted."""
        return self.cause == "compact"

    @property
    def loads_index_afterwards(self) -> bool:
        """Whether the client reads the index once this hook has ended. 2.1.328 reads it before."""
        return self.cause == "startup" and self.version >= (2, 1, 358)

    @property
    def is_resumed(self) -> bool:
        return self.cause == "resume"

    @property
    def stays_open(self) -> bool:
        """Whether the client goes on after an end, so that a person is waiting."""
        return self.cause in ("clear", "resume")

    @property
    def lacks_index(self) -> bool:
        """Whether the subagent is one that the client starts without the index."""
        return self.subagent in ("Explore", "Plan")

    @property
    def uses_folder(self) -> bool:
        return uses_folder(self.program)

    @property
    def had_notes_before_command(self) -> bool:
        """Whether a command has failed whose notes the client was shown before it ran."""
        return self.name == FAILED and self.program == CLAUDE


def timeout_of(moment: str) -> int:
    """The seconds that memsync asks Claude Code to give a hook."""
    return 20 if moment == START else 10


def uses_folder(program: str) -> bool:
    """Whether the folder is this client's own memory, so that it loads the index and writes notes.

    The other clients are told the index by a hook, and keep a memory of their own elsewhere.
    """
    return program == CLAUDE


def parse_event(data: bytes, environment: Mapping[str, str], home: Path) -> Event:
    found = re.match(r"claude-code_(\d{1,9})-(\d{1,9})-(\d{1,9})", environment.get(VERSION, ""))
    version = tuple(map(int, found.groups())) if found else ()
    return event_of(given_in(data), environment, home)._replace(version=version)


def given_in(data: bytes) -> dict[str, Any]:
    given = json.loads(data.decode(errors="replace"))
    if not isinstance(given, dict):
        raise ValueError("a hook's input must be a JSON object")
    return given


def event_of(given: dict[str, Any], environment: Mapping[str, str], home: Path) -> Event:
    tool = given["tool_input"] if isinstance(given.get("tool_input"), dict) else {}
    usual = str(directory.usual(home))
    is_usual = str(given.get("transcript_path")).startswith(usual + os.sep)
    values = (
        given.get("hook_event_name"),
        given.get("session_id"),
        environment.get("CLAUDE_PROJECT_DIR") or given.get("cwd"),
        given.get("source") or given.get("reason"),
        given.get("prompt"),
        tool.get("file_path"),
        given.get("agent_type"),
        directory.chosen_by(environment) or (usual if is_usual else None),
        given.get("transcript_path"),
        given.get("tool_name"),
        tool.get("command"),
        None if given.get("is_interrupt") else given.get("error"),
        given.get("agent_id"),
    )
    texts: list[Any] = [value if isinstance(value, str) else "" for value in values]
    return Event(*texts)._replace(is_in_part=bool(tool.get("limit") or tool.get("offset")))


def answer(event: Event, for_model: str, for_user: str = "") -> str:
    """What the hook should print, which is "" when there is nothing to say."""
    parts: dict[str, object] = {"systemMessage": on_one_line(for_user)} if for_user else {}
    if for_model:
        parts["hookSpecificOutput"] = {
            "hookEventName": event.own_name or event.name,
            "additionalContext": plain(for_model),
        }
    return json.dumps(parts) if parts else ""


def allow(event: Event, reason: str) -> str:
    """An answer that lets a tool run unasked. A rule of the user's that denies it still holds."""
    decision = {"permissionDecision": "allow", "permissionDecisionReason": reason}
    return json.dumps({"hookSpecificOutput": {"hookEventName": event.name, **decision}})


class Room(NamedTuple):
    """How much a hook may tell a client's model."""

    size: int
    encoding: str  # it is counted in the units of this

    def length(self, text: str) -> int:
        """As it will be sent."""
        return len(plain(text).encode(self.encoding)) // len("a".encode(self.encoding))

    def less(self, units: int) -> "Room":
        return self._replace(size=self.size - units)


ROOM = Room(10_000, "utf-16-le")  # Claude Code replaces a longer answer by a preview
