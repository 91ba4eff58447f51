"""What this machine knows of checkouts and projects at one moment, as plain values. Pure.

``observing.take_snapshot`` makes one, and everything that decides reads only this.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from memsync.clients.folders import slug_of
from memsync.notes.names import ALL_PROJECTS
from memsync.notes.text import blob_id
from memsync.projects.boundaries import PATH, Boundary, Heard, owner_hashes
from memsync.projects.evidence import Evidence
from memsync.projects.homes import Elsewhere, Facts, Home, Member, Policy, combined, home_of
from memsync.projects.origin import is_network, owner_of
from memsync.projects.patterns import Coverage
from memsync.projects.registry import (
    ALONE,
    BY_USER,
    DEFAULT,
    EARLIER,
    JOINED,
    MOVED,
    Checkout,
    StoredHome,
    plain_name,
)
from memsync.store import entries
from memsync.store.board import fingerprint
from memsync.store.catalog import checkouts_on_record, family_of
from memsync.store.entries import LogEntry
from memsync.store.layout import KEY, Branch, id_of
from memsync.store.records import Apart, CheckoutRecord, Record, departed, of_kind


@dataclass(frozen=True)
class Snapshot:
    machine_id: str
    machine_name: str
    policy: Policy
    checkouts: Mapping[str, Checkout]  # this machine's, by id
    coverage: Mapping[str, Coverage]  # of each of them
    user_home: str
    gone: frozenset[str]  # those that have left the disk, in projects where that matters
    records: Mapping[Branch, tuple[Record, ...]]  # of every project in the store
    joined: Mapping[Branch, Branch]
    ended: Mapping[str, LogEntry]  # by the id of each forgotten project
    stored: Mapping[str, StoredHome]  # by project id
    # Each excluded or unlinked checkout that wrote what a project's remote lacks, and the project.
    unsent: frozenset[tuple[str, Branch]] = frozenset()
    logs: Mapping[str, Mapping[str, LogEntry]] = field(default_factory=dict)  # as in the catalog
    claims: Mapping[str, Elsewhere] = field(default_factory=dict)  # on default, by fingerprint
    heard: Heard = Heard()  # noqa: RUF009 (a tuple)
    # By project key and note, the remotes that have what seems to be a secret in its history.
    earlier_secrets: Mapping[str, Mapping[str, set[str]]] = field(default_factory=dict)
    lost_on_default: frozenset[Branch] = frozenset()  # it had them, under this address or another
    _homes: dict[Branch, Home] = field(default_factory=dict)

    def resolve(self, branch: Branch) -> Branch:
        return self.joined.get(branch, branch)

    def family(self, branch: Branch) -> list[Branch]:
        """The project, and those joined into it, as far as the store has them."""
        return [member for member in family_of(self.joined, branch) if member in self.records]

    @cached_property
    def moves(self) -> dict[str, LogEntry]:
        """By project id, the move that holds."""
        found = {one: entries.last_move(log.values()) for one, log in self.logs.items()}
        return {project_id: move for project_id, move in found.items() if move}

    def has_followed(self, branch: Branch) -> bool:
        """Whether this machine has found the remote that the project last moved to, if it moved."""
        if not self.moves:
            return True
        return all(
            self.stored.get(member.id, StoredHome()).move == self.moves[member.id].id
            for member in self.family(branch) or [branch]
            if member.id in self.moves
        )

    def present_id(self, project_id: str) -> str:
        """The id under which a project's checkouts go on, after any number of ``forget``."""
        while project_id in self.ended:
            project_id = blob_id(project_id.encode())[:12]  # the same on every machine
        return project_id

    def evidence(self, checkout: Checkout) -> Evidence:
        return checkout.evidence(self.machine_id)

    def where(self, checkout: Checkout) -> str:
        """Its path as a person writes it, or its name if it has none."""
        path = checkout.seen.path if checkout.seen else checkout.name
        is_inside = f"{path}/".startswith(f"{self.user_home}/")
        return f"~{path.removeprefix(self.user_home)}" if is_inside else path

    def is_excluded(self, checkout: Checkout) -> bool:
        return self.coverage[checkout.id].exclude is not None

    def must_stay(self, checkout: Checkout) -> bool:
        """Whether any project that this checkout joined would have to stay on this machine."""
        covered = self.coverage[checkout.id]
        is_marked = checkout.brings and checkout.brings.kept and not covered.sync
        return bool(covered.local_only or covered.exclude or is_marked)

    def home(self, branch: Branch) -> Home:
        branch = self.resolve(branch)
        if branch not in self._homes:
            self._homes[branch] = home_of(self.facts(branch))
        return self._homes[branch]

    def facts(self, branch: Branch) -> Facts:
        facts = Facts(self.stored_home(branch), self.members(branch), self.policy)
        found = (self.earlier_secrets.get(one.key, {}).items() for one in self.family(branch))
        unsent = [note for its in found for note, remotes in its if facts.bound_for not in remotes]
        return replace(
            facts,
            elsewhere=self._elsewhere(branch, facts),
            unsent_secrets=unsent,
            withheld_by=self._withheld_by(branch),
        )

    def elsewhere(self, checkout: Checkout) -> Elsewhere | None:
        """The named remote that has a project for this checkout, as far as anyone has said."""
        known = (self._claimed.get(key) for key in fingerprints(self.evidence(checkout)))
        return next(filter(None, known), None)

    @cached_property
    def on_named_remotes(self) -> dict[str, str]:
        """The fingerprints of what this machine has on a named remote, each with that name."""
        homes = {
            branch: stored.remote
            for branch in self.records
            if branch.id not in self.ended and (stored := self.stored.get(branch.id))
            if stored.remote and stored.remote != DEFAULT
        }
        found = {fingerprint("project", branch.id): remote for branch, remote in homes.items()}
        # One that was joined to another while it moved is in doubt, and no clone may leave either.
        homes = {self.resolve(branch): remote for branch, remote in homes.items()}
        if not homes:
            return found
        for evidence, branch in self.everyone.items():
            # A path says little: another person's `~/notes` is not this user's.
            is_telling = evidence.address or evidence.root or evidence.checkout in self.checkouts
            if branch in homes and is_telling:
                found |= dict.fromkeys(fingerprints(evidence), homes[branch])
        return found

    @cached_property
    def on_default(self) -> set[str]:
        """The fingerprints of what lives on ``default``, and has reached it."""
        there = {
            branch
            for branch in self.records
            if self.home(branch).remote == DEFAULT
            if DEFAULT in self.stored.get(self.resolve(branch).id, StoredHome()).held_by
        }
        known = (evidence for evidence, branch in self.everyone.items() if branch in there)
        by_id = {fingerprint("project", branch.id) for branch in there}
        return by_id.union(*map(fingerprints, known))

    def stored_home(self, branch: Branch) -> StoredHome | None:
        """The stored homes of the project, of those joined into it and of its checkouts, as one.

        It is None if the registry has lost that of any of these projects.
        """
        stored = [self.stored.get(member.id) for member in self.family(branch) or [branch]]
        brought = [checkout.brings for checkout in self.checkouts_in(branch)]
        if None in stored:
            return None
        home = combined(filter(None, stored + brought))
        if not self.has_followed(branch):
            kept = home.kept if home.kept in (ALONE, BY_USER, JOINED) else MOVED
            return home._replace(remote=None, kept=kept)
        has_synced_part = any(part and part.remote and not part.kept for part in stored)
        is_surprise = home.kept == BY_USER and has_synced_part and len(stored) > 1
        return home._replace(kept=JOINED) if is_surprise else home

    def why_kept(self, branch: Branch) -> str | None:
        """If the project stays here: the reason to store with whatever is made from it."""
        stored = self.stored_home(branch) or StoredHome()
        return (stored.kept or EARLIER) if self.home(branch).is_kept else None

    def checkouts_in(self, branch: Branch) -> list[Checkout]:
        return self._by_project.get(self.resolve(branch), [])

    def ever_in(self, branch: Branch) -> set[str]:
        """The ids of this machine's checkouts that are in the project, or once were.

        Those that have left count, because the notes that they wrote are still in its history.
        """
        return {checkout.id for checkout in self.checkouts_in(branch)} | {
            record.checkout
            for member in self.family(branch)
            for record in of_kind(self.records[member], CheckoutRecord)
            if record.checkout in self.checkouts
        }

    def left_for(self, checkout: Checkout) -> Branch | None:
        """The project that an ``unlink`` gave the checkout, while it is still in the old one."""
        known = self.records.get(self.resolve(checkout.branch), ()) if checkout.branch else ()
        leaves = [
            one for one in of_kind(known, Apart) if one.left.get(checkout.id, 0) > checkout.sequence
        ]
        last = max(leaves, key=lambda one: one.left[checkout.id], default=None)
        is_gone = last and KEY.fullmatch(last.project) and checkout.id in departed(known)
        return self.resolve(Branch(last.project)) if last and is_gone else None

    @cached_property
    def on_record(self) -> dict[str, tuple[Branch, CheckoutRecord]]:
        """Each checkout's project and evidence, as the store has them."""
        return checkouts_on_record(self.records, self.joined)

    @cached_property
    def everyone(self) -> dict[Evidence, Branch]:
        """Every machine's checkouts that have a project; this one's as they are now."""
        theirs = {
            Evidence(*(getattr(record, field) for field in Evidence._fields)): branch
            for checkout, (branch, record) in self.on_record.items()
            if branch.id not in self.ended and checkout not in self.checkouts
        }
        own = self.checkouts.values()
        return theirs | {self.evidence(one): self.resolve(one.branch) for one in own if one.branch}

    @cached_property
    def apart_ids(self) -> set[tuple[str, str]]:
        """The projects that no rule may join, by the ids that they have after joins and forgets."""
        survivors = {old.id: new.id for old, new in self.joined.items()}

        def present(project_id: str) -> str:
            project_id = self.present_id(survivors.get(project_id, project_id))
            return survivors.get(project_id, project_id)

        recorded = [
            (id_of(record.project), id_of(record.other))
            for known in self.records.values()
            for record in of_kind(known, Apart)
        ]
        pairs = (
            *recorded,
            *((one, other) for one, end in self.ended.items() for other in end.apart),
        )
        return {(a, b) for one, other in pairs if (a := present(one)) != (b := present(other))}

    @cached_property
    def apart_keys(self) -> set[tuple[str, str]]:
        keys = {branch.id: branch.key for branch in (*self.records, *self._by_project)}
        return {(keys[a], keys[b]) for a, b in self.apart_ids if a in keys and b in keys}

    def apart_from(self, ids: frozenset[str]) -> set[str]:
        """The ids of the projects that are kept apart from any of these."""
        return {end for pair in self.apart_ids if not ids.isdisjoint(pair) for end in pair} - ids

    @cached_property
    def _by_project(self) -> dict[Branch, list[Checkout]]:
        found = defaultdict(list)
        for checkout in self.checkouts.values():
            if checkout.branch:
                found[self.resolve(checkout.branch)].append(checkout)
        return dict(found)

    @cached_property
    def _claimed(self) -> dict[str, Elsewhere]:
        return dict(self.claims) | {
            key: Elsewhere(plain_name(remote), remote in self.policy.remotes)
            for key, remote in self.on_named_remotes.items()
        }

    def _elsewhere(self, branch: Branch, facts: Facts) -> Elsewhere | None:
        """What is known of a named remote that has the project, or once had it."""
        if facts.chosen and self._is_clone_of_moved_project(branch):
            return Elsewhere("", is_set_up=False)  # the patterns may be older than the move
        if not self._claimed:
            return None
        by_checkout = (self.elsewhere(self.checkouts[one]) for one in sorted(self.ever_in(branch)))
        by_id = self._claimed.get(fingerprint("project", branch.id))
        return by_id or next(filter(None, by_checkout), None)

    @cached_property
    def _moved_to_default(self) -> dict[str, Branch]:
        """The projects that the user moved to ``default``, by their checkouts' fingerprints."""
        moved = {
            self.resolve(branch)
            for branch in self.records
            if branch.id in self.moves
            and self.stored.get(branch.id, StoredHome()).remote == DEFAULT
        }
        clones = ((one, branch) for one, branch in self.everyone.items() if branch in moved)
        return {key: branch for one, branch in clones for key in fingerprints(one)}

    def _is_clone_of_moved_project(self, branch: Branch) -> bool:
        """Whether one of its checkouts is a clone of a project that was moved to ``default``."""
        evidence = (self.evidence(checkout) for checkout in self.checkouts_in(branch))
        keys = (key for one in evidence for key in fingerprints(one))
        return any(self._moved_to_default.get(key, branch) != branch for key in keys)

    @cached_property
    def origins_apart(self) -> set[str]:
        """Those of the projects that were moved away from ``default``, or are kept back."""
        origins = set()
        for evidence, branch in self.everyone.items():
            stored = self.stored.get(branch.id, StoredHome())
            covered = self.coverage.get(evidence.checkout, Coverage())
            has_left = stored.remote != DEFAULT and (stored.remote or branch.id in self.moves)
            is_apart = has_left or stored.kept == BY_USER or covered.local_only or covered.remotes
            if evidence.address and is_apart:
                origins.add(evidence.address)
        return origins

    @cached_property
    def _owners_on_default(self) -> set[str]:
        """Hashes of the owners that have projects there, and none that any machine keeps apart."""
        changed = {one.id for one in self.checkouts.values() if origins_given_up(one)}
        there = (
            evidence.address
            for evidence, branch in self.everyone.items()
            if (stored := self.stored.get(branch.id)) and evidence.checkout not in changed
            if stored.remote == DEFAULT and DEFAULT in stored.held_by
        )
        return owner_hashes(there) - owner_hashes(self.origins_apart) - self.heard.owners

    def members(self, branch: Branch) -> list[Member]:
        present = {checkout.id for checkout in self.checkouts_in(branch)} - self.gone
        branch = self.resolve(branch)
        unsent = {one for one, project in self.unsent if self.resolve(project) == branch}
        return [
            self._member(self.checkouts[one], branch, one in present, one in unsent)
            for one in sorted(self.ever_in(branch) | unsent)
        ]

    def _member(
        self, checkout: Checkout, branch: Branch, is_in_use: bool, has_unsent: bool
    ) -> Member:
        return Member(
            self.where(checkout),
            self.coverage[checkout.id],
            is_orphan=checkout.is_orphan,
            is_in_use=is_in_use,
            was_unlinked=not is_in_use and checkout.id in departed(self.records.get(branch, ())),
            unreadable=checkout.unreadable,
            has_unsent=has_unsent,
            goes_elsewhere=has_unsent and self._goes_elsewhere(checkout, branch),
            copy_of=self._copy_of(checkout),
            is_foreign=checkout.is_orphan and not self._was_in_home(checkout),
            is_shared=checkout.seen is None and checkout.name == ALL_PROJECTS,
            has_new_owner=is_in_use and bool(origins_given_up(checkout)),
            is_excepted=self.heard.is_excepted(checkout),
            behind=self._behind(checkout),
            may_be_behind=self._may_be_behind(checkout),
        )

    def _goes_elsewhere(self, checkout: Checkout, old: Branch) -> bool:
        """Whether it has left that project for one that has another home, or was forgotten."""
        if checkout.branch and self.resolve(checkout.branch) == self.resolve(old):
            return False
        parted = of_kind(self.records.get(self.resolve(old), ()), Apart)
        if any(checkout.id in one.left and id_of(one.project) in self.ended for one in parted):
            return True
        if checkout.branch is None:
            return False
        new, own = (self.stored_home(one) or StoredHome() for one in (checkout.branch, old))
        return bool(new.kept) or (new.remote or DEFAULT) != (own.remote or DEFAULT)

    def _copy_of(self, checkout: Checkout) -> str | None:
        """With no origin on a host, only its first commit tells that it came from a private one."""
        seen = checkout.seen
        if not seen or is_network(seen.address) or self.coverage[checkout.id].sync:
            return None
        return self._private_roots.get(seen.root)

    @cached_property
    def _private_roots(self) -> dict[str | None, str]:
        """The first commits of the checkouts that have no origin and are kept back, with where."""
        return {
            one.seen.root: self.where(one)
            for one in self.checkouts.values()
            if one.seen and one.seen.root and not one.seen.address
            if self.coverage[one.id].local_only or self.coverage[one.id].exclude
        }

    def _was_in_home(self, orphan: Checkout) -> bool:
        """Its folder's slug may be all that is known of its path."""
        slugs = (Path(path).parent.name for path in orphan.former_paths)
        return any(slug.startswith(f"{slug_of(self.user_home)}-") for slug in slugs)

    def _behind(self, checkout: Checkout) -> Boundary | None:
        """A `sync` pattern here outranks what another machine says only by its own paths."""
        found = self.heard.covering(checkout, self.where(checkout))
        is_by_path = found and found.kind == PATH and not found.remote
        return None if is_by_path and self.coverage[checkout.id].sync else found

    def _withheld_by(self, branch: Branch) -> Boundary | None:
        if branch not in self.lost_on_default:
            return None
        members = (one for one, project in self.everyone.items() if project == branch)
        theirs = (one for one in members if one.checkout not in self.checkouts)
        return next(filter(None, map(self.heard.covering_theirs, theirs)), None)

    def _may_be_behind(self, checkout: Checkout) -> Boundary | None:
        if not (checkout.seen and self.heard.open_ended) or self.heard.is_excepted(checkout):
            return None
        is_trusted = owner_hashes([checkout.seen.address]) & self._owners_on_default
        return None if is_trusted else self.heard.open_ended


def origins_given_up(checkout: Checkout) -> set[str]:
    """The checkout's former origins that have another owner than its present one."""
    owner = owner_of(checkout.seen.address) if checkout.seen else None
    former = checkout.former_origins if owner else ()
    return {origin for origin in former if owner_of(origin) not in (None, owner)}


def fingerprints(evidence: Evidence) -> list[str]:
    """Hashes by which another machine can recognise a clone of this checkout.

    There is one of its origin, and one of its root commit and name. With neither, it is one of its
    path below the home directory.
    """
    origin, root, place = evidence.address, evidence.root, evidence.place
    found = [fingerprint("origin", origin)] if origin else []
    found += [fingerprint("root", root, evidence.name)] if root else []
    return found or ([fingerprint("place", place)] if place else [])
