"""Answering a prompt, from caches for as long as those hold."""

import time

from memsync.client.events import Event, answer
from memsync.conversation import recall, state
from memsync.paths import Paths
from memsync_cli.hooks.folder import index_signature, scope_of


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
