"""Asking the running service to answer a hook, over a Unix socket.

The service has memsync loaded and the store read, which takes far longer than a hook's work. It
greets with its surroundings. If they are the hook's own, the hook sends its question and gets the
answer. Whatever else happens, the hook gets None and does the work itself.

Every hook waits for this module, so it imports next to nothing: ``socket`` alone would add half a
start of Python. ``service/hook_server.py`` is the other end.
"""

import _socket
import os
import sys

NAME = "hooks.sock"
_GREETING_WAIT = 0.25  # seconds, after which the service is taken to be busy or stuck
_PULSE = 1.5  # seconds without an answer, after which it must greet again within as many
_SIZE = 8  # bytes, which come before each message and give its length


def ask(profile: str | None, client: str, event: bytes) -> str | None:
    """What the hook should print, or None if it has to find that out itself."""
    directory = _state_directory(profile)
    try:
        connection = connect(directory)
    except OSError:
        return None
    try:
        if receive(connection) != surroundings():
            return None
        connection.settimeout(_PULSE)
        variables = b"\0".join(b"=".join(pair) for pair in os.environb.items())
        for part in (os.fsencode(client), os.getcwdb(), variables, event):
            send(connection, part)
        _wait(connection, directory)
        return receive(connection).decode()
    except (OSError, EOFError):
        return None
    finally:
        connection.close()


def _wait(connection: _socket.socket, directory: str) -> None:
    """Until the answer starts. The service keeps to the hook's time, unless it has been stopped."""
    while True:
        try:
            connection.recv(1, _socket.MSG_PEEK)
            return
        except TimeoutError:
            other = connect(directory)
            try:
                other.settimeout(_PULSE)
                receive(other)
            finally:
                other.close()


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


def surroundings() -> bytes:
    """What must be the same in two processes, for one to do the work of the other.

    That is the code, which every installer writes anew, and the view of the machine, since a
    container may share the directory.
    """
    code, root = os.stat(__file__), os.stat("/")
    links = (f"/proc/self/ns/{kind}" for kind in ("mnt", "net", "user"))
    namespaces = [os.readlink(link) for link in links if os.path.islink(link)]
    installation = code.st_dev, code.st_ino, code.st_mtime_ns, sys.version
    return ascii([installation, root.st_dev, root.st_ino, os.getuid(), namespaces]).encode()


def send(connection: _socket.socket, message: bytes) -> None:
    connection.sendall(len(message).to_bytes(_SIZE) + message)


def receive(connection: _socket.socket) -> bytes:
    """Raises ``EOFError`` if the other side has gone before the message is whole."""
    return _read(connection, int.from_bytes(_read(connection, _SIZE)))


def _read(connection: _socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (more := connection.recv(min(size - len(data), 1 << 16))):
            raise EOFError
        data += more
    return bytes(data)


def _state_directory(profile: str | None) -> str:
    """``Paths.state``, found without importing ``pathlib``."""
    base = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/.local/state")
    return f"{base}/memsync/profiles/{profile}" if profile else f"{base}/memsync"
