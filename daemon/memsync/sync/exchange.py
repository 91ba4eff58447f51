"""Meeting the other machines at one remote: fetch and merge, and push.

The network is used outside the store's lock, so a remote that hangs never delays recording. Where
both locks are held, the network's is taken first.
"""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import replace

from memsync import health
from memsync.errors import MemsyncError
from memsync.migrate import remotes as old_remotes
from memsync.projects import outgoing, stored_homes
from memsync.projects.registry import DEFAULT
from memsync.remote.interface import AnotherKey, Refusal, Remote, RemoteError, SetUp, Update
from memsync.remote.url import without_credentials
from memsync.store import grafts, layout
from memsync.store.format import require_known_format, word_in
from memsync.store.messages import one_line
from memsync.store.repository import Store
from memsync.sync import (
    arrivals,
    handoffs,
    machines,
    moving,
    remotes,
    rewriting,
    taking_in,
    unlinking,
    vetting,
)
from memsync.sync.look import Looked
from memsync.sync.machine import Machine, SettingsChanged
from memsync.sync.remotes import note_remote
from memsync.sync.transaction import Transaction
from memsync.sync.vetting import Refusals, Rejected, erasure_refused, push_refused
from memsync.system import lock
from memsync.system.refs import read_refs
from memsync.system.stored import JsonObject

ATTEMPTS = 8


class Left(MemsyncError):
    """Another machine has moved to another remote, and said so on this one."""

    kind = "left"


