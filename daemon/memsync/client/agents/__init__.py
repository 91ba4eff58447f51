"""The coding agents beside Claude Code. ``agent.py`` has what each must say of itself."""

from memsync.client.agents import codex, gemini, qwen
from memsync.client.agents.agent import Agent

CLAUDE = "claude"
AGENTS: dict[str, Agent] = {one.name: one for one in (codex.AGENT, gemini.AGENT, qwen.AGENT)}
NAMES = (CLAUDE, *AGENTS)


def title_of(name: str) -> str:
    return AGENTS[name].title if name in AGENTS else "Claude Code" if name == CLAUDE else name


def named_in(introduction: str) -> str | None:
    """The client that gives this name to an MCP server."""
    return next((name for name in NAMES if introduction.startswith(name)), None)
