"""The command line, run in this process, on a machine of the world."""

import json
import os
from typing import NamedTuple

import pytest

from memsync.setup.background import Background
from memsync_cli import terminal
from support.in_process import run_here


class Done(NamedTuple):
    code: int
    text: str

    @property
    def json(self):
        return json.loads(self.text)


@pytest.fixture
def memsync(monkeypatch):
    """With an ``answer``, there is a terminal on which the user types it."""
    started = set()

    def run(host, *arguments, code=0, answer=None, stdin=None, cwd=None):
        monkeypatch.setattr(terminal, "is_interactive", lambda: answer is not None)
        ran = run_here(arguments, host.environment, cwd or host.home, answer or stdin)
        done = Done(ran.returncode, ran.output)
        started.add(host.paths)
        assert done.code == code, done.text
        return done

    yield run
    for paths in started:
        Background(paths, os.environ).stop()


@pytest.fixture
def init(memsync):
    def run(host, *arguments, **options):
        return memsync(host, "init", *arguments, "--no-service", "--no-hooks", **options)

    return run


@pytest.fixture
def laptop(world):
    """A machine that memsync has never run on."""
    host = world.host("laptop", remote=False)
    host.paths.settings.unlink()
    return host


@pytest.fixture
def shop(laptop):
    return laptop.checkout("code/shop", "git@example.com:me/shop.git").open().fill("deploy.md")


@pytest.fixture
def snapshot():
    def take(directory):
        return {
            path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in directory.rglob("*")
        }

    return take
