"""Running ``memsync ui``, and Chromium to look at it."""

import contextlib
import json
import shutil
import signal
import subprocess
from urllib.parse import urlsplit

from support.world import MEMSYNC

CHROMIUM = shutil.which("chromium")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


class Ui:
    """The command, in a checkout or in a machine's home directory."""

    def __init__(self, place, *options, **environment):
        host = getattr(place, "host", place)
        self.process = subprocess.Popen(
            [*MEMSYNC, "ui", *options],
            env=host.environment | environment,
            cwd=getattr(place, "path", host.home),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell that runs the tests in the background has them ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.stderr.read()
        self.port = urlsplit(self.address).port
        self.origin = f"http://127.0.0.1:{self.port}"

    def close(self):
        """As by Ctrl-C. Returns what else it printed."""
        if self.process.stdout.closed:
            return ""
        self.process.send_signal(signal.SIGINT)
        try:
            return "".join(self.process.communicate(timeout=60))
        finally:
            self.process.kill()


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)


def hook(checkout, conversation, name, **fields):
    event = {"hook_event_name": name, "session_id": conversation, "cwd": str(checkout.path)}
    checkout.host.run("hook", stdin=json.dumps(event | fields).encode(), cwd=checkout.path)


def write_for(checkout, prompt, name, text, mtime=None):
    """As the client writes a note in answer to a prompt."""
    hook(checkout, prompt, "UserPromptSubmit", prompt=prompt)
    checkout.write(name, text, mtime)
    written = {"file_path": str(checkout.folder / name)}
    hook(checkout, prompt, "PostToolUse", tool_name="Write", tool_input=written)
    checkout.host.look()
