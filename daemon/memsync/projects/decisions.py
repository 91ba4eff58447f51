"""Deciding which project each checkout is in. Pure: ``sync/applying.py`` acts.

``placing.py`` does the same for folders, with the actions that are defined here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from memsync.projects.evidence import Evidence
from memsync.projects.homes import UNREADABLE, combined
from memsync.projects.matching import parts_ways, same_projects
from memsync.projects.registry import (
    BOUNDARY,
    DEFAULT,
    EARLIER,
    Checkout,
    Folder,
    StoredHome,
)
from memsync.projects.snapshot import Snapshot, fingerprints, origins_given_up
from memsync.store.layout import Branch
from memsync.store.records import Apart, CheckoutRecord, departed, of_kind

# What can be decided.


@dataclass(frozen=True)
class Assign:
    """Put a checkout in a project. Of a checkout's records, the highest ``sequence`` holds."""

    checkout: str
    branch: Branch
    sequence: int


@dataclass(frozen=True)
class Announce:
    """Commit a checkout's present evidence to its project, for the other machines to match by."""

    checkout: str


@dataclass(frozen=True)
class Join:
    one: Branch
    other: Branch


@dataclass(frozen=True)
class SplitOff:
    """Give a checkout whose origin changed a project of its own."""

    checkout: str


@dataclass(frozen=True)
class Inherit:
    """A project gets the home that some of its notes had. It and the next three are by id."""

    project: str
    home: StoredHome


@dataclass(frozen=True)
class FixHome:
    project: str
    remote: str


@dataclass(frozen=True)
class DropReason:
    project: str


@dataclass(frozen=True)
class TakeBack:
    project: str
    doubt: str


@dataclass(frozen=True)
class Bring:
    """Set what a checkout brings to its next project, or clear that once it is stored there."""

    checkout: str
    home: StoredHome | None


@dataclass(frozen=True)
class Register:
    folder: Path
    entry: Folder


@dataclass(frozen=True)
class ChangeHands:
    """The folder leaves its project. The notes that it has had so far become strays."""

    folder: Path
    owner: str
    alone: str | None


@dataclass(frozen=True)
class KeepErasedNotesPrivate:
    """The folder still has an erased project's notes, as after restoring a backup.

    They stay on disk, and are not uploaded unless the user edits them.
    """

    folder: Path


@dataclass(frozen=True)
class Create:
    """Start a project for the folder. Without a branch, it gets a new key."""

    folder: Path
    branch: Branch | None


@dataclass(frozen=True)
class Keep:
    """The folder is that project's."""

    folder: Path
    branch: Branch


@dataclass(frozen=True)
class WaitForFetch:
    """The folder needs a new project, unless the remote already has one for it."""

    folder: Path


Action = (
    Assign | Announce | Join | SplitOff | Inherit | FixHome | DropReason | TakeBack | Bring
    | Register | ChangeHands | KeepErasedNotesPrivate | Create | Keep | WaitForFetch
)  # fmt: skip


# Deciding which project each checkout is in, and which projects are one. Pure.
#
# For example, ``~/code/shop`` has just been cloned here, and another machine has a project for the
# same origin. ``group_checkouts`` then gives an ``Assign``. If both machines had started a project
# before they met, it gives a ``Join``. ``matching.py`` says which checkouts belong together; this
# module adds that no rule may bring notes to another remote than their own.


def group_checkouts(now: Snapshot) -> list[Action]:
    """The actions of the first rule that has any. Each rule relies on those before it."""
    rules = (
        _join_rival_unlinks,
        _follow_records,
        _store_homes,
        _split_off,
        _match_synced,
        _match_kept,
        _announce,
    )
    return next(filter(None, (list(rule(now)) for rule in rules)), [])


def checkout_record(evidence: Evidence, machine: str, sequence: int) -> CheckoutRecord:
    return CheckoutRecord(machine=machine, sequence=sequence, **evidence._asdict())


def destination(now: Snapshot, branch: Branch) -> str | None:
    """The remote that a project goes to, or would go to if there were one. None if it is kept."""
    home = now.home(branch)
    return None if home.is_kept else home.remote or DEFAULT


def _join_rival_unlinks(now: Snapshot) -> Iterator[Action]:
    """Two machines that unlink one checkout at once each start a project for it."""
    for known in now.records.values():
        for pair in combinations((one for one in of_kind(known, Apart) if one.left), 2):
            one, other = sorted(now.resolve(Branch(apart.project)) for apart in pair)
            are_living = all(it in now.records and it.id not in now.ended for it in (one, other))
            is_same_step = pair[0].left.items() & pair[1].left.items()
            are_rivals = one != other and are_living and is_same_step
            if are_rivals and destination(now, one) == destination(now, other):
                yield Join(one, other)
                return


