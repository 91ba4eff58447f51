"""The syncing that a conversation starts. Each yields at the step that it is waited for."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from memsync.store import reasons
from memsync.store.records import Reason
from memsync.sync.machine import Machine
from memsync.sync.remotes import was_just_turned_away
from memsync.sync.rounds import Cycle, Step, remotes_for

# Seconds for which this waits: for a lock, and for the remote.
_PATIENCE = 60
NETWORK_TIMEOUT = 30


def cycle(
    machine: Machine,
    root: Path,
    awaited: Step,
    *,
    fetch: bool = True,
    push: bool = True,
    timeout: float = NETWORK_TIMEOUT,
) -> Iterator[None]:
    """Sync one checkout, and yield when its own remote reaches the awaited step.

    A failure is left for ``status`` to report.
    """
    machine = machine.with_patience(_PATIENCE)
    own, *others = remotes_for(machine, root)
    for name in [own, *others] if push else [own]:
        with _opened(machine, name, timeout) as one:
            steps = one.steps(checkouts=[root], fetch=fetch, push=push, sleep=time.sleep)
            yield from (None for step in steps if step is awaited and name == own)


def say_why(machine: Machine, folder: Path, reason: Reason) -> None:
    with machine.with_patience(_PATIENCE).locked() as tx:
        entry = tx.registry.folders.get(folder)
        if not entry or not entry.branch or entry.untracked:
            return
        branch, owner = tx.catalog.resolve(entry.branch), tx.registry.checkouts[entry.checkout]
        if not (tx.snapshot.is_excluded(owner) or branch.id in tx.catalog.ended):
            reasons.add(tx.writer(), branch.key, reason)


def push_everything(machine: Machine, timeout: float) -> Iterator[None]:
    """Push every folder to every remote. With nothing to push, it does not use the network."""
    machine = machine.with_patience(_PATIENCE)
    for name in machine.settings.all_remotes:
        with _opened(machine, name, timeout) as one:
            list(one.steps(None, fetch=False, sleep=time.sleep))
    yield


@contextlib.contextmanager
def _opened(machine: Machine, name: str, timeout: float) -> Iterator[Cycle]:
    with contextlib.closing(Cycle(machine, timeout=timeout, name=name)) as one:
        if was_just_turned_away(machine, name):
            one.stay_offline()
        yield one
