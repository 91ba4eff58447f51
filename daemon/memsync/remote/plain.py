"""A remote whose branches are the store's own, readable with git alone."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from memsync.remote import mirror
from memsync.remote.base import BaseRemote
from memsync.remote.branches import Branches, differing, is_own, own, require_plain
from memsync.remote.directory import takes_loose_objects
from memsync.remote.foreign import require_not_foreign
from memsync.remote.interface import Refusal, Update
from memsync.remote.repository import Repository

_FEW = 4  # branches. For more, git's one pack is quicker than their loose objects


class PlainRemote(BaseRemote):
    def check(self) -> None:
        require_not_foreign(self._transport, self._branches(), self._scratch)

    def fetch(self) -> None:
        wanted, present = own(self._branches()), mirror.read(self._store)
        changed = differing(wanted, present)
        updates = [Update(name, present.get(name), commit) for name, commit in changed.items()]
        for update in self._take_shortcut(updates, pushing=False):
            present[update.branch] = changed.pop(update.branch)
        if changed:
            with self._view(present[name] for name in changed if name in present) as view:
                fetched = self._transport.fetch(view, changed)
            wanted = {name: wanted[name] for name in wanted.keys() - changed.keys()} | fetched
        mirror.replace(self._store, present, wanted)

    def push(self, updates: Sequence[Update]) -> dict[str, Refusal]:
        done = self._take_shortcut(updates, pushing=True)
        return super().push([update for update in updates if update not in done])

    def _take_shortcut(self, updates: Sequence[Update], *, pushing: bool) -> list[Update]:
        """Returns the updates that needed no git. The mirror has them."""
        path, done = self.local_path, []
        if path and 0 < len(updates) <= _FEW and (not pushing or takes_loose_objects(path)):
            from memsync.remote import shortcut  # loads pygit2

            carry = shortcut.push if pushing else shortcut.fetch
            for update in updates:
                if update.new and is_own(update.branch) and carry(self._store.path, path, update):
                    mirror.advance(self._store, update.branch, update.new)
                    done.append(update)
        return done

    def _send(self, updates: Sequence[Update]) -> dict[str, Refusal]:
        if any(update.old is None for update in updates):
            # Only a new branch could land on a remote that has been encrypted since the last look.
            self._branches()
        # By name, `memsync` comes first: hosts make the first branch the default, and keep it.
        with self._view() as view:
            refused = self._transport.push(view, sorted(updates, key=lambda update: update.branch))
        self._transport.prune(
            [u.old for u in updates if u.old and not u.new and u.branch not in refused]
        )
        return refused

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
