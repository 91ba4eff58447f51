"""The MCP server: the memory of one directory's project, and no way to name another.

One runs for each open conversation, and most never get a call. So the tools, and git with them,
are loaded at the first.
"""

from collections.abc import Callable
from importlib.metadata import version

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memsync.errors import MemsyncError
from memsync.session import Session

INSTRUCTIONS = (
    "The history of this project's memory files, from all of the user's machines. Use it to find "
    "what a memory used to say, when it changed, or one that was deleted. It also has the user's "
    "notes for every project, and the team's, whose names start with team/. `show` opens a "
    "note. If you have no memory directory of your own, save what should last with `remember`."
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
            raise ToolError(f"{error.message} {error.safe}".strip()) from None

    @tool
    def search(context: Context, query: str, history: bool = True) -> str:
        """Search this project's memory files for some words, or with a whole question.

        With `history`, it also finds what they used to say, and those that were deleted.
        """
        from memsync.api import tools

        return answer(
            lambda: tools.search(session, query, history=history, client=_client(context))
        )

    @tool
    def log(context: Context, note: str, limit: int = 20) -> str:
        """List the changes to a memory file, newest first: when, on which machine, and what.

        `note` is the file's name, or a unique part of it.
        """
        from memsync.api import tools

        return answer(lambda: tools.log(session, note, limit, client=_client(context)))

    @tool
    def show(context: Context, note: str, at: str = "") -> str:
        """Read a memory file as it is now, or as it was at some time, even if deleted since.

        `at` is a commit id from `log`, or a time such as 2026-03-04, 3d or yesterday.
        """
        from memsync.api import tools

        return answer(lambda: tools.show(session, note, at, client=_client(context)))

    @tool
    def resume(context: Context) -> str:
        """Where work in this project was left off, in any agent and on any of the user's machines.

        Call it when the user wants to go on with earlier work. It gives their instructions, the
        last answer, the open tasks, the files edited and the branch.
        """
        from memsync.api import tools

        return answer(lambda: tools.resume(session, client=_client(context)))

    adding = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)

    @server.tool(annotations=adding, structured_output=False)
    def remember(
        context: Context,
        name: str,
        description: str,
        text: str,
        type: str | None = None,
        expires: str | None = None,
        when: str | None = None,
    ) -> str:
        """Save something about this project for later conversations, of any of the user's agents.

        `name` is a few words with hyphens; if that note exists, `text` is added to it.
        `description` is one line. `type` is project, feedback, user or reference. `expires` is
        YYYY-MM-DD, for what holds only until then. `when` is four to six everyday tasks during
        which it should come to mind, parted by semicolons, in the words and the language that the
        user would ask for them in. Leave out secrets.
        """
        from memsync.api import tools

        memory = tools.Memory(name, description, text, type or "", expires or "", when or "")
        return answer(lambda: tools.remember(session, memory, client=_client(context)))

    return server


def _client(context: Context) -> str:
    from memsync.api import tools

    introduction = context.session.client_params
    return tools.client_named(introduction.client_info.name if introduction else "")
