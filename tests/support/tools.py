"""Calling the MCP server's tools as a client does."""

import asyncio

from mcp import Client
from mcp.types import Implementation

from memsync.session import Session
from memsync_cli.mcp_server import make_server


def session(checkout, work, client="claude-code"):
    async def run():
        server = make_server(Session(checkout.host.environment, None, checkout.path))
        async with Client(server, client_info=Implementation(name=client, version="1")) as opened:
            return await work(opened)

    return asyncio.run(run())


def ask(checkout, tool, client="claude-code", **arguments):
    result = session(checkout, lambda opened: opened.call_tool(tool, arguments), client)
    return "Error: " * result.is_error + result.content[0].text