def _follow_records(now: Snapshot) -> Iterator[Action]:
    """A join or an ``unlink``, on any machine, can have put a checkout in another project."""
    for checkout in now.checkouts.values():
        if checkout.branch:
            branch, sequence = now.resolve(checkout.branch), checkout.sequence
            if checkout.id in now.on_record:
                recorded, record = now.on_record[checkout.id]
                is_current = record.sequence >= sequence
                if is_current and not _is_too_early(now, checkout, branch, recorded):
                    branch, sequence = recorded, record.sequence
            left_for = now.left_for(checkout)
            if left_for and left_for.id in now.ended and branch == now.resolve(checkout.branch):
                branch = Branch(left_for.key_with(now.present_id(left_for.id)))
                sequence += 2  # above that of the record which went with the forgotten project
            if branch != now.resolve(checkout.branch):
                # It keeps its home, so that no record can draw it to another remote. But where its
                # own project has said that it left, the new one may have moved since.
                home = StoredHome(now.home(checkout.branch).remote, now.why_kept(checkout.branch))
                if branch == left_for:
                    home = home._replace(remote=None)
                elif left_for and left_for.id in now.ended:
                    home = home.for_new_notes
                if any(home):
                    yield Bring(checkout.id, home)
            if (branch, sequence) != (checkout.branch, checkout.sequence):
                yield Assign(checkout.id, branch, sequence)


def _is_too_early(now: Snapshot, checkout: Checkout, own: Branch, recorded: Branch) -> bool:
    """Whether another remote has a project for the checkout, and its own has not said why yet."""
    if own == recorded or own not in now.records or own.id in now.ended:
        return False
    here, there = now.home(own).remote, now.home(recorded).remote
    return bool(here and there and here != there) and checkout.id not in departed(now.records[own])


def _store_homes(now: Snapshot) -> Iterator[Action]:
    """Write to the registry the homes that are settled by now.

    A checkout can bring a home from a marker or an earlier project, and that becomes its project's.
    A named remote that patterns have chosen is stored too, so that changing them moves nothing.
    """
    for branch in now.records:
        own = now.stored.get(branch.id)
        bringing = [one for one in now.checkouts_in(branch) if one.brings and one.branch == branch]
        if bringing:
            brought = filter(None, (checkout.brings for checkout in bringing))
            lost = [] if own else [StoredHome(kept=EARLIER)]
            yield Inherit(branch.id, combined([*lost, *brought]))
            yield from (Bring(checkout.id, None) for checkout in bringing)
        elif own and own.kept == EARLIER and now.home(branch).pattern:
            # A pattern explains why it stayed here. So removing that pattern will let it go.
            yield DropReason(branch.id)
        elif (
            own and UNREADABLE in own.despite and not any(m.unreadable for m in now.members(branch))
        ):
            yield TakeBack(branch.id, UNREADABLE)
        elif own and not own.remote and _starts_behind_a_boundary(now, branch):
            # It is asked about until it is answered, even if the other machine loses its pattern.
            yield Inherit(branch.id, StoredHome(kept=BOUNDARY))
        elif own and not own.remote:
            remote = now.home(branch).remote
            if remote and remote != DEFAULT:
                yield FixHome(branch.id, remote)


def _starts_behind_a_boundary(now: Snapshot, branch: Branch) -> bool:
    is_living = branch not in now.joined and branch.id not in now.ended
    return is_living and now.home(branch).asks and now.facts(branch).starts_behind_a_boundary


def _split_off(now: Snapshot) -> Iterator[Action]:
    """A checkout with a new origin may be a copy of a template, and no longer the same project."""
    for checkout in now.checkouts.values():
        before, evidence = checkout.recorded, now.evidence(checkout)
        is_changed = before and before.address != evidence.address and not evidence.is_late
        if checkout.branch in now.records and before and is_changed:
            others = [
                other
                for other, branch in now.everyone.items()
                if branch == checkout.branch
                and other != evidence
                and other.checkout not in now.gone
            ]
            # An origin beside the remote that stood in for one is no rename at the host.
            remotes = (checkout.seen and checkout.seen.remotes) or ()
            old = None if evidence.origin and before.remote in remotes else before.address
            is_wary = bool(now.policy.patterns) and old in origins_given_up(checkout)
            if parts_ways(old, evidence, checkout.former_origins, others, is_wary=is_wary):
                yield SplitOff(checkout.id)
                return


