"""What a person waits for: the hooks, ``status``, ``log`` and the MCP server, with the service on.

Each figure is a whole process, started by the command line that ``hooks install`` wrote. Its unit
is one start of a bare Python, which is timed in turn with it, so that both meet the same load.
"""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import load, processes
from benchmarks.load import MEMSYNC, Home
from benchmarks.processes import timed
from benchmarks.table import Table

PROJECTS = 50
_SMALL, _LARGE = 0, 1  # the project with the usual 40 notes, and the one with 1,000
_GUARDED, _GUARDS = 2, 50
_REST = 0.8  # seconds, in which what a hook has left to the background comes to its end


class Conversation:
    """Runs the installed hooks as the client does: in a shell, and only those that match."""

    def __init__(self, home: Home, project: int) -> None:
        self.home, self.project, self.checkout = home, project, home.checkout(project)
        self._hooks = json.loads((home.paths.client / "settings.json").read_text())["hooks"]

    def send(self, name: str, **fields: object) -> bytes:
        event = {"hook_event_name": name, "session_id": f"in-{self.project}"}
        given = json.dumps(event | {"cwd": str(self.checkout)} | fields).encode()
        return b"".join(
            self.home.run("/bin/sh", "-c", hook["command"], cwd=self.checkout, stdin=given)
            for group in self._hooks.get(name, [])
            if "matcher" not in group or fields["tool_name"] in group["matcher"].split("|")
            for hook in group["hooks"]
        )

    def start(self) -> None:
        assert b"expires" in self.send("SessionStart", source="startup")

    def call(self, tool: str, **given: str) -> None:
        """All the hooks of a tool call that succeeds, and that no note concerns."""
        for name in ("PreToolUse", "PostToolUse"):
            assert not self.send(name, tool_name=tool, tool_input=given)


def hooks(table: Table, directory: Path) -> None:
    home = _machine(directory)
    with processes.running([*MEMSYNC, "run", "--managed"], home.environment, home.path) as pid:
        small, large = Conversation(home, _SMALL), Conversation(home, _LARGE)
        time.sleep(6)  # the service checks its store five seconds after it starts
        guarded = Conversation(home, _GUARDED)
        for conversation in (small, large, guarded):
            conversation.start()
        processes.wait_until_quiet([pid], 2)
        table.add("python", processes.median_time(lambda: _start_python(home), 21))

        def add(row: str, action: Callable[[], object], **how: float) -> None:
            table.add(row, _in_starts(home, action, **how), PROJECTS)

        add("hook-start", small.start, rest=_REST, times=9)
        add("hook-prompt", _prompts(small, load.NOTES))
        add("hook-prompt-large", _prompts(large, 1000))
        code = str(small.checkout / "src" / "parser.rs")
        add("hook-reading", lambda: small.call("Bash", command="git status"))
        add("hook-command", lambda: small.call("Bash", command="cargo build --release"))
        add("hook-file", lambda: small.call("Read", file_path=code))
        add("hook-guards", lambda: guarded.call("Bash", command="cargo build --release"))
        edited = str(guarded.checkout / "src" / "parser.rs")
        add("hook-guards-edit", lambda: guarded.call("Edit", file_path=edited))
        small.send("UserPromptSubmit", prompt="move the deploy")
        add("hook-turn", lambda: small.send("Stop", last_assistant_message="Done."), rest=0.2)
        add("hook-write", lambda: _write(small), rest=_REST, times=9)
        time.sleep(_REST)
        processes.wait_until_quiet([pid], 2)
        assert b"move the deploy" in home.memsync("log", "note-7.md", cwd=small.checkout)
        add("hook-end", lambda: small.send("SessionEnd", reason="other"), times=9)
        table.add("conversation-memory", processes.resident_bytes(pid), PROJECTS)
        assert "✓" in home.memsync("status").decode()
        add("status", lambda: home.memsync("status"))
        add("stats", lambda: home.memsync("stats", cwd=small.checkout))
        add("log-note", lambda: home.memsync("log", "note-7.md", cwd=small.checkout))
        served = [_serve(home, small.checkout) for _ in range(5)]
        for row in served[0]:
            table.add(row, statistics.median(figures[row] for figures in served), PROJECTS)
    log = home.paths.state / "hooks.log"
    assert not log.exists(), log.read_text()


def _machine(directory: Path) -> Home:
    home, remote = Home(directory / "laptop"), directory / "remote.git"
    home.run("git", "init", "--bare", remote)
    for project in range(PROJECTS):
        load.fill(home.clone(project), project, 1000 if project == _LARGE else load.NOTES)
    for number in range(_GUARDS):
        header = f"guard_commands: [tool{number} run]\nguard_paths: [gen{number}/**]"
        rule = home.folder_of(home.checkout(_GUARDED)) / f"rule-{number}.md"
        rule.write_text(f"---\nguard: block\n{header}\n---\nNever do number {number}.\n")
    home.init(remote)
    home.memsync("hooks", "install")
    return home


def _start_python(home: Home) -> None:
    home.run(sys.executable, "-I", "-c", "pass")


def _in_starts(home: Home, action: Callable[[], object], rest: float = 0, times: int = 21) -> float:
    """The bare Python goes first, so that what the action leaves running cannot slow it."""
    units, own = [], []
    for _ in range(times):
        time.sleep(rest)
        units.append(timed(lambda: _start_python(home)))
        own.append(timed(action))
    return statistics.median(own) / statistics.median(units)


def _prompts(conversation: Conversation, notes: int) -> Callable[[], bytes]:
    """Each prompt is the description of another note."""
    numbers = itertools.cycle(range(notes // 4, notes))

    def ask() -> bytes:
        prompt = load.sentence((conversation.project, next(numbers)), 8)
        return conversation.send("UserPromptSubmit", prompt=prompt)

    assert any(b"note-" in ask() for _ in range(5))
    return ask


def _write(conversation: Conversation) -> None:
    """Both its hooks. The second follows the write at once, before the service records it."""
    note = conversation.home.folder_of(conversation.checkout) / load.note_name(7)
    call = {"tool_name": "Write", "tool_input": {"file_path": str(note)}}
    conversation.send("PreToolUse", **call)
    load.write(note, load.note_text(conversation.project, 7, time.time()))
    conversation.send("PostToolUse", **call)


def _serve(home: Home, checkout: Path) -> dict[str, float]:
    """By row: its time and memory when it has listed its tools, and when it has shown a note."""
    entry = json.loads(home.paths.client_record.read_text())["mcpServers"]["memsync"]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "claude-code", "version": "0"}
    start = time.perf_counter()
    with subprocess.Popen(
        [entry["command"], *entry["args"]],
        env=home.environment,
        cwd=checkout,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as server:

        def send(method: str, **more: object) -> bytes:
            message = {"jsonrpc": "2.0", "method": method} | more
            server.stdin.write(json.dumps(message).encode() + b"\n")
            return server.stdout.readline() if "id" in more else b""

        send("initialize", id=1, params=hello)
        send("notifications/initialized")
        assert b"remember" in send("tools/list", id=2)
        ready = time.perf_counter() - start
        found = {"mcp-ready": ready, "mcp-idle": processes.resident_bytes(server.pid)}
        call = {"name": "show", "arguments": {"note": "note-7.md"}}
        assert b"description" in send("tools/call", id=3, params=call)
        answered = time.perf_counter() - start
        return found | {"mcp-answer": answered, "mcp-memory": processes.resident_bytes(server.pid)}


MEASURES = {"hooks": hooks}
