"""What the client tells a hook, and how a hook answers."""

import json
import os
import re
from collections.abc import Iterator, Mapping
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
FAILED, TURN_END, COMPACTED = "PostToolUseFailure", "Stop", "PostCompact"

READING_TOOL, SHELL_TOOL, PLANNING_TOOL = "Read", "Bash", "ExitPlanMode"
MORE_FILES = "more_files"  # what memsync adds to the input of a tool that writes several

# The client submits its own messages as prompts, each in a tag: <task-notification>, say. A tag
# that a person pastes, such as <div> or <my-button>, is none of them.
_FROM_A_MACHINE = (
    r"\s*<(?:[a-z_-]+[-_](?:notification|message|reminder|stdout|stderr|caveat)|tick|channel)[\s>]"
)


class Edit(NamedTuple):
    old: str | None  # None for the whole text
    new: str
    is_everywhere: bool = False


class Event(NamedTuple):
    """One call of a hook. A field that the event does not have is ""."""

    name: str = ""
    conversation: str = ""
    directory: str = ""  # where the client started, if it says so; else where it is now
    cause: str = ""  # of a start or an end: "startup", "resume", "compact", "clear", ...
    prompt: str = ""
    file: str = ""  # that a tool reads or writes
    subagent: str = ""
    client: str = ""  # the client's own directory, where that can be told
    transcript: str = ""
    tool: str = ""
    command: str = ""  # that the shell tool runs
    error: str = ""  # the output of one that failed
    subagent_id: str = ""  # of the one that uses the tool
    working_directory: str = ""  # where the client is now
    answer: str = ""  # the model's last in a turn
    summary: str = ""  # of a compaction
    plan: str = ""  # that the user has approved
    files: tuple[str, ...] = ()  # that the tool writes. A patch can have several
    edits: tuple[Edit, ...] = ()  # what it does to that file, if that can be told
    is_in_part: bool = False  # the tool reads only some lines of the file
    program: str = CLAUDE  # the client's name
    own_name: str = ""  # of the event, where that is not Claude Code's
    version: tuple[int, ...] = ()  # Claude Code's

    def applied_to(self, text: str) -> str | None:
        """What the tool would leave in a file that has this text. None if that is not known."""
        for old, new, is_everywhere in self.edits:
            if old is not None and old not in text:
                return None  # some clients then look for what is nearly the same
            text = new if old is None else text.replace(old, new, -1 if is_everywhere else 1)
        return text if self.edits else None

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
    result = given["tool_response"] if isinstance(given.get("tool_response"), dict) else {}
    usual = str(directory.usual(home))
    is_usual = str(given.get("transcript_path")).startswith(usual + os.sep)
    values = (
        given.get("hook_event_name"),
        given.get("session_id"),
        environment.get("CLAUDE_PROJECT_DIR") or given.get("cwd"),
        given.get("source") or given.get("reason"),
        given.get("prompt"),
        tool.get("file_path") or tool.get("notebook_path"),
        given.get("agent_type"),
        directory.chosen_by(environment) or (usual if is_usual else None),
        given.get("transcript_path"),
        given.get("tool_name"),
        tool.get("command"),
        None if given.get("is_interrupt") else given.get("error"),
        given.get("agent_id"),
        given.get("cwd"),
        given.get("last_assistant_message"),
        given.get("compact_summary"),
        result.get("plan") if given.get("tool_name") == PLANNING_TOOL else None,
    )
    texts: list[Any] = [value if isinstance(value, str) else "" for value in values]
    event = Event(*texts)._replace(is_in_part=bool(tool.get("limit") or tool.get("offset")))
    if not event.file or event.tool == READING_TOOL:
        return event
    files = [event.file, *map(str, tool.get(MORE_FILES, ()))]
    start = event.working_directory or event.directory
    files = [os.path.join(start, re.sub("^~/", lambda _: f"{home}/", file)) for file in files]
    return event._replace(files=tuple(files), edits=tuple(_edits(tool)))


def _edits(tool: dict[str, Any]) -> Iterator[Edit]:
    if isinstance(tool.get("content"), str):
        yield Edit(None, tool["content"])
    for one in tool.get("edits") or [tool]:
        if "old_string" in one:
            is_everywhere = bool(one.get("replace_all") or one.get("allow_multiple"))
            yield Edit(str(one["old_string"]), str(one.get("new_string", "")), is_everywhere)


def answer(event: Event, for_model: str, for_user: str = "") -> str:
    """What the hook should print, which is "" when there is nothing to say."""
    parts: dict[str, object] = {"systemMessage": on_one_line(for_user)} if for_user else {}
    if for_model:
        parts["hookSpecificOutput"] = {
            "hookEventName": event.own_name or event.name,
            "additionalContext": plain(for_model),
        }
    return json.dumps(parts) if parts else ""


def allow(reason: str) -> str:
    """An answer that lets a tool run unasked. A rule of the user's that denies it still holds."""
    return _decision("allow", reason)


def ask(reason: str) -> str:
    return _decision("ask", reason)


def deny(reason: str) -> str:
    return _decision("deny", reason)


def _decision(decision: str, reason: str) -> str:
    fields = {"permissionDecision": decision, "permissionDecisionReason": plain(reason)}
    return json.dumps({"hookSpecificOutput": {"hookEventName": USING, **fields}})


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
