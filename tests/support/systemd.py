"""Running a story beside a real ``systemd --user``, in namespaces of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]


def run_under_systemd(home, story, *arguments):
    """The story prints "inside" once the manager answers."""
    if os.geteuid() != 0 or not os.path.exists("/lib/systemd/systemd"):
        pytest.skip("a user manager in namespaces of its own needs root and systemd")
    home.mkdir()
    command = ["env", f"PYTHONPATH={TESTS}", sys.executable, story, *arguments]
    done = subprocess.run(
        [TESTS / "support" / "user-systemd.sh", home, *command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode and not done.stdout.startswith("inside"):
        pytest.skip(f"a user manager cannot start here: {done.stderr.strip()}")
    assert done.returncode == 0, done.stdout + done.stderr
