"""Putting a question to the process that ``standby.py`` keeps ready, over a Unix socket.

The standby greets with its surroundings. If they are the asker's own, the asker sends its
environment, its directory and the question, and gets the answer. Whatever else happens, the asker
gets None and does the work itself.

Every hook waits for this module, so it imports next to nothing: ``socket`` and ``contextlib``
would take longer to load than most answers take.
"""

import _socket
import marshal
import os
import sys

NAME = "standby.sock"
_GREETING_WAIT = 0.25  # seconds, after which the standby is taken to be starting or stuck
_SIZE = 8  # bytes, which come before each message and give its length


def ask(directory: str, question: object) -> object:
    """``question`` and the answer are made of what ``marshal`` can hold."""
    try:
        connection = connect(directory)
    except OSError:
        return None
    try:
        if receive(connection) != surroundings():
            return None
        connection.settimeout(None)
        send(connection, (dict(os.environb), os.getcwdb(), question))
        return receive(connection)
    except (OSError, EOFError, ValueError):
        return None
    finally:
        connection.close()


def connect(directory: str) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    connection.settimeout(_GREETING_WAIT)
    try:
        use_address(connection, directory, to_listen=False)
    except OSError:
        connection.close()
        raise
    return connection


def use_address(one: _socket.socket, directory: str, *, to_listen: bool) -> None:
    """An address may have only about 100 bytes, so it is given from inside its directory."""
    here = os.getcwd()
    os.chdir(directory)
    try:
        status = os.stat(".")
        if status.st_uid != os.getuid() or status.st_mode & 0o022:
            raise PermissionError("another user could have put a socket there")
        (one.bind if to_listen else one.connect)(NAME)
    finally:
        os.chdir(here)


def surroundings() -> tuple[object, ...]:
    """What must be the same in two processes, for one to do the work of the other.

    That is the code, which every installer writes anew, and the view of the machine: a container
    may share the directory, and macOS lets each application into other places.
    """
    code, root = os.stat(__file__), os.stat("/")
    namespaces = (f"/proc/self/ns/{kind}" for kind in ("mnt", "net", "user"))
    return (
        (__file__, code.st_ino, code.st_mtime_ns, sys.version),
        (root.st_dev, root.st_ino, os.getuid()),
        [os.readlink(link) for link in namespaces if os.path.islink(link)],
        os.environ.get("__CFBundleIdentifier"),  # noqa: SIM112
    )


def send(connection: _socket.socket, message: object) -> None:
    data = marshal.dumps(message)  # type: ignore[arg-type]
    connection.sendall(len(data).to_bytes(_SIZE) + data)


def receive(connection: _socket.socket) -> object:
    """Raises ``EOFError`` if the other side has gone before the message is whole."""
    return marshal.loads(_read(connection, int.from_bytes(_read(connection, _SIZE))))


def _read(connection: _socket.socket, size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (more := connection.recv(min(size - len(data), 1 << 16))):
            raise EOFError
        data += more
    return data
