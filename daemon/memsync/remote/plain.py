"""What all remotes do alike, and the plain one, whose branches are the store's own."""

import contextlib
import random
import shutil
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from memsync.remote import audit, checks, damage, directory
from memsync.remote.checks import require_not_foreign, temporary_repository
from memsync.remote.interface import (
    FORMAT_BRANCH,
    HANDOFFS_BRANCH,
    STALE,
    Branches,
    Refusal,
    Remote,
    RemoteError,
    Update,
    differing,
    is_own,
    own,
    require_plain,
)
from memsync.remote.repository import Mirror, Repository, lines
from memsync.remote.transport import Transport, is_for_memsync
from memsync.store import layout
from memsync.store.layout import MIRROR
from memsync.system import disk
from memsync.system.git import Git

# What plain and encrypted remotes do alike.


_MEND_EVERY = 60  # seconds
_HANDOFFS = "handoffs"  # the one file of their branch
_LARGEST_HANDOFFS = 16 << 20
_ERASED = "erased"  # the file that lists the commits whose history a path remote has yet to lose


class BaseRemote:
    _is_one_chain = False  # every push goes on top of the one before
    key_id: str | None = None

    def __init__(self, transport: Transport, store: Path, scratch: Path, mirror: str) -> None:
        self._transport = transport
        self._store = Repository(transport.git, store.absolute())
        self._mirror = Mirror(self._store, mirror)
        self._scratch = scratch.absolute()
        self._copy = self._mirror  # the very objects and branches that the remote has
        self._mend_at = float("-inf")

    @property
    def local_path(self) -> Path | None:
        return self._transport.local_path

    @property
    def can_wait(self) -> bool:
        return self._transport.can_wait

    def wait_for_change(self, stop: threading.Event) -> bool:
        return self._transport.wait_for_change(stop)

    def poll(self) -> bool:
        return self._transport.poll()

    def stop_polling(self) -> None:
        self._transport.stop_polling()

    def is_public(self) -> bool | None:
        return checks.is_public(self._transport)

    def is_empty(self) -> bool:
        return not any(map(is_for_memsync, self._transport.branches()))

    def close(self) -> None:
        self._transport.close()

    def check(self) -> None:
        with self._naming_damage(self._scratch):
            self._check(self._scratch)

    def examine(self, scratch: Path) -> None:
        damage.require_nothing_to_mend(self._transport, self._copy)
        with self._naming_damage(scratch):
            self._check(scratch)
            with temporary_repository(self._transport, scratch) as empty:
                self._transport.require_writable(empty)
        try:
            damage.require_whole(self._transport, scratch)
        except RemoteError as error:
            if error.kind != "timeout":  # a long history on a slow line is no fault
                raise

    def verify(self) -> None:
        damage.require_whole(self._transport, self._scratch)

    def verify_if_due(self, now: float) -> None:
        audit.verify_if_due(self._transport, self._scratch, now)

    def fetch(self) -> None:
        with self._mended():
            self._fetch()
            self._prune()

    def push(self, updates: Sequence[Update]) -> dict[str, Refusal]:
        if strangers := [update.branch for update in updates if not is_own(update.branch)]:
            raise ValueError(f"not branches that memsync shares: {strangers}")
        if not updates:
            return {}
        with self._mended():
            refused = dict(self._send(updates))
            sent = {u.branch: u.new for u in updates if u.branch not in refused}
            self._mirror.update(sent)
            self._prune()
            reasons = "\n".join(refusal.reason for refusal in refused.values())
            damage.confirm_damage(self._transport, self._scratch, reasons)
        if refused:
            self._mend_at = float("-inf")
        return refused

    @property
    def handoffs_commit(self) -> str | None:
        return self._transport.handoffs_commit

    @property
    def is_unpruned(self) -> bool:
        return bool(self.local_path and self._erased())

    def read_handoffs(self) -> tuple[str | None, bytes]:
        with temporary_repository(self._transport, self._scratch) as copy:
            wanted = [HANDOFFS_BRANCH] if self.handoffs_commit else []
            commit = self._transport.fetch(copy, wanted).get(HANDOFFS_BRANCH)
            (data,) = copy.read(f"{commit}:{_HANDOFFS}") if commit else (None,)
        self._transport.handoffs_commit = commit
        return commit, self._opened(data) if data and len(data) < _LARGEST_HANDOFFS else b""

    def replace_handoffs(self, old: str | None, data: bytes | None) -> Refusal | None:
        if self._has_news_of_itself(self._present_branches()) or self.handoffs_commit != old:
            return STALE
        with temporary_repository(self._transport, self._scratch) as copy:
            new = _commit_of(copy, self._sealed(data)) if data else None
            update = Update(HANDOFFS_BRANCH, old, new, is_rewrite=bool(old and new))
            if refusal := self._transport.push(copy, [update]).get(HANDOFFS_BRANCH):
                return refusal
        self._transport.handoffs_commit = new
        remote = self.local_path and Repository(self._transport.git, self.local_path)
        if old and remote and not directory.drop(remote, old):
            self._note_erased([old])
            self._prune()
        return None

    def _sealed(self, data: bytes) -> bytes:
        return data

    def _opened(self, data: bytes) -> bytes:
        return data

    def _present_branches(self) -> Branches:
        return self._transport.branches()

    def _has_news_of_itself(self, branches: Branches) -> bool:
        """Whether the format branch has moved since the last fetch, as when the remote was left."""
        known = self._mirror.read().get(FORMAT_BRANCH)
        return branches.get(FORMAT_BRANCH, known) != known

    def _note_erased(self, commits: Iterable[str | None]) -> None:
        """Call this before the push. A path remote then loses their history even after a crash."""
        if (erased := list(filter(None, commits))) and self.local_path:
            disk.make_private_directory(self._scratch)
            disk.replace_file(self._scratch / _ERASED, lines([*self._erased(), *erased]))

    def _prune(self) -> None:
        """Remove erased history from a remote that is a path. A host does so in its own time."""
        path, erased = self.local_path, self._erased()
        if path and erased:
            remote = Repository(self._transport.git, path)
            noted = (self._scratch / _ERASED).stat().st_mtime
            if directory.prune(remote, erased, noted, is_one_chain=self._is_one_chain):
                (self._scratch / _ERASED).unlink(missing_ok=True)

    def _erased(self) -> list[str]:
        try:
            return (self._scratch / _ERASED).read_text().split()
        except FileNotFoundError:
            return []

    @contextlib.contextmanager
    def _mended(self) -> Iterator[None]:
        """Before a fetch or push, repair the empty files that a power cut left in a path remote.

        They are looked for on first use, after a failure, and otherwise once a minute.
        """
        due, self._mend_at = self._mend_at, float("-inf")
        if time.monotonic() >= due:
            damage.mend(self._transport, self._copy, self._scratch)
            due = time.monotonic() + _MEND_EVERY
        with self._naming_damage(self._scratch):
            yield
        self._mend_at = due

    @contextlib.contextmanager
    def _naming_damage(self, scratch: Path) -> Iterator[None]:
        try:
            yield
        except RemoteError as error:
            damage.confirm_damage(self._transport, scratch, error.said)
            raise

    def _check(self, scratch: Path) -> None:
        raise NotImplementedError

    def _fetch(self) -> None:
        raise NotImplementedError

    def _send(self, updates: Sequence[Update]) -> Mapping[str, Refusal]:
        raise NotImplementedError


