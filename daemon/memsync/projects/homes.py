"""Where a project may go: its *home*, which is one remote or this machine. Pure.

``home_of`` is the only place where that is decided, by the first of these that holds:

1. The user keeps the project here.
2. Something is in doubt. It stays here, and ``status`` asks. ``_DOUBTS`` lists them all.
3. It has a home.
4. One remote's patterns cover all its checkouts.
5. It goes to ``default``, if there is one.

A push is a list of the projects whose home is that remote (``projects/outgoing.py``), and ``init``,
``status``, ``projects`` and ``where`` show the same answer. ``projects/stored_homes.py`` writes
down what has been settled.
"""

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from memsync.notes.secrets import redact
from memsync.projects.boundaries import ORIGIN, Boundary
from memsync.projects.patterns import Coverage
from memsync.projects.registry import (
    ALONE,
    BOUNDARY,
    BY_USER,
    DEFAULT,
    EARLIER,
    JOINED,
    MOVED,
    NEW_PROJECTS,
    StoredHome,
    plain_name,
)

_KEPT = {
    ALONE: "it is the history of one folder that must not meet any other",
    BY_USER: "you chose that with `memsync home`",
    JOINED: "it was joined with a project that you keep here",
    NEW_PROJECTS: "it started under `new_projects: local_only`",
    EARLIER: "it stayed here before, and nothing says that it may leave",
    MOVED: "another machine moved it to another remote",
    BOUNDARY: "another machine kept such projects apart when it started",
}

# The names of the doubts that other modules have to tell from the rest.
UNREADABLE = "unreadable"  # an answer lapses once the checkout can be read
SECRET = "secret in history"  # only `forget` or `allow` answers it


@dataclass(frozen=True)
class Member:
    """A checkout that the project has, or once had, on this machine."""

    name: str
    coverage: Coverage = Coverage()  # noqa: RUF009 (a tuple)
    is_orphan: bool = False  # only its folder has ever been seen
    is_in_use: bool = True  # it is still in the project, and still on the disk
    was_unlinked: bool = False
    unreadable: str | None = None  # why its origin cannot be known just now
    has_unsent: bool = False  # it is excluded or unlinked, and wrote what the remote lacks
    goes_elsewhere: bool = False  # it has unsent notes here, and its new project goes elsewhere
    copy_of: str | None = None  # a checkout with the same first commit, which a pattern keeps back
    is_foreign: bool = False  # an orphan from outside the home directory, as in a container
    is_shared: bool = False  # it stands for the one folder that all checkouts use
    has_new_owner: bool = False  # its origin used to be someone else's
    behind: Boundary | None = None  # another machine's pattern that covers it
    may_be_behind: Boundary | None = None  # one that may be meant for it all the same
    is_excepted: bool = False  # on such a machine, the user has sent its origin to `default`


@dataclass(frozen=True)
class Policy:
    """What holds for all projects alike."""

    remotes: frozenset[str]  # by name
    has_origin_patterns: bool = False  # so a checkout's origin must be known before it may leave
    patterns: frozenset[str] = frozenset()  # a hash of each that keeps notes apart, on any machine


@dataclass(frozen=True)
class Elsewhere:
    """A named remote on which a project is said to live."""

    name: str  # empty if it has lived on one, and whoever said so no longer knows where it is
    is_set_up: bool  # on this machine. If not, the name is what another machine calls it


@dataclass(frozen=True)
class Doubt:
    """A question for the user, which ``memsync home`` answers."""

    name: str  # an answer is stored under it, so the same doubt is not raised again
    reason: str  # it can follow "because"
    suggested: str | None = None  # the remote that is the likeliest answer, if one is safe to name
    elsewhere: Elsewhere | None = None  # the named remote that the project seems to belong on
    allows_link: bool = False  # `memsync link` answers it too, by saying whose notes they are


@dataclass(frozen=True)
class Home:
    """The answer of ``home_of``: where a project may go, and why."""

    remote: str | None  # None is this machine
    reason: str  # it can follow "because"
    is_kept: bool = False  # it would stay here whatever remotes there were
    doubt: Doubt | None = None
    pattern: str | None = None  # the one that holds it back

    @property
    def asks(self) -> bool:
        return self.doubt is not None


