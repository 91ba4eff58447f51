"""Real processes: kills, racing writers, a second service, and too few watches."""

import os
import random
import subprocess
import sys
import threading
import time

import pytest

from memsync import databases
from memsync.service.upkeep import MANY
from memsync.system import lock, platform
from support.world import MEMSYNC, eventually, git

pytestmark = pytest.mark.ci

RUN = (
    "import runpy, sys; sys.argv[1:] = ['{}']; runpy.run_module('memsync_cli', run_name='__main__')"
)

# A writer strikes between memsync's scan and its write, and kill -9 follows at once.
RACE_THEN_KILL = """
import os, signal, sys
from memsync.folder import writes
note, action, how = sys.argv[1:4]
real = getattr(writes, action)
def raced(*arguments, **options):
    with open(note + ".tmp" if how == "rename" else note, "w") as file:
        file.write("Middle.\\n\\nThe racing writer's text.\\n")
    if how == "rename":
        os.rename(note + ".tmp", note)
    real(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)
setattr(writes, action, raced)
""" + RUN.format("sync")


def test_after_kills_at_random_moments_the_next_start_recovers(world):
    shop, copy = world.pair("a.md")
    chance, expected = random.Random(1), {}
    for attempt in range(8):
        service = shop.host.start()
        copy.write(f"theirs{attempt}.md", f"Theirs {attempt}.\n").write(
            "a.md", f"Round {attempt}.\n"
        )
        expected[f"theirs{attempt}.md"] = f"Theirs {attempt}.\n".encode()
        for number in range(20):
            expected[f"n{attempt}-{number}.md"] = os.urandom(20).hex().encode()
        copy.host.sync()
        for name in list(expected)[-20:]:
            shop.write(name, expected[name])
        time.sleep(chance.uniform(0, 0.15))
        service.kill()
        service.wait()
    store, key = shop.host.paths.store, shop.project().branch.key
    for stale in ("refs/heads/projects", "refs/remotes/origin/projects"):
        (store / stale).mkdir(parents=True, exist_ok=True)
        (store / stale / f"{key}.lock").touch()
    (store / "packed-refs.lock").touch()
    world.sync(shop.write("last.md", "Last.\n"), copy)
    assert shop.files() == copy.files() and expected.items() <= copy.files().items()
    assert shop.read("a.md") == "Round 7.\n" and not list(store.parent.glob("damaged-*"))
    assert git(store, "fsck", "--no-dangling") == ""


