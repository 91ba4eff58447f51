"""A remote that holds the store's branches as encrypted bundles, all on one branch.

Each push adds a bundle by compare-and-swap on that branch, so concurrent pushes take turns.
"""

import contextlib
import hmac
import random
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pyrage

from memsync.remote import keys
from memsync.remote.checks import fetch_tips, require_not_foreign, temporary_repository
from memsync.remote.interface import (
    ENCRYPTED_BRANCH,
    FORMAT,
    STALE,
    AnotherKey,
    Branches,
    Refusal,
    RemoteError,
    Update,
    differing,
    own,
    require_known_format,
    require_no_plain,
)
from memsync.remote.plain import BaseRemote
from memsync.remote.repository import Mirror, Repository, RepositoryError, lines
from memsync.remote.transport import AS_A_PACK, Transport
from memsync.system.refs import read_refs

# Git bundles (gitformat-bundle(5), version 2), made from and read into the store.


_UNPACK_LIMIT = 100  # git's own: fewer objects than this are not worth a pack


def create_bundle(store: Repository, tips: Mapping[str, str], known: Collection[str]) -> bytes:
    """Bundle ``tips`` for a reader who has the ``known`` commits.

    The header is written here because ``git bundle`` takes only refs that exist in the store.
    """
    revisions = [*tips.values(), *(f"^{commit}" for commit in known)]
    command = ("pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset")
    try:
        pack = store.run(*command, stdin=lines(revisions))
    except RepositoryError:
        if not known:
            raise
        return create_bundle(store, tips, ())  # the store no longer has one of them
    header = [
        "# v2 git bundle",
        *(f"-{commit} " for commit in sorted(known)),
        *(f"{commit} refs/heads/{branch}" for branch, commit in sorted(tips.items())),
        "",
    ]
    return lines(header) + pack


def tips_of_bundle(bundle: bytes) -> Branches:
    header = bundle[: bundle.index(b"\n\n")].decode().splitlines()
    refs = (line.split(" refs/heads/") for line in header if line[0] not in "#-")
    return {branch: commit for commit, branch in refs}


def unpack_bundle(store: Repository, bundle: bytes) -> None:
    pack = bundle[bundle.index(b"\n\n") + 2 :]
    if int.from_bytes(pack[8:12]) < _UNPACK_LIMIT:
        store.run("unpack-objects", "-q", stdin=pack)
    else:
        store.run("index-pack", "--stdin", stdin=pack)


# The commits of the encrypted branch, as docs/format.md describes them.


_README = b"""# Encrypted memsync notes

Each `.age` file is a git bundle, encrypted with age. A large one goes on in `.age.001` and so on.
Change nothing on this branch.
To read the notes without memsync, run this in a clone, with the key in `../key.txt`:

    git init --object-format=sha1 ../notes
    for file in *.age; do
        cat "$file"* | age --decrypt --identity ../key.txt > ../bundle
        git -C ../notes fetch ../bundle '+refs/heads/*:refs/remotes/memsync/*'
    done
"""
FILE_BYTES = 48 << 20  # GitHub warns of a file over 50 MiB, and refuses one over 100
_BUNDLE = re.compile(r"^100644 blob (\w+) +(\d+)\t(\d+)-(\d+)\.age(?:\.\d+)?$", re.MULTILINE)
_SEALED = re.compile(rb"(.*\nKey: (\w+)\n)Seal: (\w+)\n", re.DOTALL)


@dataclass(frozen=True)
class Bundle:
    """One encrypted bundle, covering the pushes numbered ``first`` to ``last``."""

    first: int
    last: int
    blobs: tuple[str, ...]  # its files, in order
    size: int
    tips: Branches


@dataclass(frozen=True)
class Snapshot:
    """One commit of the encrypted branch, or the lack of one."""

    commit: str | None = None
    bundles: tuple[Bundle, ...] = ()

    @property
    def branches(self) -> Branches:
        return branches_after(self.bundles)


def branches_after(applied: Sequence[Bundle]) -> Branches:
    return {branch: commit for bundle in applied for branch, commit in bundle.tips.items()}