def _match_synced(now: Snapshot) -> Iterator[Action]:
    """Match checkouts with the projects that go to a remote, one remote at a time.

    So no rule joins projects of two remotes. A checkout that must stay here takes no part.
    """
    newcomers = [checkout for checkout in _newcomers(now) if not now.must_stay(checkout)]
    goes_to = {branch: destination(now, branch) for branch in set(now.everyone.values())}
    # Where two remotes have a project for a newcomer, it joins the named one that is meant for it.
    for remote in sorted(filter(None, set(goes_to.values())), key=lambda r: (r == DEFAULT, r)):
        among = {branch for branch in goes_to if goes_to[branch] == remote}
        welcome = newcomers if remote == DEFAULT else _meant_for(now, remote, among, newcomers)
        if actions := list(_match(now, among, welcome)):
            yield from actions
            return


def _meant_for(
    now: Snapshot, remote: str, projects: set[Branch], newcomers: list[Checkout]
) -> list[Checkout]:
    """The newcomers that may join a project of a named remote unasked.

    Whoever can write there could otherwise claim any checkout, by starting a project in a clone of
    it. So the remote's patterns must cover it, or one of its clones here is in such a project.
    """
    accepted = (now.evidence(one) for branch in projects for one in now.checkouts_in(branch))
    clones = {key for evidence in accepted for key in fingerprints(evidence)}
    return [
        checkout
        for checkout in newcomers
        if remote in now.coverage[checkout.id].remotes
        or clones.intersection(fingerprints(now.evidence(checkout)))
    ]


def _match_kept(now: Snapshot) -> Iterator[Action]:
    """Match checkouts with the projects that stay on this machine.

    A project that never left is not joined with one that a remote has and that is only held back.
    The user may let the second sync again, which would upload the first's notes. Or another machine
    may forget it, which would erase them.
    """
    stored = {branch: now.stored_home(branch) for branch in set(now.everyone.values())}
    lost = sorted(branch for branch, home in stored.items() if home is None)
    sent = {branch for branch, home in stored.items() if home and (home.remote or home.held_by)}
    kept = {branch for branch in sent if now.home(branch).is_kept}
    newcomers = _newcomers(now)
    if actions := list(_match(now, stored.keys() - sent - set(lost), newcomers)):
        yield from actions
        return
    # The others take in a newcomer, and are joined to nothing.
    if not newcomers:
        return
    for branch in (*sorted(kept), *lost):
        takes_any = branch in lost or now.home(branch).pattern
        welcome = [one for one in newcomers if takes_any or not now.must_stay(one) or one.brings]
        if actions := list(_match(now, {branch}, welcome)):
            yield from actions
            return


def _newcomers(now: Snapshot) -> list[Checkout]:
    """The checkouts that have no project yet, and are not excluded."""
    return [c for c in now.checkouts.values() if c.project is None and not now.is_excluded(c)]


def _match(now: Snapshot, among: set[Branch], newcomers: list[Checkout]) -> Iterator[Action]:
    projects: dict[Evidence, str | None] = dict.fromkeys(map(now.evidence, newcomers))
    projects |= {member: branch.key for member, branch in now.everyone.items() if branch in among}
    if not among:
        return
    for group in same_projects(projects, now.apart_keys):
        branches = {Branch(key) for member in group if (key := projects[member])}
        # The smallest id survives. A key that has no branch yet gives way to one that has.
        ranked = sorted(branches, key=lambda b: (b not in now.records, b.id, b.key))
        yield from (Join(ranked[0], other) for other in ranked[1:] if other in now.records)
        for checkout in filter(None, (now.checkouts.get(member.checkout) for member in group)):
            if ranked and checkout.branch != ranked[0]:
                yield Assign(checkout.id, ranked[0], checkout.sequence + (not checkout.project))


def _announce(now: Snapshot) -> Iterator[Action]:
    """Each checkout whose project lacks a record of its present evidence needs a new record."""
    for checkout in now.checkouts.values():
        if checkout.branch and checkout.branch in now.records and not now.is_excluded(checkout):
            evidence = now.evidence(checkout)
            record = checkout_record(evidence, now.machine_name, checkout.sequence)
            if evidence != checkout.recorded or record not in now.records[checkout.branch]:
                yield Announce(checkout.id)