@dataclass(frozen=True)
class Facts:
    """All that a project's home depends on."""

    stored: StoredHome | None  # None if the registry has lost it
    members: Sequence[Member]
    policy: Policy
    elsewhere: Elsewhere | None = None
    unsent_secrets: Sequence[str] = ()  # notes, from `sync/secrets.py`
    withheld_by: Boundary | None = None  # `default` lacks it, and another machine keeps it back

    @property
    def remote(self) -> str | None:
        """The home that it has."""
        return self.stored.remote if self.stored else None

    @property
    def checkouts(self) -> Sequence[Member]:
        """An orphan says nothing of a project that has a real checkout too."""
        return [member for member in self.members if not member.is_orphan] or self.members

    @property
    def remaining(self) -> Sequence[Member]:
        """If all were unlinked, the project is that of another machine's checkouts."""
        return [member for member in self.checkouts if not member.was_unlinked]

    @property
    def covering(self) -> set[str]:
        return {remote for member in self.members for remote in member.coverage.claimed_by}

    @property
    def chosen(self) -> str | None:
        """The remote whose patterns cover all its checkouts, if those of no other cover any."""
        is_covered = self.remaining and all(member.coverage.remotes for member in self.checkouts)
        return min(self.covering) if is_covered and len(self.covering) == 1 else None

    @property
    def starts_behind_a_boundary(self) -> bool:
        """Whether it is new, and would go to ``default`` against another machine's pattern."""
        is_new = self.stored is not None and not (self.stored.remote or self.stored.kept)
        return is_new and self.bound_for == DEFAULT and any(one.behind for one in self.members)

    @property
    def bound_for(self) -> str:
        """Where it goes if nothing keeps it here."""
        return self.remote or self.chosen or DEFAULT


def home_of(facts: Facts) -> Home:
    if kept := _kept_by_pattern(facts) or _kept_by_choice(facts):
        return kept
    # `default` is suggested only if no doubt speaks against it.
    if doubt := min(open_doubts(facts), key=lambda one: one.suggested == DEFAULT, default=None):
        return Home(None, doubt.reason, is_kept=True, doubt=doubt)
    if facts.remote in facts.policy.remotes:
        return Home(facts.remote, "it was fetched from there, pushed there, or put there by you")
    if facts.chosen:
        return Home(facts.chosen, "that remote's patterns cover all its checkouts")
    if DEFAULT in facts.policy.remotes:
        return Home(DEFAULT, "nothing keeps it here")
    if facts.policy.remotes:
        return Home(None, "no remote's patterns cover it, and there is no default remote")
    return Home(None, "there is no remote")


def open_doubts(facts: Facts) -> Iterator[Doubt]:
    answered = facts.stored.despite if facts.stored else ()
    # With no remote, there is nowhere that it could wrongly go.
    for find in _DOUBTS if facts.policy.remotes else _DOUBTS_OF_ITS_PAST:
        yield from (doubt for doubt in find(facts) if doubt.name not in answered)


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
        tuple(sorted({doubt for home in homes for doubt in home.despite})),
        next((home.move for home in homes if home.move), None),
    )


def _kept_by_pattern(facts: Facts) -> Home | None:
    """The home of a project that ``local_only`` or ``exclude`` keeps here; None if neither does.

    A pattern on any one of its checkouts is enough, with one exception. Say that ``~/scratch/shop``
    is excluded, and ``~/code/shop`` is not and already syncs. The project then goes on syncing, as
    long as the remote already has all that was recorded from the excluded clone.
    """
    members = facts.members
    uncovered = (m for m in members if not (m.coverage.local_only or m.coverage.exclude))
    clones = (member for member in uncovered if member.is_in_use and not member.is_orphan)
    syncing_clone = next(clones, None) if facts.remote else None
    excluded = [member for member in members if member.has_unsent or not syncing_clone]
    covered = [("local_only", member.coverage.local_only, member) for member in members]
    covered += [("exclude", member.coverage.exclude, member) for member in excluded]
    for setting, pattern, member in covered:
        if pattern:
            reason, doubt = f'the {setting} pattern "{pattern}" covers {member.name}', None
            if syncing_clone and facts.stored and facts.stored.kept != BY_USER:
                # The user named one clone, and may not expect that the other stops syncing too.
                reason += f", so {syncing_clone.name} no longer syncs either"
                doubt = Doubt("stopped clone", reason)
            return Home(None, reason, is_kept=True, doubt=doubt, pattern=pattern)
    return None


def _kept_by_choice(facts: Facts) -> Home | None:
    kept = facts.stored.kept if facts.stored else None
    if kept in (ALONE, BY_USER) or (kept == NEW_PROJECTS and not _is_named_by_sync(facts)):
        return Home(None, _KEPT[str(kept)], is_kept=True)
    return None


def _is_named_by_sync(facts: Facts) -> bool:
    """``sync`` patterns outrank ``new_projects``, and a reason that is no longer known."""
    return bool(facts.members) and all(member.coverage.sync for member in facts.checkouts)


