"""The real client, run for one scripted turn against a mock of its API.

Each run has a network namespace that holds only loopback, an environment built from nothing, a
dummy key and a throw-away HOME. Linux only. ``support/mock_api.py`` is the part inside.
"""

import fcntl
import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.mock_api import blocks, text_of, texts
from support.shared import ROOT

VERSION = "2.1.358"
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
UNSHARE = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
_ENVIRONMENT = dict(os.environ)  # for npm, whose settings are in the real home directory


def call(tool, **arguments):
    """A tool call for the mock model to make. ``{memory}`` stands for the announced folder."""
    return {"name": tool, "input": arguments}


def converse(host, directory, prompt="hello", calls=(), arguments=()):
    """Run ``claude -p PROMPT`` on this machine. Returns the requests that the model received."""
    scratch = host.home / ".tmp"
    scratch.mkdir(exist_ok=True)
    environment = {
        **host.environment,
        "PATH": f"{PATH}:{Path(shutil.which('git')).parent}",
        "TMPDIR": str(scratch),
        "CLAUDE_CODE_TMPDIR": str(scratch),
        "ANTHROPIC_API_KEY": "dummy-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    argv = [str(binary()), "-p", prompt, *arguments]
    spec = {"argv": argv, "cwd": str(directory), "prompt": prompt, "calls": list(calls)}
    done = subprocess.run(
        [*UNSHARE, sys.executable, "-I", Path(__file__).with_name("mock_api.py")],
        input=json.dumps(spec),
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def first_request(host, directory, prompt="hello", arguments=()):
    """The text that the model has when a conversation starts."""
    return text_of(converse(host, directory, prompt, arguments=arguments)[0])


def tool_results(request):
    return ["\n".join(texts(b)) for b in blocks(request) if b["type"] == "tool_result"]


def binary():
    """Where the client cannot be run, the test is skipped. In CI, it fails."""
    found, reason = _find()
    if found is None:
        cannot_run(f"the real client {reason}")
    return found


def cannot_run(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@functools.cache
def _find():
    if not has_namespaces():
        return None, "needs network namespaces, `unshare` and `ip`"
    if given := os.environ.get("TEST_CLAUDE_BINARY"):
        return Path(given).absolute(), None
    prefix = ROOT / ".cache" / "client"
    prefix.mkdir(parents=True, exist_ok=True)
    installed = prefix / "node_modules" / ".bin" / "claude"
    with (ROOT / ".cache" / "client.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several test processes may get here at once
        if _version(installed) == VERSION:
            return installed, None
        if not shutil.which("npm"):
            return None, "needs npm, or TEST_CLAUDE_BINARY"
        package = f"@anthropic-ai/claude-code@{VERSION}"
        install = ["npm", "install", "--no-audit", "--no-fund", "--prefix", prefix, package]
        done = subprocess.run(install, env=_ENVIRONMENT, capture_output=True, text=True)
        if _version(installed) == VERSION:
            return installed, None
        return None, f"could not be installed with npm: {done.stderr[-500:]}"


def has_namespaces():
    try:
        trial = [*UNSHARE, "ip", "link", "set", "lo", "up"]
        return subprocess.run(trial, env={"PATH": PATH}, capture_output=True).returncode == 0
    except OSError:
        return False


def _version(program):
    try:
        done = subprocess.run([*UNSHARE, program, "--version"], capture_output=True, text=True)
    except OSError:
        return None
    found = re.match(r"[\d.]+", done.stdout)
    return found and found[0]
