"""Installing the hooks and the MCP server in an agent. ``client/agents/`` describes each one."""

import os
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from memsync import choices, installed_agents
from memsync.client import approvals, editing, extensions
from memsync.client.agents import AGENTS, DEFAULT
from memsync.client.agents.agent import Agent, Installed
from memsync.client.editing import Document
from memsync.errors import MemsyncError
from memsync.paths import Paths
from memsync.settings import load_settings
from memsync.setup import hook_launcher, originals

_HOOKS, _SERVER = "the hooks", "the MCP server"

Parts = dict[Path, list[str]]  # each of an agent's files, and which of the two it holds


def command_for(agent: Agent) -> str:
    return " ".join(["memsync hooks install", *_options(agent)])


def installed(paths: Paths) -> dict[str, Path]:
    """By name, the directory of each agent that is set up on this machine."""
    known = installed_agents.installed(paths)
    others = {name: directory for name, directory in known.items() if name in AGENTS}
    if hook_launcher.is_for_default_client(paths):
        return {DEFAULT.name: paths.client} | others
    return others


def not_set_up(paths: Paths, environment: Mapping[str, str]) -> list[Agent]:
    """The agents that ``init`` leaves alone, that seem to be here, and that do not have memsync."""
    return [
        agent
        for agent in AGENTS.values()
        if agent is not DEFAULT and agent.name not in installed(paths)
        if os.path.isdir(agent.directory(environment, paths))
        or shutil.which(agent.name, path=environment.get("PATH", ""))
    ]


def install(paths: Paths, agent: Agent, environment: Mapping[str, str]) -> list[str]:
    """Safe to repeat. If either of the agent's files is not understood, neither is changed."""
    directory = agent.directory(environment, paths).absolute()
    documents, done = _read(paths, agent, directory), []
    if installed(paths).get(agent.name, directory).resolve() != directory.resolve():
        done += uninstall(paths, agent, environment)
    for file, document in documents.items():
        originals.remember(paths, file, document)
    _note_installed(paths, agent, directory)
    for file, parts in _parts(paths, agent, directory).items():
        what, where = " and ".join(parts), paths.shorten(file)
        if editing.edit(file, partial(_with_ours, paths, agent, parts), _syntax(agent, file)):
            done.append(f"Added {what} to {where}.")
        else:
            done.append(f"{where} already has {what}.")
    return done


def uninstall(paths: Paths, agent: Agent, environment: Mapping[str, str]) -> list[str]:
    """If a file cannot be changed, the agent's directory stays known, so this can be repeated."""
    directory = installed(paths).get(agent.name) or agent.directory(environment, paths).absolute()
    if agent is DEFAULT:  # then hooks that cannot be removed run nothing
        _note_installed(paths, agent, None)
    done = []
    for file, parts in _parts(paths, agent, directory).items():
        change = partial(_without_ours, paths, agent, file, parts)
        if editing.edit(file, change, _syntax(agent, file)):
            done.append(f"Removed {' and '.join(parts)} from {paths.shorten(file)}.")
        originals.remove_what_was_made(paths, file)
    if agent.name in installed(paths):
        _note_installed(paths, agent, None)
    return done or [f"No hooks or MCP server were installed in {agent.title}."]


def problem(paths: Paths, agent: Agent, environment: Mapping[str, str]) -> MemsyncError | None:
    """What keeps an agent from running memsync, apart from the user's approval."""
    fix, known = command_for(agent), installed(paths).get(agent.name)
    directory = known or agent.directory(environment, paths)
    try:
        documents = _read(paths, agent, directory)
    except MemsyncError as error:
        return error
    hooks_file, _ = agent.files(paths, directory)
    if not extensions.positions_of(documents[hooks_file], hook_launcher.is_ours(paths)):
        return MemsyncError("The hooks are not installed.", fix=fix)
    if known is None:  # the settings are shared with another machine
        return MemsyncError("The hooks were not installed on this machine.", fix=fix)
    command = hook_launcher.hook_command(paths, *_options(agent))
    for file, parts in _parts(paths, agent, directory).items():
        if _with_ours(paths, agent, parts, documents[file]) != documents[file]:
            message = f"{file} lacks {' and '.join(parts)}, or has them out of date."
            return MemsyncError(message, fix=fix)
        ours = Installed(documents[file], hook_launcher.server_name(paths), command)
        if faults := list(agent.switched_off(ours)):
            return editing.left_alone(file, ", and ".join(faults))
    return hook_launcher.problem(paths, fix)


