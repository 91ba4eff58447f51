"""What differs between Linux and macOS, and the file operations that the standard library lacks."""

import contextlib
import ctypes
import errno
import fcntl
import gc
import os
import shutil
import signal
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from memsync.system import IS_MAC as IS_MAC
from memsync.system import disk
from memsync.system.disk import signature_of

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


# The file operations that the standard library lacks, for Linux and macOS.


_LIBC = ctypes.CDLL(None, use_errno=True)
_AT_FDCWD = -100
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS
_NO_REPLACE = 4 if sys.platform == "darwin" else 1  # RENAME_EXCL, RENAME_NOREPLACE
_STATX_BTIME = 0x800


def swap_in(new: Path, target: Path, old: Path) -> None:
    """Put ``new`` in the place of ``target``, whose text survives under the name ``old``.

    After an error, ``target`` is still there. ``FileExistsError`` means that someone is writing it.
    """
    os.rename(new, old)
    if exchange(old, target):
        return
    os.rename(old, new)
    if _link(new, old):  # only to learn whether there are hard links
        os.unlink(old)
        _swap_by_moving(new, target, old)
    else:
        _swap_by_copying(new, target, old)


def exchange(one: Path, other: Path) -> bool:
    """Give two files each other's names in one step. False where that cannot be done."""
    return _rename(one, other, _EXCHANGE)


def create_from(source: Path, target: Path) -> None:
    """Rename, or raise ``FileExistsError``."""
    if _rename(source, target, _NO_REPLACE):
        return
    if _link(source, target):
        os.unlink(source)
    elif os.path.lexists(target):
        raise OSError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    else:
        os.rename(source, target)


def has_writer(path: Path) -> bool | None:
    """Whether a process has the file open for writing; None where the system cannot tell."""
    if sys.platform != "linux":
        return None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        # A broken lease sends SIGIO, which would end this process. SIGURG is ignored.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return True if error.errno == errno.EAGAIN else None
    finally:
        os.close(descriptor)
    return False


def birthmark(path: Path) -> str | None:
    """What stays the same when a directory is renamed, and differs when it is made again.

    The inode number alone will not do: a deleted directory's is reused at once.
    """
    status = path.stat()
    if born := getattr(status, "st_birthtime", None):
        return f"{status.st_ino}:{born}"
    result = ctypes.create_string_buffer(256)
    statx = getattr(_LIBC, "statx", None)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result) != 0:
        return None
    (known,) = struct.unpack_from("I", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, 80)
    return f"{status.st_ino}:{seconds}.{nanoseconds:09}" if known & _STATX_BTIME else None


def _swap_by_moving(new: Path, target: Path, old: Path) -> None:
    """As on NFS. The name is free for an instant, but a link never replaces a writer's file."""
    os.rename(target, old)
    try:
        create_from(new, target)
    except BaseException:
        create_from(old, target)
        raise


def _swap_by_copying(new: Path, target: Path, old: Path) -> None:
    """As on many FUSE mounts, where the only tool is a rename that replaces whatever is there.

    A copy misses what is written after it was made, so this gives way to any sign of a writer.
    """
    with open(os.open(target, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
        copied, data = os.fstat(file.fileno()), file.read()
    copy = Path(f"{new}.copy")  # under the name `old`, half a copy would pass for an edit
    disk.write_new(copy, data, mtime=copied.st_mtime)
    os.rename(copy, old)
    if has_writer(target) or signature_of(target.lstat()) != signature_of(copied):
        os.unlink(old)
        raise OSError(errno.EEXIST, "another program is writing it", str(target))
    os.rename(new, target)


def _link(source: Path, target: Path) -> bool:
    """False if no link was made. File systems without links give all sorts of errors."""
    try:
        os.link(source, target)
    except OSError:
        return False
    return True


def _rename(source: Path, target: Path, flag: int) -> bool:
    """False where the system or the file system lacks this kind of rename."""
    one, other = os.fsencode(source), os.fsencode(target)
    if hasattr(_LIBC, "renameat2"):
        failed = _LIBC.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, flag)
    elif hasattr(_LIBC, "renamex_np"):
        failed = _LIBC.renamex_np(one, other, flag)
    else:
        return False
    code = ctypes.get_errno()
    if failed and code not in disk.UNSUPPORTED:
        raise OSError(code, os.strerror(code), str(target))
    return not failed


# Telling which user of this machine has connected to a port on loopback.


_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


def is_from_another_user(from_port: int, to_port: int) -> bool:
    """Only Linux tells, so elsewhere it never is. Root does not count: it can read every file."""
    ends = f":{from_port:04X}", f":{to_port:04X}"
    for table in _TABLES:
        with contextlib.suppress(OSError):
            for line in table.read_text().splitlines():
                if ends[0] in line:
                    _, source, target, _, _, _, _, user, *_ = line.split()
                    if (source[-5:], target[-5:]) == ends and int(user) not in (0, os.geteuid()):
                        return True
    return False
