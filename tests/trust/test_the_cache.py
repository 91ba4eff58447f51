"""A cache that cannot be written neither earns a tick nor keeps erased text in silence."""

import contextlib
import json
import sqlite3

import pytest

from memsync import databases
from support.unprivileged import run_unprivileged
from support.world import token, traces


@pytest.fixture
def shop(world):
    shop = world.host("laptop").checkout("code/shop").fill("a.md")
    shop.write("zebra.md", "It has stripes.\n").host.sync()
    shop.host.run("search", "stripes")
    return shop


@contextlib.contextmanager
def read_only(host):
    file = databases.CACHE.file_of(host.paths)
    file.chmod(0o400)
    file.parent.chmod(0o500)
    yield
    file.parent.chmod(0o700)
    file.chmod(0o600)


@pytest.mark.ci
def test_forget_fails_until_the_cache_has_lost_the_text(shop):
    with read_only(shop.host):
        said = run_unprivileged(shop.host, "forget", "shop", "--note", "zebra", "-y", code=1)
    assert "may still have erased text" in said
    shop.host.sync()
    assert "stripes" not in traces(shop.host)


def test_there_is_no_tick_while_it_is_read_only(shop):
    with read_only(shop.host):
        shop.write("key.md", token())
        said = run_unprivileged(shop.host, "status", "--check", code=1)
    assert "✓" not in said
    assert said.count("cannot be written") == 1


def test_there_is_no_tick_while_another_program_has_it_open(shop, monkeypatch):
    monkeypatch.setattr(databases, "_PATIENCE", 0.05)
    with contextlib.closing(sqlite3.connect(databases.CACHE.file_of(shop.host.paths))) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM entries").fetchone()
        shop.write("key.md", token())
        assert "✓" not in shop.host.run("status").text


def test_an_erased_note_is_no_longer_listed_as_accepted(shop):
    shop.write("zebra.md", "x" * (6 << 20))
    shop.host.run("accept", shop.folder / "zebra.md")
    shop.write("zebra.md", "It has stripes again.\n")
    shop.host.run("forget", "shop", "--note", "zebra", "--yes")
    assert "zebra" not in traces(shop.host)


def test_a_registry_that_lacks_a_folders_checkout_is_named_as_damaged(shop):
    file = shop.host.paths.registry
    file.write_text(json.dumps(json.loads(file.read_text()) | {"checkouts": []}))
    assert "registry.json is damaged" in shop.host.run("sync", check=False).text