@pytest.mark.parametrize("how", ["rename", "in place"])
@pytest.mark.parametrize("action", ["replace", "delete"])
def test_a_writer_that_races_memsync_is_merged_even_if_memsync_is_killed(world, action, how):
    shop, copy = world.pair("a.md", "b.md")
    world.sync(shop.write("a.md", "Middle.\n"), copy)
    shop.write("a.md", "The laptop's text.\n\nMiddle.\n") if action == "replace" else shop.delete(
        "a.md"
    )
    shop.host.sync()
    killed = copy.host.run(copy.folder / "a.md", action, how, script=RACE_THEN_KILL, check=False)
    assert killed.returncode == -9
    world.sync(copy, shop)
    start = "The laptop's text.\n\n" * (action == "replace")
    assert (
        shop.read("a.md") == copy.read("a.md") == f"{start}Middle.\n\nThe racing writer's text.\n"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open")
def test_a_writer_that_keeps_the_old_file_open_for_long_loses_nothing(world):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", "Middle.\n"), copy)
    with open(copy.folder / "a.md", "a") as slow:
        world.sync(shop.write("a.md", "Start.\n\nMiddle.\n"), copy)
        world.skip(3600)
        copy.host.look()
        slow.write("\nEnd.\n")
    world.sync(copy, shop)
    assert shop.read("a.md") == "Start.\n\nMiddle.\n\nEnd.\n"
    assert not list(copy.folder.glob(".memsync-*"))


def test_every_line_of_two_busy_writers_reaches_history(world):
    shop, copy = world.pair("a.md")
    shop.host.start()
    copy.host.start()

    def append(checkout):
        for number in range(40):
            with open(checkout.folder / "a.md", "a") as file:
                file.write(f"{checkout.host.name} {number} {os.urandom(8).hex()}\n")
            time.sleep(0.02)

    writers = [threading.Thread(target=append, args=[checkout]) for checkout in (shop, copy)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    wanted = [f"{name} {number} " for name in ("laptop", "workstation") for number in range(40)]
    eventually(lambda: all(line in shop.read("a.md") for line in wanted))
    eventually(lambda: shop.files() == copy.files())


def test_a_swap_works_where_the_file_system_cannot_exchange(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "_rename", lambda *_: False)
    for name in ("new", "target"):
        (tmp_path / name).write_text(name)
    platform.swap_in(tmp_path / "new", tmp_path / "target", tmp_path / "old")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"target": "new", "old": "target"}


def test_a_second_service_refuses_and_a_command_waits_its_turn(world):
    shop, _ = world.pair("a.md")
    host = shop.host
    host.start()
    second = host.run("run", check=False)
    assert second.returncode == 1 and "already running" in second.text
    with lock.hold(host.paths.store_lock):
        shop.write("b.md", "Waiting.\n")
        command = subprocess.Popen([*MEMSYNC, "sync"], env=host.environment)
        with pytest.raises(subprocess.TimeoutExpired):
            command.wait(1.5)
        assert "Waiting." not in git(host.paths.store, "log", "-p", "--all")
    assert command.wait(60) == 0 and "Waiting." in world.everything_pushed()


def test_without_enough_watches_it_scans_and_names_the_setting(world):
    # A user namespace has its own limit, so the machine's is left alone.
    limit = [
        "unshare",
        "-Ur",
        "sh",
        "-c",
        'echo 2 > /proc/sys/user/max_inotify_watches && exec "$@"',
        "sh",
    ]
    if sys.platform != "linux" or subprocess.run([*limit, "true"], capture_output=True).returncode:
        pytest.skip("user namespaces are not available")
    shop, _ = world.pair("a.md")
    quick = "from memsync.service import loop; loop.BLIND_SCAN = 0.2; " + RUN.format("run")
    shop.host.start(script=[quick], wrapper=limit)
    [item] = eventually(lambda: shop.host.attention("watches"))
    assert item.fix.startswith("sudo sysctl fs.inotify.max_user_watches=")
    shop.write("b.md", "Found by a scan.\n")
    eventually(lambda: "Found by a scan." in shop.history())


def test_a_change_whose_event_was_dropped_is_found_by_the_next_scan(world):
    shop, _ = world.pair("a.md")
    deaf = (
        "from memsync.service import loop, triggers; loop.Service._on_change = lambda *_: None; "
        "triggers.INTERVALS[loop.Task.EVERYTHING] = 0.5; "
    )
    shop.host.start(script=[deaf + RUN.format("run")])
    shop.write("b.md", "Unannounced.\n")
    assert eventually(lambda: "Unannounced." in shop.history())


def test_the_service_loads_no_library_that_a_plain_remote_does_not_need(world):
    """Each of these costs it a megabyte or more."""
    shop, _ = world.pair("a.md")
    script = (
        "import atexit, runpy, sys; "
        "atexit.register(lambda: print(*(n for n, m in sys.modules.items() if m), sep='\\n')); "
        "sys.argv[1:] = ['run']; runpy.run_module('memsync_cli', run_name='__main__')"
    )
    shop.host.start(script=[script])
    shop.write("b.md", "Pushed by the service.\n")
    eventually(lambda: "Pushed by the service." in world.everything_pushed())
    world.close()
    loaded = set((shop.host.home / "service.log").read_text().splitlines())
    assert "pygit2" in loaded
    assert not loaded & {"pyrage", "tomlkit"}


def test_the_service_reads_many_new_commits_ahead_of_log(world):
    shop, copy = world.pair("a.md")
    copy.host.start()
    with shop.host.machine().locked() as tx:
        ref = next(iter(tx.catalog.projects)).ref
        for number in range(MANY):
            blob = tx.store.add_blob(f"Version {number}.\n".encode())
            tx.writer().append(ref, "Change a.md", {"a.md": blob})
    shop.host.sync()
    tip = shop.project().tip
    eventually(
        lambda: (ref, tip) in databases.CACHE.rows(copy.host.paths, "SELECT ref, tip FROM branches")
    )
    assert f"Version {MANY - 1}." in copy.host.run("show", "a.md", cwd=copy.path).text
    assert not databases.CACHE.rows(shop.host.paths, "SELECT * FROM branches")