def _record_lost(facts: Facts) -> Iterator[Doubt]:
    if facts.stored is None:
        yield Doubt("record lost", "this machine has lost its record of where it belongs", DEFAULT)


def _moved_away(facts: Facts) -> Iterator[Doubt]:
    if facts.stored and facts.stored.kept == MOVED:
        if facts.elsewhere and facts.elsewhere.name:
            yield _awaiting(facts.elsewhere, "has not fetched it from there")
        else:
            yield Doubt("moved away", _KEPT[MOVED])


def _kept_before(facts: Facts) -> Iterator[Doubt]:
    kept = facts.stored.kept if facts.stored else None
    if kept == JOINED:
        yield Doubt("kept before", _KEPT[JOINED], facts.remote or DEFAULT)
    elif kept == EARLIER and _is_named_by_sync(facts):
        return
    elif kept not in (None, NEW_PROJECTS, MOVED, BOUNDARY):
        yield Doubt("kept before", _KEPT[EARLIER], facts.remote or DEFAULT)


def _named_remote_gone(facts: Facts) -> Iterator[Doubt]:
    if facts.remote and facts.remote not in (DEFAULT, *facts.policy.remotes):
        name = plain_name(facts.remote)
        yield Doubt("remote gone", f"its remote, {name}, was removed or is now another repository")


def _default_remote_gone(facts: Facts) -> Iterator[Doubt]:
    if facts.remote == DEFAULT and DEFAULT not in facts.policy.remotes:
        yield Doubt("remote gone", f"its remote, {DEFAULT}, was removed")


def _lives_elsewhere(facts: Facts) -> Iterator[Doubt]:
    """A new project whose checkout a named remote has a project for. No remote can claim it."""
    elsewhere = facts.elsewhere
    if facts.remote or not elsewhere:
        return
    if not elsewhere.name:
        reason = "it has lived on a named remote, and was moved or forgotten"
        yield Doubt("lives elsewhere", reason, facts.chosen or DEFAULT)
    elif not (elsewhere.is_set_up and elsewhere.name == facts.chosen):
        yield _awaiting(elsewhere, "has no pattern that sends this checkout there")


def _covered_by_another_remote(facts: Facts) -> Iterator[Doubt]:
    """Each is named after that remote, which is suggested only if it covers all that is in use."""
    for other in sorted(facts.covering - {facts.remote or facts.chosen}):
        if other not in facts.policy.remotes:
            if facts.remote in (None, DEFAULT):
                yield Doubt(other, f"patterns of the removed remote {plain_name(other)} cover it")
            continue
        covered = [member for member in facts.members if other in member.coverage.claimed_by]
        in_use = [member for member in facts.remaining if member.is_in_use] or facts.remaining
        is_whole = in_use and all(member in covered for member in in_use)
        if facts.remote:
            what = "it" if is_whole else " and ".join(member.name for member in covered)
            reason = f"it lives on {facts.remote}, but patterns of {other} cover {what}"
        else:
            names = " and ".join(map(plain_name, sorted(facts.covering)))
            reason = f"the patterns of {names} do not settle it"
        if all(member.was_unlinked for member in covered):
            reason += ". `forget --keep-notes` erases what it wrote before the `unlink`"
        yield Doubt(other, reason, other if is_whole else None)


def _origin_unknown(facts: Facts) -> Iterator[Doubt]:
    if facts.policy.has_origin_patterns and (unknown := _why_origin_is_unknown(facts)):
        reason = f"{unknown}, so it is not known whether a pattern covers its origin"
        # macOS denies the service what it lets a hook read, so that answer has to last.
        name = "denied" if os.strerror(errno.EPERM) in unknown else UNREADABLE
        yield Doubt(name, reason, facts.bound_for, allows_link=True)


def _why_origin_is_unknown(facts: Facts) -> str | None:
    """Once a project has a home, only a checkout that is in use can bring it a new origin."""
    if facts.remote:
        in_use = (one for one in facts.members if one.is_in_use and not one.is_orphan)
        return next((member.unreadable for member in in_use if member.unreadable), None)
    if problem := next((one.unreadable for one in facts.checkouts if one.unreadable), None):
        return problem
    is_orphan = all(member.is_orphan for member in facts.members)
    return "its checkout cannot be found" if is_orphan else None


def _from_a_container(facts: Facts) -> Iterator[Doubt]:
    """What a container calls ``/workspaces/diary`` may be ``~/private/diary``."""
    is_foreign = any(member.is_foreign for member in facts.checkouts)
    if is_foreign and facts.policy.patterns and facts.bound_for == DEFAULT:
        reason = "its checkout cannot be found, so it is not known whether a pattern covers it"
        yield Doubt("container", reason, DEFAULT, allows_link=True)


