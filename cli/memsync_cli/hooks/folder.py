"""A conversation's folder, found without the store whenever an earlier hook has found it."""

import os

from memsync.client.events import Event
from memsync.conversation import cache, state
from memsync.conversation.scope import Scope, remembered
from memsync.paths import Paths


def directory_of(paths: Paths, event: Event) -> str:
    return state.load(paths, event.conversation).directory or event.directory


def scope_of(paths: Paths, directory: str) -> Scope:
    if scope := remembered(paths, directory):
        return scope
    from memsync_cli.hooks.handlers import identified

    return identified(paths, directory)


def was_written_in(paths: Paths, event: Event) -> bool:
    """Whether the file that a tool wrote is in the conversation's folder."""
    folder = scope_of(paths, directory_of(paths, event)).folder
    return bool(folder) and os.path.realpath(event.file).startswith(f"{folder}/")


def index_signature(scope: Scope) -> str:
    return cache.signature(f"{scope.folder}/MEMORY.md")
