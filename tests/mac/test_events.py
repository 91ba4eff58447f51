"""Watching through watchdog's FSEvents emitter."""

import contextlib
import re
import shutil

import pytest

from memsync.system.watcher import Watcher
from support.world import eventually

pytestmark = pytest.mark.ci


@pytest.fixture
def streams(full_flushes):
    from _watchdog_fsevents import running

    eventually(lambda: not running)
    return running


@pytest.fixture
def watching(streams, monkeypatch):
    """A watcher, and what it has told."""
    monkeypatch.setattr("memsync.system.fsevents.POLL", 0.02)
    told = []
    watcher = Watcher(
        re.compile(".*/quiet"), lambda *change: told.append(change), lambda: told.append("lost")
    )
    with contextlib.closing(watcher):
        yield watcher, told


def test_a_build_below_a_shallow_watch_is_never_heard_of(tmp_path, streams, watching):
    watcher, told = watching
    (build := tmp_path / "shop" / "build").mkdir(parents=True)
    watcher.watch({tmp_path: False})
    for number in range(200):
        (build / f"{number}.o").touch()
    (tmp_path / "clone").mkdir()
    assert eventually(lambda: told) == [(str(tmp_path / "clone"), True)]
    assert streams == []


def test_a_shallow_watch_tells_of_what_leaves_and_of_an_edit_in_place(tmp_path, watching):
    watcher, told = watching
    (tmp_path / "shop").mkdir()
    (file := tmp_path / "settings").write_text("one")
    watcher.watch({tmp_path: False, file: False})
    (tmp_path / "shop").rename(tmp_path / "store")
    file.write_text("another")
    wanted = {(str(tmp_path / "shop"), True), (str(tmp_path / "store"), True), (str(file), False)}
    eventually(lambda: set(told) == wanted)


def test_a_growing_transcript_is_left_out(tmp_path, watching):
    watcher, told = watching
    (tmp_path / "quiet").mkdir()
    (transcript := tmp_path / "quiet" / "a.jsonl").touch()
    (note := tmp_path / "a.md").touch()
    watcher.watch({tmp_path: True})
    transcript.write_text("more"), note.write_text("more")
    assert eventually(lambda: told) == [(str(note), False)]


@pytest.mark.parametrize("flag", ["must_scan_subdirs", "is_user_dropped", "is_kernel_dropped"])
def test_dropped_events_call_for_a_scan(tmp_path, streams, watching, flag):
    watcher, told = watching
    watcher.watch({tmp_path: True})
    streams[0].send(flag)
    assert eventually(lambda: told) == ["lost"]


def test_a_tree_whose_root_changed_is_watched_anew(tmp_path, streams, watching):
    watcher, told = watching
    watcher.watch({tmp_path: True})
    streams[0].send("is_root_changed")
    assert eventually(lambda: told) == ["lost"] and watcher.watch({tmp_path: True})
    (tmp_path / "a.md").touch()
    eventually(lambda: (str(tmp_path / "a.md"), False) in told)


def test_a_client_directory_that_is_made_after_the_start_is_seen(world):
    mac = world.host("mac")
    shop = mac.checkout("code/shop", "git@example.com:me/shop.git")
    mac.start()
    shop.open().write("a.md", "The first note.\n")
    eventually(lambda: "The first note." in world.everything_pushed())
    shutil.rmtree(mac.paths.client)
    shop.open().write("b.md", "The second note.\n")
    eventually(lambda: "The second note." in world.everything_pushed())


def test_settings_that_are_edited_in_place_are_taken_up(world):
    shop, _ = world.pair("a.md")
    shop.host.start()
    shop.host.set_patterns(local_only=["~/code"])
    log = shop.host.paths.state / "service.log"
    eventually(lambda: "The settings changed" in log.read_text())
