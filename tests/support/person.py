"""A person at the command line, who reads `status` and `doctor`, and runs the fix."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

from memsync_cli import terminal
from support.in_process import run_here


@contextlib.contextmanager
def answering(*answers):
    """For a command that runs in this process: a person at a terminal. Gives the questions."""
    asked = []

    def choose(question, *_, **__):
        asked.append(question)
        return answers[len(asked) - 1]

    with mock.patch.multiple(terminal, is_interactive=lambda: True, choose=choose):
        yield asked
    assert len(asked) == len(answers), asked


class Person:
    """The command line runs in this process, which saves starting Python each time."""

    def run(self, host, *arguments, code=0):
        done = run_here(arguments, host.environment, host.home)
        assert code in (None, done.returncode), done.output
        return done.output

    def json(self, host, *arguments):
        return json.loads(self.run(host, *arguments, "--json"))

    def remote(self, host):
        return json.loads(self.run(host, "status", "--json"))["remote"]

    def verdict(self, host):
        report = json.loads(self.run(host, "doctor", "--json", code=None))
        (verdict,) = (check for check in report["checks"] if check["check"] == "remote")
        assert "shop" not in verdict["message"]
        return verdict

    def sees_trouble(self, host, words):
        """A sync fails, and both commands say why at once. Returns the fix that doctor prints."""
        self.run(host, "sync", code=1)
        status, verdict = self.run(host, "status", "--check", code=1), self.verdict(host)
        assert words in status and "✓" not in status and "cannot be reached" not in status
        assert verdict["state"] == "failed" and words in verdict["message"]
        assert (
            verdict["fix"] in status if verdict["fix"] else "`memsync sync`" in verdict["message"]
        )
        return verdict["fix"]

    def sees_all_well(self, host):
        assert self.run(host, "status", "--check").startswith("✓")
        assert self.verdict(host)["state"] == "ok"

    def types(self, host, command):
        path = f"{host.environment['PATH']}{os.pathsep}{Path(sys.executable).parent}"
        done = subprocess.run(
            ["sh", "-c", command],
            env=host.environment | {"PATH": path},
            cwd=host.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
