"""The figures of one run, their targets, and the Markdown table."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

MEMSYNC, FASTEST, DEFAULT, ANNEX = TOOLS = (
    "memsync",
    "Syncthing, fastest",
    "Syncthing, default",
    "git-annex",
)


def seconds(value: float) -> str:
    return f"{value:.1f} s" if value >= 1 else f"{value * 1000:.{int(value < 0.01)}f} ms"


def megabytes(value: float) -> str:
    return f"{value / 1e6:.1f} MB"


def percent(value: float) -> str:
    return f"{value * 100:.{2 if value < 0.01 else 1}f}%"


def times(value: float) -> str:
    return f"{value:.2f}x"


def count(value: float) -> str:
    return f"{value:,.0f}"


class Row(NamedTuple):
    """memsync may reach ``limit``; with a ``peer``, that many times the peer's figure."""

    title: str
    show: Callable[[float], str]
    limit: float | None = None
    peer: str | None = None


ROWS = {
    "python": Row("one start of a bare Python, the unit of the next rows", seconds),
    "hook-start": Row("a conversation's start, when all is in step", times, 10),
    "hook-prompt": Row("a prompt", times, 3),
    "hook-prompt-large": Row("a prompt, on 1,000 notes", times, 3),
    "hook-reading": Row("a tool call: a command that only reads", times, 2.5),
    "hook-command": Row("a tool call: a command that no note names", times, 2.5),
    "hook-file": Row("a tool call: reading a file that no note names", times, 2.5),
    "hook-guards": Row("with 50 guards, a command that none concerns", times, 2.5),
    "hook-guards-edit": Row("with 50 guards, an edit that none concerns", times, 2.5),
    "hook-turn": Row("a turn's end", times, 3),
    "hook-write": Row("the client writes a note", times, 4),
    "hook-end": Row("a conversation's end, with nothing to push", times, 8),
    "conversation-memory": Row("resident memory of the service after all those", megabytes, 60e6),
    "status": Row("`status`", times, 6),
    "stats": Row("`stats`", times, 6),
    "log-note": Row("`log NOTE`", times, 7),
    "mcp-ready": Row("the MCP server, until it lists its tools", seconds, 0.5),
    "mcp-idle": Row("the MCP server's resident memory then", megabytes, 44e6),
    "mcp-answer": Row("the MCP server, until it has shown a note", seconds),
    "mcp-memory": Row("the MCP server's resident memory after that", megabytes, 44e6),
    "log-unread": Row("the first `log NOTE` on 10,000 new commits, against a later one", times, 2),
    "init-large": Row(
        "CPU of the first `init`: 10,000 notes in a folder, against 1,000", times, 11
    ),
    "host-ssh": Row("write to other machine: a git host over ssh, in a conversation", seconds, 3),
    "host-https": Row("the same over https", seconds, 3),
    "host-worst": Row("the slowest of all those", seconds, 6),
    "host-active": Row("a machine's requests an hour to the host, in a conversation", count),
    "host-idle": Row("the same, idle", count),
    "host-cpu": Row("share of a core for polling the host, in a conversation", percent),
    "ssh": Row("write to other machine: ssh, with a shell", seconds, 0.09, ANNEX),
    "path": Row("write to other machine: a path", seconds, 4, FASTEST),
    "commit": Row("write to commit", seconds, 0.1, ANNEX),
    "ui": Row("the slowest web page, on 10,000 notes and 10,000 commits", seconds, 0.2),
    "ui-changed": Row("the same, just after a note has changed", seconds, 0.2),
    "ui-first": Row("from the start of `ui` until every page has answered once", seconds, 3),
    "ui-one": Row("the slowest web page, with all those notes in one project", seconds, 0.2),
    "ui-one-changed": Row("the same, just after a note has changed", seconds, 0.2),
    "commit-scale": Row("write to commit, against the fewest projects", times, 1.5),
    "path-scale": Row("write to other machine, against the fewest projects", times, 1.5),
    "commit-history": Row("write to commit after 100,000 commits, against few", times, 1.5),
    "path-history": Row("write to other machine after 100,000 commits, against few", times, 1.5),
    "memory": Row("the service's resident memory after 500 changes", megabytes),
    "memory-growth": Row("resident memory after 10,000 changes, against 500", times, 1.1),
    "store": Row("store after 10,000 changes", megabytes, 20e6),
    "idle": Row("idle, share of a core", percent, 0.001),
    "idle-writes": Row("idle, bytes written", count, 0),
    "appends": Row("200 transcript appends a second, share of a core", percent, 0.05),
    "appends-passes": Row("200 transcript appends a second, passes", count, 0),
    "init": Row("first sync of two machines", seconds, 1, FASTEST),
    "init-scale": Row("first sync for each note, against the fewest projects", times, 1.1),
    "rename": Row("a renamed checkout gets its folder", seconds, 2),
    "help": Row("`--help`", seconds, 0.1),
    "merge": Row("`merge-file`, a note of 200 KB", seconds, 1),
    "merge-largest": Row("`merge-file`, a note of 5 MiB", seconds),
    "log-first": Row("`log NOTE` on 10,000 commits, first run", seconds, 0.3),
    "log": Row("`log NOTE` on 10,000 commits, all 250 versions", seconds, 0.3),
    "log-screen": Row("`log NOTE -n 20` on 10,000 commits", seconds, 0.3),
    "search-first": Row("`search` over 10,000 notes, first run", seconds),
    "search": Row("`search` over 10,000 notes, later runs", seconds, 0.25),
    "join": Row("joining an encrypted remote of 10,000 changes", seconds, 15),
    "erase": Row("erasing a note among 3,000 commits, CPU", seconds, 10),
    "erase-memory": Row("the same, memory", megabytes, 100e6),
    "erase-commits": Row("the same, CPU against 300 commits", times, 11),
    "erase-projects": Row("erasing among 500 projects, CPU against 50", times, 2),
}
_AGAINST_THE_FEWEST = {"commit": "commit-scale", "path": "path-scale", "init": "init-scale"}


