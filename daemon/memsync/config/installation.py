"""What the user has installed on this machine, and what they have turned off."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from memsync.config.paths import Paths
from memsync.system import disk, lock, stored

# Which parts of the set-up the user has turned off, so that ``init`` does not bring them back.
#
# After ``memsync hooks uninstall``, the file ``turned-off`` in the data directory has the line
# ``hooks``.


SERVICE, HOOKS = "service", "hooks"

_TURNED_OFF = "turned-off"
# What release 0.1.0 had in the data directory while a part was installed.
_TRACES = {SERVICE: "service-manager", HOOKS: "launch.sh"}


def turned_off(paths: Paths) -> set[str]:
    try:
        return set((paths.data / _TURNED_OFF).read_text(errors="replace").split())
    except FileNotFoundError:
        return _left_off_under_format_1(paths)


def turn_off(paths: Paths, part: str) -> None:
    _store_turned_off(paths, turned_off(paths) | {part})


def turn_on(paths: Paths, *parts: str) -> None:
    if paths.data.is_dir():
        _store_turned_off(paths, turned_off(paths).difference(parts))


def store_inferred_choices(paths: Paths) -> None:
    """Call this before a registry of format 1 is rewritten, after which nothing is inferred."""
    _store_turned_off(paths, turned_off(paths))


def _left_off_under_format_1(paths: Paths) -> set[str]:
    """Release 0.1.0 stored no choice. Its ``init`` installed both parts unless told not to."""
    if (stored.read(paths.registry, dict[str, Any]) or {}).get("format") == 1:
        return {part for part, trace in _TRACES.items() if not (paths.data / trace).exists()}
    return set()


def _store_turned_off(paths: Paths, parts: Collection[str]) -> None:
    disk.make_private_directory(paths.data)
    disk.replace_file(
        paths.data / _TURNED_OFF, "".join(f"{part}\n" for part in sorted(parts)).encode()
    )


# The agents that the user has set memsync up in, on this machine, and the directory of each.


_AGENTS = "agents.json"


def other_agents(paths: Paths) -> dict[str, Path]:
    try:
        known = stored.decode((paths.data / _AGENTS).read_bytes(), dict[str, str])
    except FileNotFoundError:
        return {}
    return {name: Path(directory) for name, directory in known.items()}


def store_other_agents(paths: Paths, agents: Mapping[str, Path]) -> None:
    disk.make_private_directory(paths.data)
    text = json.dumps({name: str(directory) for name, directory in agents.items()}, indent=2)
    disk.replace_file(paths.data / _AGENTS, text.encode() + b"\n")


# Whether the user installed the service, and under which manager. Read without asking one.


def installed_manager(paths: Paths) -> str | None:
    try:
        return _record(paths).read_text(errors="replace").strip() or None
    except OSError:
        return None


def note_installed(paths: Paths, manager: str | None) -> None:
    if manager is None:
        _record(paths).unlink(missing_ok=True)
    else:
        disk.make_private_directory(paths.data)
        disk.replace_file(_record(paths), f"{manager}\n".encode())


def is_running(paths: Paths) -> bool:
    return lock.is_held(paths.service_lock)


def _record(paths: Paths) -> Path:
    return paths.data / "service-manager"
