"""Prints a line whenever the branches of the repository in the current directory change.

This text is sent to the remote's machine and runs there, on any Python from 3.6.
"""

import os
import select

_EVENTS = 0x80 | 0x100 | 0x200 | 0x800  # IN_MOVED_TO, IN_CREATE, IN_DELETE, IN_MOVE_SELF


def branches(directories: "list[str]") -> "dict[str, object]":
    """Something that differs whenever a branch does. Git replaces files, and never edits them."""
    state: dict[str, object] = {}
    for directory in directories:
        try:
            for entry in os.scandir(directory):
                if entry.is_file() and not entry.name.endswith(".lock"):
                    status = entry.stat()
                    state[entry.path] = (status.st_ino, status.st_mtime_ns)
        except OSError:
            state[directory] = None
    return state


def main() -> None:
    directories = [".", "reftable", "refs/heads", "refs/heads/projects", "refs/heads/entries"]
    try:
        import ctypes

        libc = ctypes.CDLL(None)
        events = libc.inotify_init()
    except (ImportError, AttributeError, OSError):
        events = -1
    last, repository = None, os.getcwd()
    # Ends if the repository is removed or replaced, so that the next wait starts afresh.
    while os.path.exists("HEAD") and os.getcwd() == repository:
        # Directories come and go with their branches. Watching one twice does no harm.
        watching = events >= 0 and all(
            libc.inotify_add_watch(events, path.encode(), _EVENTS) >= 0
            for path in directories
            if os.path.isdir(path)
        )
        now = branches(directories)
        if now != last:
            last = now
            os.write(1, b"memsync-changed\n")
        # Events miss what another machine writes to a network drive, hence the slow timer.
        ready = select.select([0, events] if watching else [0], [], [], 30 if watching else 0.2)[0]
        if 0 in ready and not os.read(0, 4096):
            return
        if events in ready:
            os.read(events, 65536)


if __name__ == "__main__":
    main()
