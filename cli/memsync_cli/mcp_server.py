"""The MCP server: the history of one directory's project, and no way to name another."""

from collections.abc import Callable
from importlib.metadata import version

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memsync.api import MemsyncError, Session, tools

INSTRUCTIONS = (
    "The history of this project's memory files, from all of the user's machines. Use it to find "
    "what a memory used to say, when it changed, or one that was deleted. It also has the user's "
    "notes for every project, and the team's, whose names start with team/."
)


def make_server(session: Session) -> MCPServer:
    server = MCPServer(
        "memsync", version=version("memsync"), instructions=INSTRUCTIONS, log_level="WARNING"
    )
    reading = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    tool = server.tool(annotations=reading, structured_output=False)

    def answer(question: Callable[[], str]) -> str:
        try:
            return question()
        except MemsyncError as error:
            raise ToolError(error.message) from None

    @tool
    def search(query: str, history: bool = True) -> str:
        """Search this project's memory files for some words, or with a whole question.

        With `history`, it also finds what they used to say, and those that were deleted.
        """
        return answer(lambda: tools.search(session, query, history=history))

    @tool
    def log(note: str, limit: int = 20) -> str:
        """List the changes to a memory file, newest first: when, on which machine, and what.

        `note` is the file's name, or a unique part of it.
        """
        return answer(lambda: tools.log(session, note, limit))

    @tool
    def show(note: str, at: str = "") -> str:
        """Read a memory file as it was at some time, even if it has been deleted since.

        `at` is a commit id from `log`, or a time such as 2026-03-04, 3d or yesterday.
        """
        return answer(lambda: tools.show(session, note, at))

    return server
