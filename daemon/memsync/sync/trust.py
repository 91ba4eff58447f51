"""Which machines are the user's own, and the news of what any of them has done.

The host decides who can write to a remote, and memsync signs nothing. So this goes by what commits
and boards say. It keeps a retired or throw-away machine from doing harm in silence, and is no
defence against someone who forges those.
"""

from collections.abc import Callable, Collection

import pygit2

from memsync.config.settings import Settings
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.projects.registry import Registry
from memsync.store import board, messages, records
from memsync.store.entries import LogEntry
from memsync.store.messages import one_line
from memsync.store.records import Record

RETIRED, THROWAWAY, UNLISTED = "a retired machine", "a throw-away machine", "an unknown machine"

Doubt = Callable[[pygit2.Commit], str | None]


def standing(registry: Registry, machine_id: str, time: float) -> str | None:
    """Why what a machine did at that time, by its own clock, is not trusted. None if it is."""
    if machine_id == registry.machine_id or not registry.remotes:
        return None
    boards = [remote.board for remote in registry.remotes.values()]
    since = registry.retired_since(machine_id)
    if since is not None and time > since:
        return RETIRED
    entries = [one.machines[machine_id] for one in boards if machine_id in one.machines]
    if any(entry.get("throwaway") for entry in entries):
        return THROWAWAY
    return None if entries else UNLISTED


def doubt_about_entry(registry: Registry, entry: LogEntry) -> str | None:
    """In words, who made an erasure, if that is not trusted. An older release's names nobody."""
    # Its time is in whole seconds, so one in the second of a retirement counts as after it.
    why = standing(registry, entry.machine_id, entry.time + 1) if entry.machine_id else None
    return why and _in_words(entry.machine, why)


def doubt_about_commits(registry: Registry, known: Collection[Record]) -> Doubt:
    """Likewise for the commits of a project with these records."""

    def doubt(commit: pygit2.Commit) -> str | None:
        why = standing_of_commit(registry, known, commit)
        return why and _in_words(commit.author.name, why)

    return doubt


def standing_of_commit(
    registry: Registry, known: Collection[Record], commit: pygit2.Commit
) -> str | None:
    if stamp := messages.machine_of(commit.message):
        return standing(registry, *stamp)
    found = [
        standing(registry, one, commit.commit_time) for one in _bearers(registry, known, commit)
    ]
    # A machine of the first release is on no board, and is known by its checkouts.
    return None if {None, UNLISTED}.intersection(found) else next(iter(found), UNLISTED)


def last_deed(registry: Registry, commits: Collection[pygit2.Commit], machine_id: str) -> float:
    """When a machine last did something that this one knows of, by that machine's own clock."""
    boards = (remote.board.machines for remote in registry.remotes.values())
    entries = [one[machine_id] for one in boards if machine_id in one]
    names = {name for entry in entries for name in board.names_of(entry)}
    times = [float(entry["last_sync"]) for entry in entries]
    for commit in commits:
        stamp = messages.machine_of(commit.message)
        if stamp and stamp[0] == machine_id:
            times.append(stamp[1])
        elif not stamp and commit.author.name in names:
            times.append(commit.commit_time)
    return max(times, default=0)


def require_own_machine(settings: Settings, what: str) -> None:
    if settings.throwaway:
        message = f"This is a throw-away machine, so it cannot {what}. Do that on one of your own."
        raise MemsyncError(message, safe=NOTHING_CHANGED)


def _bearers(registry: Registry, known: Collection[Record], commit: pygit2.Commit) -> set[str]:
    """The machines that may have made a commit which does not say, such as the root of a cut."""
    checkouts = list(records.of_kind(known, records.CheckoutRecord))
    checkout, name = messages.trailers(commit.message).get("Checkout"), commit.author.name
    if owners := {one.machine_id for one in checkouts if one.checkout == checkout}:
        return owners
    announced = {machine for machine, names in registry.machine_names().items() if name in names}
    return announced | {one.machine_id for one in checkouts if one.machine == name}


def _in_words(name: str, why: str) -> str:
    return f"{one_line(name)[:64]}, {why}"
