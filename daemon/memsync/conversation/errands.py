"""The work of a hook that may wait for the remote or for a lock, and so runs in the background.

An errand is a generator. It yields when the part that the conversation waits for is done.
"""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from memsync import health
from memsync.errors import MemsyncError
from memsync.history.reasons import add_reason
from memsync.sync.exchange import Exchange, open_remote
from memsync.sync.machine import Looked, Machine
from memsync.sync.rounds import settle

Errand = Iterator[None]
# Runs an errand to its end, and says whether it yielded or ended within this many seconds.
Background = Callable[[Errand, float], bool]

_NETWORK_TIMEOUT = 30


def fetch(machine: Machine, root: Path) -> Errand:
    """Bring what other machines wrote into this checkout's folder, and then push."""
    with _remote(machine) as meet:
        meet(True, False)
        looked = _look(machine, root)
        yield
        settle(machine, looked)
        _push(machine, meet)


def push(machine: Machine, root: Path) -> Errand:
    """Record this checkout's folder, and push all that the remote lacks."""
    with _remote(machine) as meet:
        settle(machine, _record(machine, root, meet))
        _push(machine, meet)
        yield


def keep_reason(
    machine: Machine, root: Path, note: str, blob: str, conversation: str, prompt: str
) -> Errand:
    """Record the version that the client has just written, and why it did."""
    with _remote(machine) as meet:
        looked = _record(machine, root, meet)
        with machine.locked() as state:
            entry = state.registry.folders.get(state.finder.folder_of(root))
            owner = entry and state.registry.checkouts[entry.checkout]
            if entry and entry.branch and owner and not state.is_excluded(owner):
                key = state.catalog.resolve(entry.branch).key
                if not entry.untracked and entry.branch.id not in state.catalog.retired:
                    add_reason(state.writer(), key, note, blob, conversation, prompt)
        yield
        settle(machine, looked)


_Meet = Callable[[bool, bool], None]  # whether to fetch, and whether to push


@contextlib.contextmanager
def _remote(machine: Machine) -> Iterator[_Meet]:
    """A remote that fails is left alone from then on. ``status`` has the reason."""
    exchange = None
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(MemsyncError):
            if remote := open_remote(machine, _NETWORK_TIMEOUT):
                exchange = Exchange(machine, stack.enter_context(contextlib.closing(remote)))

        def meet(fetch: bool, push: bool) -> None:
            nonlocal exchange
            try:
                if exchange:
                    exchange.round(fetch=fetch, push=push)
            except MemsyncError:
                exchange = None

        yield meet


def _look(machine: Machine, root: Path, *, create: bool = True) -> Looked:
    return machine.look((), checkouts=[root], create=create, hurry=True)


def _record(machine: Machine, root: Path, meet: _Meet) -> Looked:
    looked = _look(machine, root, create=False)
    if looked.need_fetch:
        meet(True, False)
        looked = _look(machine, root)
    return looked


def _push(machine: Machine, meet: _Meet) -> None:
    if health.unpushed(machine.paths):
        meet(False, True)
