"""A git HTTP server on loopback, in front of ``git http-backend``."""

import base64
import contextlib
import os
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

USER = "owner"


@dataclass(frozen=True)
class GitHttp:
    root: Path
    port: int
    server: ThreadingHTTPServer

    def url(self, path, password=None):
        """``path`` is a repository under the root, absolute or relative to it."""
        credentials = f"{USER}:{password}@" if password else ""
        name = (self.root / path).relative_to(self.root)
        return f"http://{credentials}127.0.0.1:{self.port}/{name}"

    def change_password(self, password):
        self.server.password = password


@contextlib.contextmanager
def git_http(root, *, password=None):
    """Serve the repositories under ``root``. Without a password anyone may read and push."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.root, server.user, server.password = Path(root), USER, password
        thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield GitHttp(Path(root), server.server_port, server)
        finally:
            server.shutdown()
            thread.join()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body, password = self._body(), self.server.password
        expected = "Basic " + base64.b64encode(f"{self.server.user}:{password}".encode()).decode()
        if password is not None and self.headers["Authorization"] != expected:
            self._reply(401, {"WWW-Authenticate": 'Basic realm="git"'}, b"")
            return
        path, _, query = self.path.partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "CONTENT_LENGTH": str(len(body)),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REMOTE_USER": USER,
            "REQUEST_METHOD": self.command,
        }
        answer = subprocess.run(
            ["git", "http-backend"], input=body, env=environment, capture_output=True
        )
        head, _, content = answer.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._reply(int(headers.pop("Status", "200")[:3]), headers, content)

    do_POST = do_GET

    def log_message(self, *_):
        pass

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _reply(self, status, headers, content):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
