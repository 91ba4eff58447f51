"""What differs between Linux and macOS, beyond the file operations of ``files.py``."""

import contextlib
import ctypes
import gc
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from memsync.system import IS_MAC as IS_MAC

INOTIFY_LIMITS = Path("/proc/sys/fs/inotify")
# macOS asks the user before it lets a program look inside these, in the home directory.
GUARDED = ("Desktop", "Documents", "Downloads", "Library", "Movies", "Music", "Pictures")
OPEN_PRIVACY_SETTINGS = (
    "open 'x-apple.systempreferences:com.apple.preference.security?Privacy_AllFiles'"
)

_IDLE_SHARE = 0.02  # of a core
_APPLESCRIPT = (
    *("-e", "on run argv"),
    *("-e", 'display notification (item 1 of argv) with title "memsync"'),
    *("-e", "end run"),
)


def guarded_place(path: Path, home: Path) -> str | None:
    """Where a path is, if macOS keeps programs out of there until the user lets them in."""
    places = {f"~/{name}": home / name for name in GUARDED} | {"/Volumes": Path("/Volumes")}
    inside = (name for name, place in places.items() if path.is_relative_to(place))
    return next(inside, None) if IS_MAC else None


def notify(text: str, environment: Mapping[str, str]) -> bool:
    """Show a desktop notification. Returns whether that worked."""
    if IS_MAC:
        command = ["osascript", *_APPLESCRIPT, text]
    else:
        command = ["notify-send", "--app-name=memsync", "--", "memsync", text]
    if shutil.which(command[0], path=environment.get("PATH")) is None:
        return False
    try:
        shown = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return shown.returncode == 0


def main_thread_time() -> float:
    """The processor time of the main thread, for another thread that asks now and then.

    macOS tells only that of the whole process, which grows a little even while the main thread
    hangs. So there, the caller's own time is left out, and an allowance for the other idle threads.
    """
    if sys.platform == "darwin":
        return time.process_time() - time.thread_time() - _IDLE_SHARE * time.monotonic()
    return time.clock_gettime(time.pthread_getcpuclockid(threading.main_thread().ident or 0))


def open_files(pid: int) -> list[str] | None:
    """The real paths of the files that a process has open; None where the system cannot tell."""
    if IS_MAC or not os.path.isdir("/proc/self/fd"):
        return None
    files = []
    with contextlib.suppress(OSError):  # the process has ended, or is another user's
        for entry in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # closed since it was listed
                files.append(os.readlink(entry))
    return files


def release_memory() -> None:
    """Give freed memory back to the system, which a process that runs for months has to ask for."""
    gc.collect()  # a pygit2 repository is in a cycle, and keeps its packs mapped until then
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
        trim(0)
