"""Installing the hooks and the MCP server in an agent. ``clients/agents/`` describes each one."""

import contextlib
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import msgspec

from memsync.clients import editing, extensions
from memsync.clients.agents import AGENTS, DEFAULT
from memsync.clients.agents.agent import Agent, Installed
from memsync.clients.editing import Document
from memsync.clients.extensions import AGENTS_ONLY_MARK, FILLED_KEYS, IsOurs
from memsync.config import installation
from memsync.config.paths import Paths
from memsync.config.settings import load_settings
from memsync.errors import MemsyncError
from memsync.setup.managers import usual_name
from memsync.system import disk, stored

# What an agent's settings were like before installing, so that uninstalling leaves them so.
#
# Removing our entries cannot tell whether the user had written ``"hooks": {}``, or whether a file
# or directory was there at all. Only that is kept here, and none of the user's settings.


_FILE = "agent-originals.json"


class _Original(msgspec.Struct):
    missing: list[str] = []  # the file, and the directories above it, that were not there
    empty: Document = {}  # its parts that were there and held nothing


def remember_original(paths: Paths, file: Path, document: Document) -> None:
    """Call this before the file is changed. The first call counts."""
    known = _load(paths)
    if str(file) not in known:
        target = file.resolve()
        missing = [str(path) for path in (target, *target.parents) if not path.exists()]
        _store(paths, known | {str(file): _Original(missing, _empty_parts(document))})


def with_empty_parts(paths: Paths, file: Path, document: Document) -> Document:
    return _merged(_load(paths).get(str(file), _Original()).empty, document)


def remove_what_was_made(paths: Paths, file: Path) -> None:
    """The file and its directories, if installing made them and they hold nothing. Then forget."""
    known = _load(paths)
    if original := known.pop(str(file), None):
        for path in map(Path, original.missing):
            with contextlib.suppress(OSError):  # it is gone, or in use
                if path.is_dir():
                    path.rmdir()
                elif path.read_bytes().strip() in (b"", b"{}"):
                    path.unlink()
        _store(paths, known)


def _empty_parts(document: Document) -> Document:
    """Two levels deep, which is as far as installing fills anything."""
    parts = {key: value for key, value in document.items() if value in ({}, [], None)}
    if isinstance(hooks := document.get("hooks"), dict):
        parts["hooks"] = {event: groups for event, groups in hooks.items() if groups in ([], None)}
        if hooks and not parts["hooks"]:
            del parts["hooks"]
    return {key: parts[key] for key in FILLED_KEYS if key in parts}


def _merged(empty: Document, document: Document) -> Document:
    merged = empty | document
    if isinstance(empty.get("hooks"), dict) and isinstance(document.get("hooks"), dict):
        merged["hooks"] = empty["hooks"] | document["hooks"]
    return merged


def _load(paths: Paths) -> dict[str, _Original]:
    return stored.read(paths.data / _FILE, dict[str, _Original]) or {}


def _store(paths: Paths, known: dict[str, _Original]) -> None:
    disk.make_private_directory(paths.data)
    disk.replace_file(paths.data / _FILE, f"{stored.encode(known)}\n".encode())


# The script that every client runs for its hooks and MCP server, and the commands that run it.
#
# It alone knows where memsync is installed. So a client's hooks read the same on every machine, and
# do nothing where there is no such script. It exists for as long as some client is set up.


LAUNCHER = "launch.sh"


def launcher_of(paths: Paths) -> Path:
    return paths.data / LAUNCHER


def is_for_default_client(paths: Paths) -> bool:
    return launcher_of(paths).is_file() and AGENTS_ONLY_MARK not in launcher_of(paths).read_bytes()


def update_launcher(paths: Paths, *, for_default_client: bool) -> None:
    """Make it run this installation of memsync, or remove it if no client is left."""
    if for_default_client or installation.other_agents(paths):
        disk.make_private_directory(paths.data)
        # First, or the script would be taken for one that 0.1.0 wrote.
        installation.store_inferred_choices(paths)
        disk.replace_file(
            launcher_of(paths), _script(paths) + (b"" if for_default_client else AGENTS_ONLY_MARK)
        )
    else:
        launcher_of(paths).unlink(missing_ok=True)


def refresh_launcher(paths: Paths) -> None:
    """After a change to the other agents, or for their sake. Claude Code stays as it is."""
    update_launcher(paths, for_default_client=is_for_default_client(paths))


def launcher_problem(paths: Paths, fix: str) -> MemsyncError | None:
    if not launcher_of(paths).is_file():
        return MemsyncError("The hooks were not installed on this machine.", fix=fix)
    if launcher_of(paths).read_bytes().removesuffix(AGENTS_ONLY_MARK) != _script(paths):
        return MemsyncError("The hooks run another installation of memsync.", fix=fix)
    return None


def hook_command(paths: Paths, *options: str) -> str:
    file = launcher_of(paths)
    written = shlex.quote(str(file))
    if file.is_relative_to(paths.home):
        written = f'"$HOME"/{shlex.quote(str(file.relative_to(paths.home)))}'
    return f"/bin/sh {written} {shlex.join(['hook', *options])} 2>/dev/null || true"


def server_command(paths: Paths) -> list[str]:
    return ["/bin/sh", str(launcher_of(paths)), "mcp"]


