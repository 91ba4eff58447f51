"""Installing, starting and stopping the service, under whichever manager this machine has."""

from collections.abc import Mapping
from functools import partial

from memsync.config import installation
from memsync.config.installation import installed_manager, is_running, note_installed
from memsync.config.paths import Paths
from memsync.errors import MemsyncError
from memsync.health import RemoteState, read_remote_state
from memsync.setup.background import Background
from memsync.setup.launchd import agent_file, find_launchd
from memsync.setup.managers import Manager, launch_for, wait_until
from memsync.setup.systemd import find_systemd, remove_unit, unit_file

_STARTING = 60  # seconds


class Control:
    def __init__(self, paths: Paths, python: str, environment: Mapping[str, str]) -> None:
        self.paths = paths
        self.launch = launch_for(paths, python, environment)
        self._loose = Background(paths, environment)
        self.manager: Manager = (
            find_systemd(paths, environment) or find_launchd(paths, environment) or self._loose
        )

    def install(self) -> None:
        """Also starts it afresh, so that it runs this code with this environment."""
        self.manager.install(self.launch)
        self._note_installed()
        self.restart()

    def uninstall(self) -> bool:
        """Returns whether there was a service."""
        # A unit must go even when its manager cannot be reached from this shell.
        unit, agent = unit_file(self.paths), agent_file(self.paths)
        found = any(file and file.exists() for file in (self.manager.file, unit, agent))
        found |= is_running(self.paths) or installed_manager(self.paths) is not None
        self.stop()
        self.manager.uninstall()
        remove_unit(unit)
        agent.unlink(missing_ok=True)
        note_installed(self.paths, None)
        return found

    def start(self) -> None:
        if is_running(self.paths):
            return
        if self.manager.file and not self.manager.file.exists():
            self.manager.install(self.launch)
        self._note_installed()
        self.manager.start(self.launch)
        if not wait_until(lambda: is_running(self.paths), _STARTING):
            raise MemsyncError(
                "The service did not start. Running it in the foreground shows why.",
                safe="The notes and their history are untouched.",
                fix="memsync run",
            )

    def stop(self) -> None:
        self.manager.stop()
        self._loose.stop()  # one that was started by hand, or before there was a manager

    def restart(self) -> None:
        self.stop()
        self.start()

    def describe(self) -> str:
        """How a running service is run."""
        if self.manager.file:
            return f"The service runs under {self.manager.name}, and starts at each login"
        return (
            "The service runs, but with no service manager here it will not survive a restart of "
            f"this machine. After one, run `{self.paths.for_profile('memsync service start')}`"
        )

    def await_sync(self, before: RemoteState, seconds: float) -> RemoteState | None:
        """What the service itself finds at the remote. None if it has not said in time."""
        read = partial(read_remote_state, self.paths, before.url, before.name)
        wait_until(lambda: read() != before, seconds)
        return None if (state := read()) == before else state

    def _note_installed(self) -> None:
        note_installed(self.paths, self.manager.name)
        installation.turn_on(self.paths, installation.SERVICE)
