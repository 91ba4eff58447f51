"""Installing the hooks and the MCP entry in Claude Code."""

from memsync import choices
from memsync.client import editing, extensions
from memsync.client.agents import DEFAULT_TITLE
from memsync.client.directory import settings_in
from memsync.client.editing import Document
from memsync.errors import MemsyncError
from memsync.paths import Paths
from memsync.settings import load_settings
from memsync.setup import hook_launcher
from memsync.setup.hook_launcher import is_ours, server_name
from memsync.system import durable

LAUNCHER = hook_launcher.NAME
INSTALL = "memsync hooks install"


def install(paths: Paths) -> list[str]:
    """Safe to repeat. If either of the client's files is not understood, neither is changed."""
    _check_files(paths)
    durable.make_private_directory(paths.data)
    choices.turn_on(paths, choices.HOOKS)
    hook_launcher.update(paths, for_default_client=True)
    # The settings come last: if they are read-only, the user's lines are then all that is missing.
    server = editing.edit(paths.client_record, lambda record: _with_server(paths, record))
    hooks = editing.edit(settings_in(paths.client), lambda settings: _with_hooks(paths, settings))
    settings, record = paths.shorten(settings_in(paths.client)), paths.shorten(paths.client_record)
    return [
        f"Installed the hooks in {settings}." if hooks else f"The hooks are already in {settings}.",
        f"Added the MCP server to {record}." if server else f"{record} already has the MCP server.",
    ]


def uninstall(paths: Paths) -> list[str]:
    # In this order, settings that cannot be changed run nothing, unless an agent needs the script.
    hook_launcher.update(paths, for_default_client=False)
    done = []
    if editing.edit(
        paths.client_record, lambda it: extensions.without_server(it, server_name(paths))
    ):
        done.append(f"Removed the MCP server from {paths.shorten(paths.client_record)}.")
    if editing.edit(
        settings_in(paths.client), lambda it: extensions.without_hooks(it, is_ours(paths))
    ):
        done.append(f"Removed the hooks from {paths.shorten(settings_in(paths.client))}.")
    return done or [f"No hooks or MCP server were installed in {DEFAULT_TITLE}."]


def is_installed(paths: Paths) -> bool:
    return hook_launcher.is_for_default_client(paths)


def problem(paths: Paths) -> MemsyncError | None:
    """What keeps the client from running memsync, if anything does."""
    try:
        settings, record = _check_files(paths)
    except MemsyncError as error:
        return error
    if extensions.without_hooks(settings, is_ours(paths)) == settings:
        return MemsyncError("The hooks are not installed.", fix=INSTALL)
    if _with_hooks(paths, settings) != settings:
        return MemsyncError("Some hooks are missing or out of date.", fix=INSTALL)
    if not is_installed(paths):
        return MemsyncError("The hooks were not installed on this machine.", fix=INSTALL)
    if fault := hook_launcher.problem(paths, INSTALL):
        return fault
    if _with_server(paths, record) != record:
        return MemsyncError("The MCP server is not installed.", fix=INSTALL)
    if extensions.has_hooks_off(settings):
        return editing.left_alone(
            settings_in(paths.client), f"turns hooks off with {extensions.HOOKS_OFF_KEY}"
        )
    return None


def _check_files(paths: Paths) -> tuple[Document, Document]:
    settings = editing.read_document(settings_in(paths.client))
    if not extensions.can_hold_hooks(settings):
        raise editing.left_alone(
            settings_in(paths.client), 'has "hooks" in a form that the client rejects'
        )
    record = editing.read_document(paths.client_record)
    if not extensions.can_hold_servers(record):
        raise editing.left_alone(
            paths.client_record, f'has "{extensions.SERVERS_KEY}" that is not an object'
        )
    return settings, record


def _with_hooks(paths: Paths, settings: Document) -> Document:
    command, throwaway = hook_launcher.hook_command(paths), load_settings(paths.settings).throwaway
    return extensions.with_hooks(settings, command, is_ours(paths), throwaway=throwaway)


def _with_server(paths: Paths, record: Document) -> Document:
    return extensions.with_server(record, server_name(paths), hook_launcher.server_command(paths))
