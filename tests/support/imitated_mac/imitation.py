"""Making memsync take this Linux for a Mac, one module at a time.

Patching ``sys.platform`` itself would hand the Mac's rename flags to Linux, where they mean
something else. The disk is ``support/fuse.py``.
"""

import ctypes
import fcntl
import os
import types

F_FULLFSYNC = 51


def imitate(patch, on_full_flush=lambda descriptor: None):
    """``patch`` is a ``setattr`` that may add an attribute."""
    from watchdog import observers
    from watchdog.observers.fsevents import FSEventsObserver

    from memsync.system import platform

    darwin = types.SimpleNamespace(platform="darwin")
    patch(observers, "Observer", FSEventsObserver)
    patch(platform, "sys", darwin)  # no leases, and no clock for a thread
    patch(platform, "IS_MAC", True)  # no /proc

    def control(descriptor, command, *rest, real=fcntl.fcntl):
        if command != F_FULLFSYNC:
            return real(descriptor, command, *rest)
        on_full_flush(descriptor)
        return os.fsync(descriptor)

    patch(fcntl, "F_FULLFSYNC", F_FULLFSYNC)
    patch(fcntl, "fcntl", control)

    # A Mac's disk has birth times. FUSE passes none on, so they are read from behind the mount.
    libc = ctypes.CDLL(None, use_errno=True)

    def statx(at, path, *rest):
        return libc.statx(at, path.replace(b"/mount/", b"/backing/", 1), *rest)

    patch(platform, "_LIBC", types.SimpleNamespace(renameat2=libc.renameat2, statx=statx))