class Sealer:
    """Writes and verifies snapshots in ``repository``, which only ever holds ciphertext."""

    def __init__(self, repository: Repository, key: str, shown: str) -> None:
        key = keys.parse(key)
        self._repository = repository
        self._shown = shown
        self._identity = pyrage.x25519.Identity.from_str(key)
        # Anyone who learns the public key can make a valid age file, but not a valid seal.
        self._seal_key = hmac.digest(key.encode(), b"memsync seal", "sha256")
        self.key_id = hmac.digest(key.encode(), b"memsync key id", "sha256")[:8].hex()

    def verify(self, commit: str) -> None:
        content, number = self._repository.read(commit, f"{commit}:format")
        if content is None:
            raise RepositoryError(f"{self._repository.path} has lost commit {commit}.")
        require_known_format(number or b"", self._shown)
        found = _SEALED.fullmatch(content)
        if found and found[2] != self.key_id.encode():
            raise AnotherKey(
                f"{self._shown} is encrypted with another key than this machine's, as "
                "after a rotation.",
                safe="All changes are recorded here, and will be pushed once it has that key.",
            )
        if not found or not hmac.compare_digest(found[3], self._seal(found[1])):
            raise self.tampered()

    def read(self, commit: str, earlier: Snapshot) -> Snapshot:
        """Verify, then decrypt the bundles that ``earlier`` does not have."""
        self.verify(commit)
        seen = {bundle.blobs: bundle.tips for bundle in earlier.bundles}
        listed = _BUNDLE.findall(self._repository.run("ls-tree", "--long", commit).decode())
        files: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)  # the size of each blob
        for blob, size, first, last in listed:
            files[int(first), int(last)][blob] = int(size)
        new = [tuple(sizes) for sizes in files.values() if tuple(sizes) not in seen]
        wanted = [blob for blobs in new for blob in blobs]
        contents = dict(zip(wanted, self._repository.read(*wanted), strict=True)) if new else {}
        for blobs in new:
            seen[blobs] = own(tips_of_bundle(self._decrypt([contents[blob] for blob in blobs])))
        found = (
            Bundle(first, last, tuple(sizes), sum(sizes.values()), seen[tuple(sizes)])
            for (first, last), sizes in files.items()
        )
        return Snapshot(commit, tuple(found))

    def open(self, bundle: Bundle) -> bytes:
        return self._decrypt(self._repository.read(*bundle.blobs))

    def encrypt(self, content: bytes, first: int, last: int) -> Bundle:
        ciphertext = pyrage.encrypt(content, [self._identity.to_public()])
        blobs = tuple(
            self._repository.write("blob", ciphertext[start : start + FILE_BYTES])
            for start in range(0, len(ciphertext), FILE_BYTES)
        )
        return Bundle(first, last, blobs, len(ciphertext), tips_of_bundle(content))

    def write(self, parent: str | None, content: Sequence[Bundle]) -> Snapshot:
        files = {}
        for bundle in content:
            name = f"{bundle.first:010}-{bundle.last:010}.age"
            files[name], *rest = bundle.blobs
            files |= {f"{name}.{number:03}": blob for number, blob in enumerate(rest, 1)}
        files["README.md"] = self._repository.write("blob", _README)
        files["format"] = self._repository.write("blob", b"%d\n" % FORMAT)
        listing = lines(f"100644 blob {blob}\t{name}" for name, blob in files.items())
        # The date only counts pushes: git wants it to rise, and it should tell nothing.
        person = f"memsync <memsync@invalid> {10**9 + (content[-1].last if content else 0)} +0000"
        body = lines(
            [
                f"tree {self._repository.run('mktree', stdin=listing).decode().strip()}",
                *([f"parent {parent}"] if parent else []),
                f"author {person}",
                f"committer {person}",
                "\nUpdate encrypted notes\n",
                f"Key: {self.key_id}",
            ]
        )
        commit = self._repository.write("commit", body + b"Seal: %s\n" % self._seal(body))
        return Snapshot(commit, tuple(content))

    def seal_file(self, content: bytes) -> bytes:
        """An age file, whose first line inside is the seal of the rest."""
        sealed = self._seal(b"file " + content) + b"\n" + content
        return bytes(pyrage.encrypt(sealed, [self._identity.to_public()]))

    def open_file(self, data: bytes) -> bytes:
        """Empty if it was made with another key, or with none."""
        with contextlib.suppress(RemoteError):
            seal, _, content = self._decrypt([data]).partition(b"\n")
            if hmac.compare_digest(seal, self._seal(b"file " + content)):
                return content
        return b""

    def tampered(self) -> RemoteError:
        return RemoteError(
            "tampered",
            f"The branch {ENCRYPTED_BRANCH} of {self._shown} was altered by someone without the "
            "key. Find out who can write there. Once the branch is deleted, memsync fills it "
            "again.",
            safe="Nothing was taken from it, and nothing was pushed.",
        )

    def _seal(self, body: bytes) -> bytes:
        return hmac.digest(self._seal_key, body, "sha256").hex().encode()

    def _decrypt(self, parts: Sequence[bytes | None]) -> bytes:
        if None in parts:
            raise RepositoryError(f"{self._repository.path} has lost a bundle.")
        try:
            return bytes(pyrage.decrypt(b"".join(filter(None, parts)), [self._identity]))
        except pyrage.DecryptError:
            raise self.tampered() from None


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
        self._snapshot = Snapshot()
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
        self._snapshot = self._sealer.read(commit, earlier) if commit else Snapshot()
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
        self._snapshot = Snapshot()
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
