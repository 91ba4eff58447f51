"""Running a command for which permissions count."""

import os
import subprocess

import pytest

from support.sshd import program
from support.world import MEMSYNC


def run_unprivileged(host, *arguments, code=0):
    """Root may read and write anything, so it runs the command without that right."""
    rights = "-dac_override,-dac_read_search"
    wrapper = []
    if os.geteuid() == 0:
        wrapper = [program("setpriv"), f"--bounding-set={rights}", f"--inh-caps={rights}"]
    done = subprocess.run(
        [*wrapper, *MEMSYNC, *arguments], env=host.environment, capture_output=True, text=True
    )
    if done.stderr.startswith("setpriv:"):
        pytest.skip(f"root cannot give up its right to read everything: {done.stderr}")
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr
