"""Installing the hooks and the MCP server in Codex, Gemini CLI and Qwen Code."""

import os
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from memsync import installed_agents
from memsync.client import approvals, editing, extensions
from memsync.client.agents import AGENTS
from memsync.client.agents.agent import Agent, Installed
from memsync.client.editing import Document
from memsync.errors import MemsyncError
from memsync.paths import Paths
from memsync.setup import hook_launcher, originals


def command_for(name: str) -> str:
    return f"memsync hooks install --client {name}"


def installed(paths: Paths) -> list[Agent]:
    return [AGENTS[name] for name in installed_agents.installed(paths) if name in AGENTS]


def not_set_up(paths: Paths, environment: Mapping[str, str]) -> list[Agent]:
    """The agents that seem to be on this machine, and do not have memsync."""
    return [
        agent
        for agent in AGENTS.values()
        if agent not in installed(paths)
        and (
            os.path.isdir(agent.directory(environment, paths.home))
            or shutil.which(agent.name, path=environment.get("PATH", ""))
        )
    ]


def install(paths: Paths, agent: Agent, environment: Mapping[str, str]) -> list[str]:
    """Safe to repeat. If either of the agent's files is not understood, neither is changed."""
    directory = agent.directory(environment, paths.home).absolute()
    documents = _read(agent, directory)
    done = []
    former = installed_agents.installed(paths).get(agent.name, directory)
    if former.resolve() != directory.resolve():
        done += uninstall(paths, agent, environment)
    for file, document in documents.items():
        originals.remember(paths, file, document)
    installed_agents.store(paths, installed_agents.installed(paths) | {agent.name: directory})
    hook_launcher.refresh(paths)
    for file in documents:
        what, where = _parts_in(agent, file), paths.shorten(file)
        if editing.edit(file, partial(_with_ours, paths, agent, file), _syntax(agent, file)):
            done.append(f"Added {what} to {where}.")
        else:
            done.append(f"{where} already has {what}.")
    return done


def still_needed(paths: Paths, agent: Agent) -> list[str]:
    """What the user must approve in an installed agent, in sentences."""
    if agent.reviews_hooks and not count_unapproved(paths, agent):
        return []
    return [line.format(server=hook_launcher.server_name(paths)) for line in agent.approvals]


def uninstall(paths: Paths, agent: Agent, environment: Mapping[str, str]) -> list[str]:
    """The agent counts as installed until its files are changed, so that this can be repeated."""
    others = installed_agents.installed(paths)
    directory = others.pop(agent.name, None) or agent.directory(environment, paths.home).absolute()
    files, done = _files(agent, directory), []
    for file in files:
        editing.read_document(file, _syntax(agent, file))  # if one is invalid, neither is changed
    for file in files:
        if editing.edit(file, partial(_without_ours, paths, agent, file), _syntax(agent, file)):
            done.append(f"Removed {_parts_in(agent, file)} from {paths.shorten(file)}.")
        originals.remove_what_was_made(paths, file)
    if agent in installed(paths):
        installed_agents.store(paths, others)
        if not others and not hook_launcher.is_for_default_client(paths):
            hook_launcher.update(paths, for_default_client=False)
    return done or [f"No hooks or MCP server were installed in {agent.title}."]


def problem(paths: Paths, agent: Agent) -> MemsyncError | None:
    """What keeps an installed agent from running memsync, apart from the user's approval."""
    fix, directory = command_for(agent.name), installed_agents.installed(paths)[agent.name]
    documents, settings = _read(agent, directory), directory / agent.servers_file
    for file, document in documents.items():
        if _with_ours(paths, agent, file, document) != document:
            message = f"{file} lacks {_parts_in(agent, file)}, or has them out of date."
            return MemsyncError(message, fix=fix)
    command = hook_launcher.hook_command(paths, "--client", agent.name)
    ours = Installed(documents[settings], hook_launcher.server_name(paths), command)
    if faults := list(agent.switched_off(ours)):
        return editing.left_alone(settings, ", and ".join(faults))
    return hook_launcher.problem(paths, fix)


def count_unapproved(paths: Paths, agent: Agent) -> int:
    """How many of the hooks in an installed agent wait for the user's approval."""
    if not agent.reviews_hooks:
        return 0
    directory = installed_agents.installed(paths)[agent.name]
    documents, file = _read(agent, directory), directory / agent.hooks_file
    ours = extensions.positions_of(documents[file], hook_launcher.is_ours(paths))
    return approvals.count_unapproved(documents[directory / agent.servers_file], file, ours)


def _read(agent: Agent, directory: Path) -> dict[Path, Document]:
    documents = {
        file: editing.read_document(file, _syntax(agent, file)) for file in _files(agent, directory)
    }
    hooks, servers = directory / agent.hooks_file, directory / agent.servers_file
    if not extensions.can_hold_hooks(documents[hooks], agent.hooks):
        raise editing.left_alone(hooks, f'has "hooks" in a form that {agent.title} rejects')
    if not extensions.can_hold_servers(documents[servers], key := agent.servers_key):
        raise editing.left_alone(servers, f'has "{key}" in a form that {agent.title} rejects')
    return documents


def _with_ours(paths: Paths, agent: Agent, file: Path, document: Document) -> Document:
    if file.name == agent.hooks_file:
        command = hook_launcher.hook_command(paths, "--client", agent.name)
        wanted = {event: (hook.matcher, hook.timeout) for event, hook in agent.hooks.items()}
        is_ours = hook_launcher.is_ours(paths)
        document = extensions.with_hooks_in_place(document, command, is_ours, wanted)
    if file.name == agent.servers_file:
        name, server = hook_launcher.server_name(paths), hook_launcher.server_command(paths)
        document = extensions.with_server_command(document, name, server, agent.servers_key)
    return document


def _without_ours(paths: Paths, agent: Agent, file: Path, document: Document) -> Document:
    new = document
    if file.name == agent.hooks_file:
        is_ours = hook_launcher.is_ours(paths)
        new = extensions.without_hooks(new, is_ours, keep_positions=agent.reviews_hooks)
    if file.name == agent.servers_file:
        new = extensions.without_server(new, hook_launcher.server_name(paths), agent.servers_key)
    return document if new == document else originals.with_empty_parts(paths, file, new)


def _files(agent: Agent, directory: Path) -> list[Path]:
    return [directory / name for name in dict.fromkeys((agent.servers_file, agent.hooks_file))]


def _parts_in(agent: Agent, file: Path) -> str:
    parts = {"the hooks": agent.hooks_file, "the MCP server": agent.servers_file}
    return " and ".join(part for part, name in parts.items() if name == file.name)


def _syntax(agent: Agent, file: Path) -> editing.Syntax:
    if file.suffix == ".toml":
        return editing.TOML
    return editing.JSON_WITH_COMMENTS if agent.allows_comments else editing.JSON
