"""Where work was left off."""

import time
from typing import NamedTuple

from memsync.clients.checkout import root_of
from memsync.config.settings import OFF
from memsync.history.selection import select_recorded
from memsync.projects import handoffs
from memsync.projects.handoffs import Handoff
from memsync.session import Session

__all__ = ["Handoff", "LeftOff", "left_off"]


class LeftOff(NamedTuple):
    project: str  # its name, or the checkout's if that has no project
    key: str | None
    machine: str
    handoff: Handoff


def left_off(
    session: Session, *, project: str | None = None, everywhere: bool = False
) -> list[LeftOff]:
    """In one project, or outside any checkout in all. Newest first."""
    chosen, settings = select_recorded(session, project, everywhere=everywhere), session.load()[1]
    catalog, registry = chosen.catalog, chosen.registry
    if settings.handoffs == OFF:
        return []
    found = handoffs.every(session.own_paths, catalog, registry, time.time())
    here = None if everywhere or project else registry.at(root_of(session.directory))
    if here:
        found = handoffs.of_checkout(found, catalog, here)
    elif chosen.is_one:
        found = [one for one in found if one.project == chosen.projects[0].branch]
    now = session.machine().snapshot_for_showing(catalog, registry) if settings.exclude else None
    listed = []
    for branch, checkout, machine, handoff, _ in found:
        if not (now and checkout and now.is_excluded(checkout)):
            name = catalog.projects[branch].name if branch else checkout.name if checkout else ""
            key = branch.key if branch else None
            listed.append(LeftOff(name, key, machine or settings.machine_name, handoff))
    return listed
