"""A tick needs evidence that the service is recording and syncing."""

import os
import shutil
import signal
import subprocess
import time

import pytest

from memsync import health
from memsync.api import status
from memsync.session import Session
from support.fixing import in_a_shell, needs
from support.world import eventually

pytestmark = pytest.mark.ci


def has_a_tick(host):
    return host.run("status").text.startswith("✓")


@pytest.fixture
def small_home(world):
    home = world.directory / "workstation"
    home.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "small", home])
    if mounted.returncode:
        pytest.skip("mounting a small disk needs root")
    yield home
    world.close()
    subprocess.run(["umount", "--lazy", home], check=True)


def test_a_full_disk_under_a_running_service_is_named_and_heals(world, small_home):
    shop, copy = world.pair("a.md")
    copy.host.start()
    eventually(lambda: has_a_tick(copy.host))
    subprocess.run(["cp", "/dev/zero", small_home / "filler"], capture_output=True)
    shop.write("b.md", "New.\n").host.sync()

    checked = copy.host.run("status", "--check", check=False)
    assert checked.returncode == 1 and "✓" not in checked.text and "is full" in checked.text
    assert copy.host.run("doctor", check=False).returncode == 1
    (small_home / "filler").unlink()
    eventually(lambda: copy.read("b.md") and has_a_tick(copy.host), 60)


@pytest.mark.parametrize("change", ["a new note", "the same size", "a new folder"])
def test_a_service_that_runs_and_does_not_record_gets_no_tick(world, monkeypatch, change):
    shop, _ = world.pair("a.md")
    service = shop.host.start()
    eventually(lambda: has_a_tick(shop.host) and not health.unpushed(shop.host.paths))
    service.send_signal(signal.SIGSTOP)
    try:
        if change == "the same size":
            (shop.folder / "a.md").write_text(shop.read("a.md").upper())
        else:
            (shop if change == "a new note" else shop.host.checkout("blog")).write("b.md", "New.\n")
        assert not has_a_tick(shop.host)
        with monkeypatch.context() as later:
            later.setattr(time, "time", lambda now=time.time: now() + 60)
            (need,) = status.status(Session(shop.host.environment)).attention
        assert "has not recorded" in need.message
    finally:
        service.send_signal(signal.SIGCONT)
    eventually(lambda: has_a_tick(shop.host))


def test_a_service_that_has_not_tried_the_remote_for_hours_gets_no_tick(world, monkeypatch):
    shop, _ = world.pair("a.md")
    shop.host.start()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 7200)
    found = status.status(Session(shop.host.environment))
    assert not found.is_well and [need.kind for need in found.attention] == ["service"]


def test_a_look_that_fails_in_the_service_shows_with_a_fix_that_works(world):
    shop, copy = world.pair("a.md")
    shop.host.start()
    shop.host.paths.registry.write_text("{")
    shop.write("b.md", "New.\n")
    (need,) = eventually(lambda: needs(shop.host, "failed"))
    assert not has_a_tick(shop.host) and shop.host.run("doctor", check=False).returncode == 1

    in_a_shell(shop.host, need["fix"])
    eventually(lambda: has_a_tick(shop.host), 60)
    copy.host.sync()
    assert copy.read("b.md") == "New.\n"


def test_what_the_service_rightly_leaves_alone_does_not_cost_the_tick(world):
    shop, _ = world.pair("a.md")
    blog, diary = (shop.host.checkout(name).fill("b.md") for name in ("blog", "diary"))
    shop.host.sync()
    shop.host.set_patterns(exclude=["~/diary"])
    shop.host.start()
    shop.host.run("untrack", blog.folder)
    blog.write("c.md", "Untracked.\n")
    diary.write("c.md", "Excluded.\n")
    os.utime(shop.folder / "a.md")
    shutil.copy(shop.host.paths.settings, shop.host.home / "settings")
    shutil.copy(shop.host.home / "settings", shop.host.paths.settings)
    eventually(lambda: has_a_tick(shop.host))
    assert "1 kept on this machine" in shop.host.run("status").text
