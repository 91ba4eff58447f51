"""Checks that do not rely on the service's own report, for ``status`` and ``doctor``.

A service that hangs, or whose disk is full, cannot say so. Its last report would still show a ✓.
"""

import errno
import tempfile
from pathlib import Path

from memsync.health import Attention, RemoteState
from memsync.paths import Paths

_PROBE = 256 << 10  # bytes: about what a commit and a report of it need
_RECORDED_WITHIN = 15  # seconds, even with no file watches
_SYNCED_WITHIN = 4200  # seconds: an idle service notes its last sync only once an hour
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def about_disks(paths: Paths) -> list[Attention]:
    """Try a write in each of memsync's directories, and report the first that fails."""
    for directory in filter(Path.is_dir, (paths.data, paths.cache, paths.projects)):
        try:
            with tempfile.TemporaryFile(dir=directory, prefix=".memsync-") as file:
                file.write(bytes(_PROBE))
        except OSError as error:
            where, is_full = paths.shorten(directory), error.errno in _NO_ROOM
            trouble = f"The disk of {where} is full" if is_full else f"{where} cannot be written"
            advice = "Free some space" if is_full else "Make it writable"
            message = f"{trouble} ({error.strerror}), so notes may not be recorded or synced"
            return [Attention("disk", None, f"{message}. {advice}")]
    return []


def about_service(
    unrecorded_since: float | None, remotes: list[RemoteState], now: float
) -> list[Attention]:
    """Report a service that runs and has named no trouble, but is late in recording or syncing."""
    oldest = min((one.last_sync or now for one in remotes if not one.error), default=now)
    if unrecorded_since and now - unrecorded_since > _RECORDED_WITHIN:
        trouble = f"has not recorded a change made {int(now - unrecorded_since):,} s ago"
    elif now - oldest > _SYNCED_WITHIN:
        trouble = f"has not tried the remote for {int(now - oldest) // 60:,} min"
    else:
        return []
    message = f"The service runs, but {trouble}. Unless it is busy with a first import:"
    return [Attention("service", None, message, "memsync service restart")]