def server_name(paths: Paths) -> str:
    return f"memsync-{paths.profile}" if paths.profile else "memsync"


def runs_the_launcher(paths: Paths) -> IsOurs:
    own = f"memsync/profiles/{paths.profile}" if paths.profile else "memsync"
    # A profile may itself be called memsync.
    other = f"/memsync/profiles/{own}/{LAUNCHER}"
    ours = re.compile(rf"/{re.escape(f'{own}/{LAUNCHER}')}['\"]? hook\b")
    return lambda command: bool(ours.search(command)) and other not in command


def _script(paths: Paths) -> bytes:
    """The client may have been started without the variables of the user's shell."""
    default = paths.of_profile(None)
    variables = {
        "XDG_CONFIG_HOME": default.config.parent,
        "XDG_DATA_HOME": default.data.parent,
        "XDG_CACHE_HOME": default.cache.parent,
        "XDG_STATE_HOME": default.state.parent,
        "MEMSYNC_PROFILE": paths.profile or "",
    }
    python = shlex.quote(usual_name(sys.executable))
    lines = [
        "# Written by `memsync hooks install`. The client runs it for its hooks and MCP server.",
        *(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
        "# -E and -P keep a checkout's own modules and PYTHONPATH out.",
        f"exec {python} -EP -c 'from memsync_cli.__main__ import main; main()' \"$@\"",
    ]
    return os.fsencode("\n".join(lines) + "\n")


# Installing and removing. ``clients/agents/`` describes each agent.


_HOOKS, _SERVER = "the hooks", "the MCP server"

Parts = dict[Path, list[str]]  # each of an agent's files, and which of the two it holds


def command_for(agent: Agent) -> str:
    return " ".join(["memsync hooks install", *_options(agent)])


def installed(paths: Paths) -> dict[str, Path]:
    """By name, the directory of each agent that is set up on this machine."""
    known = installation.other_agents(paths)
    others = {name: directory for name, directory in known.items() if name in AGENTS}
    if is_for_default_client(paths):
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
        remember_original(paths, file, document)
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
        remove_what_was_made(paths, file)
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
    if not extensions.positions_of(documents[hooks_file], runs_the_launcher(paths)):
        return MemsyncError("The hooks are not installed.", fix=fix)
    if known is None:  # the settings are shared with another machine
        return MemsyncError("The hooks were not installed on this machine.", fix=fix)
    command = hook_command(paths, *_options(agent))
    for file, parts in _parts(paths, agent, directory).items():
        if _with_ours(paths, agent, parts, documents[file]) != documents[file]:
            message = f"{file} lacks {' and '.join(parts)}, or has them out of date."
            return MemsyncError(message, fix=fix)
        ours = Installed(documents[file], server_name(paths), command)
        if faults := list(agent.switched_off(ours)):
            return editing.left_alone(file, ", and ".join(faults))
    return launcher_problem(paths, fix)


def still_needed(paths: Paths, agent: Agent) -> list[str]:
    """What the user must approve in an installed agent, in sentences."""
    if agent.reviews_hooks and not count_unapproved(paths, agent):
        return []
    return [line.format(server=server_name(paths)) for line in agent.approvals]


def count_unapproved(paths: Paths, agent: Agent) -> int:
    """How many of the hooks in an installed agent wait for the user's approval."""
    if not agent.reviews_hooks:
        return 0
    directory = installed(paths)[agent.name]
    documents, (hooks, servers) = _read(paths, agent, directory), agent.files(paths, directory)
    ours = extensions.positions_of(documents[hooks], runs_the_launcher(paths))
    return extensions.count_unapproved(documents[servers], hooks, ours)


def _note_installed(paths: Paths, agent: Agent, directory: Path | None) -> None:
    """Claude Code's directory is the profile's, so for that the launcher alone has the answer."""
    if agent is DEFAULT:
        update_launcher(paths, for_default_client=directory is not None)
        if directory:
            installation.turn_on(paths, installation.HOOKS)
        return
    others = installation.other_agents(paths)
    others.pop(agent.name, None)
    installation.store_other_agents(
        paths, others | {agent.name: directory} if directory else others
    )
    refresh_launcher(paths)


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
        command, wanted = hook_command(paths, *_options(agent)), dict(agent.hooks)
        if agent.throwaway_hooks and load_settings(paths.settings).throwaway:
            wanted |= agent.throwaway_hooks
        document = extensions.with_hooks(document, command, runs_the_launcher(paths), wanted)
    if _SERVER in parts:
        name, server = server_name(paths), server_command(paths)
        document = extensions.with_server(document, name, server, agent)
    return document


def _without_ours(
    paths: Paths, agent: Agent, file: Path, parts: list[str], document: Document
) -> Document:
    new = document
    if _HOOKS in parts:
        is_ours = runs_the_launcher(paths)
        new = extensions.without_hooks(new, is_ours, keep_positions=agent.reviews_hooks)
    if _SERVER in parts:
        new = extensions.without_server(new, server_name(paths), agent.servers_key)
    return document if new == document else with_empty_parts(paths, file, new)


def _options(agent: Agent) -> list[str]:
    return [] if agent is DEFAULT else ["--client", agent.name]


def _syntax(agent: Agent, file: Path) -> editing.Syntax:
    if file.suffix == ".toml":
        return editing.TOML
    return editing.JSON_WITH_COMMENTS if agent.allows_comments else editing.JSON
