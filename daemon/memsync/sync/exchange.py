"""Meeting the other machines: fetch, merge, push.

The network is used outside the store's lock, so a remote that hangs never delays recording. Where
both locks are held, the network's is taken first.
"""

import logging

from memsync import health
from memsync.errors import MemsyncError
from memsync.health import Attention
from memsync.remote.connect import connect
from memsync.remote.interface import Refusal, Remote, Update
from memsync.remote.url import without_credentials
from memsync.store import ancestry, layout
from memsync.store.format import require_known_format
from memsync.store.merging import merge_into
from memsync.store.repository import Store
from memsync.sync import tombstones
from memsync.sync.machine import Looked, Machine
from memsync.sync.state import State
from memsync.system import lock

log = logging.getLogger(__name__)

ATTEMPTS = 8
_PROJECTS = layout.SHARED.removeprefix(layout.HEADS)
_RETIRED = layout.RETIRED.removeprefix(layout.HEADS)


class Rejected(MemsyncError):
    kind = "rejected"


def open_remote(machine: Machine, timeout: float = 60) -> Remote | None:
    """The remote that the settings name. A missing key never leads to plain text."""
    paths, settings = machine.paths, machine.settings
    if settings.remote is None:
        return None
    key = None
    if settings.encrypt:
        from memsync.remote.keys import parse

        try:
            key = parse(paths.key.read_text(errors="replace"))
        except OSError as error:
            raise MemsyncError(
                f"The remote's key, {paths.key}, cannot be read: {error.strerror}.",
                safe="Nothing was sent.",
                fix="memsync init --key-file FILE",
            ) from None
    return connect(
        settings.remote,
        store=paths.store,
        git=machine.git,
        scratch=paths.cache / "remote",
        key=key,
        ssh_command=settings.ssh_command,
        timeout=timeout,
    )


class Exchange:
    def __init__(self, machine: Machine, remote: Remote) -> None:
        self.machine = machine
        self.remote = remote
        self.looked = Looked()  # by the last merge of what was fetched
        self.pushes = 0  # in the last round
        # The store and its mirror at the last merge. A store that was made anew is another object.
        self._merged: tuple[Store, dict[str, str]] | None = None

    def round(self, *, fetch: bool = True, push: bool = True) -> None:
        """Without ``fetch``, it fetches only if the remote turns out to have moved."""
        self.looked, self.pushes, before = Looked(), 0, self._merged
        with lock.hold(self.machine.paths.network_lock, self.machine.patience):
            try:
                if fetch or self._merged is None:
                    self._fetch()
                if push:
                    self._push()
            except MemsyncError as error:
                self._merged = None
                note_remote(self.machine, error)
                raise
            if push or not health.unpushed(self.machine.paths):
                note_remote(self.machine, None, news=self.pushes > 0 or before != self._merged)

    def _fetch(self) -> None:
        if self._merged is None or not self.machine.paths.store.exists():
            with self.machine.locked():
                pass  # which makes the store, and refuses one of a newer format
        self.remote.fetch()
        with self.machine.locked() as state:
            mirror = state.store.refs(layout.MIRROR)
            if (state.store, mirror) != self._merged:
                self.machine.report.note("merges", _merge(self.machine, state, mirror))
                looked = self.machine.look_locked(state, create=False)
                self.looked.again |= looked.again
                self.looked.unsettled |= looked.unsettled
                self.looked.failed |= looked.failed
                self.looked.moved |= looked.moved or state.registry.erasing
                self._merged = state.store, mirror

    def _push(self) -> None:
        rejected: dict[str, str] = {}
        refusals: dict[str, Refusal] = {}
        for _ in range(ATTEMPTS):
            with self.machine.locked() as state:
                tombstones.admit_kept_successors(state)
                updates = [u for u in _outgoing(state) if u.branch not in rejected]
                if any(update.new is None for update in updates):  # a fetch brought it back
                    state.registry.set_erasing(True)
            if not updates:
                break
            refusals = self.remote.push(updates)
            self.pushes += 1
            rejected |= {name: why.reason for name, why in refusals.items() if not why.stale}
            if any(refusal.stale for refusal in refusals.values()):
                self._fetch()
            elif not any(update.branch.startswith(_RETIRED) for update in updates):
                break  # else the tombstones are there now, and their projects can go
        else:
            rejected |= {name: why.reason for name, why in refusals.items()}
        if rejected:
            reasons = "; ".join(dict.fromkeys(rejected.values()))
            raise Rejected(
                f"The remote refused the push: {reasons}",
                safe="All changes are recorded here, and will be pushed once it accepts.",
                fix="memsync sync",
            )


def note_remote(machine: Machine, error: MemsyncError | None, *, news: bool = True) -> None:
    paths, now = machine.paths, machine.clock()
    old = health.read_remote_state(paths, without_credentials(machine.settings.remote or ""))
    if error is None:
        new = health.RemoteState(old.url, last_sync=now)
    else:
        kind, since = getattr(error, "kind", "failed"), old.failing_since or now
        new = old._replace(error=error.message, kind=kind, fix=error.fix, failing_since=since)
    health.write_remote_state(paths, new, news=news and error is None)


def _merge(machine: Machine, state: State, mirror: dict[str, str]) -> list[Attention]:
    store, heads, problems = state.store, state.store.refs(layout.HEADS), []
    if theirs := mirror.get(layout.FORMAT_BRANCH):
        require_known_format(store, theirs, "The remote")
    retired = _retired(state, mirror)
    for name, commit in mirror.items() - heads.items():
        if name == layout.FORMAT_BRANCH or name.startswith(_RETIRED):
            store.move(layout.HEADS + name, commit)  # the remote's copy is adopted
        elif name.startswith(_PROJECTS) and layout.KEY.fullmatch(name.removeprefix(_PROJECTS)):
            try:
                if layout.id_of(name) in retired:
                    state.registry.set_erasing(True)
                else:
                    merge_into(store, layout.HEADS + name, commit)
            except Exception as error:  # one bad project never stops the others
                machine.may_be_damaged = True
                log.exception("%s could not be merged", name)
                message = f"The remote's {name} could not be merged ({type(error).__name__})"
                problems.append(Attention("failed", None, message, "memsync doctor"))
    return problems


def _outgoing(state: State) -> list[Update]:
    store = state.store
    heads, mirror = store.refs(layout.HEADS), store.refs(layout.MIRROR)
    retired = _retired(state, mirror)
    updates = []
    for name in health.unpushed(state.paths):
        old, commit = mirror.get(name), heads[name]
        forgotten = name.startswith(_PROJECTS) and layout.id_of(name) in retired
        if not forgotten and (old is None or ancestry.contains(store, commit, old)):
            updates.append(Update(name, old, commit))
    # A forgotten project goes once its tombstone is there, or another machine would refill it.
    for name in mirror.keys() - heads.keys():
        if name.startswith(_PROJECTS) and _RETIRED + layout.id_of(name) in mirror:
            updates.append(Update(name, mirror[name], None))
    return updates


def _retired(state: State, mirror: dict[str, str]) -> set[str]:
    theirs = {name.removeprefix(_RETIRED) for name in mirror if name.startswith(_RETIRED)}
    return theirs | state.store.refs(layout.RETIRED).keys()
