"""A real git host on loopback, over ssh and https, with throw-away keys and certificate."""

import contextlib
import fcntl
import json
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from support.sshd import Sshd, cached_program, make_key
from support.world import eventually

USER = "me"

# Gitea starts itself several times for each push.
_THRIFT = {"GOGC": "400", "GOMAXPROCS": "1"}

_CONFIG = """
RUN_USER = {user}
WORK_PATH = {directory}
[server]
PROTOCOL = https
CERT_FILE = {directory}/cert.pem
KEY_FILE = {directory}/key.pem
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {https}
ROOT_URL = https://127.0.0.1:{https}/
LOCAL_ROOT_URL = https://127.0.0.1:{https}/
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh}
SSH_SERVER_HOST_KEYS = {directory}/host_key
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {directory}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass
class Gitea:
    directory: str
    https: int
    ssh: int
    token: str

    @property
    def certificate(self):
        return Path(self.directory, "cert.pem")

    def call(self, method, path, **body):
        request = urllib.request.Request(
            f"https://127.0.0.1:{self.https}/api/v1/{path}",
            json.dumps(body).encode() if body else None,
            {"Authorization": f"token {self.token}", "Content-Type": "application/json"},
            method=method,
        )
        trusting = urllib.request.HTTPSHandler(
            context=ssl.create_default_context(cafile=self.certificate)
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting)
        with opener.open(request, timeout=60) as answer:
            return json.loads(answer.read() or "null")

    def answers(self):
        with contextlib.suppress(OSError):
            socket.create_connection(("127.0.0.1", self.ssh)).close()
            return self.call("GET", "version")


class Hosted:
    """A private repository of its own for one test, with a deploy key that may write."""

    def __init__(self, server, directory):
        self.server, self.directory, self.name = server, directory, os.urandom(6).hex()
        directory.mkdir()
        make_key(directory / "key")
        host_key = Path(server.directory, "host_key.pub").read_text()
        (directory / "known_hosts").write_text(f"[127.0.0.1]:{server.ssh} {host_key}")
        self.ssh_command = Sshd(directory, server.ssh).ssh_command
        self.create()

    @property
    def path(self):
        """Where the host keeps it."""
        return Path(self.server.directory, "data/gitea-repositories", USER, f"{self.name}.git")

    def url(self, scheme):
        server = self.server
        if scheme == "ssh":
            return f"ssh://git@127.0.0.1:{server.ssh}/{USER}/{self.name}.git"
        return f"https://{USER}:{server.token}@127.0.0.1:{server.https}/{USER}/{self.name}.git"

    def call(self, method, path="", **body):
        return self.server.call(method, f"repos/{USER}/{self.name}{path}", **body)

    def create(self):
        self.server.call("POST", "user/repos", name=self.name, private=True)
        self.set_key(read_only=False)

    def set_key(self, *, read_only):
        for key in self.call("GET", "/keys"):
            self.call("DELETE", f"/keys/{key['id']}")
        public = (self.directory / "key.pub").read_text()
        self.call("POST", "/keys", title="laptop", key=public, read_only=read_only)


@contextlib.contextmanager
def shared_gitea(meeting_place, owned):
    """One server for all of pytest's workers. Whoever starts it stops it when ``owned`` closes."""
    address = meeting_place / "gitea.json"

    def withdraw():
        with _locked(meeting_place / "starting"), _locked(meeting_place / "using"):
            address.unlink()

    with contextlib.ExitStack() as using:
        with _locked(meeting_place / "starting"):
            if not address.exists():
                address.write_text(json.dumps(vars(owned.enter_context(gitea()))))
                owned.callback(withdraw)
            using.enter_context(_locked(meeting_place / "using", fcntl.LOCK_SH))
        yield Gitea(**json.loads(address.read_text()))


@contextlib.contextmanager
def _locked(path, how=fcntl.LOCK_EX):
    with open(path, "a") as file:
        fcntl.flock(file, how)
        yield


@contextlib.contextmanager
def gitea():
    """Gitea does not run as root. So for root it runs as nobody, from a place open to nobody."""
    binary, is_root = cached_program("gitea"), os.geteuid() == 0
    account = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="gitea-", dir="/tmp") as directory:
        https, ssh = _free_ports()
        config = _CONFIG.format(user=account.pw_name, directory=directory, https=https, ssh=ssh)
        Path(directory, "app.ini").write_text(config)
        make_key(Path(directory, "host_key"))
        options = {
            "cwd": directory,
            "stdin": subprocess.DEVNULL,
            "env": {"USER": account.pw_name, "HOME": directory, "PATH": os.environ["PATH"]}
            | _THRIFT,
        }
        if is_root:
            binary = shutil.copy(binary, directory)
            for path in (directory, *Path(directory).iterdir()):
                os.chown(path, account.pw_uid, account.pw_gid)
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        command = [binary, "--work-path", directory, "--config", f"{directory}/app.ini"]

        def run(words):
            done = subprocess.run([*command, *words.split()], capture_output=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout.decode()

        run("cert --host 127.0.0.1 --ca --ecdsa-curve P256")
        run("migrate")
        created = run(
            f"admin user create --username {USER} --email me@example.com --random-password "
            "--must-change-password=false --access-token"
        )
        (token,) = (line.split()[-1] for line in created.splitlines() if "Access token" in line)
        server, log = Gitea(directory, https, ssh, token), Path(directory, "output")
        with log.open("wb") as output:
            process = subprocess.Popen([*command, "web"], stdout=output, stderr=output, **options)
        try:
            eventually(lambda: process.poll() is not None or server.answers(), 120)
            assert process.poll() is None, log.read_text()
            yield server
        finally:
            process.kill()
            process.wait()


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]
