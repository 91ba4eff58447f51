"""The events that need the store. ``paths`` are memsync's own, as the quick hooks have them."""

import os
import textwrap
from collections.abc import Callable
from pathlib import Path

from memsync.client.events import CONTEXT_LIMIT, Event, answer
from memsync.client.roots import root_of
from memsync.conversation import briefing, cache, errands, recall, start, state
from memsync.conversation.identify import identify, is_set_up
from memsync.conversation.scope import Scope, discard, remember
from memsync.errors import MemsyncError
from memsync.folder.scan import read_file
from memsync.notes.index import INDEX
from memsync.notes.names import is_note_path
from memsync.paths import Paths
from memsync.setup.needs import needs_a_person, remote_state
from memsync.store.messages import one_line
from memsync.store.repository import Store
from memsync.sync.machine import Machine
from memsync_cli import context
from memsync_cli.hooks.background import in_background
from memsync_cli.hooks.failures import log, logged
from memsync_cli.hooks.folder import directory_of, index_signature, scope_of

# Seconds for which a conversation waits: for a lock, for a note to be recorded, for the last push.
LOCK_WAIT = 1
RECORD_WAIT = 2
PUSH_WAIT = 5
ERRAND_PATIENCE = 60


def identified(paths: Paths, directory: str) -> Scope:
    scope = identify(_machine(), Path(directory))
    if scope.folder:
        remember(paths, directory, scope)
    return scope


def arrived_late(paths: Paths, scope: Scope, known: str) -> str:
    room = CONTEXT_LIMIT - 2 * recall.LIMIT
    return briefing.index_beyond(Store(paths.store), scope, known, room)


def _started(paths: Paths, event: Event) -> str:
    try:
        return _brief(paths, event)
    except MemsyncError as error:  # such as broken settings, which stop the service too
        log(error)
        return answer(event, "", _for_user(paths, [error.message]))


def _brief(paths: Paths, event: Event) -> str:
    machine, known = _machine(), state.load(paths, event.conversation)
    if not is_set_up(machine):
        return ""
    goes_on = event.cause == "compact"
    directory = (goes_on and known.directory) or event.directory
    shown = known.shown if event.cause == "resume" else ()
    known = state.Conversation(directory, shown, known.prompt if goes_on else "")
    with logged():
        discard(paths, directory)  # another repository may be at this path by now
        state.save(paths, event.conversation, known)

    def background(errand: errands.Errand, seconds: float) -> bool:
        return in_background(_patiently(machine, errand), seconds)

    started = start.start(machine, Path(directory), background)
    with logged():  # the briefing does not depend on any cache
        cache.prune(paths)
        if started.known is not None:
            seen = index_signature(started.scope) if started.scope else "unknown"
            state.save(paths, event.conversation, known._replace(awaiting=(started.known, seen)))
        if started.scope:
            remember(paths, directory, started.scope)
            recall.prepare(paths, started.scope)
    needs = [] if goes_on else needs_a_person(machine.paths, machine.settings, machine.clock())
    return answer(event, started.briefing, _for_user(paths, [need.message for need in needs]))


def _for_user(paths: Paths, needs: list[str]) -> str:
    if not needs:
        return ""
    first = one_line(textwrap.shorten(needs[0], 200, placeholder=" …")).rstrip(".")
    more = f" (and {len(needs) - 1} more)" if len(needs) > 1 else ""
    profile = f" --profile {paths.profile}" if paths.profile else ""
    return f"memsync: {first}{more}. See `memsync{profile} status`."


def _subagent_started(paths: Paths, event: Event) -> str:
    scope = scope_of(paths, directory_of(paths, event))
    if not (scope.project and scope.recall):
        return ""
    return answer(event, briefing.index_beyond(Store(paths.store), scope, ""))


def _note_written(paths: Paths, event: Event) -> str:
    machine, directory = _machine(), directory_of(paths, event)
    file = Path(os.path.realpath(event.file))
    note = str(file.relative_to(scope_of(paths, directory).folder))
    if is_note_path(note):
        blob, known = read_file(file)[1].blob, state.load(paths, event.conversation)
        if note == INDEX:  # to write it, the model has read whatever arrived
            state.save(paths, event.conversation, known._replace(awaiting=None))
        root = root_of(Path(directory))
        errand = errands.keep_reason(machine, root, note, blob, event.conversation, known.prompt)
        if in_background(_patiently(machine, errand), RECORD_WAIT):
            recall.prepare(paths, scope_of(paths, directory))
    return ""


def _ended(paths: Paths, event: Event) -> str:
    machine, known = _machine(), state.load(paths, event.conversation)
    if is_set_up(machine):
        errand = errands.push(machine, root_of(Path(known.directory or event.directory)))
        remote = remote_state(machine.paths, machine.settings)
        wait = start.NETWORK_WAIT if remote and remote.error else PUSH_WAIT
        stays_open = event.cause in ("clear", "resume")
        in_background(_patiently(machine, errand), 0 if stays_open else wait)
        state.save(paths, event.conversation, known._replace(prompt="", awaiting=None))
    return ""


def _machine() -> Machine:
    machine = context.machine()
    machine.patience = LOCK_WAIT
    return machine


def _patiently(machine: Machine, errand: errands.Errand) -> errands.Errand:
    """In the background, where this runs, nobody waits."""
    machine.patience = ERRAND_PATIENCE
    yield from errand


HANDLERS: dict[str, Callable[[Paths, Event], str]] = {
    "SessionStart": _started,
    "SubagentStart": _subagent_started,
    "PostToolUse": _note_written,
    "SessionEnd": _ended,
}
