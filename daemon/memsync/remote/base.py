"""What plain and encrypted remotes do alike."""

import contextlib
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from memsync.remote import damage, directory, public, verifying
from memsync.remote.branches import FORMAT_BRANCH, Branches, is_own
from memsync.remote.foreign import temporary_repository
from memsync.remote.interface import Refusal, RemoteError, Update
from memsync.remote.mirror import Mirror
from memsync.remote.repository import Repository, lines
from memsync.remote.transport import Transport, is_for_memsync
from memsync.system import durable

_MEND_EVERY = 60  # seconds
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
        return public.is_public(self._transport)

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
        verifying.verify_if_due(self._transport, self._scratch, now)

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
            damage.confirm(self._transport, self._scratch, reasons)
        if refused:
            self._mend_at = float("-inf")
        return refused

    def _has_news_of_itself(self, branches: Branches) -> bool:
        """Whether the format branch has moved since the last fetch, as when the remote was left."""
        known = self._mirror.read().get(FORMAT_BRANCH)
        return branches.get(FORMAT_BRANCH, known) != known

    def _note_erased(self, commits: Iterable[str | None]) -> None:
        """Call this before the push. A path remote then loses their history even after a crash."""
        if (erased := list(filter(None, commits))) and self.local_path:
            durable.make_private_directory(self._scratch)
            durable.replace(self._scratch / _ERASED, lines([*self._erased(), *erased]))

    def _prune(self) -> None:
        """Remove erased history from a remote that is a path. A host does so in its own time."""
        path, erased = self.local_path, self._erased()
        if path and erased:
            remote = Repository(self._transport.git, path)
            if directory.prune(remote, erased, is_one_chain=self._is_one_chain):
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
            damage.confirm(self._transport, scratch, error.said)
            raise

    def _check(self, scratch: Path) -> None:
        raise NotImplementedError

    def _fetch(self) -> None:
        raise NotImplementedError

    def _send(self, updates: Sequence[Update]) -> Mapping[str, Refusal]:
        raise NotImplementedError
