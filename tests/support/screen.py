"""The real program on a real terminal, for what depends on its width or its keys."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

from support.world import MEMSYNC


class Screen:
    def __init__(self, descriptor, process):
        self._descriptor, self.process, self._unread = descriptor, process, b""

    def until(self, text=None):
        """What is shown next, up to that text, or else up to the program's end."""
        while text is None or text.encode() not in self._unread:
            assert select.select([self._descriptor], [], [], 60)[0], self._unread.decode()
            more = b""
            with contextlib.suppress(OSError):  # as Linux says that the other end is closed
                more = os.read(self._descriptor, 4096)
            if not more:
                assert text is None, self._unread.decode()
                break
            self._unread += more
        end = self._unread.index(text.encode()) + len(text.encode()) if text else None
        shown, self._unread = self._unread[:end], self._unread[end:] if end else b""
        return shown.decode().replace("\r\n", "\n")

    def type(self, keys):
        os.write(self._descriptor, keys.encode())


@contextlib.contextmanager
def on_screen(place, *arguments, columns=80):
    host = getattr(place, "host", place)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 100, columns, 0, 0))
    process = subprocess.Popen(
        [*MEMSYNC, *arguments],
        cwd=getattr(place, "path", host.home),
        env=host.environment | {"TERM": "xterm", "NO_COLOR": "1"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    try:
        yield Screen(ours, process)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
