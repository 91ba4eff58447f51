"""Handoffs: where each conversation's work stands, and whose each one is.

This machine's belong to a checkout, and so follow it through a move, a link and an unlink. Those of
other machines belong to a project. They are in no history. ``conversation/handing_off.py`` writes
them, and ``sync/handoffs.py`` carries them.
"""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import msgspec

from memsync import databases
from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.projects.registry import Checkout, Registry
from memsync.store.catalog import Catalog
from memsync.store.layout import Branch
from memsync.system import lock
from memsync.units import WEEK

LIFE = 2 * WEEK
_LOCK = "handoffs.lock"


class Handoff(msgspec.Struct, frozen=True, omit_defaults=True):
    """All its texts are redacted and cut."""

    conversation: str
    client: str
    time: float  # of its last turn
    prompts: tuple[str, ...] = ()  # the first, and the latest
    dropped: int = 0  # the prompts between those
    answer: str = ""
    summary: str = ""  # of its last compaction
    plan: str = ""
    tasks: tuple[str, ...] = ()  # that are open
    files: tuple[str, ...] = ()  # that it has edited
    branch: str | None = None
    commit: str | None = None
    has_uncommitted: bool | None = None  # None if that is not known
    has_unpushed: bool | None = None
    is_in_turn: bool = False  # its last prompt has no answer yet
    goes_on_from: str = ""  # the conversation whose handoff it fetched

    @property
    def says_something(self) -> bool:
        return bool(self.prompts or self.summary or self.plan or self.files or self.goes_on_from)


class Own(NamedTuple):
    checkout: str
    project: str | None  # the key of the one that the checkout was in
    handoff: Handoff
    work_tree: str = ""  # that it was in


class Sent(msgspec.Struct, frozen=True):
    """A handoff on a remote."""

    project: str  # its key
    machine: str
    machine_id: str
    had: tuple[str, ...]  # the erasures that its machine had carried out in that project
    handoff: Handoff


class Received(NamedTuple):
    commit: str | None = None  # the remote's that they are from
    handoffs: tuple[Sent, ...] = ()
    is_whole: bool = True  # or else that commit has more, which is to go
    key_id: str | None = None  # of the key that it was opened with
    is_blank: bool = False  # they were not kept, since handoffs are off


class KnownHandoff(NamedTuple):
    project: Branch | None
    checkout: Checkout | None  # None for another machine's
    machine: str | None  # None for this one
    handoff: Handoff
    work_tree: str = ""  # of one of this machine's


# A `forget` leaves those of other projects: it calls `erase`.
OWN = databases.Kind(databases.ACTIVITY, "handoff", Own, outlives_forget=True)  # by conversation
RECEIVED = databases.Kind(databases.ACTIVITY, "handoffs received", Received)  # by remote


def change(paths: Paths, start: Own, how: Callable[[Handoff], Handoff]) -> None:
    """``start`` is for a conversation that has none in that checkout. Hooks can run at once."""
    with lock.hold(paths.state / _LOCK, 1):
        known = OWN.read(paths, start.handoff.conversation)
        if known is None or known.checkout != start.checkout:
            known = start
        project, work_tree = known.project or start.project, start.work_tree or known.work_tree
        new = Own(start.checkout, project, how(known.handoff), work_tree)
        OWN.write(paths, new.handoff.conversation, new)


def own(paths: Paths, catalog: Catalog, registry: Registry, now: float) -> Iterator[KnownHandoff]:
    """One whose checkout has gone to another project since is of no project."""
    for checkout_id, key, handoff, work_tree in (one.value for one in OWN.all(paths).values()):
        checkout = registry.checkouts.get(checkout_id)
        if checkout and handoff.says_something and handoff.time > now - LIFE:
            branch = checkout.branch and catalog.resolve(checkout.branch)
            is_its_own = branch in catalog.projects and (
                key is None or catalog.resolve(Branch(key)) == branch
            )
            yield KnownHandoff(branch if is_its_own else None, checkout, None, handoff, work_tree)


def every(paths: Paths, catalog: Catalog, registry: Registry, now: float) -> list[KnownHandoff]:
    """Newest first."""
    found = list(own(paths, catalog, registry, now))
    for sent in (one for entry in RECEIVED.all(paths).values() for one in entry.value.handoffs):
        retired, time = registry.retired_since(sent.machine_id), sent.handoff.time
        is_anothers = sent.machine_id != registry.machine_id
        if is_anothers and time > now - LIFE and (retired is None or time <= retired):
            branch = catalog.resolve(Branch(sent.project))
            if branch in catalog.projects and branch.id not in catalog.ended:
                found.append(KnownHandoff(branch, None, sent.machine, sent.handoff))
    return sorted(found, key=lambda one: -one.handoff.time)


def of_checkout(
    found: list[KnownHandoff], catalog: Catalog, checkout: Checkout
) -> list[KnownHandoff]:
    """Its own, and those of its project."""
    branch = checkout.branch and catalog.resolve(checkout.branch)
    return [one for one in found if one.checkout == checkout or (branch and one.project == branch)]


def erase(paths: Paths, checkouts: Collection[str], keys: Collection[str | None] = ()) -> None:
    """This machine's handoffs of these checkouts and projects."""
    if not (checkouts or keys):
        return
    with lock.hold(paths.state / _LOCK):
        for conversation, (_, one) in OWN.all(paths).items():
            is_meant = one.checkout in checkouts or one.project in keys
            if is_meant and not OWN.discard(paths, conversation):
                file = paths.shorten(databases.ACTIVITY.file_of(paths))
                raise MemsyncError(f"{file} cannot be written. Close what has it open.")


def expire(paths: Paths, now: float) -> None:
    for conversation, entry in OWN.all(paths).items():
        if entry.value.handoff.time <= now - LIFE:
            OWN.discard(paths, conversation)
