"""Which remotes a conversation on this machine is waiting for.

The hooks keep an entry for each conversation in the read model, and write it at its start, at each
prompt and at its end. The service only reads those, so this costs the hooks nothing.
"""

from pathlib import Path

from memsync import readmodel
from memsync.client.roots import root_of
from memsync.paths import DEFAULT
from memsync.sync.machine import Machine
from memsync.sync.reads import CONVERSATIONS
from memsync.system.signatures import Signature, signature

AFTER_A_PROMPT = 600  # seconds for which a conversation counts as going on
WITHOUT_A_PROMPT = 60  # it has only just started, or it has ended


class Activity:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._quiet: Signature | None = None  # of the read model, when it showed no conversation

    def awaited_remotes(self) -> set[str]:
        """The home of each conversation's project, and ``default`` for every project's notes.

        A customer's host is not asked more often, and so learns nothing, during other work.
        """
        directories, names = self._directories(), set(self._machine.settings.all_remotes)
        if not directories:
            return set()
        if names == {DEFAULT}:
            return names
        with self._machine.locked() as tx:
            checkouts = (tx.registry.at(root_of(Path(one))) for one in directories if one)
            homes = {tx.snapshot.home(one.branch).remote for one in checkouts if one and one.branch}
        return names & {DEFAULT, *homes}

    def _directories(self) -> set[str]:
        """The directories in which conversations are going on.

        On an idle machine this costs one ``stat``: if the read model has not changed since it last
        showed no conversation, it is not opened.
        """
        paths = self._machine.paths
        now = signature(readmodel.ACTIVITY.file_of(paths))
        if now == self._quiet:
            return set()
        found = {
            entry.value.directory
            for seconds in (AFTER_A_PROMPT, WITHOUT_A_PROMPT)
            for entry in CONVERSATIONS.recent(paths, seconds).values()
            if entry.value.prompt or seconds == WITHOUT_A_PROMPT
        }
        self._quiet = None if found else now
        return found