@dataclass
class Table:
    figures: dict[tuple[str, int], dict[str, float]] = field(default_factory=dict)

    def add(self, row: str, value: float | None, projects: int = 0, tool: str = MEMSYNC) -> None:
        if value is None:
            return
        self.figures.setdefault((row, projects), {})[tool] = value
        print(f"{ROWS[row].title}, {projects}, {tool}: {ROWS[row].show(value)}", file=sys.stderr)
        fewest = min(size for name, size in self.figures if name == row)
        if tool == MEMSYNC and row in _AGAINST_THE_FEWEST and projects > fewest:
            expected = self.figures[row, fewest][tool] * (projects / fewest if row == "init" else 1)
            self.add(_AGAINST_THE_FEWEST[row], value / expected, projects)

    def markdown(self) -> str:
        """Without the columns that would tell nothing."""
        tools = [tool for tool in TOOLS if any(tool in found for found in self.figures.values())]
        has_sizes = len({projects for _, projects in self.figures} - {0}) > 1
        sizes = ["projects"] if has_sizes else []
        head = ["measure", *sizes, *tools, "target", "met"]
        lines = [head, ["---"] * len(head)]
        for name, projects in sorted(self.figures, key=lambda k: (list(ROWS).index(k[0]), k[1])):
            row, found = ROWS[name], self.figures[name, projects]
            cells = [row.show(found[tool]) if tool in found else "" for tool in tools]
            size = [str(projects or "")] if has_sizes else []
            lines.append([row.title, *size, *cells, *_verdict(row, found)])
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _verdict(row: Row, found: dict[str, float]) -> tuple[str, str]:
    if row.limit is None:
        return "", ""
    target = f"{row.limit:g}x {row.peer.partition(',')[0]}" if row.peer else row.show(row.limit)
    if MEMSYNC not in found or (row.peer and row.peer not in found):
        return target, ""
    value = found[MEMSYNC] / found[row.peer] if row.peer else found[MEMSYNC]
    verdict = "yes" if value <= row.limit else "**no**"
    return target, f"{verdict}, {times(value)}" if row.peer else verdict
