"""Which parts of the set-up the user has turned off, so that ``init`` does not bring them back.

After ``memsync hooks uninstall``, the file ``turned-off`` in the data directory has the line
``hooks``.
"""

from collections.abc import Collection
from typing import Any

from memsync.paths import Paths
from memsync.system import durable, stored

SERVICE, HOOKS = "service", "hooks"

_FILE = "turned-off"
# What release 0.1.0 had in the data directory while a part was installed.
_TRACES = {SERVICE: "service-manager", HOOKS: "launch.sh"}


def turned_off(paths: Paths) -> set[str]:
    try:
        return set((paths.data / _FILE).read_text(errors="replace").split())
    except FileNotFoundError:
        return _left_off_under_format_1(paths)


def turn_off(paths: Paths, part: str) -> None:
    _store(paths, turned_off(paths) | {part})


def turn_on(paths: Paths, *parts: str) -> None:
    if paths.data.is_dir():
        _store(paths, turned_off(paths).difference(parts))


def store_inferred(paths: Paths) -> None:
    """Call this before a registry of format 1 is rewritten, after which nothing is inferred."""
    _store(paths, turned_off(paths))


def _left_off_under_format_1(paths: Paths) -> set[str]:
    """Release 0.1.0 stored no choice. Its ``init`` installed both parts unless told not to."""
    if (stored.read(paths.registry, dict[str, Any]) or {}).get("format") == 1:
        return {part for part, trace in _TRACES.items() if not (paths.data / trace).exists()}
    return set()


def _store(paths: Paths, parts: Collection[str]) -> None:
    durable.make_private_directory(paths.data)
    durable.replace(paths.data / _FILE, "".join(f"{part}\n" for part in sorted(parts)).encode())
