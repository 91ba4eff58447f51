"""Running the commands in this process, on the world's clock."""

import json
import time
from typing import NamedTuple

import pytest

from memsync.session import Session
from memsync.sync import cycle
from memsync_cli import app


class Done(NamedTuple):
    code: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()

    @property
    def json(self):
        return json.loads(self.data)


@pytest.fixture
def run(world, monkeypatch, capsysbinary):
    """``run(checkout, ...)`` runs in that checkout; ``run(host, ...)`` outside any project."""
    for waiting in (cycle.settle, cycle.sync_now):
        monkeypatch.setattr(waiting, "__defaults__", (world.skip,))
    monkeypatch.setenv("MEMSYNC_DEBUG", "1")

    def run(place, *arguments, code=0):
        host = getattr(place, "host", place)
        monkeypatch.setenv("HOME", str(host.home))
        monkeypatch.chdir(getattr(place, "path", host.home))
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(Session, "machine", lambda _: host.machine())
            app.run(list(map(str, arguments)))
        out, err = capsysbinary.readouterr()
        assert code in (None, ended.value.code), (out, err)
        return Done(ended.value.code, out, err.decode())

    return run


@pytest.fixture
def shop(world):
    """A checkout on a machine with no remote."""
    return world.host("laptop", remote=False).checkout("code/shop").open()


@pytest.fixture
def save(world):
    """Write a note and record it."""

    def save(checkout, name, content, days_ago=0):
        world.skip(3)
        checkout.write(name, content, time.time() - days_ago * 86_400 if days_ago else None)
        checkout.host.look()

    return save
