"""Telling the other machines, on the old remote, that the user has moved to a new one.

After ``memsync init NEW_REMOTE``, a file ``moved-on.json`` is pushed to the old remote. The code
calls that *word*. A machine that finds it stops pushing there, and says which machine has moved.
The file never has the new address. A temporary store is used, so the old remote gets nothing else.
"""

import contextlib
from collections.abc import Iterator

from memsync.errors import MemsyncError
from memsync.migrate.remotes import upgraded
from memsync.remote.connect import connect
from memsync.remote.interface import Remote, Update
from memsync.settings import RemoteSettings
from memsync.store import layout
from memsync.store.format import open_store, with_word, word_in
from memsync.store.repository import Store
from memsync.sync import machines
from memsync.sync.machine import Machine
from memsync.sync.rounds import Cycle
from memsync.system import scratch


def leave_word(machine: Machine, former: RemoteSettings, key: str | None) -> bool:
    """Push the word to the former remote, and return True.

    If the new address turns out to lead to the same repository, as after a change from https to
    ssh, nothing is pushed, and it returns False.
    """
    mark = _mark_new_remote(machine, former.name)
    with _fetched(machine, former, key) as (remote, store):
        tip = store.tip(layout.MIRROR + layout.BOARD_BRANCH)
        machine_id, entry = mark
        if machines.published(store, tip).machines.get(machine_id) == entry:
            return False
        _set_word(machine, remote, store, machine.settings.machine_name)
    return True


def take_back(machine: Machine, wanted: RemoteSettings, key: str | None) -> None:
    with _fetched(machine, wanted, key) as (remote, store):
        _set_word(machine, remote, store, None)


def _mark_new_remote(machine: Machine, name: str) -> tuple[str, object]:
    """Push a new board entry of this machine's to the new remote. Returns its id and the entry.

    If the old address then shows that entry, both lead to one repository. Comparing the remotes'
    ids would not do, since a copy of a repository has the same id.
    """
    with machine.locked() as tx:
        machines.renew(tx, name, anyway=True)
    with contextlib.closing(Cycle(machine, name=name)) as cycle:
        cycle.run()
        if cycle.error:
            raise cycle.error
    with machine.locked() as tx:
        own = tx.registry.machine_id
        return own, tx.registry.remotes[name].board.machines[own]


@contextlib.contextmanager
def _fetched(
    machine: Machine, wanted: RemoteSettings, key: str | None
) -> Iterator[tuple[Remote, Store]]:
    with scratch.directory() as place:
        store = open_store(place / "store.git")
        remote = connect(
            wanted.url,
            store=store.path,
            git=machine.git,
            scratch=place / "remote",
            key=key,
            ssh_command=wanted.ssh_command,
        )
        with contextlib.closing(remote):
            remote.fetch()
            yield remote, store


def _set_word(machine: Machine, remote: Remote, store: Store, who: str | None) -> None:
    """Push word that ``who`` has left, or with None take it back. An empty remote gets none."""
    old = store.tip(layout.MIRROR + layout.FORMAT_BRANCH)
    if old and bool(word_in(store, old)) != bool(who):
        new = with_word(store, upgraded(store, store.refs(layout.MIRROR)), who, machine.clock())
        for refusal in remote.push([Update(layout.FORMAT_BRANCH, old, new)]).values():
            raise MemsyncError(f"It refused the push: {refusal.reason}.")
