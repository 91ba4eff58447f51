"""Flushing, forgetting and the service, with what a Mac offers for them."""

import errno
import fcntl
import os
import plistlib
import threading
import time

import pytest

from memsync.config.paths import find_paths
from memsync.service.supervisor import Heartbeat
from memsync.setup import launchd
from memsync.setup.background import Background
from memsync.setup.managers import launch_for
from memsync.system import disk
from support.world import eventually

pytestmark = pytest.mark.ci


def test_objects_refs_notes_and_the_marker_reach_the_drive_in_that_order(world, full_flushes):
    shop, copy = world.pair("a.md")
    shop.write("b.md", "New.\n").host.sync()
    copy.write("c.md", "Its own.\n")
    full_flushes.clear()
    copy.host.sync()
    store, folder = str(copy.host.paths.store), str(copy.folder)
    letters = {store: "s", folder: "f"}
    order = "".join(letters.get(path, "d" * path.startswith(folder)) for path in full_flushes)
    # The store around each move of a ref; a note's draft, and its folder; the same for the marker.
    assert order.startswith("ss") and "ssdfdf" in order


def test_every_git_that_writes_is_told_to_flush_fully(world):
    shop, copy = world.pair("a.md")
    (world.remote / "hooks").mkdir(exist_ok=True)
    for hook in (world.remote / "hooks/pre-receive", world.plain / "git"):
        hook.touch(0o755)
    (world.remote / "hooks/pre-receive").write_text("#!/bin/sh\ngit config core.fsyncMethod >how\n")
    search = shop.host.environment["PATH"]
    (world.plain / "git").write_text(
        f'#!/bin/sh\necho "$@" >>"{world.plain}/calls"\nPATH="{search}" exec git "$@"\n'
    )
    copy.write("c.md", "Theirs.\n").host.sync()
    shop.host.environment["PATH"] = f"{world.plain}:{search}"
    shop.write("b.md", "New.\n").forget(keep_notes=True)
    calls = [line.split() for line in (world.plain / "calls").read_text().splitlines()]
    writing = [call for call in calls if {"fetch", "gc", "repack", "update-ref"} & set(call)]
    assert writing and all("core.fsyncMethod=fsync" in call for call in writing)
    assert (world.remote / "how").read_text() == "fsync\n"


def test_a_disk_without_the_full_flush_gets_the_plain_one(tmp_path, full_flushes, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOTSUP, "no such thing")

    plain = []
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(os, "fsync", plain.append)
    disk.replace_file(tmp_path / "file", b"text")
    assert (tmp_path / "file").read_bytes() == b"text" and len(plain) == 2


def text_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("has_the_edit", [True, False])
@pytest.mark.parametrize("forgets", ["the editor", "the other"])
def test_forget_leaves_no_displaced_file_with_the_erased_text(world, forgets, has_the_edit):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", "The nickname is swordfish.\n"), copy)
    shop.write("a.md", "The password is in the vault.\n").host.sync()
    if has_the_edit:
        copy.host.sync()
        assert b"swordfish" in text_in(copy.folder)
    first, second = (shop, copy) if forgets == "the editor" else (copy, shop)
    world.skipped = 0
    first.host.run("forget", "shop", "--keep-notes", "--yes")
    assert b"swordfish" not in text_in(first.folder)
    second.host.run("sync")
    assert b"swordfish" not in text_in(second.folder)
    assert copy.read("a.md") == "The password is in the vault.\n"


def test_forget_clears_the_displaced_files_of_an_untracked_folder(world):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", "The nickname is swordfish.\n"), copy)
    world.sync(shop.write("a.md", "The password is in the vault.\n"), copy)
    copy.host.run("untrack", copy.folder)
    shop.forget(keep_notes=True)
    copy.host.sync()
    assert b"swordfish" not in text_in(copy.folder)


def test_a_slow_writer_has_a_minute_and_its_text_stays_with_its_own_project(world):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", "Middle.\n"), copy)
    with open(copy.folder / "a.md", "a") as slow:
        world.sync(shop.write("a.md", "Start.\n\nMiddle.\n"), copy)
        world.skip(30)
        copy.host.look()
        slow.write("\nEnd.\n")
    copy.move("src/old")
    other = copy.host.checkout("src/shop", "git@example.com:acme/shop.git").open().fill("b.md")
    world.sync(copy, shop)
    assert shop.read("a.md") == "Start.\n\nMiddle.\n\nEnd.\n" and "End." not in other.history()


@pytest.mark.parametrize("is_computing", [True, False])
def test_a_loop_that_hangs_is_told_from_one_that_computes(tmp_path, full_flushes, is_computing):
    heartbeat, beats = Heartbeat(tmp_path), []

    def supervise():
        for _ in range(6):
            time.sleep(0.1)
            beats.append(heartbeat.is_alive())

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    while is_computing and supervisor.is_alive():
        sum(range(1000))
    supervisor.join()
    assert any(beats[3:]) == is_computing


def test_the_agent_keeps_homebrew_on_its_path_beside_apples_git(home):
    shell = {"HOME": str(home), "PATH": "/opt/homebrew/bin:/usr/bin"}
    launch = launch_for(find_paths(shell), "python", shell)
    agent = plistlib.loads(launchd.agent_plist(launch, "local.memsync"))
    search = agent["EnvironmentVariables"]["PATH"].split(":")
    assert {"/opt/homebrew/bin", "/usr/local/bin", "/usr/bin"} <= set(search)


def test_a_service_is_stopped_without_proc(world):
    mac = world.host("mac")
    service = mac.start()
    Background(mac.paths, mac.environment).stop()
    eventually(lambda: service.poll() == 0)
