"""Whether the user installed the service, and under which manager. Read without asking one."""

from pathlib import Path

from memsync.paths import Paths
from memsync.system import durable, lock


def installed_manager(paths: Paths) -> str | None:
    try:
        return _record(paths).read_text(errors="replace").strip() or None
    except OSError:
        return None


def note_installed(paths: Paths, manager: str | None) -> None:
    if manager is None:
        _record(paths).unlink(missing_ok=True)
    else:
        durable.make_private_directory(paths.data)
        durable.replace(_record(paths), f"{manager}\n".encode())


def is_running(paths: Paths) -> bool:
    return lock.is_held(paths.service_lock)


def _record(paths: Paths) -> Path:
    return paths.data / "service-manager"
