"""Installing the hooks and the MCP entry in the client.

Both run a launcher in memsync's data directory, which alone knows where memsync is installed. So
the client's settings read the same on every machine, and do nothing where there is no launcher.
"""

import os
import shlex
import sys

from memsync import choices
from memsync.client import editing, extensions
from memsync.client.directory import settings_in
from memsync.client.editing import Document
from memsync.errors import MemsyncError
from memsync.paths import Paths
from memsync.settings import load_settings
from memsync.setup.launch import usual_name
from memsync.system import durable

LAUNCHER = "launch.sh"
INSTALL = "memsync hooks install"


def install(paths: Paths) -> list[str]:
    """Safe to repeat. If either of the client's files is not understood, neither is changed."""
    _check_files(paths)
    durable.make_private_directory(paths.data)
    choices.turn_on(paths, choices.HOOKS)
    durable.replace(paths.data / LAUNCHER, _launcher(paths))
    # The settings come last: if they are read-only, the user's lines are then all that is missing.
    server = editing.edit(paths.client_record, lambda record: _with_server(paths, record))
    hooks = editing.edit(settings_in(paths.client), lambda settings: _with_hooks(paths, settings))
    settings, record = paths.shorten(settings_in(paths.client)), paths.shorten(paths.client_record)
    return [
        f"Installed the hooks in {settings}." if hooks else f"The hooks are already in {settings}.",
        f"Added the MCP server to {record}." if server else f"{record} already has the MCP server.",
    ]


def uninstall(paths: Paths) -> list[str]:
    # In this order, nothing is left running even if the settings cannot be changed.
    (paths.data / LAUNCHER).unlink(missing_ok=True)
    done = []
    if editing.edit(paths.client_record, lambda it: extensions.without_server(it, _name(paths))):
        done.append(f"Removed the MCP server from {paths.shorten(paths.client_record)}.")
    if editing.edit(
        settings_in(paths.client), lambda it: extensions.without_hooks(it, _is_ours(paths))
    ):
        done.append(f"Removed the hooks from {paths.shorten(settings_in(paths.client))}.")
    return done or ["No hooks or MCP server were installed."]


def is_installed(paths: Paths) -> bool:
    return (paths.data / LAUNCHER).exists()


def problem(paths: Paths) -> MemsyncError | None:
    """What keeps the client from running memsync, if anything does."""
    try:
        settings, record = _check_files(paths)
    except MemsyncError as error:
        return error
    if extensions.without_hooks(settings, _is_ours(paths)) == settings:
        return MemsyncError("The hooks are not installed.", fix=INSTALL)
    if _with_hooks(paths, settings) != settings:
        return MemsyncError("Some hooks are missing or out of date.", fix=INSTALL)
    launcher = paths.data / LAUNCHER
    if not launcher.is_file():
        return MemsyncError("The hooks were not installed on this machine.", fix=INSTALL)
    if launcher.read_bytes() != _launcher(paths):
        return MemsyncError("The hooks run another installation of memsync.", fix=INSTALL)
    if _with_server(paths, record) != record:
        return MemsyncError("The MCP server is not installed.", fix=INSTALL)
    if extensions.has_hooks_off(settings):
        return editing.left_alone(settings_in(paths.client), "turns hooks off with disableAllHooks")
    return None


def _check_files(paths: Paths) -> tuple[Document, Document]:
    settings = editing.read_document(settings_in(paths.client))
    if not extensions.can_hold_hooks(settings):
        raise editing.left_alone(
            settings_in(paths.client), 'has "hooks" in a form that the client rejects'
        )
    record = editing.read_document(paths.client_record)
    if not extensions.can_hold_servers(record):
        raise editing.left_alone(paths.client_record, 'has "mcpServers" that is not an object')
    return settings, record


def _with_hooks(paths: Paths, settings: Document) -> Document:
    launcher = paths.data / LAUNCHER
    written = shlex.quote(str(launcher))
    if launcher.is_relative_to(paths.home):
        written = f'"$HOME"/{shlex.quote(str(launcher.relative_to(paths.home)))}'
    command = f"/bin/sh {written} hook 2>/dev/null || true"
    throwaway = load_settings(paths.settings).throwaway
    return extensions.with_hooks(settings, command, _is_ours(paths), throwaway=throwaway)


def _with_server(paths: Paths, record: Document) -> Document:
    command = ["/bin/sh", str(paths.data / LAUNCHER), "mcp"]
    return extensions.with_server(record, _name(paths), command)


def _is_ours(paths: Paths) -> extensions.IsOurs:
    own = f"memsync/profiles/{paths.profile}" if paths.profile else "memsync"
    # A profile may itself be called memsync.
    other = f"/memsync/profiles/{own}/{LAUNCHER}"
    return lambda command: f"/{own}/{LAUNCHER}" in command and other not in command


def _launcher(paths: Paths) -> bytes:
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


def _name(paths: Paths) -> str:
    return f"memsync-{paths.profile}" if paths.profile else "memsync"
