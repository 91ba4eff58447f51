"""A remote that holds the store's branches as encrypted bundles, all on one branch.

Each push adds a bundle by compare-and-swap on that branch, so concurrent pushes take turns.
"""

import contextlib
import random
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from memsync.remote.bundles import (
    Bundle,
    SealedCommit,
    Sealer,
    branches_after,
    create_bundle,
    unpack_bundle,
)
from memsync.remote.checks import fetch_tips, require_not_foreign, temporary_repository
from memsync.remote.interface import (
    ENCRYPTED_BRANCH,
    STALE,
    Branches,
    Refusal,
    RemoteError,
    Update,
    differing,
    require_no_plain,
)
from memsync.remote.plain import BaseRemote
from memsync.remote.repository import Mirror, Repository, RepositoryError, lines
from memsync.remote.transport import AS_A_PACK, Transport
from memsync.system.refs import read_refs

# Fetching and pushing.


CHECKPOINT_EVERY = 32
_CHECKPOINT_BYTES = 32 << 20  # hosts refuse large files
_ATTEMPTS = 8

T = TypeVar("T")


class EncryptedRemote(BaseRemote):
    _is_one_chain = True

    def __init__(
        self, transport: Transport, store: Path, scratch: Path, mirror: str, key: str
    ) -> None:
        super().__init__(transport, store, scratch, mirror)
        self._key = key
        self._cache = Repository(transport.git, self._scratch / "encrypted.git")
        self._copy = Mirror(self._cache, "refs/fetched/")
        self._sealer = Sealer(self._cache, key, transport.shown)
        self._snapshot = SealedCommit()
        self.key_id = self._sealer.key_id

    def change_key(self, key: str) -> Refusal | None:
        """Replace all that the remote has by the same under another key. Then close this."""
        old, new = self._sealer, Sealer(self._cache, key, self._transport.shown)
        refusal = None
        for _ in range(_ATTEMPTS):
            self._sealer = old
            self.fetch()
            self._sealer = new
            refusal = self._publish({}, erasing=True) if self._snapshot.commit else None
            if refusal != STALE:
                break
        self._prune()
        return refusal

    def _sealed(self, data: bytes) -> bytes:
        return self._sealer.seal_file(data)

    def _opened(self, data: bytes) -> bytes:
        return self._sealer.open_file(data)

    def _present_branches(self) -> Branches:
        self._with_cache(self._refresh)
        return self._snapshot.branches

    def _check(self, scratch: Path) -> None:
        branches = self._transport.branches()
        if ENCRYPTED_BRANCH not in branches:
            require_not_foreign(self._transport, branches, scratch)
        require_no_plain(branches, self._transport.shown)
        with temporary_repository(self._transport, scratch) as repository:
            names = [name for name in branches if name == ENCRYPTED_BRANCH]
            for commit in fetch_tips(self._transport, repository, names).values():
                Sealer(repository, self._key, self._transport.shown).verify(commit)

    def _fetch(self) -> None:
        def attempt() -> None:
            self._refresh()
            present = self._mirror.read()
            self._unpack(present)
            self._mirror.replace(present, self._snapshot.branches)

        self._with_cache(attempt)

    def _send(self, updates: Sequence[Update]) -> dict[str, Refusal]:
        return self._with_cache(lambda: self._swap(updates))

    def _swap(self, updates: Sequence[Update]) -> dict[str, Refusal]:
        for attempt in range(_ATTEMPTS):
            remembered = self._snapshot.branches
            # A push proves that the snapshot was current. Any other answer needs a look.
            if (
                attempt
                or self._snapshot.commit is None
                or any(remembered.get(u.branch) != u.old or u.old == u.new for u in updates)
            ):
                self._refresh()
            current = self._snapshot.branches
            if self._has_news_of_itself(current):
                return {update.branch: STALE for update in updates}
            pending = [u for u in updates if current.get(u.branch) != u.new]
            refused = {u.branch: STALE for u in pending if current.get(u.branch) != u.old}
            changes = {u.branch: u.new for u in pending if u.branch not in refused}
            erasures = {u.branch for u in pending if u.erases and u.branch in changes}
            refusal = self._publish(changes, erasing=bool(erasures)) if changes else None
            if refusal is None:
                return refused
            if refusal != STALE:
                # A host that forbids the rewriting that erasure needs may still take the rest.
                rest = [u for u in updates if u.branch in changes.keys() - erasures]
                if rest and erasures and not refusal.stale:
                    return refused | dict.fromkeys(erasures, refusal) | self._swap(rest)
                return refused | dict.fromkeys(changes, refusal)
            time.sleep(random.uniform(0, 0.02 * attempt))
        return refused | dict.fromkeys(changes, STALE)

    def _publish(self, changes: dict[str, str | None], *, erasing: bool) -> Refusal | None:
        old = self._snapshot
        wanted = {name: commit for name, commit in (old.branches | changes).items() if commit}
        number = 1 if erasing or not old.bundles else old.bundles[-1].last + 1
        kept = [] if erasing else _kept(old.bundles, number)
        if len(kept) < len(old.bundles):
            self._unpack(self._mirror.read())  # this bundle holds other machines' work too
        before = branches_after(kept)
        if tips := differing(wanted, before):
            content = create_bundle(self._store, tips, {before[b] for b in tips if b in before})
            kept.append(self._sealer.encrypt(content, kept[-1].last + 1 if kept else 1, number))
        # Without a parent, no earlier bundle stays reachable.
        new = self._sealer.write(None if erasing else old.commit, kept)
        update = Update(ENCRYPTED_BRANCH, old.commit, new.commit, is_rewrite=erasing)
        if erasing:
            self._note_erased([old.commit])
        if refused := self._transport.push(self._cache, [update]):
            return refused[ENCRYPTED_BRANCH]
        self._cache.run("update-ref", f"refs/fetched/{ENCRYPTED_BRANCH}", str(new.commit))
        self._snapshot = new
        if erasing and old.commit:
            self._pack_cache("--prune=now")
        elif number % CHECKPOINT_EVERY == 0:
            self._pack_cache("--auto")
        return None

    def _refresh(self) -> None:
        """Bring the snapshot up to date. Changes nothing in the store."""
        branches = self._transport.branches()
        require_no_plain(branches, self._transport.shown)
        commit = branches.get(ENCRYPTED_BRANCH)
        if commit is not None and commit == self._snapshot.commit:
            return
        cached = read_refs(self._cache.path, "refs/fetched/").get(ENCRYPTED_BRANCH)
        if commit is not None and commit != cached:
            commit = self._download()
        earlier = self._snapshot
        self._snapshot = self._sealer.read(commit, earlier) if commit else SealedCommit()
        if not commit or not cached or commit == cached:
            return
        # While the first bundle stays, nothing was erased.
        if earlier.bundles[:1] != self._snapshot.bundles[:1] and self._was_rewritten(cached):
            self._pack_cache("--prune=now")
        elif any(bundle.first < bundle.last for bundle in self._snapshot.bundles[-1:]):
            self._pack_cache("--auto")

    def _download(self) -> str | None:
        try:
            fetched = self._transport.fetch(self._cache, [ENCRYPTED_BRANCH], AS_A_PACK)
        except RemoteError as error:
            if error.kind == "refused" and self._cache_is_damaged():
                raise RepositoryError(error.message) from error
            raise
        return fetched.get(ENCRYPTED_BRANCH)

    def _unpack(self, present: Branches) -> None:
        """Give the store the objects of every branch that differs from the mirror."""
        changed = differing(self._snapshot.branches, present)
        if not changed:
            return
        known = [f"^{present[branch]}" for branch in changed if branch in present]
        for needed in (_missing(self._snapshot.bundles, present), self._snapshot.bundles):
            for bundle in needed:
                unpack_bundle(self._store, self._sealer.open(bundle))
            walk = ("rev-list", "--objects", "--quiet", "--stdin")
            if not self._store.attempt(*walk, stdin=lines([*changed.values(), *known])).returncode:
                return
        raise RepositoryError(
            f"History is missing from {self._store.path}, and {self._transport.shown} lacks it.",
            fix="memsync doctor",
        )

    def _with_cache(self, action: Callable[[], T]) -> T:
        """The cache of ciphertext may be gone or damaged at any time; then it starts afresh."""
        if not (self._cache.path / "HEAD").exists():
            self._reset_cache()
        try:
            return action()
        except RepositoryError:
            if not self._cache_is_damaged():
                raise
            self._reset_cache()
            return action()

    def _reset_cache(self) -> None:
        self._snapshot = SealedCommit()
        self._scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.rmtree(self._cache.path, ignore_errors=True)
        self._cache.create()

    def _cache_is_damaged(self) -> bool:
        locked = any((self._cache.path / "refs").rglob("*.lock"))
        return locked or self._cache.attempt("fsck", "--no-dangling").returncode > 0

    def _was_rewritten(self, old: str) -> bool:
        ancestry = ("merge-base", "--is-ancestor", old, str(self._snapshot.commit))
        return self._cache.attempt(*ancestry).returncode != 0

    def _pack_cache(self, option: str) -> None:
        with contextlib.suppress(RepositoryError):
            settings = ("-c", "gc.auto=2048", "-c", "gc.autoDetach=false")
            self._cache.run(*settings, "gc", "--quiet", "--force", option)


def _kept(existing: Sequence[Bundle], number: int) -> list[Bundle]:
    """The bundles that push ``number`` leaves in place; its own bundle covers the others.

    Every 32nd push covers the last 32, every 1,024th the last 1,024, and so on. A new machine
    reads few bundles, and no change is uploaded more than a few times.
    """
    span = 1
    while number % (span * CHECKPOINT_EVERY) == 0:
        span *= CHECKPOINT_EVERY
    kept, size = list(existing), 0
    while kept and kept[-1].first > number - span and size + kept[-1].size < _CHECKPOINT_BYTES:
        size += kept.pop().size
    return kept


def _missing(existing: Sequence[Bundle], present: Branches) -> list[Bundle]:
    """The bundles that move a branch past where the mirror has it, oldest first."""
    reached: set[str] = set()
    needed = []
    for bundle in reversed(existing):
        reached |= {name for name, commit in bundle.tips.items() if present.get(name) == commit}
        if bundle.tips.keys() - reached:
            needed.append(bundle)
    return needed[::-1]