def _commit_of(repository: Repository, data: bytes) -> str:
    """It has no parent, and tells neither who made it nor when."""
    listing = lines([f"100644 blob {repository.write('blob', data)}\t{_HANDOFFS}"])
    tree = repository.run("mktree", stdin=listing).decode().strip()
    person = f"memsync <memsync@invalid> {10**9} +0000"
    header = [f"tree {tree}", f"author {person}", f"committer {person}"]
    return repository.write("commit", lines([*header, "", "Where work was left off"]))


# A remote whose branches are the store's own, readable with git alone.


_REFUSES_EVERYTHING = 32  # a host that has refused so many branches one by one, and taken none


class PlainRemote(BaseRemote):
    def _check(self, scratch: Path) -> None:
        require_not_foreign(self._transport, self._branches(), scratch)

    def _fetch(self) -> None:
        wanted, present = own(self._branches()), self._mirror.read()
        changed = differing(wanted, present)
        if changed:
            with self._view(present[name] for name in changed if name in present) as view:
                fetched = self._transport.fetch(view, changed)
            wanted = {name: wanted[name] for name in wanted.keys() - changed.keys()} | fetched
        self._mirror.replace(present, wanted)

    def _send(self, updates: Sequence[Update]) -> dict[str, Refusal]:
        if self._has_news_of_itself(self._branches()):
            return {update.branch: STALE for update in updates}
        # `memsync` comes first: hosts make the first branch the default, and keep it.
        in_order = sorted(updates, key=lambda u: (u.branch != FORMAT_BRANCH, u.branch))
        self._note_erased(update.old for update in updates if update.erases)
        # A push that lost a race may have left what no branch ever had, and so no rewrite names.
        self._note_erased(one.new for one in updates if layout.project_of_entry(one.branch))
        with self._view() as view:
            return self._push_in_parts(view, in_order)

    def _push_in_parts(self, view: Repository, updates: list[Update]) -> dict[str, Refusal]:
        """A host may refuse a whole push for one branch's sake, or for having too many.

        So what it refuses together is offered again in halves, until each refusal is of one branch.
        """
        refusals: dict[str, Refusal] = {}
        parts, alone, has_accepted = [updates], 0, False
        while parts and (has_accepted or alone < _REFUSES_EVERYTHING):
            part = parts.pop()
            answer = self._transport.push(view, part)
            has_accepted |= len(answer) < len(part)
            for update in part:
                refusals.pop(update.branch, None)
            refusals |= answer
            refused = [u for u in part if u.branch in answer and not answer[u.branch].stale]
            if len(refused) > 1:
                random.shuffle(refused)  # so that giving up does not miss the same branch each time
                parts += [refused[len(refused) // 2 :], refused[: len(refused) // 2]]
            else:
                alone += len(refused)
        return refusals

    def _branches(self) -> Branches:
        branches = self._transport.branches()
        require_plain(branches, self._transport.shown)
        return branches

    @contextmanager
    def _view(self, known: Iterable[str] = ()) -> Iterator[Repository]:
        """The store's objects without its refs, all of which git would read several times."""
        path = self._scratch / "view"
        self._scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.rmtree(path, ignore_errors=True)
        try:
            yield Repository(self._store.git, path, self._store.path / "objects").create(known)
        finally:
            shutil.rmtree(path, ignore_errors=True)


# The way in: a remote for a URL.


def remote_at(
    url: str,
    *,
    store: Path,
    git: Git,
    scratch: Path,
    key: str | None = None,
    ssh_command: str | None = None,
    timeout: float = 60,
    mirror: str = MIRROR,
) -> Remote:
    """Touches neither the network nor the disk. ``scratch`` may be deleted between uses."""
    transport = Transport(url, git, ssh_command, timeout)
    if key is None:
        return PlainRemote(transport, store, scratch, mirror)
    from memsync.remote.encrypted import EncryptedRemote  # loads pyrage

    return EncryptedRemote(transport, store, scratch, mirror, key)
