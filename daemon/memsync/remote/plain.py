"""A remote whose branches are the store's own, readable with git alone."""

import random
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from memsync.remote.base import BaseRemote
from memsync.remote.branches import FORMAT_BRANCH, Branches, differing, own, require_plain
from memsync.remote.foreign import require_not_foreign
from memsync.remote.interface import STALE, Refusal, Update
from memsync.remote.repository import Repository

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
