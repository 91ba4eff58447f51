"""What the standby does ahead of any hook, so that its forks need not.

It loads the code, compiles the patterns, and keeps a machine that has read the store and the
registry. None of that decides an answer: a fork first takes in whatever has changed since.
"""

import gc
import importlib
from collections.abc import Mapping
from pathlib import Path

from memsync.client import events
from memsync.conversation import actions, state
from memsync.conversation.passages import passages_of
from memsync.conversation.steering import only_steers
from memsync.notes.citations import cited_paths
from memsync.search.analyser import asked
from memsync.session import Session
from memsync.store import layout
from memsync.sync.machine import Machine
from memsync.system.lock import Busy
from memsync.system.refs import read_refs
from memsync.system.signatures import signature

_LOADED = ("appraising", "digest", "handlers", "recall", "standing")  # hooks do that only at need
_TEXT = "Run `make check` on src/main.py before a release. It takes a while."
_COMMAND = "cd src && uv run pytest tests/test_main.py"


class Readiness:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._machine: Machine | None = None
        self._as_of: object = None
        for name in _LOADED:
            importlib.import_module(f"{__package__}.{name}")
        _rehearse()

    def renew(self) -> bool:
        """Have a look, at no folder in particular, if the store or the settings have changed."""
        paths, before = self._session.own_paths, self._machine
        files = (paths.settings, paths.registry, paths.store / "objects" / "pack")
        try:
            as_of = [*map(signature, files), read_refs(paths.store, layout.HEADS)]
            if as_of != self._as_of and paths.store.exists():
                self._as_of = as_of
                self._look()
        except Exception:
            self._machine = None  # hooks then read all for themselves, and report what is wrong
        return self._machine is not before

    def warm_up(self) -> None:
        """In a fork. It has to copy each page of memory that it first uses, which takes a while."""
        _rehearse()
        state.load(self._session.own_paths, "")

    def session(self, environment: Mapping[str, str], profile: str | None) -> Session:
        """For one hook, in a fork."""
        return _Session(environment, profile, self._machine)

    def _look(self) -> None:
        machine = _Session(
            self._session.environment, self._session.own_paths.profile, self._machine
        ).machine()
        machine.patience, self._machine = 0, machine
        try:
            with machine.locked() as tx:
                machine.look_locked(tx, create=False)
                tx.start_afresh(machine.reader)
        except Busy:
            self._as_of = None
        gc.collect()  # until then pygit2 keeps packs open, which `forget` may have erased


class _Session(Session):
    """It has one machine, which starts from what an earlier one has read."""

    def __init__(
        self, environment: Mapping[str, str], profile: str | None, earlier: Machine | None
    ) -> None:
        super().__init__(environment, profile, Path.cwd())
        self._earlier = earlier
        self._machine: Machine | None = None

    def machine(self) -> Machine:
        if self._machine is None:
            self._machine = super().machine()
            if self._earlier:
                self._machine.take_over(self._earlier)
        return self._machine


def _rehearse() -> None:
    """Python keeps each pattern that it has used, and compiling them takes longer than a recall."""
    _ = events.parse_event(b"{}", {}, Path("/")).is_from_a_machine
    actions.of_command(_COMMAND, "/")
    state.start_of(_TEXT)
    cited_paths(passages_of(_TEXT)[0].text)
    only_steers(asked(_TEXT, frozenset()), frozenset())