def _shared_by_all_checkouts(facts: Facts) -> Iterator[Doubt]:
    """There is one doubt for each pattern, so that a new pattern asks again."""
    if any(member.is_shared for member in facts.members):
        reason = "all checkouts write to its folder, also those that your patterns keep apart"
        for pattern in sorted(facts.policy.patterns):
            yield Doubt(f"shared folder {pattern}", reason, facts.bound_for)


def _owner_changed(facts: Facts) -> Iterator[Doubt]:
    """As when a clone of a starter becomes a customer's repository, and is split off."""
    if facts.policy.patterns and not (facts.stored and facts.stored.held_by):
        for member in facts.members:
            if member.has_new_owner:
                reason = f"the origin of {member.name} has changed to another owner"
                yield Doubt("owner changed", reason, allows_link=True)


def _behind_a_boundary(facts: Facts) -> Iterator[Doubt]:
    """Another machine keeps some notes from ``default``, and this one lacks that rule."""
    if facts.bound_for != DEFAULT or DEFAULT not in facts.policy.remotes:
        return
    for member in facts.members:
        # A path or a word means less on another machine, so it does not stop what syncs already.
        known = member.behind
        if known and (known.kind == ORIGIN or member.has_new_owner or not facts.remote):
            name = f"boundary {known.pattern}"
            reason = f"{known.machine} has a pattern that covers it"
            if known.remote:
                there = Elsewhere(known.remote, known.is_set_up)
                yield Doubt(name, f"{reason} for the remote {known.remote}", elsewhere=there)
            else:
                yield Doubt(name, f"{reason}, and keeps such notes back")
    if known := facts.withheld_by:
        reason = f"{known.machine} has a pattern that covers it, and {DEFAULT} does not have it"
        yield Doubt(f"boundary {known.pattern}", reason)
    is_excepted = any(member.is_excepted for member in facts.members)
    if facts.stored and facts.stored.kept == BOUNDARY and not is_excepted:
        yield Doubt("was behind a boundary", _KEPT[BOUNDARY])
    for member in facts.checkouts:
        if (possible := member.may_be_behind) and (member.has_new_owner or not facts.remote):
            what = f"{member.name} has a new owner" if facts.remote else "it is new"
            rule = "keeps some projects back"
            if possible.remote:
                rule = f"sends some projects to {possible.remote}"
            reason = f"{what}, and {possible.machine} {rule} by a pattern that this machine lacks"
            yield Doubt("boundary", reason, DEFAULT, allows_link=not facts.remote)


def _copy_of_a_private_one(facts: Facts) -> Iterator[Doubt]:
    for member in facts.members:
        if member.copy_of and not facts.remote:
            reason = f"{member.name} seems to be a copy of {member.copy_of}, which you keep back"
            yield Doubt("copy", reason)


def _written_before_an_unlink(facts: Facts) -> Iterator[Doubt]:
    """Those notes have moved on, but a push would take their versions along."""
    for member in facts.members:
        if member.goes_elsewhere:
            reason = (
                f"its history has notes from {member.name} that {facts.bound_for} lacks, and that "
                "checkout was unlinked and does not sync there. `forget --keep-notes` erases that "
                "history"
            )
            yield Doubt(unlinked_doubt(member), reason)


def unlinked_doubt(member: Member) -> str:
    return f"unlinked {member.name}"


def _secret_in_history(facts: Facts) -> Iterator[Doubt]:
    for note in facts.unsent_secrets:
        reason = f"a version of {redact(note)} that {facts.bound_for} lacks seems to hold a secret"
        yield Doubt(SECRET, reason)


def _awaiting(elsewhere: Elsewhere, lacks: str) -> Doubt:
    if not elsewhere.is_set_up:
        lacks = "does not have that remote"
    reason = f"it lives on {elsewhere.name}, and this machine {lacks}"
    return Doubt("lives elsewhere", reason, elsewhere=elsewhere)


_DOUBTS_OF_ITS_PAST = (_record_lost, _moved_away, _kept_before, _named_remote_gone)
# In the order in which they are asked.
_DOUBTS: tuple[Callable[[Facts], Iterator[Doubt]], ...] = (
    *_DOUBTS_OF_ITS_PAST,
    _default_remote_gone,
    _lives_elsewhere,
    _covered_by_another_remote,
    _origin_unknown,
    _from_a_container,
    _shared_by_all_checkouts,
    _owner_changed,
    _behind_a_boundary,
    _copy_of_a_private_one,
    _written_before_an_unlink,
    _secret_in_history,
)
