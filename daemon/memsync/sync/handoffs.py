"""Carrying handoffs through a remote.

All that a remote has are in one file, in one commit with no parent, which each push replaces. So
they build no history, and never pass through the store. A machine puts in its own, and takes out
any that has expired, or that an erasure or a move has made void.
"""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from memsync.clients.settings import turned_off_by
from memsync.config.settings import OFF, SYNC
from memsync.errors import MemsyncError
from memsync.health import Attention, read_findings
from memsync.projects import handoffs
from memsync.projects.handoffs import LIFE, RECEIVED, Received, Sent
from memsync.projects.registry import Checkout
from memsync.remote.interface import Remote
from memsync.store import entries
from memsync.store.layout import Branch
from memsync.store.records import is_personal
from memsync.sync.transaction import Transaction
from memsync.system import stored

if TYPE_CHECKING:
    from memsync.sync.machine import Machine  # which runs the look

log = logging.getLogger(__name__)

_OF_A_PROJECT, _OF_A_MACHINE = 3, 30  # the latest that are sent
_ATTEMPTS = 3


def take_in(machine: "Machine", remote: Remote, name: str, *, anew: bool = False) -> Received:
    """After a fetch has been merged, so that its erasures are known."""
    known, is_off = (
        RECEIVED.read(machine.paths, name) or Received(),
        machine.settings.handoffs == OFF,
    )
    is_same = (known.commit, known.key_id) == (remote.handoffs_commit, remote.key_id)
    if is_same and known.is_blank == is_off and not anew:
        return known
    try:
        commit, data = remote.read_handoffs()
    except MemsyncError:  # as when they were replaced meanwhile; the next fetch tries again
        log.info("The handoffs on %s could not be read", name)
        return Received() if known.is_blank else known
    try:
        found, is_damaged = stored.decode(data, list[Sent]), False
    except (ValueError, RecursionError):
        found, is_damaged = [], commit is not None
    with machine.locked() as tx:
        kept = tuple(one for one in found if _still_holds(tx, name, one))
        is_whole = len(kept) == len(found) and not is_damaged
        _keep(tx, name, known := Received(commit, kept, is_whole, remote.key_id))
    return known


def withdraw(tx: Transaction) -> None:
    """Erase this machine's that have expired, or that are no longer allowed."""
    own = handoffs.own(tx.paths, tx.catalog, tx.registry, tx.clock())
    checkouts = {one.checkout.id: one.checkout for one in own if one.checkout}
    handoffs.erase(tx.paths, {key for key, one in checkouts.items() if not _may_have(tx, one)})
    handoffs.expire(tx.paths, tx.clock())


def _may_have(tx: Transaction, checkout: Checkout) -> bool:
    folders = (one for one in tx.registry.folders.values() if one.checkout == checkout.id)
    if tx.settings.handoffs == OFF or any(folder.untracked for folder in folders):
        return False
    is_off = checkout.path and turned_off_by(tx.paths.client, checkout.path, {})
    return not (is_off or tx.snapshot.is_excluded(checkout))


def _keep(tx: Transaction, name: str, received: Received) -> None:
    if tx.settings.handoffs == OFF:
        is_whole = received.is_whole and _wanted(tx, name, received) == received.handoffs
        received = received._replace(handoffs=(), is_whole=is_whole, is_blank=True)
    RECEIVED.write(tx.paths, name, received)


def is_due(tx: Transaction, name: str) -> bool:
    known = RECEIVED.read(tx.paths, name) or Received()
    return not known.is_whole or _wanted(tx, name, known) != known.handoffs


class Pushed(NamedTuple):
    pushes: int
    problem: str | None = None  # why the remote keeps those that it had
    is_refused: bool = False


def push(machine: "Machine", remote: Remote, name: str) -> Pushed:
    """A refusal is left for ``status`` and ``forget``, and stops no note."""
    pushed, topic = _replace(machine, remote, name), f"handoffs {name}"
    needs = [Attention("handoffs", None, str(pushed.problem))] if pushed.is_refused else []
    findings = read_findings(machine.paths)
    if needs != (findings.attention.get(topic, []) if findings else []):
        with machine.locked() as tx:
            machine.report.note(topic, needs)
            machine.report.finish(tx)
    return pushed


