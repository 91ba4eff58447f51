"""Carrying handoffs through a remote.

All that a remote has are in one file, in one commit with no parent, which each push replaces. So
they build no history, and never pass through the store. A machine puts in its own, and takes out
any that has expired, or that an erasure or a move has made void.
"""

import logging
from collections import Counter
from collections.abc import Iterator

from memsync.config.settings import SYNC
from memsync.errors import MemsyncError
from memsync.health import Attention
from memsync.projects import handoffs
from memsync.projects.handoffs import LIFE, RECEIVED, Received, Sent
from memsync.remote.interface import Remote
from memsync.store import entries
from memsync.store.layout import Branch
from memsync.sync.machine import Machine
from memsync.sync.transaction import Transaction
from memsync.system import stored

log = logging.getLogger(__name__)

_OF_A_PROJECT, _OF_A_MACHINE = 3, 30  # the latest that are sent
_ATTEMPTS = 3


def take_in(machine: Machine, remote: Remote, name: str) -> None:
    """After a fetch has been merged, so that its erasures are known."""
    known = RECEIVED.read(machine.paths, name) or Received()
    if (known.commit, known.key_id) == (remote.handoffs_commit, remote.key_id):
        return
    try:
        commit, data = remote.read_handoffs()
    except MemsyncError:  # as when they were replaced meanwhile; the next fetch tries again
        log.info("The handoffs on %s could not be read", name)
        return
    try:
        found, is_damaged = stored.decode(data, list[Sent]), False
    except (ValueError, RecursionError):
        found, is_damaged = [], commit is not None
    with machine.locked() as tx:
        kept = tuple(one for one in found if _still_holds(tx, name, one))
        is_whole = len(kept) == len(found) and not is_damaged
        RECEIVED.write(machine.paths, name, Received(commit, kept, is_whole, remote.key_id))


def is_due(tx: Transaction, name: str) -> bool:
    known = RECEIVED.read(tx.paths, name) or Received()
    return not known.is_whole or _wanted(tx, name, known) != known.handoffs


def push(machine: Machine, remote: Remote, name: str) -> int:
    """Returns how many pushes that took. A refusal is left for ``status``, and stops no note."""
    if remote.handoffs_commit is None and machine.settings.handoffs != SYNC:
        return 0
    for attempt in range(_ATTEMPTS):
        take_in(machine, remote, name)
        with machine.locked() as tx:
            machine.require_current_settings()
            known = RECEIVED.read(tx.paths, name) or Received()
            if known.commit != remote.handoffs_commit or not is_due(tx, name):
                return attempt
            wanted = _wanted(tx, name, known)
        data = stored.encode(wanted).encode() if wanted else None
        refusal = remote.replace_handoffs(known.commit, data)
        if refusal and refusal.stale:
            continue
        with machine.locked() as tx:
            if not refusal:
                pushed = Received(remote.handoffs_commit, wanted, key_id=remote.key_id)
                RECEIVED.write(tx.paths, name, pushed)
            message = f"The remote {name} refuses to replace the handoffs that it has"
            needs = [Attention("handoffs", None, f"{message}: {refusal.reason}")] if refusal else []
            machine.report.note(f"handoffs {name}", needs)
            machine.report.finish(tx)
        return attempt + 1
    return _ATTEMPTS


def _wanted(tx: Transaction, name: str, known: Received) -> tuple[Sent, ...]:
    others = (one for one in known.handoffs if one.machine_id != tx.registry.machine_id)
    found = [*(one for one in others if _still_holds(tx, name, one)), *_outgoing(tx, name)]
    return tuple(sorted(found, key=lambda one: (one.machine_id, one.handoff.conversation)))


def _outgoing(tx: Transaction, name: str) -> Iterator[Sent]:
    if tx.settings.handoffs != SYNC:
        return
    own, counts = handoffs.own(tx.paths, tx.catalog, tx.registry, tx.clock()), Counter[Branch]()
    for branch, checkout, _, handoff in sorted(own, key=lambda one: -one.handoff.time):
        if not (branch and checkout) or tx.snapshot.is_excluded(checkout):
            continue
        if counts[branch] >= _OF_A_PROJECT or counts.total() >= _OF_A_MACHINE:
            continue
        had = tuple(sorted(entries.applied(tx.catalog.projects[branch].records)))
        sent = Sent(branch.key, tx.settings.machine_name, tx.registry.machine_id, had, handoff)
        if tx.snapshot.home(branch).remote == name and _still_holds(tx, name, sent):
            counts[branch] += 1
            yield sent


def _still_holds(tx: Transaction, name: str, sent: Sent) -> bool:
    catalog, now = tx.catalog, tx.clock()
    branch = catalog.resolve(Branch(sent.project))
    if abs(now - sent.handoff.time) > LIFE or branch.id in catalog.ended:
        return False
    if not entries.rewriting(catalog.log_of(branch)).keys() <= set(sent.had):
        return False
    # So a remote neither keeps those of a project that has left it, nor speaks of another's.
    home = tx.registry.homes.get(branch.id)
    return branch not in catalog.projects or (home is not None and home.remote == name)