def still_needed(paths: Paths, agent: Agent) -> list[str]:
    """What the user must approve in an installed agent, in sentences."""
    if agent.reviews_hooks and not count_unapproved(paths, agent):
        return []
    return [line.format(server=hook_launcher.server_name(paths)) for line in agent.approvals]


def count_unapproved(paths: Paths, agent: Agent) -> int:
    """How many of the hooks in an installed agent wait for the user's approval."""
    if not agent.reviews_hooks:
        return 0
    directory = installed(paths)[agent.name]
    documents, (hooks, servers) = _read(paths, agent, directory), agent.files(paths, directory)
    ours = extensions.positions_of(documents[hooks], hook_launcher.is_ours(paths))
    return approvals.count_unapproved(documents[servers], hooks, ours)


def _note_installed(paths: Paths, agent: Agent, directory: Path | None) -> None:
    """Claude Code's directory is the profile's, so for that the launcher alone has the answer."""
    if agent is DEFAULT:
        hook_launcher.update(paths, for_default_client=directory is not None)
        if directory:
            choices.turn_on(paths, choices.HOOKS)
        return
    others = installed_agents.installed(paths)
    others.pop(agent.name, None)
    installed_agents.store(paths, others | {agent.name: directory} if directory else others)
    hook_launcher.refresh(paths)


def _parts(paths: Paths, agent: Agent, directory: Path) -> Parts:
    """The hooks come last: if their file is read-only, its lines are all that is then missing."""
    hooks, servers = agent.files(paths, directory)
    return {hooks: [_HOOKS, _SERVER]} if hooks == servers else {servers: [_SERVER], hooks: [_HOOKS]}


def _read(paths: Paths, agent: Agent, directory: Path) -> dict[Path, Document]:
    hooks, servers = files = agent.files(paths, directory)
    documents = {file: editing.read_document(file, _syntax(agent, file)) for file in files}
    if not extensions.can_hold_hooks(documents[hooks], agent.hooks):
        raise editing.left_alone(hooks, f'has "hooks" in a form that {agent.title} rejects')
    if not extensions.can_hold_servers(documents[servers], key := agent.servers_key):
        raise editing.left_alone(servers, f'has "{key}" in a form that {agent.title} rejects')
    return documents


def _with_ours(paths: Paths, agent: Agent, parts: list[str], document: Document) -> Document:
    if _HOOKS in parts:
        command, wanted = hook_launcher.hook_command(paths, *_options(agent)), dict(agent.hooks)
        if agent.throwaway_hooks and load_settings(paths.settings).throwaway:
            wanted |= agent.throwaway_hooks
        document = extensions.with_hooks(document, command, hook_launcher.is_ours(paths), wanted)
    if _SERVER in parts:
        name, server = hook_launcher.server_name(paths), hook_launcher.server_command(paths)
        document = extensions.with_server(document, name, server, agent)
    return document


def _without_ours(
    paths: Paths, agent: Agent, file: Path, parts: list[str], document: Document
) -> Document:
    new = document
    if _HOOKS in parts:
        is_ours = hook_launcher.is_ours(paths)
        new = extensions.without_hooks(new, is_ours, keep_positions=agent.reviews_hooks)
    if _SERVER in parts:
        new = extensions.without_server(new, hook_launcher.server_name(paths), agent.servers_key)
    return document if new == document else originals.with_empty_parts(paths, file, new)


def _options(agent: Agent) -> list[str]:
    return [] if agent is DEFAULT else ["--client", agent.name]


def _syntax(agent: Agent, file: Path) -> editing.Syntax:
    if file.suffix == ".toml":
        return editing.TOML
    return editing.JSON_WITH_COMMENTS if agent.allows_comments else editing.JSON
