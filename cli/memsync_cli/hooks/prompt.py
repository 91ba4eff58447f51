"""The events that come all the time, answered from caches for as long as those hold."""

import os
import time

from memsync.client.events import Event, answer
from memsync.conversation import cache, recall, state
from memsync.conversation.scope import Scope, remembered
from memsync.paths import Paths


def submitted(paths: Paths, event: Event) -> str:
    known = state.load(paths, event.conversation)
    scope = scope_of(paths, known.directory or event.directory)
    if not scope.folder:
        return ""
    known = known._replace(prompt=state.start_of(event.prompt))
    try:
        late = ""
        if known.awaiting and scope.project and known.awaiting[1] != index_signature(scope):
            from memsync_cli.hooks.handlers import arrived_late

            late, known = (
                arrived_late(paths, scope, known.awaiting[0]),
                known._replace(awaiting=None),
            )
        notes = recall.recall(paths, scope, event.prompt, known.shown, time.time())
        known = known._replace(shown=(*known.shown, *(note.name for note in notes)))
    finally:
        state.save(paths, event.conversation, known)
    return answer(event, "\n\n".join(filter(None, [late, recall.worded(notes)])))


def is_in_folder(paths: Paths, event: Event) -> bool:
    """Whether the file that a tool wrote is in the conversation's folder."""
    directory = state.load(paths, event.conversation).directory or event.directory
    folder = scope_of(paths, directory).folder
    return bool(folder) and os.path.realpath(event.file).startswith(f"{folder}/")


def scope_of(paths: Paths, directory: str) -> Scope:
    if scope := remembered(paths, directory):
        return scope
    from memsync_cli.hooks.handlers import identified

    return identified(paths, directory)


def index_signature(scope: Scope) -> str:
    return cache.signature(f"{scope.folder}/MEMORY.md")
