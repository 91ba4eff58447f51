"""The start of a conversation: sync its checkout, and tell the model what its index lacks."""

from pathlib import Path
from typing import NamedTuple

from memsync.client.roots import root_of
from memsync.conversation import briefing, errands
from memsync.conversation.errands import Background
from memsync.conversation.identify import folder_at, identify
from memsync.conversation.scope import Scope
from memsync.store.repository import Store
from memsync.sync.machine import Machine
from memsync.system import lock

NETWORK_WAIT = 1  # seconds


class Started(NamedTuple):
    scope: Scope | None  # None if the store was busy
    briefing: str
    known: str | None  # the index as the model has it, if more may be on its way


def start(machine: Machine, directory: Path, background: Background) -> Started:
    root, in_time = root_of(directory), True
    folder = folder_at(machine.paths, root)
    # Before anything is written, because the client does not wait for this hook to read its index.
    loaded = briefing.loaded_from(folder)
    if machine.settings.remote and directory.is_dir():
        in_time = background(errands.fetch(machine, root), NETWORK_WAIT)
    try:
        scope = identify(machine, directory)
    except lock.Busy:
        return Started(None, "", loaded)
    text = ""
    if scope.project:
        text = briefing.at_start(Store(machine.paths.store), scope, loaded, machine.clock())
    return Started(scope, text, None if in_time else f"{loaded}\n{text}")