class Exchange:
    def __init__(self, machine: Machine, remote: Remote, name: str = DEFAULT) -> None:
        self.machine = machine
        self.remote = remote
        self.name = name
        self._mirror = layout.mirror_of(name)
        self.pushes = 0  # so far
        self.others_pushes = 0  # that fetches have shown so far; several can look like one
        self._last_seen: dict[str, str] | None = None  # the mirror, after a fetch or a push
        self.looked = Looked()  # on the way, since the last fetch or push began
        # The store and its mirror at the last merge. A store that was made anew is another object.
        self._merged: tuple[Store, dict[str, str]] | None = None
        self._has_unheard = False  # that merge left something, which another remote may explain
        self._handoffs_left: str | None = None  # why the remote keeps those that it had
        self._refused = Refusals()
        self._was_unfit = False  # by its last check, as of the last fetch

    @property
    def uncleared(self) -> MemsyncError | None:
        """Why the remote may still have erased text, though it has taken every branch."""
        if self.remote.is_unpruned:
            return MemsyncError(
                f"The remote {self.name} is busy, so its old files are still there."
            )
        has_some = self.remote.handoffs_commit is not None
        return MemsyncError(f"{self._handoffs_left}.") if self._handoffs_left and has_some else None

    def fetch(self) -> Looked:
        """Merge what the remote has into the store, and write the folders that this changes."""
        before = self._merged
        with self._meeting():
            self._fetch()
            if self._was_unfit:  # a fetch must not clear that error
                vetting.require_fit(self.machine, self.remote, self.name)
            if not (health.unpushed(self.machine.paths, self.name) or self._was_damaged()):
                note_remote(self.machine, None, news=before != self._merged, name=self.name)
        return self.looked

    def push(self) -> Looked:
        """Send the remote what it may have and lacks.

        It fetches first only if this object has not fetched since it was made or last failed. If
        the push finds that the remote has moved, it fetches, merges and pushes again.
        """
        before = self.pushes
        with self._meeting():
            if self._merged is None:
                with self.machine.locked() as tx:
                    if not (self.prepare_push(tx) or handoffs.is_due(tx, self.name)):
                        return self.looked
                self._fetch()
            rejected = self._push()
            if not rejected:  # or they might get there before their project, or its erasure
                pushes, self._handoffs_left, _ = handoffs.push(self.machine, self.remote, self.name)
                self.pushes += pushes
            self.remote.verify_if_due(self.machine.clock())
            if rejected:
                raise rejected
            note_remote(self.machine, None, news=self.pushes > before, name=self.name)
        return self.looked

    def prepare_push(self, tx: Transaction) -> list[Update]:
        """Bring the store and the homes up to date, and list what a push would send now."""
        store, theirs = tx.store, tx.store.refs(self._mirror)
        remotes.bind(tx, self.name)
        _read_leaving_checkouts(tx, self.name, theirs)
        if self._merged is not None:
            machines.renew(tx, self.name)
            if self._has_unheard:
                self._take_in(tx, theirs)
        self.looked.add(self.machine.look_locked(tx, create=False))

        ours, behind = store.refs(layout.HEADS), {branch.name for branch in rewriting.behind(tx)}
        ours[layout.FORMAT_BRANCH] = old_remotes.upgraded(store, theirs)
        found = [
            u
            for u in outgoing.updates(tx.snapshot, self.name, ours, theirs)
            if u.branch not in behind
        ]
        left = unlinking.removals(tx, self.name, theirs) | moving.replacements(
            tx, self.name, theirs
        )
        found += (Update(name, theirs[name], commit) for name, commit in left.items())
        if self._merged is not None:  # else it is not known what the board says by now
            found += machines.updates(tx, self.name, theirs.get(layout.BOARD_BRANCH))
        return list(filter(None, (_if_safe(tx, update) for update in found)))

    @contextlib.contextmanager
    def _meeting(self) -> Iterator[None]:
        """Hold this remote's lock for a fetch or a push, and note any error for ``status``."""
        self.looked = Looked()
        with lock.hold(self.machine.paths.network_lock_of(self.name), self.machine.patience):
            try:
                yield
            except SettingsChanged:
                raise
            except MemsyncError as error:
                self._merged = None
                remotes.reword(error, self.machine.settings.entry_for(self.name))
                if isinstance(error, AnotherKey):
                    vetting.note_another_key(self.machine, self.remote, self.name)
                    if self.machine.paths.former_keys_of(self.name):
                        rotate = remotes.key_command("rotate", self.name)
                        error.message += (
                            f" If the remote has gone back to a former key, run `{rotate}` instead."
                        )
                note_remote(self.machine, error, name=self.name)
                raise

    def _was_damaged(self) -> bool:
        """A fetch does not meet old damage, so only the check after a push can clear that."""
        return remotes.last_state(self.machine, self.name).kind == "damaged"

    def _fetch(self) -> None:
        if self._merged is None or not self.machine.paths.store.exists():
            with self.machine.locked():
                pass  # which makes the store, and refuses one of a newer format
        before = read_refs(self.machine.paths.store, self._mirror)
        self.remote.fetch()
        with self.machine.locked() as tx:
            theirs, word = tx.store.refs(self._mirror), {}
            if _has_lost_history(tx.store, before, theirs):
                tx.registry.set_erasing(True)
            self.others_pushes += self._last_seen not in (None, theirs)
            self._last_seen = theirs
            if (tx.store, theirs) != self._merged or self._has_unheard:
                word = self._merge(tx, theirs)
                self.looked.add(self.machine.look_locked(tx, create=False))
                self.looked.moved |= tx.registry.erasing
                self._merged = tx.store, theirs
            self._was_unfit = vetting.has_failed(tx, self.remote, self.name)
        if word:
            raise self._left(word)
        if not tx.is_rehearsal:
            handoffs.take_in(self.machine, self.remote, self.name)

    def _merge(self, tx: Transaction, theirs: dict[str, str]) -> JsonObject:
        """Merge the mirror into the store.

        Returns the word if a machine has left this remote, or else nothing.
        """
        format_commit = theirs.get(layout.FORMAT_BRANCH)
        word = word_in(tx.store, format_commit) if format_commit else {}
        if format_commit:
            require_known_format(tx.store, format_commit, "The remote")
        remotes.bind(tx, self.name)
        board = machines.published(tx.store, theirs.get(layout.BOARD_BRANCH))
        if board.id:
            remotes.recognise(tx, self.name, board.id)
        machines.hear(tx, self.name, board)
        self._take_in(tx, theirs)
        return word

    def _take_in(self, tx: Transaction, theirs: dict[str, str]) -> None:
        translated = old_remotes.translated(tx, theirs)
        found = list(arrivals.take_branches(self.machine, tx, self.name, translated))
        self.machine.report.note(f"merges {self.name}", found)
        is_on_its_way = not all(map(tx.snapshot.has_followed, tx.catalog.projects))
        self._has_unheard = is_on_its_way or any(item.kind == "home" for item in found)

    def _left(self, word: JsonObject) -> Left:
        remote = self.machine.settings.entry_for(self.name)
        who = one_line(str(word.get("machine")))[:64]
        return Left(
            f"{who} has moved to another remote, so nothing is pushed to "
            f"{without_credentials(remote.url)} any more. `{remotes.set_up_command(remote)}` goes "
            f"on with it after all. `memsync remote list` on {who} shows the new address. "
            "To follow:",
            safe="All changes are recorded here.",
            fix=remotes.set_up_again(remote, SetUp("NEW_REMOTE")),
        )

    def _push(self) -> Rejected | None:
        rejected: dict[str, Refusal] = {}
        refusals: dict[str, Refusal] = {}
        kept: dict[str, Refusal] = {}  # the branches whose erased text the host would not let go
        has_lost_each_race = False
        vetting.require_fit(self.machine, self.remote, self.name)
        for _ in range(ATTEMPTS):
            with self.machine.locked() as tx:
                self.machine.require_current_settings()
                updates = [u for u in self.prepare_push(tx) if u.branch not in rejected]
                updates = _first_things_first(_covering(tx, updates, kept))
                self._note_leaving(tx, updates)
                ours = tx.store.refs(layout.HEADS)
            if not updates or layout.FORMAT_BRANCH in rejected:
                break
            refusals = self._send(updates)
            for update in updates:
                if (why := refusals.get(update.branch)) and not why.stale:
                    (kept if update.erases else rejected)[update.branch] = why
            of_projects = (update for update in updates if layout.branch_named(update.branch))
            sent_another = any(u.new not in (None, ours.get(u.branch)) for u in of_projects)
            if sent_another or any(refusal.stale for refusal in refusals.values()):
                self._fetch()
            elif not any(map(_leads_to_more, updates)):
                break
        else:
            has_lost_each_race = any(refusal.stale for refusal in refusals.values())
        if kept:
            return erasure_refused(kept)
        if rejected:
            with self.machine.locked() as tx:
                return push_refused(tx, self.name, rejected)
        if has_lost_each_race:
            reasons = "; ".join({one.reason for one in refusals.values() if one.stale})
            raise RemoteError("busy", f"The remote is busy ({reasons}).", fix="memsync sync")
        return None

    def _send(self, updates: list[Update]) -> dict[str, Refusal]:
        """Push these, except those that the host has refused lately. Returns all refusals."""
        now = self.machine.clock()
        refusals = self._refused.among(updates, now)
        if fresh := [update for update in updates if update.branch not in refusals]:
            refusals |= self.remote.push(fresh)
            self._refused.add(fresh, refusals, now)
            self.pushes += 1
            self._last_seen = read_refs(self.machine.paths.store, self._mirror)
            self.looked.moved |= any(update.erases for update in fresh)
        return refusals

    def _note_leaving(self, tx: Transaction, updates: list[Update]) -> None:
        """Store, for each project that is about to be pushed, that this remote has it.

        That is done before the push. After a crash, the registry may then name a remote that lacks
        a project, but never miss one that has it, which ``forget`` would not reach.
        """
        now = tx.snapshot
        for update in updates:
            branch = layout.branch_named(update.branch)
            if update.erases:  # a fetch may have brought back what was erased here
                tx.registry.set_erasing(True)
            if branch and update.new and now.home(branch).remote == self.name:
                stored_homes.note_pushed(tx.registry, branch.id, self.name)


