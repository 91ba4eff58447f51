"""Where a project may go: its *home*, which is one remote or this machine. Pure.

``home_of`` is the only place where that is decided. A push is a list of the projects whose home is
that remote (``sync/outgoing.py``), and ``init``, ``status``, ``projects`` and ``where`` show the
same answer. Whatever cannot be decided stays here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memsync.identity.patterns import Coverage
from memsync.identity.registry import (
    ALONE,
    BY_USER,
    DEFAULT,
    EARLIER,
    JOINED,
    MOVED,
    NEW_PROJECTS,
    StoredHome,
)

_KEPT = {
    ALONE: "it is the history of one folder that must not meet any other",
    BY_USER: "you chose that with `memsync home`",
    JOINED: "it was joined with a project that you keep here",
    NEW_PROJECTS: "it started under `new_projects: local_only`",
    EARLIER: "it stayed here before, and nothing says that it may leave",
    MOVED: "another machine moved it to another remote",
}


@dataclass(frozen=True)
class Member:
    """A checkout that the project has, or once had, on this machine."""

    name: str
    coverage: Coverage = Coverage()  # noqa: RUF009 (a tuple)
    is_orphan: bool = False  # only its folder has ever been seen
    is_in_use: bool = True  # it is still in the project, and still on the disk
    unreadable: str | None = None  # why its origin cannot be known just now
    has_unsent: bool = False  # it is excluded, and wrote something that the remote lacks


@dataclass(frozen=True)
class Policy:
    """What the settings say of all projects alike."""

    remotes: frozenset[str]  # by name
    has_origin_patterns: bool = False  # so a checkout's origin must be known before it may leave


@dataclass(frozen=True)
class Elsewhere:
    """A named remote on which a project is said to live."""

    name: str  # empty if it has lived on one, and whoever said so no longer knows where it is
    is_set_up: bool  # on this machine. If not, the name is what another machine calls it


@dataclass(frozen=True)
class Home:
    """The answer of ``home_of``: where a project may go, and why."""

    remote: str | None  # None is this machine
    reason: str  # it can follow "because"
    is_kept: bool = False  # it would stay here whatever remotes there were
    asks: bool = False  # `status` asks the user, and `memsync home` is the answer
    pattern: str | None = None  # the one that holds it back
    awaits_origin: bool = False  # nothing else keeps it here
    elsewhere: Elsewhere | None = None  # it waits to be fetched from there
    suggested: str | None = None  # if it asks: the likeliest answer


def home_of(
    stored: StoredHome | None,
    members: Sequence[Member],
    policy: Policy,
    elsewhere: Elsewhere | None = None,
) -> Home:
    """The first rule that applies decides. ``stored`` is None if the registry has lost it."""
    if by_pattern := _by_pattern(stored, members):
        return by_pattern
    if stored is None:
        return _in_doubt("this machine has lost its record of where it belongs")
    if stored.kept == MOVED:
        return _awaiting(elsewhere) if elsewhere and elsewhere.name else _in_doubt(_KEPT[MOVED])
    if stored.kept and not _is_let_go(stored, members):
        reason = _KEPT.get(stored.kept, _KEPT[EARLIER])
        asks = reason in (_KEPT[EARLIER], _KEPT[JOINED])
        return Home(None, reason, is_kept=True, asks=asks, suggested=stored.remote)
    if stored.remote not in (None, DEFAULT, *policy.remotes):
        name = str(stored.remote).partition("#")[0]  # see `sync/remotes.py`
        return _in_doubt(f"its remote, {name}, was removed or is now another repository")
    if not policy.remotes:
        return Home(None, "there is no remote")

    covering = {remote for member in members for remote in member.coverage.claimed_by}
    if stored.remote:
        if stored.remote not in policy.remotes:
            return _in_doubt(f"its remote, {stored.remote}, was removed")
        if others := sorted(covering - {stored.remote, *stored.despite}):
            reason = f"it lives on {stored.remote}, but patterns of {others[0]} cover it"
            return _in_doubt(reason, others[0])
        return Home(stored.remote, "it was fetched from there, pushed there, or put there by you")
    chosen = chosen_by_patterns(members)
    if elsewhere and not elsewhere.name:
        return _in_doubt("it has lived on a named remote, and was moved or forgotten", chosen)
    if elsewhere and not (elsewhere.is_set_up and elsewhere.name == chosen):
        return _awaiting(elsewhere)
    if chosen:
        return Home(chosen, "that remote's patterns cover all its checkouts")
    if covering:
        reason = f"the patterns of {' and '.join(sorted(covering))} do not settle it"
        return _in_doubt(reason, min(covering))
    if policy.has_origin_patterns and (unknown := _why_origin_is_unknown(members)):
        reason = f"{unknown}, so it is not known whether a pattern covers its origin"
        return Home(None, reason, is_kept=True, asks=True, awaits_origin=True)
    if DEFAULT not in policy.remotes:
        return Home(None, "no remote's patterns cover it, and there is no default remote")
    return Home(DEFAULT, "nothing keeps it here")


def chosen_by_patterns(members: Sequence[Member]) -> str | None:
    """The remote whose patterns cover all these checkouts, if those of no other cover any."""
    covering = {remote for member in members for remote in member.coverage.claimed_by}
    checkouts = [member for member in members if not member.is_orphan] or members
    is_settled = len(covering) == 1 and all(member.coverage.remotes for member in checkouts)
    return min(covering) if is_settled else None


def combined(homes: Iterable[StoredHome]) -> StoredHome:
    """The stored home of a project that is made of several, as by a join.

    If any of them was kept on this machine, the result is kept. It is also kept if they lived on
    two different remotes, since neither may get the other's notes.
    """
    homes = list(homes)
    remotes = sorted({home.remote for home in homes if home.remote})
    reasons = {home.kept if home.kept in _KEPT else EARLIER for home in homes if home.kept}
    reasons |= {EARLIER} if len(remotes) > 1 else set()
    return StoredHome(
        next(iter(remotes), None),
        next((reason for reason in _KEPT if reason in reasons), None),
        tuple(sorted({remote for home in homes for remote in home.held_by})),
        tuple(sorted({remote for home in homes for remote in home.despite})),
        next((home.move for home in homes if home.move), None),
    )


def _by_pattern(stored: StoredHome | None, members: Sequence[Member]) -> Home | None:
    """The home of a project that ``local_only`` or ``exclude`` keeps here; None if neither does.

    A pattern on any one of its checkouts is enough, with one exception. Say that ``~/scratch/shop``
    is excluded, and ``~/code/shop`` is not and already syncs. The project then goes on syncing, as
    long as the remote already has all that was recorded from the excluded clone.
    """
    uncovered = (m for m in members if not (m.coverage.local_only or m.coverage.exclude))
    clones = (member for member in uncovered if member.is_in_use and not member.is_orphan)
    syncing_clone = next(clones, None) if stored and stored.remote else None
    excluded = [member for member in members if member.has_unsent or not syncing_clone]
    covered = [("local_only", member.coverage.local_only, member) for member in members]
    covered += [("exclude", member.coverage.exclude, member) for member in excluded]
    for setting, pattern, member in covered:
        if pattern:
            reason = f'the {setting} pattern "{pattern}" covers {member.name}'
            if syncing_clone and stored and stored.kept != BY_USER:
                # The user named one clone, and may not expect that the other stops syncing too.
                reason += f", so {syncing_clone.name} no longer syncs either"
                return Home(None, reason, is_kept=True, asks=True, pattern=pattern)
            return Home(None, reason, is_kept=True, pattern=pattern)
    return None


def _is_let_go(stored: StoredHome, members: Sequence[Member]) -> bool:
    """Whether ``sync`` patterns cover all its checkouts, and outrank the reason that it stayed.

    They outrank ``new_projects: local_only``, and a reason that is no longer known.
    """
    checkouts = [member for member in members if not member.is_orphan] or members
    is_named = bool(checkouts) and all(member.coverage.sync for member in checkouts)
    return is_named and stored.kept in (NEW_PROJECTS, EARLIER)


def _why_origin_is_unknown(members: Sequence[Member]) -> str | None:
    checkouts = [member for member in members if not member.is_orphan] or members
    if problem := next((member.unreadable for member in checkouts if member.unreadable), None):
        return problem
    is_orphan = all(member.is_orphan for member in members)
    return "its checkout cannot be found" if is_orphan else None


def _in_doubt(reason: str, suggested: str | None = None) -> Home:
    return Home(None, reason, is_kept=True, asks=True, suggested=suggested)


def _awaiting(elsewhere: Elsewhere) -> Home:
    lacks = "has not fetched it from there" if elsewhere.is_set_up else "does not have that remote"
    reason = f"it lives on {elsewhere.name}, and this machine {lacks}"
    return Home(None, reason, is_kept=True, asks=True, elsewhere=elsewhere)
