"""The service as a systemd user unit."""

import codecs
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from memsync.config.paths import Paths
from memsync.setup.managers import DIRECTORIES, Launch, call, shipped_unit
from memsync.system import disk

SYSTEMD = "systemd"
_HEADER = "# Written by `memsync service install`. Put changes in `systemctl --user edit`.\n\n"


@dataclass(frozen=True)
class Systemd:
    file: Path
    environment: Mapping[str, str]
    name: str = SYSTEMD

    def install(self, launch: Launch) -> None:
        disk.make_private_directory(self.file.parent)
        disk.replace_file(self.file, unit_text(launch).encode())
        self._systemctl("daemon-reload")
        self._systemctl("enable", self.file.name)

    def uninstall(self) -> None:
        self._systemctl("disable", self.file.name, must=False)
        remove_unit(self.file)
        self._systemctl("daemon-reload")
        self._systemctl("reset-failed", self.file.name, must=False)

    def start(self, launch: Launch) -> None:
        self._systemctl("reset-failed", self.file.name, must=False)  # it may have given up
        self._systemctl("start", self.file.name)

    def stop(self) -> None:
        self._systemctl("stop", self.file.name, must=False)

    def fault(self, launch: Launch) -> str | None:
        if not self.file.exists():
            return f"There is no unit {self.file}"
        if f"ExecStart={_command(launch.run)}\n" not in self.file.read_text("utf-8", "replace"):
            return f"{self.file} runs another installation of memsync"
        if not self._systemctl("is-enabled", self.file.name, must=False):
            return f"{self.file.name} is not enabled, so it does not start at login"
        return None

    def _systemctl(self, *arguments: str, must: bool = True) -> bool:
        command = ["systemctl", "--user", *arguments]
        return call(command, self.environment, must=must).returncode == 0


def find_systemd(paths: Paths, environment: Mapping[str, str]) -> Systemd | None:
    """The user's manager, if one is running for this very home directory."""
    if paths.runtime is None or not os.path.exists(paths.runtime.parent / "systemd" / "private"):
        return None
    shown = call(["systemctl", "--user", "show-environment"], environment, must=False).stdout
    its = {name: _unquoted(value) for name, value in re.findall(r"(?m)^(\w+)=(.*)$", shown)}
    if "HOME" not in its or Path(its["HOME"]).resolve() != paths.home:
        return None
    # The manager reads units where its own environment says, whatever the shell's says.
    units = call(["systemctl", "--user", "show", "-p", "UnitPath"], environment, must=False).stdout
    config = its.get("XDG_CONFIG_HOME")
    is_read = config and f"{config}/systemd/user" in units
    return Systemd(unit_file(paths, Path(config) if config and is_read else None), environment)


def unit_file(paths: Paths, config: Path | None = None) -> Path:
    name = f"memsync-{paths.profile}.service" if paths.profile else "memsync.service"
    return (config or paths.home / ".config") / "systemd" / "user" / name


def remove_unit(file: Path) -> None:
    (file.parent / "default.target.wants" / file.name).unlink(missing_ok=True)
    file.unlink(missing_ok=True)


def unit_text(launch: Launch) -> str:
    """The shipped unit, with this installation's command and environment."""
    start = [f"ExecStart={_command(launch.run)}"]
    start += (f"Environment={_quoted(f'{k}={v}')}" for k, v in sorted(launch.environment.items()))
    if unset := [name for name in DIRECTORIES if name not in launch.environment]:
        start.append(f"UnsetEnvironment={' '.join(unset)}")
    replacements = {
        "ExecStart": "\n".join(start),
        "ExecStopPost": f"ExecStopPost=-{_command([*launch.program, 'service', 'ended'])}",
    }
    shipped = shipped_unit("systemd", "memsync.service").decode()
    lines = shipped[shipped.index("[Unit]") :].splitlines()
    return _HEADER + "".join(f"{replacements.get(x.partition('=')[0], x)}\n" for x in lines)


def _command(words: Iterable[str]) -> str:
    words = list(words)
    if re.search(r"""["'\\$*?[\x00-\x1f\x7f]""", words[0]):  # refused in a program's path
        words = ["/bin/sh", "-c", 'exec "$0" "$@"', *words]
    return " ".join(_quoted(word.replace("$", "$$")) for word in words)


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.:=-]+", word, re.ASCII):
        return word
    escaped = re.sub(
        '["\\\\\x00-\x1f\x7f\udc80-\udcff]', lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", word
    )
    return '"' + escaped.replace("%", "%%") + '"'


def _unquoted(value: str) -> str:
    """``show-environment`` writes an unusual value as ``$'...'``."""
    if not value.startswith("$'"):
        return value
    return os.fsdecode(codecs.decode(os.fsencode(value[2:-1]), "unicode_escape").encode("latin-1"))