def _replace(machine: "Machine", remote: Remote, name: str) -> Pushed:
    if remote.handoffs_commit is None and machine.settings.handoffs != SYNC:
        return Pushed(0)
    unread = f"The handoffs on the remote {name} could not be read"
    for attempt in range(_ATTEMPTS):
        known = take_in(machine, remote, name)
        if known.is_blank and not known.is_whole:  # the others' must be put back
            known = take_in(machine, remote, name, anew=True)
        with machine.locked() as tx:
            machine.require_current_settings()
            if known.commit != remote.handoffs_commit:
                return Pushed(attempt, unread)
            if known.is_blank or not is_due(tx, name):
                return Pushed(attempt, None if known.is_whole else unread)
            wanted = _wanted(tx, name, known)
        data = stored.encode(wanted).encode()
        refusal = remote.replace_handoffs(known.commit, data if wanted else None)
        if refusal and not (refusal.stale or wanted):  # it may only forbid deleting a branch
            refusal = remote.replace_handoffs(known.commit, data)
        if not refusal:
            with machine.locked() as tx:
                _keep(tx, name, Received(remote.handoffs_commit, wanted, key_id=remote.key_id))
            return Pushed(attempt + 1)
        if not refusal.stale:
            message = f"The remote {name} refuses to replace the handoffs that it has"
            return Pushed(attempt + 1, f"{message}: {refusal.reason}", is_refused=True)
    return Pushed(_ATTEMPTS, unread)


def _wanted(tx: Transaction, name: str, known: Received) -> tuple[Sent, ...]:
    others = (one for one in known.handoffs if one.machine_id != tx.registry.machine_id)
    found = [*(one for one in others if _still_holds(tx, name, one)), *_outgoing(tx, name)]
    return tuple(sorted(found, key=lambda one: (one.machine_id, one.handoff.conversation)))


def _outgoing(tx: Transaction, name: str) -> Iterator[Sent]:
    if tx.settings.handoffs != SYNC:
        return
    own, counts = handoffs.own(tx.paths, tx.catalog, tx.registry, tx.clock()), Counter[Branch]()
    for branch, checkout, _, handoff, _ in sorted(own, key=lambda one: -one.handoff.time):
        if not (branch and checkout) or not _may_have(tx, checkout):
            continue
        if counts[branch] >= _OF_A_PROJECT or counts.total() >= _OF_A_MACHINE:
            continue
        quoted = (tx.catalog.projects[one] for one in (branch, *_personal(tx, name)))
        had = tuple(sorted({it for project in quoted for it in entries.applied(project.records)}))
        sent = Sent(branch.key, tx.settings.machine_name, tx.registry.machine_id, had, handoff)
        if tx.snapshot.home(branch).remote == name and _still_holds(tx, name, sent):
            counts[branch] += 1
            yield sent


def _still_holds(tx: Transaction, name: str, sent: Sent) -> bool:
    catalog, now = tx.catalog, tx.clock()
    branch = catalog.resolve(Branch(sent.project))
    if abs(now - sent.handoff.time) > LIFE or branch.id in catalog.ended:
        return False
    logs = map(catalog.log_of, (branch, *_personal(tx, name)))
    if not all(entries.rewriting(log).keys() <= set(sent.had) for log in logs):
        return False
    # So a remote neither keeps those of a project that has left it, nor speaks of another's.
    home = tx.registry.homes.get(branch.id)
    return branch not in catalog.projects or (home is not None and home.remote == name)


def _personal(tx: Transaction, name: str) -> list[Branch]:
    """The remote's projects that any conversation can quote, such as `everywhere`."""
    found = (one.branch for one in tx.catalog.living() if is_personal(one.records))
    return [one for one in found if (home := tx.registry.homes.get(one.id)) and home.remote == name]
