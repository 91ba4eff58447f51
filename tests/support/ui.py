"""Running ``memsync ui``, and Chromium to look at it."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from support.world import MEMSYNC

expect.set_options(timeout=30_000)  # it only ends a failing test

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
def chromium(home):
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET, env=environment)


def click(page, name, role="link"):
    """And wait for the page that it leads to."""
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def press(page, name):
    """A button that makes a change. Returns what the next page says of it."""
    click(page, name, "button")
    return page.locator(".message").inner_text()


def key(page, name):
    with page.expect_navigation():
        page.keyboard.press(name)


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
