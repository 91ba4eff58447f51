"""Projects: what there is, where each goes, and correcting what belongs to which.

``locating.py`` and ``linking.py`` have the calls that are not defined here.
A project is named by its name, its id or a path. A relative path starts at the session's directory.
"""

import os
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from memsync.api.forgetting import Forgetting, forget
from memsync.api.linking import (
    Link,
    Suggestion,
    Unlink,
    keep_apart,
    link,
    project_named,
    suggestions,
    track,
    unlink,
    untrack,
)
from memsync.api.locating import Where, where
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history.selection import select
from memsync.history.summaries import WEEKS, Summary, summarise
from memsync.homes import Home
from memsync.remote.url import without_credentials
from memsync.session import Session
from memsync.settings import HERE
from memsync.setup.needs import found_by_looks
from memsync.store.catalog import Project
from memsync.sync import allowing, linking, moving
from memsync.sync.attention import command
from memsync.sync.lookup import handle, project_at
from memsync.sync.rounds import sync_now
from memsync.sync.transaction import Transaction
from memsync.system.spelling import real

__all__ = [
    "HERE", "WEEKS", "Forgetting", "Home", "Homed", "Link", "Suggestion", "Summary", "Unlink",
    "Where", "accept", "allow", "forget", "home", "keep_apart", "link", "projects", "suggestions",
    "track", "unlink", "untrack", "where",
]  # fmt: skip


class Homed(NamedTuple):
    project: Project
    home: Home
    url: str | None  # of that remote, or of the one that has had the project
    undo: str | None = None  # after a change, the command that reverses it
    copies: tuple[str, ...] = ()  # the addresses of other remotes that have it
    error: MemsyncError | None = None  # after a move, what kept a remote from hearing of it


def projects(session: Session, only: str | None = None) -> list[Summary]:
    """Every project by name, or ``only`` one, with its home, its places and its activity."""
    chosen = select(session, only, everywhere=True)
    now = session.machine().snapshot_for_showing(chosen.catalog, chosen.registry)
    return summarise(chosen.histories, now, chosen.registry, time.time())


def home(
    session: Session,
    project: str,
    place: str | None = None,
    *,
    confirm: Callable[[Homed], None] = lambda _: None,
    erase: Callable[[Homed], bool] = lambda _: False,
) -> Homed:
    """A project's home and the reason. With ``place``, a remote's name or "here", change it first.

    ``confirm`` is asked only if notes will go to a remote. If another remote has the project,
    ``erase`` is then asked whether that one should lose its copy. No machine loses a note.
    """
    machine, remote = session.recorded(), None if place == HERE else place
    with machine.locked() as tx:
        before = _homed(tx, project_named(session, tx, project))
        if remote:
            linking.check_home(tx, before.project, remote)
            holders = moving.holders(tx, before.project.branch) - {remote}
            leaves = holders | set(moving.left_behind(tx, before.project.branch))
            plan = before._replace(url=_urls(tx, [remote])[0], copies=_urls(tx, leaves))
    if place is None:
        return before
    if remote and remote != before.home.remote:
        confirm(plan)
    is_erased = bool(remote and plan.copies and erase(plan))
    is_move = bool(remote and plan.copies)
    if is_move:  # so that it takes all that the old remote has
        sync_now(machine)
    with session.changing(share=not is_move) as tx:
        found = project_named(session, tx, before.project.branch.key)
        linking.choose_home(tx, found, remote, erase=is_erased)
    error = sync_now(machine).error if is_move else None
    with machine.locked() as tx:
        after = _homed(tx, project_named(session, tx, found.branch.key))
        undo = command("home", handle(tx.catalog, after.project), before.home.remote or HERE)
    return after._replace(
        undo=undo if after.home.remote != before.home.remote else None, error=error
    )


def allow(session: Session, note: str, *, project: str | None = None) -> str:
    """Let through what one held note of one project has now. Returns that note's name."""
    here = session.directory
    with session.changing() as tx:
        named = (
            project_named(session, tx, project)
            if project
            else project_at(tx.catalog, tx.registry, here)
        )
        held = allowing.find_held(tx, note, named, here)
        allowing.allow(tx, held)
    return held.note


def accept(session: Session, path: Path, *, undo: bool = False) -> tuple[Path, str]:
    """Accept the gaps that there are at a path, or below it. Returns it, and the undo."""
    given = Path(os.path.normpath(session.directory / path))
    # The gap may be that the file is a symlink, so its last part is followed only if need be.
    places = (real(given.parent) / given.name, real(given))
    with session.changing(share=False) as tx:
        for place in places:
            if undo and str(place) in tx.registry.accepted:
                tx.registry.put_accepted(place, ())
                return place, command("accept", str(place))
            if not undo and (reasons := _gaps_at(tx, place)):
                tx.registry.put_accepted(
                    place, {*reasons, *tx.registry.accepted.get(str(place), ())}
                )
                return place, command("accept", str(place), "--undo")
        message = f"`status` names nothing at {given} that could be accepted."
        if undo:
            message = (
                f"{given} is not accepted. These are: {', '.join(tx.registry.accepted) or 'none'}."
            )
    raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync status")


def _gaps_at(tx: Transaction, place: Path) -> set[str]:
    needs = found_by_looks(tx.paths, tx.clock())
    return {
        one.gap for one in needs if one.gap and one.path and Path(one.path).is_relative_to(place)
    }


def _homed(tx: Transaction, project: Project) -> Homed:
    found = tx.snapshot.home(project.branch)
    urls = _urls(tx, [found.remote] if found.remote else moving.holders(tx, project.branch))
    copies = _urls(tx, moving.left_behind(tx, project.branch))
    return Homed(project, found, next(iter(urls), None), copies=copies)


def _urls(tx: Transaction, names: Collection[str]) -> tuple[str, ...]:
    remotes = tx.settings.all_remotes.values()
    return tuple(without_credentials(remote.url) for remote in remotes if remote.name in names)
