"""The coding agents. ``agent.py`` has what each must say of itself, and ``AGENTS`` lists them."""

import os
from pathlib import Path

from memsync.clients import events
from memsync.clients.agents import claude, codex, gemini, qwen
from memsync.clients.events import Event

DEFAULT = claude.AGENT  # the one that is meant wherever none is named
AGENTS = {one.name: one for one in (DEFAULT, codex.AGENT, gemini.AGENT, qwen.AGENT)}


def title_of(name: str) -> str:
    return AGENTS[name].title if name in AGENTS else name


def named_in(introduction: str) -> str:
    """The client that gives this name to an MCP server; "" if it is none of them."""
    return next((name for name in AGENTS if introduction.startswith(name)), "")


def parse_event(name: str, data: bytes, home: Path) -> Event | None:
    """Read an agent's event as Claude Code would have sent it.

    Claude Code's variables are not read, since it may be what started the agent.
    """
    agent, given = AGENTS[name], events.given_in(data)
    own_name = str(given.get("hook_event_name"))
    if own_name not in agent.hooks or (translated := agent.translate(given)) is None:
        return None
    event = events.event_of(translated, {}, home)
    file = event.file and os.path.join(event.directory, event.file)
    moment = agent.hooks[own_name].moment
    return event._replace(name=moment, file=file, client="", program=name, own_name=own_name)


def stop(event: Event, reason: str, *, asks: bool) -> str:
    """An answer that keeps a tool from running, or has the user asked where the agent can."""
    agent = AGENTS[event.program]
    if asks and agent.can_ask:
        return events.ask(reason)
    if asks:
        reason += f"\nA hook of {agent.title} cannot ask, so it is stopped. The user can do it."
    return agent.deny(reason)


def is_a_clients_variable(name: str) -> bool:
    """Each client starts its variables with its own name, as in CLAUDE_CONFIG_DIR."""
    return name == events.VERSION or name.partition("_")[0].lower() in AGENTS


def room_of(name: str) -> events.Room:
    return AGENTS[name].room if name in AGENTS else events.ROOM


def timeout_of(event: Event) -> float:
    """The seconds after which the client ends the hook for this event."""
    agent = AGENTS[event.program]
    return agent.hooks[event.own_name].timeout / agent.units_a_second