def _has_lost_history(store: Store, before: dict[str, str], after: dict[str, str]) -> bool:
    """Whether a project was rewritten or deleted on the remote between two fetches.

    What the first one brought is then still in the store, even if it was never taken in.
    """
    return any(
        name not in after or not store.contains(after[name], commit)
        for name, commit in before.items()
        if after.get(name) != commit and layout.branch_named(name)
    )


def _if_safe(tx: Transaction, update: Update) -> Update | None:
    """A branch that has not taken in the remote's would overwrite it, and is not pushed."""
    store, old, new = tx.store, update.old, update.new
    if not (old and new) or store.contains(new, old):
        return update
    if layout.branch_named(update.branch) and taking_in.has_taken_in(
        tx, new, grafts.uncovered(store, old)
    ):
        return replace(update, is_rewrite=True)
    return None


def _covering(tx: Transaction, updates: list[Update], kept: Collection[str]) -> list[Update]:
    """Where the host has refused a rewrite, the new history is sent on top of the old."""
    found = []
    for update in updates:
        if update.branch not in kept:
            found.append(update)
        elif update.old and update.new not in (None, grafts.uncovered(tx.store, update.old)):
            cover = grafts.cover(tx.store, str(update.new), update.old)
            found.append(Update(update.branch, update.old, cover))
    return found


def _first_things_first(updates: list[Update]) -> list[Update]:
    """A remote's new format goes ahead alone. It stops a machine that would misread the rest."""
    ahead = [one for one in updates if one.branch == layout.FORMAT_BRANCH and one.old]
    return ahead or updates


def _leads_to_more(update: Update) -> bool:
    """Whether another push may be due after this one: a deletion waits for its entry, for one."""
    is_ahead = update.branch == layout.FORMAT_BRANCH and update.old is not None
    return is_ahead or update.erases or layout.project_of_entry(update.branch) is not None


def _read_leaving_checkouts(tx: Transaction, remote: str, theirs: dict[str, str]) -> None:
    """Read again the checkouts of the projects that are about to be pushed.

    The user may have run ``git remote add`` in one since its last look, with an address that a
    pattern such as ``local_only`` covers. Then the project must not leave.
    """
    if not tx.patterns.keeping:
        return
    now = tx.snapshot
    for branch, project in tx.catalog.projects.items():
        if project.tip != theirs.get(branch.name) and now.home(branch).remote == remote:
            for path in filter(None, [checkout.path for checkout in now.checkouts_in(branch)]):
                tx.tracker.follow(path, unless_blank=True)
