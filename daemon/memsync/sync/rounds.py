"""One full round, for a command that waits for it: record, fetch, merge, write, push."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from memsync.errors import MemsyncError
from memsync.health import Attention
from memsync.sync import care
from memsync.sync.exchange import Exchange, note_remote, open_remote
from memsync.sync.machine import Looked, Machine

Sleep = Callable[[float], None]

_SHORT_WAIT = 2.5  # deletions settle, and displaced files come to rest, within this


@dataclass
class Synced:
    error: MemsyncError | None = None  # from the remote
    failed: list[Attention] = field(default_factory=list)


def sync_now(machine: Machine, sleep: Sleep = time.sleep) -> Synced:
    """Whatever the remote does, everything is recorded."""
    care.repair_if_damaged(machine)
    result, exchange = Synced(), None
    try:
        if remote := open_remote(machine):
            exchange = Exchange(machine, remote)
    except MemsyncError as error:
        note_remote(machine, error)
        result.error = error

    def meet(*, fetch: bool, push: bool) -> Looked:
        if exchange is None or result.error:
            return Looked()
        try:
            exchange.round(fetch=fetch, push=push)
        except MemsyncError as error:
            result.error = error
        return exchange.looked

    with contextlib.closing(exchange.remote) if exchange else contextlib.nullcontext():
        looked = machine.look(create=exchange is None)
        fetched = meet(fetch=True, push=False)
        rest = looked.need_fetch | looked.again.keys() | fetched.again.keys()
        looked = settle(machine, machine.look(rest), sleep)
        pushed = settle(machine, meet(fetch=False, push=True), sleep)
        if pushed.moved:
            meet(fetch=False, push=True)
    result.failed = list((looked.failed | pushed.failed).values())
    care.erase_if_needed(machine)
    care.pack_if_needed(machine)
    return result


def settle(machine: Machine, looked: Looked, sleep: Sleep = time.sleep) -> Looked:
    """Stay for the passes that are due within moments."""
    for _ in range(4):
        soon = {folder: wait for folder, wait in looked.again.items() if wait <= _SHORT_WAIT}
        if not soon:
            break
        sleep(max(soon.values()))
        earlier, looked = looked, machine.look(soon)
        looked.failed = earlier.failed | looked.failed
        looked.moved |= earlier.moved
    return looked
