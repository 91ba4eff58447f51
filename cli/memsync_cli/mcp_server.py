"""The MCP server: the history of one directory's project, and no way to name another."""

import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memsync.conversation import past
from memsync.conversation.identify import identify
from memsync.conversation.scope import Scope
from memsync.errors import MemsyncError
from memsync.paths import Paths
from memsync.sync.machine import Machine
from memsync.system import lock

LOCK_WAIT = 10
INSTRUCTIONS = (
    "The history of this project's memory files, from all of the user's machines. Use it to find "
    "what a memory used to say, when it changed, or one that was deleted."
)


def make_server(open_machine: Callable[[], Machine], directory: Path) -> MCPServer:
    server = MCPServer(
        "memsync", version=version("memsync"), instructions=INSTRUCTIONS, log_level="WARNING"
    )
    reading = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    tool = server.tool(annotations=reading, structured_output=False)

    def answer(question: Callable[[Paths, Scope], str]) -> str:
        """The project is found anew each time, as it can change while the server runs."""
        try:
            machine = open_machine()
            machine.patience = LOCK_WAIT
            return question(machine.paths, identify(machine, directory))
        except MemsyncError as error:
            raise ToolError(error.message) from None
        except lock.Busy:
            raise ToolError("memsync is busy. Try again in a moment.") from None

    @tool
    def search(query: str, history: bool = True) -> str:
        """Search this project's memory files for all of some words, or for a "phrase".

        With `history`, it also finds what they used to say, and those that were deleted.
        """
        return answer(lambda paths, scope: past.search(paths, scope, query, history=history))

    @tool
    def log(note: str, limit: int = 20) -> str:
        """List the changes to a memory file, newest first: when, on which machine, and what.

        `note` is the file's name, or a unique part of it.
        """
        return answer(lambda paths, scope: past.note_log(paths, scope, note, max(limit, 1)))

    @tool
    def show(note: str, at: str = "") -> str:
        """Read a memory file as it was at some time, even if it has been deleted since.

        `at` is a commit id from `log`, or a time such as 2026-03-04, 3d or yesterday.
        """
        return answer(lambda paths, scope: past.note_at(paths, scope, note, at, time.time()))

    return server
