"""A real sshd on loopback, with throw-away keys and a throw-away HOME."""

import contextlib
import os
import pwd
import shlex
import shutil
import socket
import subprocess
import threading
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.shared import ROOT
from support.world import eventually


def program(name):
    """The path of a program that a test needs. Without it the test skips, except in CI."""
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
    found = shutil.which(name, path=path)
    if found is None:
        _cannot_run(f"{name} is not installed")
    return found


def cached_program(name):
    """The program as ``.ci/run`` installs it, or else as it is on PATH."""
    cached = ROOT / ".cache" / name / "bin" / name
    return cached if cached.exists() else Path(program(name))


def _cannot_run(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def make_key(path, passphrase=""):
    command = [program("ssh-keygen"), "-q", "-t", "ed25519", "-a", "1", "-N", passphrase]
    subprocess.run([*command, "-f", path], check=True, stdin=subprocess.DEVNULL)
    return path


@dataclass
class Sshd:
    directory: Path
    port: int
    connections: list = field(default_factory=list)
    """The socket and the sshd process of every connection so far."""

    @property
    def home(self):
        return self.directory / "home"

    @property
    def ssh_command(self):
        return self.command()

    def url(self, path):
        return f"ssh://{pwd.getpwuid(os.geteuid()).pw_name}@127.0.0.1:{self.port}{path}"

    def command(self, key=None, known_hosts=None):
        """An ssh command that reads nothing in the real ~/.ssh."""
        options = {
            "IdentityFile": f'"{key or self.directory / "key"}"',
            "UserKnownHostsFile": f'"{known_hosts or self.directory / "known_hosts"}"',
            "GlobalKnownHostsFile": os.devnull,
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "KexAlgorithms": "curve25519-sha256",  # the default costs a tenth of a second
        }
        return shlex.join(["ssh", "-F", os.devnull, *(f"-o{k}={v}" for k, v in options.items())])

    def hang_up(self):
        """Cut every open connection."""
        for connection, _ in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def sshd(directory, *, git_shell=False, path=None):
    """With ``git_shell`` it runs only git's commands, like a git host. ``path`` is its PATH."""
    executable = program("sshd")
    if pwd.getpwuid(os.geteuid()).pw_shell.endswith(("nologin", "false")):
        _cannot_run("this user has no login shell, so sshd would run nothing")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", mode=0o755, exist_ok=True)  # root's sshd insists on it
    # The test holds the port and starts `sshd -i` for each connection, so none can take it first.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Sshd(Path(directory), listener.getsockname()[1])
        config = _configure(server, git_shell, path or os.environ["PATH"])
        command = [executable, "-i", "-f", config, "-E", server.directory / "log"]
        closing = threading.Event()

        def serve():
            while True:
                connection, _ = listener.accept()
                if closing.is_set():
                    return connection.close()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                process = subprocess.Popen(command, stdin=connection, stdout=connection)
                server.connections.append((connection, process))
                threading.Thread(target=_hang_up_after, args=(connection, process)).start()

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield server
        finally:
            closing.set()
            socket.create_connection(listener.getsockname()).close()
            thread.join()
            server.hang_up()
            for _, process in server.connections:
                process.wait(30)


@contextlib.contextmanager
def sshd_that_locks_out(directory):
    """OpenSSH 10, which stops answering an address after its second refused login."""
    executable = cached_program("sshd")
    if b"OpenSSH_1" not in subprocess.run([executable, "-V"], capture_output=True).stderr:
        _cannot_run("sshd is older than version 10")
    if os.geteuid() == 0:
        os.makedirs("/var/empty", mode=0o755, exist_ok=True)  # that build insists on it
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = Sshd(Path(directory), free.getsockname()[1])
    config = _configure(server, False, os.environ["PATH"])
    with config.open("a") as file:
        file.write(f"ListenAddress 127.0.0.1:{server.port}\nPidFile none\nLogLevel VERBOSE\n")
        file.write("PerSourcePenalties authfail:60 min:90\n")
    log = server.directory / "log"
    log.touch()
    with subprocess.Popen([executable, "-D", "-f", config, "-E", log]) as process:
        try:
            eventually(lambda: "listening" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield server
        finally:
            process.terminate()


def _hang_up_after(connection, process):
    process.wait()
    connection.close()


def _configure(server, git_shell, path):
    directory = server.directory
    server.home.mkdir(parents=True)
    make_key(directory / "host_key")
    make_key(directory / "key")
    shutil.copy(directory / "key.pub", directory / "authorized_keys")
    host_key = (directory / "host_key.pub").read_text()
    (directory / "known_hosts").write_text(f"[127.0.0.1]:{server.port} {host_key}")
    settings = [
        f'HostKey "{directory}/host_key"',
        f'AuthorizedKeysFile "{directory}/authorized_keys"',
        f'SetEnv "HOME={server.home}" "PATH={path}" GIT_CONFIG_NOSYSTEM=1',
        "AcceptEnv GIT_PROTOCOL",
        "KbdInteractiveAuthentication no",
        "PasswordAuthentication no",
        "PermitRootLogin prohibit-password",
        "PermitUserRC no",
        "StrictModes no",
    ]
    if git_shell:
        settings.append('ForceCommand git shell -c "$SSH_ORIGINAL_COMMAND"')
    (directory / "sshd_config").write_text("\n".join(settings) + "\n")
    return directory / "sshd_config"
