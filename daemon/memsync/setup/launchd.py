"""The service as a LaunchAgent on macOS."""

import os
import plistlib
import pwd
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.parsers.expat import ExpatError

from memsync.config.paths import Paths
from memsync.setup.managers import Launch, call, shipped_unit, wait_until
from memsync.system import disk, platform
from memsync.system.disk import real

LAUNCHD = "launchd"
_UNLOADING = 25  # seconds: a little over the agent's ExitTimeOut


@dataclass(frozen=True)
class Launchd:
    file: Path
    environment: Mapping[str, str]
    name: str = LAUNCHD

    @property
    def domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def target(self) -> str:
        return f"{self.domain}/{self.file.stem}"

    def install(self, launch: Launch) -> None:
        disk.make_private_directory(self.file.parent)
        disk.replace_file(self.file, agent_plist(launch, self.file.stem))

    def uninstall(self) -> None:
        self.file.unlink(missing_ok=True)

    def start(self, launch: Launch) -> None:
        self._launchctl("enable", self.target, must=False)  # a disabled agent cannot be loaded
        if self.knows(self.target):
            self._launchctl("kickstart", self.target)
        else:
            self._launchctl("bootstrap", self.domain, str(self.file))

    def stop(self) -> None:
        """``bootout`` can return before the agent is gone, and ``bootstrap`` fails until it is."""
        self._launchctl("bootout", self.target, must=False)
        wait_until(lambda: not self.knows(self.target), _UNLOADING)

    def fault(self, launch: Launch) -> str | None:
        try:
            command = plistlib.loads(self.file.read_bytes())["ProgramArguments"]
        except (OSError, ValueError, LookupError, TypeError, ExpatError):
            return f"{self.file} is missing or damaged"
        return (
            None if command == launch.run else f"{self.file} runs another installation of memsync"
        )

    def knows(self, target: str) -> bool:
        return self._launchctl("print", target, must=False)

    def _launchctl(self, *arguments: str, must: bool = True) -> bool:
        return call(["launchctl", *arguments], self.environment, must=must).returncode == 0


def find_launchd(paths: Paths, environment: Mapping[str, str]) -> Launchd | None:
    """launchd, if this is the account's own home directory and it is logged in at the screen."""
    if platform.IS_MAC and real(pwd.getpwuid(os.getuid()).pw_dir) == paths.home:
        manager = Launchd(agent_file(paths), environment)
        return manager if manager.knows(manager.domain) else None
    return None


def agent_file(paths: Paths) -> Path:
    label = f"local.memsync.{paths.profile}" if paths.profile else "local.memsync"
    return paths.home / "Library" / "LaunchAgents" / f"{label}.plist"


def agent_plist(launch: Launch, label: str) -> bytes:
    """The shipped agent, with this installation's command and environment."""
    agent = plistlib.loads(shipped_unit("launchd", "local.memsync.plist"))
    agent["Label"] = label
    agent["ProgramArguments"] = launch.run
    # With Apple's git, Homebrew may still have its credential helper, or ssh's ProxyCommand.
    search = f"{launch.environment['PATH']}:{agent['EnvironmentVariables']['PATH']}".split(":")
    agent["EnvironmentVariables"] = {**launch.environment, "PATH": ":".join(dict.fromkeys(search))}
    return plistlib.dumps(agent)
